"""Reads a matchup table from a text file."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from math import nan
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metabalance.v1.estimate_pb2 import Chart, ChartRow

_MAX_BYTES = 256 * 2**20
_SEPARATORS = "\t;,| "
_SCALES = (1, 10, 100)
_SAMPLED_CELLS = 20
_SUMMARIES = frozenset({"total", "sum", "average", "avg", "mean", "overall"})
_BLANKS = frozenset({"", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "x", "n/a", "na", "nan"})
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?\s*%?", re.IGNORECASE)
_RECORD = re.compile(r"\d+(\s*[-/:\N{EN DASH}]\s*\d+){1,2}")
_LAYOUT = "a chart is a full square of win rates, with a row and a column for each pick"


class ChartError(ValueError):
    """A file that holds no matchup table that can be read without guessing."""


class _Row(NamedTuple):
    line: int
    cells: list[str]


def read_chart(path: str | Path) -> Chart:
    """Reads win rates given as fractions, wins out of ten or percentages, each row against each column.

    Picks are named by the first column or the header, or else numbered from 0.
    """
    try:
        text = _read_text(Path(path))
        names, body = _square(*_find_table(list(_rows(text, _separator(text)))))
        win_rates = _to_win_rates(np.stack([_numbers(row) for row in body]), names)
    except (ChartError, csv.Error) as error:
        raise ChartError(f"{path}: {error}") from error
    rows = zip(names, win_rates, strict=True)
    return Chart(rows=[ChartRow(name=name, win_rates=row.tolist()) for name, row in rows])


def _read_text(path: Path) -> str:
    if path.suffix.lower() in {".xlsx", ".xlsm", ".xls", ".ods"}:
        raise ChartError("workbooks are not supported; save the sheet as CSV")
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise ChartError(f"it is larger than the limit of {_MAX_BYTES >> 20} MiB")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ChartError('it is not UTF-8 text; save it as "CSV UTF-8"') from error
    except OSError as error:
        raise ChartError(error.strerror) from error


def _rows(text: str, separator: str) -> Iterator[_Row]:
    """Leaves out empty cells at the end, and rows of one cell: titles, notes and spacers."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    for raw in reader:
        cells = list(map(str.strip, raw))
        while cells and not cells[-1]:
            cells.pop()
        if len(cells) > 1:
            yield _Row(reader.line_num, cells)


def _separator(text: str) -> str:
    def rows_of_figures(separator: str) -> int:
        return sum(map(_holds_figures, islice(_rows(text[:100_000], separator), 50)))

    return max(_SEPARATORS, key=rows_of_figures)


def _is_blank(cell: str) -> bool:
    return cell.casefold() in _BLANKS


def _is_figure(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or _RECORD.fullmatch(cell))


def _figures_less_words(cells: Sequence[str]) -> int:
    return sum(1 if _is_figure(cell) else -1 for cell in cells[:_SAMPLED_CELLS] if not _is_blank(cell))


def _holds_figures(row: _Row) -> bool:
    filled = list(islice(filter(None, row.cells), _SAMPLED_CELLS))
    name, rest = filled[0], filled[1:]
    return _figures_less_words(rest) + _is_figure(name) > 0


def _find_table(rows: list[_Row]) -> tuple[list[str], list[_Row]]:
    """The header's cells, if there are any, and the rows of figures below it."""
    runs = [list(run) for figures, run in groupby(rows, _holds_figures) if figures]
    tables = [run for run in runs if len(run) > 1]
    if not tables:
        raise ChartError(f"found no table of numbers; {_LAYOUT} (one matchup a row is not supported)")
    if len(tables) > 1:
        raise ChartError(f"a second table starts on line {tables[1][0].line}; keep one table in a file")
    body = tables[0]
    start = rows.index(body[0])
    header = rows[start - 1].cells if start else []
    if _is_numbered_header(body):
        return body[0].cells, body[1:]
    return header, body


def _is_numbered_header(body: list[_Row]) -> bool:
    """Whether the first row names the picks by number, as a data frame's export does."""
    top = [cell for cell in body[0].cells if cell.isdigit()]
    if len(top) != len(body) - 1 or len(set(top)) < 2:
        return False
    counted = [[str(start + index) for index in range(len(top))] for start in (0, 1)]
    return top in counted or top == [row.cells[0] for row in body[1:]]


def _square(header: list[str], body: list[_Row]) -> tuple[list[str], list[_Row]]:
    """The picks' names, and their rows with one cell for each pick, in the same order."""
    width = max(len(row.cells) for row in body)
    body = [_Row(row.line, row.cells + [""] * (width - len(row.cells))) for row in body]
    body = [row for row in body if row.cells[0].casefold() not in _SUMMARIES]
    columns = list(zip(*(row.cells for row in body), strict=True))
    named = _column_of_names(header, columns)
    if named == 0 and len(header) == width - 1 and header[0]:
        header = ["", *header]  # it has no corner cell
    headings = dict(enumerate(header))
    kept = [
        index
        for index, cells in enumerate(columns)
        if index != named and _is_pick_column(headings.get(index, ""), cells)
    ]
    if len(kept) != len(body) or len(body) < 2:
        raise ChartError(f"it has {len(body)} rows and {len(kept)} columns of figures; {_LAYOUT}")
    titles = [headings.get(index, "") for index in kept]
    if named is None:
        names = titles if all(titles) and len(header) == width else [str(row) for row in range(len(body))]
    else:
        names = list(columns[named])
    if "" in names:
        raise ChartError(f"the row on line {body[names.index('')].line} has no name")
    order = [kept[position] for position in _column_order(names, titles)]
    return names, [_Row(row.line, [row.cells[index] for index in order]) for row in body]


def _column_of_names(header: list[str], columns: list[tuple[str, ...]]) -> int | None:
    """The column that the header repeats or abbreviates, or else the distinct texts nearest the figures."""
    titles = {cell.casefold() for cell in header if cell}
    for index, cells in enumerate(columns):
        if all(cell.casefold() in titles for cell in cells):
            return index
    texts = [index for index, cells in enumerate(columns) if _is_text(cells)]
    first_figures = next((i for i, cells in enumerate(columns) if i not in texts and any(cells)), 0)
    prefixes = tuple(titles)

    def unlikeliness(index: int) -> tuple[bool, bool, bool, int]:
        cells = columns[index]
        return (
            len(set(cells)) < len(cells),
            not all(cell.casefold().startswith(prefixes) for cell in cells),
            index > first_figures,
            abs(index - first_figures),
        )

    return min(texts, key=unlikeliness, default=None)


def _is_text(cells: Sequence[str]) -> bool:
    return _figures_less_words(cells) < 0


def _is_pick_column(heading: str, cells: Sequence[str]) -> bool:
    return bool(heading or any(cells)) and heading.casefold() not in _SUMMARIES and not _is_text(cells)


def _column_order(names: list[str], titles: list[str]) -> list[int]:
    """Columns are matched to rows by name, or by position where the header abbreviates the names."""
    positions = {title.casefold(): position for position, title in enumerate(titles)}
    if len(positions) == len(names) and positions.keys() == {name.casefold() for name in names}:
        return [positions[name.casefold()] for name in names]
    return list(range(len(names)))


def _numbers(row: _Row) -> list[float]:
    try:
        return list(map(float, row.cells))
    except ValueError:
        return [_number(cell, row.line) for cell in row.cells]


def _number(cell: str, line: int) -> float:
    if _NUMBER.fullmatch(cell):
        return float(cell.removesuffix("%").replace(",", "."))
    if _is_blank(cell):
        return nan
    if _RECORD.fullmatch(cell):
        raise ChartError(f"line {line}: counts such as {cell!r} are not supported; give the row's win rate")
    raise ChartError(f"line {line}: {cell!r} is not a number")


def _to_win_rates(cells: NDArray[np.float64], names: list[str]) -> NDArray[np.float64]:
    mirrors = np.eye(len(names), dtype=bool)
    if len(blanks := np.argwhere(np.isnan(cells) & ~mirrors)):
        row, column = blanks[0]
        raise ChartError(f"{names[row]!r} against {names[column]!r} is blank; {_LAYOUT}")
    total = np.median((cells + cells.T)[~mirrors])
    scale = next((scale for scale in _SCALES if abs(total - scale) <= 0.02 * scale), None)
    if scale is None:
        raise ChartError(
            f"opposite cells typically sum to {total:g}, but win rates sum to 1, 10 or 100; "
            "counts and ratings are not supported"
        )
    # A mirror match is even, so people often leave the diagonal blank or fill it with zeros.
    if not np.nan_to_num(cells[mirrors]).any():
        cells[mirrors] = nan
    return np.where(np.isnan(cells), 0.5, cells / scale)
