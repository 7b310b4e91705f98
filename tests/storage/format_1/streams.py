"""The events behind the files. They use `random.random` alone, whose sequence never changes."""

import json
import random
from datetime import UTC, datetime
from statistics import NormalDist

START = 1_700_006_400
SAVED_AFTER = 1500  # requests
SPIKES = (1200, 1560, 1800)  # all of the host "a"
OPTIONS = {
    "jsonl": "--key host --time ts --rises http.ms",
    "csv": "--key host --time ts --detector lof:window_size=200",
    "logfmt": "--key host --time ts --ignore bytes",
    "access": "--ignore client",
    "text": "--key host",
}


def normal(source, mean=0.0, deviation=1.0):
    return NormalDist(mean, deviation).inv_cdf(source.random())


def vectors(count):
    """Numbers with ties, unknown values, pauses, late times, and keys that come and go."""
    source, events, time = random.Random(1), [], 0.0
    for row in range(count):
        time += 500 if row % 333 == 332 else 1
        event = {"at": time - 3 * (row % 17 == 0), "x": normal(source), "y": row * 7 % 5}
        event[f"z{row // 150}"] = None if row % 23 == 0 else round(normal(source, 100, 20))
        events.append(event)
    return events


def requests(count=2000):
    source = random.Random(2)
    for row in range(count):
        event = {
            "ts": START + 30 * row,
            "host": "c" if row % 50 == 49 else "ab"[row % 2],
            "http": {"ms": round(normal(source, 50, 5), 2), "status": 200},
            "bytes": round(normal(source, 4000, 300)),
            "method": "GET" if source.random() < 0.7 else "POST",
            "message": f"served request {row} from cache",
        }
        if row in SPIKES:
            event["http"]["ms"] *= 10 + SPIKES.index(row) * 30
        yield event


def log(format):
    """The requests as lines of a format, without a header."""
    for event in requests():
        at, ms = datetime.fromtimestamp(event["ts"], UTC), event["http"]["ms"]
        host, size, method = event["host"], event["bytes"], event["method"]
        yield (
            {
                "jsonl": json.dumps(event),
                "csv": f"{at:%d/%m/%Y %T};{host};{str(ms).replace('.', ',')};{size};{method}",
                "logfmt": f"ts={event['ts']} host={host} took={ms}ms bytes={size} method={method}",
                "access": f'{host} - - [{at:%d/%b/%Y:%T} +0000] "{method} / HTTP/1.1" 200 {ms:.0f}',
                "text": f"{at:%FT%TZ} {host} app[7]: ms={ms} method={method}",
            }[format]
            + "\n"
        )


def log_bytes(format):
    """The whole log, and the offset in the middle of a line at which the checkpoint was saved."""
    lines = list(log(format))
    header = "Requests\n\nts;host;ms;bytes;method\n" if format == "csv" else ""
    return (header + "".join(lines)).encode(), len(header + "".join(lines[:SAVED_AFTER])) + 9


def log_with_secrets(count):
    """The load of row 700 is an anomaly."""
    lines = (
        {
            "ts": 1_700_000_000 + row,
            "api_key": f"SECRET-{row % 2}",
            "password": "SECRETword",
            "otp": 987_654_321,
            "path": f"/{row % 3}?token=SECRET",
            "message": "login of ann with password: SECRETword failed",
            "load": 900 if row == 700 else row * row % 17,
        }
        for row in range(count)
    )
    return "".join(json.dumps(line) + "\n" for line in lines).encode()
