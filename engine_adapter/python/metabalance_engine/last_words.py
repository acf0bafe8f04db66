"""The end of an engine's log, kept for the day that it fails."""

from collections import deque

from metabalance_engine.lines import quote

LINE_BYTES = 2_000
_LINES = 20


class LastWords:
    def __init__(self) -> None:
        self._lines: deque[bytes] = deque(maxlen=_LINES)
        self._partial = b""

    def add_line(self, line: bytes) -> None:
        if line.strip():
            self._lines.append(line[:LINE_BYTES])

    def add_stream(self, data: bytes) -> None:
        *complete, rest = (self._partial + data).split(b"\n")
        self._partial = rest[:LINE_BYTES]
        for line in complete[-2 * _LINES :]:
            self.add_line(line)

    def finish(self) -> list[str]:
        self.add_line(self._partial)
        return [quote(line) for line in self._lines]
