"""Finding the table in the first lines of a file: its delimiter, and its header among titles."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from streamlof.events.block import InputError
from streamlof.events.limits import MAX_FIELDS, TOO_MANY_FIELDS
from streamlof.events.times import is_time
from streamlof.events.values import clean_text, is_missing, is_number, mostly_numbers
from streamlof.sources.formats.rows import split_line, split_rows

DELIMITERS = "\t;,| "
EXCEL_DELIMITER = re.compile(r'"?sep=(.)"?', re.IGNORECASE)
EVEN = 0.9  # of the lines
ROW_NAMES = "row"
MAX_NAME_LENGTH = 200

Rows = dict[int, list[str]]  # the cells of the lines that have any, by position


class Layout(NamedTuple):
    delimiter: str
    names: list[str]
    body: int  # the position of the first line below the header; 0 if there is no header
    fit: float  # the share of the lines from there on that have the table's width


def find_layout(head: list[str], delimiters: str = DELIMITERS) -> Layout | None:
    """The table that most of these lines belong to, if there is one."""
    if declared := EXCEL_DELIMITER.fullmatch(head[0].strip()):
        head, delimiters = ["", *head[1:]], declared[1]
    layouts = [_layout(_rows(head, delimiter), delimiter) for delimiter in delimiters]
    fitting = [layout for layout in layouts if layout and layout.fit > 0.5]
    return max(fitting, key=_plausibility, default=None)


def header_first(head: list[str], delimiters: str = DELIMITERS) -> Layout:
    """The table that the first line is the header of, whatever follows it."""
    position, text = next((at, text) for at, text in enumerate(head) if text.strip())
    splits = {delimiter: split_line(text, delimiter) or [text] for delimiter in delimiters}
    splits.pop(" ", None)
    delimiter = max(splits, key=lambda delimiter: len(splits[delimiter]))
    return Layout(delimiter, splits[delimiter], position + 1, 0.0)


def _plausibility(layout: Layout) -> tuple:
    return layout.body > 0, len(layout.names) > 1, round(layout.fit, 1), layout.delimiter != " "


def _rows(head: list[str], delimiter: str) -> Rows:
    rows = split_rows(head, delimiter)
    cleaned = {row.position: list(map(clean_text, row.cells or ())) for row in rows}
    return {position: cells for position, cells in cleaned.items() if any(cells)}


def _layout(rows: Rows, delimiter: str) -> Layout | None:
    uncommented = [row for row in rows.values() if not row[0].startswith("#")]
    if not uncommented:
        return None
    widths = Counter(map(len, uncommented))
    width = max(widths, key=lambda width: (widths[width], width))
    if width > MAX_FIELDS:
        raise InputError(f"its rows have {TOO_MANY_FIELDS}")
    rows, width = _evened(rows, width, delimiter)
    full = {position: row for position, row in rows.items() if len(row) == width}
    columns = list(zip(*list(full.values())[len(full) > 1 :], strict=True))
    numbers = sum(map(mostly_numbers, columns))
    header = _header(rows, full, columns)
    # Words between spaces may be prose, unless all lines have as many and the first names them.
    is_named = header == min(rows) and numbers and _are_names(rows[header])
    is_even = is_named and len(full) >= EVEN * len(uncommented) and len(full) > 2
    if 2 * numbers <= width and (width == 1 or (delimiter == " " and not is_even)):
        return None
    if header is None:
        if not numbers or len(uncommented[0]) != width or _is_prose(columns):
            return None
        names = [f"column{number}" for number in range(1, width + 1)]
        return Layout(delimiter, names, 0, len(full) / len(uncommented))
    names = rows[header]
    if _is_outranked(header, rows) or (width == 1 and re.search("[\t;,|]", names[0])):
        return None
    below = [position in full for position in rows if position >= header]
    body = header + 1 + sum(name.count("\n") for name in names)
    return Layout(delimiter, names, body, sum(below) / len(below))


def _evened(rows: Rows, width: int, delimiter: str) -> tuple[Rows, int]:
    """The rows and their width, once those that differ from their header by custom are filled out.

    A row may leave out its empty last cells, and a header the cell above the rows' names.
    """
    data = [at for at, row in rows.items() if any(map(_is_value, row)) and 2 * len(row) >= width]
    first = next((at for at in data if len(rows[at]) == width), None)
    while first is not None and first - 1 in data:
        first -= 1
    if first is None or not _are_names(header := rows.get(first - 1, [])):
        return rows, width
    below = {at: row for at, row in rows.items() if at >= first}
    has_last = any(len(row) == width and row[-1] for row in below.values())
    is_split_time = is_time(" ".join(rows[first][:2])) and delimiter == " "
    names = [row[0] for row in below.values()]
    if (
        len(header) == width - 1
        and (width > 2 or names[:3] == ["1", "2", "3"])
        and has_last
        and len(set(names)) == len(names)
        and not is_split_time
        and "" not in names
    ):
        return {first - 1: [ROW_NAMES, *header]} | below, width
    if len(header) < width or (delimiter == " " and len(header) > width):
        return rows, width
    padded = {
        at: row + [""] * (len(header) - len(row))
        for at, row in below.items()
        if 2 * len(row) >= len(header) and delimiter != " "
    }
    return rows | padded, len(header) if 2 * width >= len(header) else width


def _are_names(row: list[str]) -> bool:
    return (
        len(row) > 0
        and all(cell and is_name(cell) and not _is_value(cell) for cell in row)
        and row[0][0] != "#"
    )


def _is_outranked(header: int, rows: Rows) -> bool:
    """Whether a wider row stands right above: the real header, over rows that lack fields."""
    above = takewhile(rows.__contains__, range(header - 1, -1, -1))
    return any(
        _count_names(rows[at]) > len(rows[header]) and rows[at][0][:1] != "#" for at in above
    )


def _header(rows: Rows, full: Rows, columns: list[tuple[str, ...]]) -> int | None:
    """The row with the most names among those above the first clean row of data.

    Of equals it is the first in the last paragraph: the details of an export stand apart above a
    header, while units or a bad row follow it directly.
    """
    first = min(full)
    if len(columns) > 1 and full[first] == [str(number) for number in range(len(columns))]:
        return first  # pandas names the columns of an array so
    typed = [at for at, column in enumerate(columns) if _mostly_values(column)]
    if not typed:
        filled = next((at for at in full if 2 * _count_names(full[at]) > len(columns)), first)
        return filled if all(map(is_name, full[filled])) else None

    def rank(position: int) -> tuple[int, int, int]:
        values = sum(_is_value(full[position][at]) for at in typed)
        paragraph = sum(line not in rows for line in range(position))
        return _count_names(full[position]), -values, paragraph

    above = takewhile(lambda position: not _is_data(full[position], typed), full)
    return max(above, key=rank, default=None)


def is_name(cell: str) -> bool:
    """Whether a cell reads more like the name of a column than like part of a sentence."""
    return len(cell) <= MAX_NAME_LENGTH and len(cell.split()) <= 4 and ":" not in cell


def _count_names(row: list[str]) -> int:
    return len(set(row) - {""})


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_time(cell)


def _mostly_values(column: Sequence[str]) -> bool:
    present = [cell for cell in column if not is_missing(cell)]
    return 2 * sum(map(_is_value, present)) >= len(present) > 0


def _is_data(row: list[str], typed: list[int]) -> bool:
    """Whether a row has values, and no words, in the columns of numbers and times."""
    present = [row[at] for at in typed if not is_missing(row[at])]
    is_detail = 2 * sum(map(bool, row)) < len(row) and not _is_value(row[0])
    return bool(present) and all(map(_is_value, present)) and not is_detail


def _is_prose(columns: list[tuple[str, ...]]) -> bool:
    return any(len(cell.split()) > 4 for column in columns for cell in column)
