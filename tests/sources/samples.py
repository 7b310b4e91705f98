"""One clean stream, and the forms in which people and programs save it."""

import bz2
import gzip
import io
import json
import lzma
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from streamlof.events.times import parse_time
from streamlof.sources import read
from streamlof.sources.compression import zstd


def clean_events(count: int = 320) -> list[dict]:
    random = np.random.default_rng(0)
    return [
        {
            "time": datetime(2024, 3, 1, tzinfo=UTC) + timedelta(hours=row),
            "host": str(random.choice(["web-1", "café", "db 2"])),
            "latency": round(random.normal(1500, 400), 2),
            "drift": None if row % 50 == 7 else round(random.normal(), 3),
        }
        for row in range(count)
    ]


EVENTS = clean_events()


def iso(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def spelled(pattern: str) -> Callable[[datetime], str]:
    return lambda moment: moment.strftime(pattern)


def csv_text(delimiter=",", time=iso, number=str, missing="", cell=str, name=str) -> str:
    rows = [map(name, EVENTS[0])]
    for event in EVENTS:
        drift = missing if event["drift"] is None else number(event["drift"])
        rows.append([str(time(event["time"])), event["host"], number(event["latency"]), drift])
    return "".join(delimiter.join(map(cell, row)) + "\n" for row in rows)


def json_text(time=iso, number=float, missing=None, ending="\n") -> str:
    lines = []
    for event in EVENTS:
        drift = missing if event["drift"] is None else number(event["drift"])
        values = {"time": time(event["time"]), "latency": number(event["latency"]), "drift": drift}
        lines.append(json.dumps(event | values, ensure_ascii=False) + ending)
    return "".join(lines)


def logfmt_text() -> str:
    return "".join(
        f'time={iso(event["time"])} host="{event["host"]}" latency={event["latency"]} '
        f"drift={'' if event['drift'] is None else event['drift']}\n"
        for event in EVENTS
    )


def parquet_bytes(events=EVENTS) -> bytes:
    file = io.BytesIO()
    parquet.write_table(pa.Table.from_pylist(events), file, row_group_size=100)
    return file.getvalue()


def german(number: float) -> str:
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


def quoted(cell: str) -> str:
    return f'"{cell}"'


CSV, JSON = csv_text(), json_text()
RECORDS = list(map(json.loads, JSON.splitlines()))
HEADER, BODY = CSV.split("\n", 1)
TEXT_FORMS = {
    "csv": CSV,
    "tabs": csv_text("\t"),
    "bars": csv_text("|"),
    "semicolons": csv_text(";"),
    "decimal commas": csv_text(";", number=lambda number: str(number).replace(".", ",")),
    "thousands points": csv_text(";", number=german),
    "thousands commas": csv_text(number="{:,}".format, cell=quoted),
    "accountants' negatives": csv_text(number=lambda x: f"({-x})" if x < 0 else f"${x}"),
    "quotes": csv_text(cell=quoted),
    "stray spaces": csv_text(cell=" {} ".format),
    "spaces around quotes": csv_text(cell=' "{}" '.format),
    "capitals": csv_text(name=str.upper),
    "NA": csv_text(missing="NA"),
    "#N/A": csv_text(missing="#N/A"),
    "null": csv_text(missing="null"),
    "CRLF": CSV.replace("\n", "\r\n"),
    "CR": CSV.replace("\n", "\r"),
    "no last line end": CSV.rstrip(),
    "title": "Latency report\n\n" + CSV,
    "padded details": "Latency report,,,\nExported,2024-04-01,,\n,,,\n" + CSV,
    "details with values": "Report,,,\nRows,all,320,\n\n" + CSV,
    "comments": "# one, two\n" * 50 + CSV,
    "sep=": "sep=;\n" + csv_text(";"),
    "empty rows": CSV.replace("\n", "\n\n", 40) + ",,,\n  \n",
    "empty last column": CSV.replace("\n", ",\n"),
    "repeated header": f"{HEADER}\n" + BODY.replace("\n", f"\n{HEADER}\n", 3),
    "decomposed accents": CSV.replace("é", "e\u0301", 20),
    "epoch seconds": csv_text(time=lambda moment: int(moment.timestamp())),
    "epoch milliseconds": csv_text(time=lambda moment: int(moment.timestamp() * 1000)),
    "epoch nanoseconds": csv_text(time=lambda moment: int(moment.timestamp()) * 10**9),
    "day first": csv_text(time=spelled("%d/%m/%Y %H:%M")),
    "month first": csv_text(time=spelled("%m/%d/%Y %I:%M:%S %p")),
    "dotted dates": csv_text(";", time=spelled("%d.%m.%Y %H:%M:%S")),
    "packed dates": csv_text(time=spelled("%Y%m%d%H%M%S")),
    "log dates": csv_text(time=spelled("%d/%b/%Y:%H:%M:%S +0000")),
    "json": JSON,
    "json CRLF": json_text(ending="\r\n"),
    "json blank lines": "\n" + json_text(ending="\n \n"),
    "json numbers as text": json_text(number=str, missing="n/a"),
    "json NaN": json_text(missing=float("nan")),
    "json milliseconds": json_text(time=lambda moment: int(moment.timestamp() * 1000)),
    "json day first": json_text(time=spelled("%d/%m/%Y %H:%M")),
    "json array": "[\n" + json_text(ending=",\n").rstrip(",\n") + "\n]",
    "json array on one line": "[" + json_text(ending=", ").rstrip(", ") + "]",
    "json array, pretty": json.dumps(RECORDS, indent=2),
    "json array after a remark": "// of [today]\n" + json.dumps(RECORDS),
    "json objects, pretty": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "json in an object": json.dumps({"of": [{"a": 1}], "reply": {"items": RECORDS}, "next": None}),
    "json in objects": "".join(
        json.dumps({"Records": RECORDS[at : at + 80]}) + "\n" for at in range(0, 320, 80)
    ),
    "logfmt": logfmt_text(),
    "currency": csv_text(";", number=lambda x: f"R$ {german(x)}"),
    "euros": csv_text(";", number=lambda x: f"{german(x)}\xa0€"),
    "units": csv_text(number="{} rpm".format),
    "a unit of its own": csv_text(number="{}widgets/h".format),
    "zone names": csv_text(time=lambda moment: f"{moment + timedelta(hours=9):%F %T} JST"),
    "last cell left out": CSV.replace(",\n", "\n"),
    "a last column that is mostly left out": f"Report\n\n{HEADER},note\n"
    + BODY.replace("\n", ",ok\n", 1),
    "row names": f"Report,,,,\n\n{HEADER}\n"
    + "".join(f"r{n},{row}\n" for n, row in enumerate(BODY.splitlines())),
    "repeated names": f"{HEADER},unit,unit\n" + BODY.replace("\n", ",a,b\n"),
    "#Fields": "#Version: 1\n#fields\t" + csv_text("\t", missing="-") + "#close\t2024\n",
    "NUL bytes first": "\0" * 5000 + CSV,
    "docker": "".join(
        json.dumps({"log": line + "\n", "stream": "stdout", "time": record["time"]}) + "\n"
        for line, record in zip(JSON.splitlines(), RECORDS, strict=True)
    ),
    "cri": "".join(
        f"{record['time']} stdout P {line[:30]}\n{record['time']} stdout F {line[30:]}\n"
        for line, record in zip(logfmt_text().splitlines(), RECORDS, strict=True)
    ),
    "compose": "".join(f"\x1b[36mshop-web-1  |\x1b[0m {line}\n" for line in JSON.splitlines()),
}
FORMS = {name: text.encode() for name, text in TEXT_FORMS.items()} | {
    **{
        f"{name} in {encoding}": text.encode(encoding)
        for name, text in (("csv", CSV), ("json", JSON))
        for encoding in ("utf-8-sig", "utf-16", "cp1252")
    },
    "csv in big-endian utf-16": ("\ufeff" + CSV).encode("utf-16-be"),
    "csv gzipped": gzip.compress(CSV.encode()),
    "csv in bz2": bz2.compress(CSV.encode()),
    "csv in xz": lzma.compress(CSV.encode()),
    "csv in zstd": zstd.compress(CSV.encode()),
    "euros in cp1252": TEXT_FORMS["euros"].encode("cp1252"),
    "json gzipped": gzip.compress(JSON.encode()),
    "parquet": parquet_bytes(),
    "parquet gzipped": gzip.compress(parquet_bytes()),
}


def comparable(event: dict) -> tuple:
    fields = {name.lower(): value for name, value in event.items()}
    return parse_time(fields["time"]), fields["host"], fields["latency"], fields["drift"]


def read_all(path, content: str | bytes, **options) -> tuple[list[dict], list[tuple[int, str]]]:
    """The events of a file with this content, and the number and cause of each bad line."""
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    blocks = list(read(path, **options))
    events = [event for block in blocks for event in block.events]
    return events, [(bad.line, bad.cause) for block in blocks for bad in block.bad]
