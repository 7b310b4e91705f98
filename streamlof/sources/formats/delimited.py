"""CSV and its relatives."""

import re
from collections.abc import Iterator

import numpy as np

from streamlof.events.block import BadLine, Block, InputError
from streamlof.events.limits import MAX_FIELDS, TOO_MANY_FIELDS
from streamlof.events.secrets import Secrets
from streamlof.events.table import Column, Table
from streamlof.events.times import is_time
from streamlof.events.values import MISSING, clean_text, is_missing, is_number
from streamlof.sources.conventions import NUMBER, Conventions
from streamlof.sources.fields import distinct, fold
from streamlof.sources.formats.base import Format
from streamlof.sources.formats.layout import ROW_NAMES, Layout
from streamlof.sources.formats.rows import split_line, split_rows
from streamlof.sources.lines import Lines

BULK_LINES = 200  # from here on pyarrow's fixed cost is repaid
SEPARATED_BY = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}


class Delimited(Format):
    """Rows of cells under a header, which may come again, as it does in files that were joined."""

    may_have_totals = True
    delimiter: str
    header: list[str]
    names: list[str]
    lines_above: int
    open_row: list[str]  # the lines of a row whose quotes have not closed yet

    def __init__(self, layout: Layout, known: list[str]) -> None:
        self.delimiter = layout.delimiter
        self._adopt_header(layout.names, known)
        self.lines_above = layout.body
        self.open_row = []

    @property
    def name(self) -> str:  # type: ignore[override]
        return f"CSV with {SEPARATED_BY.get(self.delimiter, repr(self.delimiter))}"

    @property
    def commas_likely(self) -> bool:  # type: ignore[override]
        return self.delimiter == ";"

    def parse(self, lines: Lines, conventions: Conventions, final: bool) -> Iterator[Block]:
        above = min(self.lines_above, len(lines.texts))
        start, texts = lines.start + above - len(self.open_row), self.open_row + lines.texts[above:]
        self.lines_above -= above
        self.open_row = []
        if len(texts) >= BULK_LINES and (table := self._parse_in_bulk(texts, conventions)):
            yield Block(lines.path, table, range(start, start + len(texts)))
        else:
            yield from self._parse_by_row(Lines(lines.path, start, texts), conventions, final)

    def mask(self, secrets: Secrets) -> None:
        if self.open_row:
            masked = self.masked_start(secrets, "\n".join(self.open_row)).split("\n")
            self.open_row = masked + [""] * (len(self.open_row) - len(masked))

    def masked_start(self, secrets: Secrets, text: str) -> str:
        names, delimiter = iter(self.names), re.escape(self.delimiter)

        def masked(cell: re.Match[str]) -> str:
            return f"{cell[1]}{secrets.value(next(names, ''), cell[2])}{cell[3]}"

        cell = rf'( *+"?)((?<=")(?>(?:[^"]|"")*)|[^{delimiter}]*+)("?[^{delimiter}]*+{delimiter}?)'
        return re.sub(cell, masked, text)

    def _adopt_header(self, cells: list[str], known: list[str]) -> None:
        self.header = cells
        self.names = _column_names(cells, known)

    def _parse_by_row(self, lines: Lines, conventions: Conventions, final: bool) -> Iterator[Block]:
        rows: dict[int, list[str]] = {}
        bad: list[BadLine] = []
        words = _words(self.header)
        for position, cells, may_close in split_rows(lines.texts, self.delimiter, self._fits):
            number = lines.start + position
            if may_close and not final:
                self.open_row = lines.texts[position:]
                break
            if cells is None:
                bad.append(BadLine(lines.path, number, "a quote is not closed"))
            elif not "".join(cells).strip():
                continue
            elif self._is_header(cells, words):
                yield Block(lines.path, self._table(rows), list(rows), bad)
                rows, bad, words = {}, [], _words(cells)
                has_row_names = self.header[:1] == [ROW_NAMES] and len(cells) < len(self.header)
                self._adopt_header([ROW_NAMES] * has_row_names + cells, self.names)
            elif self._fits(cells) or self._lacks_last_cells(cells, conventions):
                rows[number] = cells
            else:
                cause = f"{len(cells)} fields where the header has {len(self.names)}"
                bad.append(BadLine(lines.path, number, cause))
        yield Block(lines.path, self._table(rows), list(rows), bad)

    def _is_header(self, cells: list[str], words: set[str]) -> bool:
        """Whether a row holds distinct names, and most of the header's among them."""
        if words.isdisjoint(map(fold, cells[:2])) or len(cells) > MAX_FIELDS:
            return False
        names = [fold(cell) for cell in cells if cell.strip()]
        shared, new = words.intersection(names), set(names) - words
        return (
            (len(set(names)) == len(names) or not new)
            and 2 * len(shared) > len(words)
            and not all(map(is_number, shared))
            and not any(map(is_number, new))
        )

    def _fits(self, cells: list[str]) -> bool:
        """Whether a row has the header's cells, apart from empty ones at the end of either."""
        width = len(self.names)
        return len(cells) == width or not "".join(cells[width:] + self.header[len(cells) :]).strip()

    def _lacks_last_cells(self, cells: list[str], conventions: Conventions) -> bool:
        """Whether a short row has half of the cells or more, and no text where numbers belong.

        One cell alone may be a remark, unless it is a value.
        """
        is_remark = len(cells) == 1 and not (is_number(cells[0]) or is_time(cells[0].strip()))
        return (
            not is_remark
            and len(self.names) / 2 <= len(cells) < len(self.names)
            and all(
                conventions.kinds.get((name,)) != NUMBER or is_missing(cell) or is_number(cell)
                for name, cell in zip(self.names, cells, strict=False)
            )
        )

    def _table(self, rows: dict[int, list[str]]) -> Table:
        width = len(self.names)
        even = (row if len(row) == width else (row + [""] * width)[:width] for row in rows.values())
        columns = list(zip(*even, strict=True)) or [()] * width
        return Table(dict(zip(self.names, map(list, columns), strict=True)))

    def _parse_in_bulk(self, texts: list[str], conventions: Conventions) -> Table | None:
        """The same table through pyarrow, if every line is a plain and complete row."""
        import pyarrow as pa
        from pyarrow import csv as arrow_csv

        from streamlof.events.arrow import to_column

        numeric = [name for name in self.names if conventions.kinds.get((name,)) == NUMBER]
        data = "\n".join(texts).encode()
        irregular = self.delimiter == " " or split_line(texts[-1], self.delimiter) is None
        if (
            irregular
            or not numeric
            or not conventions.plain_mark
            or (b'"' in data and b' "' in data)
        ):
            return None
        try:
            table = arrow_csv.read_csv(
                pa.py_buffer(data),
                arrow_csv.ReadOptions(
                    column_names=self.names, use_threads=False, block_size=len(data) + 1
                ),
                arrow_csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=True),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(self.names, pa.string())
                    | dict.fromkeys(numeric, pa.float64()),
                    null_values=list(MISSING),
                    decimal_point=conventions.plain_mark,
                ),
            )
        except pa.ArrowInvalid:
            return None
        columns: dict[str, Column] = {name: to_column(table[name]) for name in self.names}
        maybe_blank = np.isnan([columns[name] for name in numeric]).all(axis=0)
        bare = f'{self.delimiter}" \t'
        if any(not texts[position].strip(bare) for position in np.flatnonzero(maybe_blank)):
            return None
        return Table(columns) if table.num_rows == len(texts) else None


def _words(header: list[str]) -> set[str]:
    return {fold(cell) for cell in header if cell.strip()}


def _column_names(header: list[str], known: list[str]) -> list[str]:
    """A distinct name for each column, spelled as it was in earlier files."""
    if len(header) > MAX_FIELDS:
        raise InputError(f"the header has {TOO_MANY_FIELDS}")
    spellings = {fold(name): name for name in known} | {name: name for name in known}
    names = [clean_text(cell) or f"column{number}" for number, cell in enumerate(header, 1)]
    names = [spellings.get(name) or spellings.get(fold(name), name) for name in names]
    return distinct(names)
