"""Logs whose `#Fields` line names their columns: IIS, CloudFront and other W3C logs, and Zeek."""

import re
from collections.abc import Iterator

from streamlof.events.block import BadLine, Block
from streamlof.events.table import Column, Table
from streamlof.sources.conventions import Conventions
from streamlof.sources.fields import distinct
from streamlof.sources.formats.base import Format
from streamlof.sources.lines import Lines

FIELDS = re.compile(r"#fields[:\t]", re.IGNORECASE)


class Declared(Format):
    """The columns may be declared anew at any line. W3C's `date` and `time` become one, in UTC."""

    name = "log with a #Fields line"
    text = ("sc-status", "sc-substatus", "sc-win32-status")
    names: list[str]
    time: str | None

    def __init__(self, head: list[str]) -> None:
        self.names = _names(next(filter(FIELDS.match, head)))
        has_time = {"date", "time"} <= set(self.names)
        self.time = "time" if has_time else "ts" if "ts" in self.names else None

    def parse(self, lines: Lines, conventions: Conventions, final: bool) -> Iterator[Block]:
        rows: dict[int, list[str]] = {}
        bad: list[BadLine] = []
        for number, text in enumerate(lines.texts, lines.start):
            if FIELDS.match(text):
                yield Block(lines.path, self._table(rows), list(rows), bad)
                rows, bad, self.names = {}, [], _names(text)
            elif text.strip() and not text.startswith("#"):
                cells = text.split("\t" if "\t" in text else None)
                if len(cells) == len(self.names):
                    rows[number] = cells
                else:
                    cause = f"{len(cells)} fields where #Fields has {len(self.names)}"
                    bad.append(BadLine(lines.path, number, cause))
        yield Block(lines.path, self._table(rows), list(rows), bad)

    def _table(self, rows: dict[int, list[str]]) -> Table:
        columns: dict[str, Column] = {
            name: ["" if cell == "(empty)" else cell for cell in cells]
            for name, cells in zip(self.names, zip(*rows.values(), strict=True), strict=False)
        }
        if {"date", "time"} <= columns.keys():
            columns["time"] = list(map("{}T{}Z".format, columns.pop("date"), columns["time"]))
        return Table(columns)


def _names(declaration: str) -> list[str]:
    return distinct(declaration[len("#fields:") :].split())
