"""Stands where the host would, to see exactly what an SDK says."""

import json
import socket
import subprocess
import tempfile
from contextlib import suppress

DEADLINE_SECONDS = 60


def request(id, first, second, seed=None, **fields):
    return {"id": id, "seed": seed or id, "teams": [{"items": first}, {"items": second}], **fields}


class Peer:
    def __init__(self, command, attach, environment=None):
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        options = {"stderr": self._log, "env": environment}
        if attach:
            with socket.create_server(("127.0.0.1", 0)) as server:
                server.settimeout(DEADLINE_SECONDS)
                port = str(server.getsockname()[1])
                self.process = subprocess.Popen([*command, port], stdout=self._log, **options)
                connection, _ = server.accept()
            with connection:
                connection.settimeout(DEADLINE_SECONDS)
                self.reader, self.writer = connection.makefile("rb"), connection.makefile("wb")
        else:
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)
            self.reader, self.writer = self.process.stdout, self.process.stdin

        self._early_log = b""
        while not (line := self.reader.readline()).startswith(b"{"):
            assert line, self.log()
            self._early_log += line
        self.manifest = json.loads(line)["manifest"]

    def write(self, data):
        self.writer.write(data)
        self.writer.flush()

    def send(self, battles, kind="play"):
        self.write(json.dumps({kind: {"battles": battles}}, ensure_ascii=False).encode() + b"\n")

    def results(self, count=None, kind="results"):
        """Reads that many results, or all until the engine hangs up, and returns them by id."""
        results = {}
        while len(results) != count and (line := self.reader.readline()):
            for result in json.loads(line)[kind]["battles"]:
                assert result["id"] not in results
                results[result.pop("id")] = result
        return results

    def play(self, battles):
        self.send(battles)
        results = self.results(len(battles))
        assert results.keys() == {battle["id"] for battle in battles}, self.log()
        return results

    def steps(self, kind, battles):
        self.send(battles, kind)
        steps = self.results(len(battles), "steps")
        assert steps.keys() == {battle["id"] for battle in battles}, self.log()
        return steps

    def log(self):
        self._log.seek(0)
        return (self._early_log + self._log.read()).decode(errors="replace")

    def hang_up(self):
        """Returns the engine's exit status."""
        self.reader.close()
        with suppress(ConnectionError):
            self.writer.close()
        return self.process.wait(DEADLINE_SECONDS)

    def close(self):
        self.process.kill()
        self.hang_up()
        self._log.close()
