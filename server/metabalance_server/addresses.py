"""Where the server may listen."""

from ipaddress import ip_address
from typing import NamedTuple, Self

from metabalance_server.errors import AddressError


class LoopbackAddress(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        host, _, port = text.rpartition(":")
        if not (host and port.isdecimal() and int(port) < 2**16):
            raise AddressError(f"{text!r} is not HOST:PORT, such as 127.0.0.1:50051")
        # gRPC would try both of localhost's addresses, and miss that the port is taken on one of them.
        host = "127.0.0.1" if host.lower() == "localhost" else host.strip("[]")
        try:
            loopback = ip_address(host).is_loopback
        except ValueError:
            loopback = False
        if not loopback:
            raise AddressError(f"{host!r} is not a loopback address, and the server has no access control")
        return cls(host, int(port))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


ANY_FREE_PORT = LoopbackAddress("127.0.0.1", 0)
