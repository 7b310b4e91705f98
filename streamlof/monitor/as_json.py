"""Alerts and incident records as JSON, whatever their events hold."""

import datetime
import json
import math
from collections.abc import Mapping

import orjson


def to_json(record: object) -> bytes:
    options = orjson.OPT_NON_STR_KEYS | orjson.OPT_SERIALIZE_NUMPY
    try:
        return orjson.dumps(record, default=_plain, option=options)
    except orjson.JSONEncodeError:  # integers past 64 bits, lone surrogates
        return json.dumps(_without_nan(record), default=_plain).encode()


def iso(seconds: float | None) -> str | float | None:
    if seconds is None:
        return None
    try:
        return datetime.datetime.fromtimestamp(seconds, datetime.UTC).isoformat()
    except (OverflowError, OSError, ValueError):
        return seconds


def _plain(value: object) -> object:
    return dict(value) if isinstance(value, Mapping) else str(value)


def _without_nan(value: object) -> object:
    if isinstance(value, Mapping):
        return {str(name): _without_nan(inner) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_without_nan(inner) for inner in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
