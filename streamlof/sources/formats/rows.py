"""Lines of delimited text as rows of cells. A stray quote spoils its own line and no other."""

import csv
from collections.abc import Callable, Iterator
from typing import NamedTuple

MAX_ROW_LINES = 100


class Row(NamedTuple):
    position: int  # of its first line
    cells: list[str] | None  # None if a quote is not closed
    may_close: bool = False  # whether later lines could yet close it


def split_rows(
    texts: list[str], delimiter: str, fits: Callable[[list[str]], bool] = bool
) -> Iterator[Row]:
    """The rows of these lines. One that spans lines must be well quoted, and fit the table."""
    position = 0
    while position < len(texts):
        if (cells := split_line(texts[position], delimiter)) is not None:
            yield Row(position, cells)
            position += 1
            continue
        following = texts[position : position + MAX_ROW_LINES]
        cells, length = _join_lines(following, delimiter)
        if cells and fits(cells):
            yield Row(position, cells)
            position += length
        else:
            yield Row(position, None, len(following) < min(length, MAX_ROW_LINES))
            position += 1


def split_line(text: str, delimiter: str) -> list[str] | None:
    """The cells of a line, or None if it ends inside quotes."""
    if '"' not in text:
        return text.split(None if delimiter == " " else delimiter)
    reader = csv.reader((text, ""), delimiter=delimiter, skipinitialspace=True)
    try:
        cells = next(reader)
    except csv.Error:
        return None
    return cells if reader.line_num == 1 else None


def _join_lines(texts: list[str], delimiter: str) -> tuple[list[str] | None, int]:
    """The cells of a row with line breaks in it, and how many lines it took to tell."""
    ended = (f"{text}\n" for text in (*texts, ""))
    reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return None, reader.line_num
