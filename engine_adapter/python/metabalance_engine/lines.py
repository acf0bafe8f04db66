"""The line protocol's messages, to and from bytes."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Annotated

import msgspec

MAX_ID = 2**31 - 1
MAX_LINE_BYTES = 16 * 2**20
_PLAY_LINE_BYTES = 65_000
_QUOTED_CHARACTERS = 400

_Payoff = Annotated[float, msgspec.Meta(ge=-1, le=1)]


class Team(msgspec.Struct, gc=False):
    items: Sequence[str]


class Battle(msgspec.Struct, omit_defaults=True, gc=False):
    id: int
    seed: int
    teams: Sequence[Team]
    parameters: dict[str, float] = {}


class Result(msgspec.Struct, gc=False):
    # A float, since some languages write every number as one. It still finds its int in a dict.
    id: float
    payoffs: tuple[_Payoff, _Payoff]
    turns: float | None = None
    margin: float | None = None


class _Results(msgspec.Struct):
    battles: list[Result]


class _ResultsLine(msgspec.Struct):
    results: _Results | msgspec.UnsetType = msgspec.UNSET


_encoder = msgspec.json.Encoder()
_results_decoder = msgspec.json.Decoder(_ResultsLine)


def plain_number(value: float) -> float:
    """Makes a whole number an int, so that it is written 104 and not 104.0."""
    return int(value) if value % 1 == 0 else value


def play_lines(battles: Sequence[Battle]) -> Iterator[tuple[Sequence[Battle], bytes]]:
    """Splits battles into lines that fit a 64 KiB buffer, unless one battle alone does not."""
    encoded = [_encoder.encode(battle) for battle in battles]
    per_line = max(1, _PLAY_LINE_BYTES // (max(map(len, encoded), default=0) + 1))
    for start in range(0, len(battles), per_line):
        part = slice(start, start + per_line)
        yield battles[part], b'{"play":{"battles":[%b]}}\n' % b",".join(encoded[part])


def read_results(line: bytes) -> list[Result] | None:
    """None: the line is some other JSON object. Raises ValueError for a bad one."""
    results = _results_decoder.decode(line).results
    return None if results is msgspec.UNSET else results.battles


def quote_fault(line: bytes, problem: str) -> str:
    """Quotes a line and, if it is too long to show whole, the place that msgspec's message points at."""
    start = quote(line)
    if len(line) <= _QUOTED_CHARACTERS:
        return start
    if position := re.search(r"\(byte (\d+)\)$", problem):
        return f"{start} Near the fault: {quote(line[max(0, int(position[1]) - 100) :])}"
    if entry := re.search(r"at `\$\.(\w+)\.(\w+)\[(\d+)\]", problem):
        # The line may hold a second fault that keeps it from being read at all.
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            faulty = msgspec.json.decode(line)[entry[1]][entry[2]][int(entry[3])]
            return f"{start} The entry at fault: {quote(_encoder.encode(faulty))}"
    return start


def quote(line: bytes) -> str:
    """The start of a line, safe to show in a terminal."""
    text = line[: 4 * _QUOTED_CHARACTERS].decode(errors="replace").rstrip().expandtabs(4)
    shown = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text[:_QUOTED_CHARACTERS])
    return f"{shown}..." if len(text) > _QUOTED_CHARACTERS else shown
