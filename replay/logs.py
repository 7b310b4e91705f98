"""Files of generated events, for timing the commands."""

import datetime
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


def json_lines(count: int, keys: int = 0) -> Iterator[bytes]:
    """Events of 8 numbers; with keys, also a `host` and a time `ts`."""
    for start, rows in _pieces(count):
        hosts = np.random.default_rng(start).integers(0, keys or 1, len(rows)).tolist()
        for index, (event, host) in enumerate(zip(as_dicts(rows), hosts, strict=True), start):
            if keys:
                event = {"ts": START + index / 10, "host": f"web-{host}"} | event
            yield orjson.dumps(event, option=orjson.OPT_APPEND_NEWLINE)


def access_lines(count: int) -> Iterator[bytes]:
    random = np.random.default_rng(0)
    columns = (
        random.zipf(1.3, count) % 60_000,
        random.zipf(1.2, count) % 50_000,
        random.choice([200, 304, 404, 500], count, p=[0.9, 0.07, 0.029, 0.001]),
        random.lognormal(8, 1.5, count).astype(int),
        random.zipf(1.5, count) % 300,
    )
    for index, (client, page, status, size, agent) in enumerate(zip(*columns, strict=True)):
        time = datetime.datetime.fromtimestamp(START + index // 5, datetime.UTC)
        yield (
            f"198.18.{client // 256}.{client % 256} - - [{time:%d/%b/%Y:%H:%M:%S %z}] "
            f'"GET /pages/{page}.html HTTP/1.1" {status} {size} "-" '
            f'"Mozilla/5.0 (X11; Linux x86_64) Firefox/{agent}.0"\n'
        ).encode()


def write_lines(path: Path, lines: Iterator[bytes]) -> Path:
    with path.open("wb") as file:
        file.writelines(lines)
    return path
