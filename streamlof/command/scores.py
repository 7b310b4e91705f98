"""The `--scores` file: one CSV row for each event that was scored."""

import re
from typing import BinaryIO

import numpy as np
import orjson

from streamlof.evaluation.labels import NORMAL, UNLABELLED
from streamlof.evaluation.replay import Step
from streamlof.text import printable

# Spreadsheets in some locales start a cell at each semicolon, whatever the quotes.
FORMULA = re.compile(r'(^|;)(?=[\s"]*[=+\-@])')
ISO_TIMES = np.array(["0001-01-02", "9999-12-31"], "datetime64[s]").astype(float)


class ScoresFile:
    def __init__(self, file: BinaryIO, labelled: bool) -> None:
        self.file = file
        self.labelled = labelled
        self.started = False

    def write(self, step: Step) -> None:
        columns = self._columns(step)
        if not self.started:
            self.file.write(",".join(columns).encode() + b"\n")
            self.started = True
        self.file.write(b"\n".join(map(b",".join, zip(*columns.values(), strict=True))) + b"\n")

    def _columns(self, step: Step) -> dict[str, list[bytes]]:
        first = step.results[0]
        columns = {"row": _cells(first.row)}
        for number, results in enumerate(step.results, 1):
            suffix = f"_{number}" if number > 1 else ""
            columns["score" + suffix] = _cells(results.score)
            columns["severity" + suffix] = _cells(results.severity)
            columns["alert" + suffix] = _cells(results.alert.astype(np.int8))
            columns["incident" + suffix] = _cells(results.incident)
        columns["line"] = _cells(step.lines)
        if not np.isnan(first.time[0]):
            columns["time"] = _times(first.time)
        if first.keys is not None:
            texts = {key: text_cell(key) for key in set(first.keys)}
            columns["key"] = list(map(texts.__getitem__, first.keys))
        if self.labelled:
            cells = np.array([b"", b"0", b"1"], object)
            columns["label"] = cells[step.truth.clip(max=NORMAL + 1) - UNLABELLED].tolist()
        return columns


def text_cell(value: object) -> bytes:
    """A cell that a spreadsheet shows and does not evaluate.

    >>> print(text_cell('=HYPERLINK("x")').decode())
    "'=HYPERLINK(""x"")"
    """
    text = FORMULA.sub(r"\1'", printable(value)).replace('"', '""')
    return f'"{text}"'.encode()


def _cells(values: np.ndarray) -> list[bytes]:
    """orjson writes the shortest digits that read back exactly, many times faster than `repr`."""
    options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NAIVE_UTC | orjson.OPT_UTC_Z
    return orjson.dumps(np.ascontiguousarray(values), option=options)[1:-1].split(b",")


def _times(seconds: np.ndarray) -> list[bytes]:
    microseconds = np.round(seconds.clip(*ISO_TIMES) * 1e6).astype(np.int64)
    return _cells(microseconds.view("datetime64[us]"))
