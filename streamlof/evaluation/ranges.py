"""Labels as ranges of time."""

import difflib
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import tzinfo
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import orjson

from streamlof.evaluation.labels import NORMAL, Labels
from streamlof.events.secrets import Secrets
from streamlof.events.times import parse_time
from streamlof.events.zones import as_zone
from streamlof.monitor import Alert, Results
from streamlof.sources import InputError, read
from streamlof.sources.fields import fold

MAX_KEYS, MAX_WARNINGS = 10_000, 5


class Range(NamedTuple):
    """A labelled incident, both ends included, of one key or of all."""

    start: float
    end: float
    key: str | None = None

    @classmethod
    def parse(
        cls, start: object, end: object, key: object = None, *, zone: tzinfo | None = None
    ) -> "Range":
        parsed = cls(
            parse_time(start, zone), parse_time(end, zone), None if key is None else str(key)
        )
        if parsed.end < parsed.start:
            raise ValueError(f"the range from {start} ends before it starts")
        return parsed


class RangeLabels(Labels):
    """Each range is an incident. Overlapping ranges of one key, or of all keys, count as one."""

    def __init__(self, ranges: Iterable[Sequence[Any]], timezone: str | None = None) -> None:
        by_key, zone = defaultdict(list), as_zone(timezone) if timezone else None
        for start, end, key in (Range.parse(*parts, zone=zone) for parts in ranges):
            by_key[key].append((start, end))
        self._spans: dict[str | None, _Spans] = {}
        self._keys: set[str] = set()  # of the events, up to a bound
        self._unseen = {key for key in by_key if key is not None}
        numbered = 0
        for key, pairs in by_key.items():
            self._spans[key] = _Spans(pairs, numbered)
            numbered += len(pairs)

    def mask_keys(self, secrets: Secrets) -> None:
        self._spans = {secrets.value(secrets.key, key): each for key, each in self._spans.items()}
        self._unseen = {key for key in self._spans if key is not None}

    def warnings(self) -> list[str]:
        warnings = []
        for key in sorted(self._unseen)[:MAX_WARNINGS]:
            nearest = difflib.get_close_matches(key, self._keys, 1)
            hint = f"; did you mean {nearest[0]!r:.80}?" if nearest else ""
            warnings.append(
                f"no event has the key {key!r:.80}, so its label ranges are left out{hint}"
            )
        if (more := len(self._unseen) - MAX_WARNINGS) > 0:
            warnings.append(f"the same holds for {more:,} more keys")
        return warnings

    def truth(self, results: Results) -> np.ndarray:
        truth = np.full(len(results), NORMAL)
        for key, positions in self._positions(results).items():
            numbers = self._spans[key].containing(results.time[positions])
            truth[positions] = np.where(numbers, numbers, truth[positions])
        return truth

    def during(self, alert: Alert) -> int:
        keys = [key for key in (str(alert.key), None) if key in self._spans]
        numbers = (self._spans[key].overlapping(*alert.span or (0.0, 0.0)) for key in keys)
        return next(filter(None, numbers), NORMAL)

    def _positions(self, results: Results) -> dict[str | None, Any]:
        """The events that each key's ranges apply to, after those of the ranges for all keys."""
        positions: dict[str | None, Any] = defaultdict(list)
        if None in self._spans:
            positions[None] = slice(None)
        if len(self._spans) > len(positions):
            if results.keys is None:
                raise InputError("the label ranges name keys, so the replay needs a --key")
            for at, key in enumerate(map(str, results.keys)):
                if key in self._spans:
                    positions[key].append(at)
                elif len(self._keys) < MAX_KEYS:
                    self._keys.add(key)
            self._unseen -= positions.keys()
            self._keys.update(key for key in positions if key is not None)
        return positions


class _Spans:
    """Disjoint spans of time in order, numbered from `after` + 1."""

    def __init__(self, pairs: list[tuple[float, float]], after: int) -> None:
        starts, ends = np.array(sorted(pairs)).T
        reach = np.maximum.accumulate(ends)
        gaps = starts[1:] > reach[:-1]
        self.starts = starts[np.append(True, gaps)]
        self.ends = reach[np.append(gaps, True)]
        self.after = after

    def overlapping(self, start: float, end: float) -> int:
        begun = int(np.searchsorted(self.starts, end, "right"))
        return self.after + begun if begun and start <= self.ends[begun - 1] else NORMAL

    def containing(self, times: np.ndarray) -> np.ndarray:
        begun = np.searchsorted(self.starts, times, "right")
        inside = (begun > 0) & (times <= self.ends[begun - 1])
        return np.where(inside, self.after + begun, NORMAL)


def read_ranges(
    path: str | os.PathLike[str], series: str = "", timezone: str | None = None
) -> list[Range]:
    """Read a table with the fields `start`, `end` and perhaps `key`, or a `.json` file.

    That holds a list of `[start, end]`, or such a list for each of several file names, as the
    Numenta Anomaly Benchmark's does. The path `series` then picks one.
    """
    zone = as_zone(timezone) if timezone else None
    try:
        if Path(path).suffix.lower() == ".json":
            return _from_json(orjson.loads(Path(path).read_bytes()), series, zone)
        return _from_table(path, zone)
    except InputError as error:
        raise InputError(f"label ranges: {error}") from error
    except ValueError as error:
        raise InputError(f"label ranges: {os.fspath(path)}: {error}") from error


def _from_table(path: str | os.PathLike[str], zone: tzinfo | None) -> list[Range]:
    ranges = []
    for block in read(path, text=Range._fields):
        if block.bad:
            raise InputError(str(block.bad[0]))
        for line, record in zip(block.lines, block.events, strict=True):
            try:
                ranges.append(_from_record(record, zone))
            except ValueError as error:
                raise ValueError(f"line {line}: {error}") from error
    return ranges


def _from_json(content: Any, series: str, zone: tzinfo | None) -> list[Range]:
    if isinstance(content, dict):
        names = [name for name in content if Path(name).name == Path(series).name]
        names = [name for name in names if Path(series).resolve().match(name)] or names
        if len(names) != 1:
            raise ValueError(f"{len(names)} of its entries are for {series!r}, where one is needed")
        content = content[names[0]]
    if not isinstance(content, list):
        raise ValueError("it is not a list of ranges")
    return [_from_record(record, zone) for record in content]


def _from_record(record: Any, zone: tzinfo | None) -> Range:
    if isinstance(record, list):
        record = dict(zip(Range._fields, record, strict=False))
    fields = {fold(name): record[name] for name in record} if isinstance(record, dict) else {}
    if not {"start", "end"} <= fields.keys() <= {*Range._fields, "note"}:
        raise ValueError("a range has the fields start and end, and may have key and note")
    return Range.parse(fields["start"], fields["end"], fields.get("key"), zone=zone)
