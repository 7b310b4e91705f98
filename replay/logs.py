"""Files of generated events, for timing the commands."""

import datetime
import math
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import orjson
import pyarrow
import pyarrow.csv
import pyarrow.parquet

from replay.streams import as_dicts, mixture

START = 1_767_225_600
PIECE = 100_000


def _pieces(count: int) -> Iterator[tuple[int, np.ndarray]]:
    for start in range(0, count, PIECE):
        rows = mixture(min(PIECE, count - start), 8)
        yield start, (rows + np.random.default_rng(start).normal(0, 0.3, rows.shape)).round(4)


def write_numbers(path: Path, count: int) -> Path:
    """Rows of 8 numbers, as CSV or Parquet."""
    schema = pyarrow.schema([(f"f{column}", pyarrow.float64()) for column in range(8)])
    kind = pyarrow.csv.CSVWriter if path.suffix == ".csv" else pyarrow.parquet.ParquetWriter
    with kind(path, schema) as writer:
        for _, rows in _pieces(count):
            writer.write_table(pyarrow.table(list(rows.T.copy()), schema=schema))
    return path


def json_lines(count: int, keys: int = 0, in_turn: bool = False) -> Iterator[bytes]:
    """Events of 8 numbers; with keys, also a `host` and a time `ts`.

    Hosts come at random, as in a log, or in turn, as metrics do.
    """
    for start, rows in _pieces(count):
        hosts = np.random.default_rng(start).integers(0, keys or 1, len(rows)).tolist()
        for index, (event, host) in enumerate(zip(as_dicts(rows), hosts, strict=True), start):
            if keys:
                event = {
                    "ts": START + index / 10,
                    "host": f"web-{index % keys if in_turn else host}",
                } | event
            yield orjson.dumps(event, option=orjson.OPT_APPEND_NEWLINE)


def kinds_of_event(count: int, kinds: int) -> Iterator[bytes]:
    """Five a second. Each kind has four numbers and a category of its own."""
    random = np.random.default_rng(0)
    times = START + random.exponential(0.2, count).cumsum()
    rows = random.normal(50, 5, (count, 4)).round(2).tolist()
    drawn = random.integers(0, [kinds, 3], (count, 2)).tolist()
    for time, row, (kind, state) in zip(times.tolist(), rows, drawn, strict=True):
        own = {f"k{kind}_n{index}": value for index, value in enumerate(row)}
        event = {"ts": time, "type": f"kind{kind}", **own, f"k{kind}_state": "abc"[state]}
        yield orjson.dumps(event, option=orjson.OPT_APPEND_NEWLINE)


def many_categories(count: int) -> Iterator[bytes]:
    """Forty categories and forty numbers, from hosts that each send 2,000 events in a row."""
    random = np.random.default_rng(0)
    for index in range(count):
        event = {"ts": START + index + random.random(), "host": f"web-{index // 2000}"}
        event |= {f"c{n}": f"value-{code}" for n, code in enumerate(random.integers(0, 3000, 40))}
        event |= {f"x{n}": value for n, value in enumerate(random.random(40).tolist())}
        yield orjson.dumps(event, option=orjson.OPT_APPEND_NEWLINE)


def logfmt_lines(count: int) -> Iterator[bytes]:
    random = np.random.default_rng(0)
    for time in (START + random.exponential(0.2, count).cumsum()).tolist():
        yield (
            f"time={datetime.datetime.fromtimestamp(time, datetime.UTC).isoformat()} level=info "
            f"path=/pages/{random.integers(200)} status={404 if random.random() < 0.05 else 200} "
            f'took={random.lognormal(3, 0.5):.1f}ms msg="request done"\n'
        ).encode()


def repeated(log: Path, count: int, stamp: str, spelling: str) -> Iterator[bytes]:
    """A real log again and again, each time with its times moved to after the last."""
    lines = log.read_text().splitlines(keepends=True)
    found = [re.search(stamp, line) for line in lines]
    times = [datetime.datetime.strptime(match[0], spelling) for match in found]
    period = datetime.timedelta(hours=math.ceil((max(times) - min(times)).total_seconds() / 3600))
    for index in range(count):
        turn, at = divmod(index, len(lines))
        yield lines[at].replace(found[at][0], f"{times[at] + turn * period:{spelling}}", 1).encode()


def write_lines(path: Path, lines: Iterator[bytes]) -> Path:
    with path.open("wb") as file:
        file.writelines(lines)
    return path
