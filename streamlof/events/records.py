"""One event as flat fields."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from streamlof.events.limits import MAX_DEPTH, MAX_FIELDS, TOO_DEEP, TOO_MANY_FIELDS, BadEvent

Event = Mapping[Any, Any]

SCALARS = frozenset({float, int, str, bool, type(None)})
_NUMPY = (np.generic, np.ndarray)
_LISTS = (list, tuple)
_NESTED = (dict, *_LISTS, Mapping)


def flatten(event: Event) -> Event:
    """The event's fields under dotted names, with numpy scalars as Python's.

    >>> flatten({"http": {"status": 200}, "load": [0.5, 0.7]})
    {'http.status': 200, 'load.0': 0.5, 'load.1': 0.7}
    """
    if type(event) is dict:
        if len(event) <= MAX_FIELDS and SCALARS.issuperset(map(type, event.values())):
            return event
    elif not isinstance(event, Mapping):
        fix = "pass a dict"
        if hasattr(event, "shape") and event.shape:
            is_row = len(event.shape) == 1 and hasattr(event, "to_dict")
            fix = (
                "pass row.to_dict(), or the whole frame to process_many"
                if is_row
                else "call process_many"
            )
        raise BadEvent(f"an event is a mapping of fields, not {type(event).__name__}: {fix}")
    flat: dict[Any, Any] = {}
    _gather(event.items(), flat, depth=1)
    return flat


def _gather(fields: Iterable[tuple[Any, Any]], flat: dict[Any, Any], depth: int) -> None:
    if depth > MAX_DEPTH:
        raise BadEvent(f"the event is {TOO_DEEP}")
    for name, value in fields:
        if isinstance(value, _NUMPY):
            value = (value.astype("M8[us]") if value.dtype.kind == "M" else value).tolist()
        if type(value) not in SCALARS and isinstance(value, _NESTED):
            parts = enumerate(value) if isinstance(value, _LISTS) else value.items()
            _gather(((f"{name}.{part}", inner) for part, inner in parts), flat, depth + 1)
            continue
        if name in flat:
            raise BadEvent(f"two fields are both named {name!r} once nested fields are flattened")
        if len(flat) == MAX_FIELDS:
            raise BadEvent(f"the event has {TOO_MANY_FIELDS}")
        flat[name] = value
