"""The detector for metrics."""

import math
import threading
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple, TypedDict

import numpy as np

from streamlof.detectors import explanation, inputs, parameters
from streamlof.detectors.base import Detector
from streamlof.detectors.engine.batch import CHECK, LEARN
from streamlof.detectors.engine.columns import MOST_FEATURES, natural_order, refuse_too_many
from streamlof.detectors.inputs import Event, Rows, Time
from streamlof.detectors.series import modes
from streamlof.detectors.series.fields import widened
from streamlof.detectors.series.findings import Findings, examine, rows_per_piece
from streamlof.detectors.series.series import Series
from streamlof.storage.state import require, storable, typed


class Learned(NamedTuple):
    columns: dict[Hashable, int]
    series: Series


class SeriesState(TypedDict):
    fields: list[Any]
    series: dict[str, Any]


@storable
class SeriesDetector(Detector):
    """Finds rows that do not fit a stream's past: spikes, level shifts, slow climbs, new shapes,
    broken daily or weekly rhythms, fields that stop moving together, and frozen or missing ones.

    The score is in [0, 1). Ordinary rows get below 0.3, and 0.5 is worth an alert. It is 0.0 for
    the first 128 rows. An absent field is unknown, not 0, and a running total is watched through
    its increments. Times are optional, and add the daily and weekly rhythm and the sense of a gap.

    Parameters
    ----------
    seed
        Chooses the rows from which each field's scale is measured. None is the same as 0.
    time_field
        The field that holds a row's time, in place of the argument `t`. It is not a feature.

    Examples
    --------
    >>> import math
    >>> detector = SeriesDetector()
    >>> for minute in range(2000):
    ...     detector.learn_one({"load": math.sin(minute / 10) + minute * minute % 7 / 100})
    >>> detector.score_one({"load": math.sin(200)}) < 0.3
    True
    >>> detector.score_one({"load": 0.5}) > 0.9  # within its range, but not now
    True

    """

    _learned: list[Learned]  # one item, which is replaced whole so that no interrupt splits it

    def __init__(self, seed: int | None = None, time_field: Hashable = None) -> None:
        self.seed = seed
        self.time_field = time_field
        self._start()

    def explain_one(self, x: Event) -> dict[Hashable, float]:
        with self._lock:
            rows, times = self._read(self._as_row(x), None)
            (findings,) = self._examine(rows, times, modes.PEEK)
            names = list(self._learned[0].columns)
        return explanation.shares(names, findings.fields["energy"][0] ** 2)

    def _assemble(self) -> dict[str, Any]:
        parameters.window(None, None, self.time_field, 1)
        series = Series(parameters.seed(self.seed) or 0, is_timed=True).with_room(0, 0)
        return {"_learned": [Learned({}, series)], "_lock": threading.RLock()}

    def _state(self) -> SeriesState:
        columns, series = self._learned[0]
        return {"fields": list(columns), "series": series.saved()}

    def _restore(self, data: Any) -> None:
        state = typed(data, SeriesState)
        columns = {name: column for column, name in enumerate(state["fields"])}
        require(len(columns) == len(state["fields"]) <= MOST_FEATURES, "fields repeat")
        self._learned[0] = Learned(
            columns, self._learned[0].series.loaded(state["series"], len(columns))
        )

    def _one(self, x: Event, t: Time, mode: int) -> float:
        is_array = isinstance(x, np.ndarray) and x.ndim == 1
        return self._many(x[None] if is_array else self._as_row(x), t, mode).item()

    def _as_row(self, x: Event) -> Rows:
        x = inputs.as_dict(x)
        if (time := x.pop(self.time_field, None)) is not None:
            x[self.time_field] = inputs.seconds(time)
        return inputs.as_row(x)

    def _many(self, X: Any, t: Any, mode: int) -> np.ndarray:
        with self._lock:
            rows, times = self._read(X, t)
            if mode == CHECK:
                return np.zeros(len(times))
            found = self._examine(rows, times, modes.LEARN if mode & LEARN else modes.PEEK)
            strengths = np.concatenate([np.zeros(0), *(part.rows["strength"] for part in found)])
        return np.minimum(strengths / (1 + strengths), math.nextafter(1, 0))

    def _read(self, X: Any, t: Any) -> tuple[Rows, np.ndarray]:
        rows, time_column = inputs.as_rows(X, self.time_field, absent=math.nan)
        rows.check()
        known, t = self._learned[0].columns, time_column if t is None else t
        if new := [name for name in rows.names if name not in known]:
            refuse_too_many(total := len(known) + len(new))
            if total > len(rows.names):
                inputs.refuse_mixed_naming(rows.names, isinstance(X, np.ndarray), list(known))
        count = len(rows.values)
        return rows, np.full(count, np.nan) if t is None else inputs.all_seconds(t, count)

    def _examine(self, rows: Rows, times: np.ndarray, mode: int) -> Iterator[Findings]:
        """In pieces. A field joins after the row in which it has its first value, since scoring
        that row alone would not count it. The fields of the very first row join at once.
        """
        start = 0
        if mode == modes.LEARN and len(times) and self._learned[0].series.views.count == 0:
            self._join(rows.names, rows.values[0], 0)
        while start < len(times):
            columns = self._learned[0].columns
            values = rows.values[start:][: rows_per_piece(len(columns) + len(rows.names))]
            if mode == modes.LEARN:
                new = [at for at, name in enumerate(rows.names) if name not in columns]
                if new and (has_new := ~np.isnan(values[:, new]).all(axis=1)).any():
                    values = values[: has_new.argmax() + 1]
                self._join((), values[0], len(values))
            series = self._learned[0].series
            yield examine(series, _arranged(rows.names, values, columns), times[start:], mode)
            if mode == modes.LEARN and new:
                self._join(rows.names, values[-1], 0)
            start += len(values)

    def _join(self, names: tuple, row: np.ndarray, room: int) -> None:
        """Add the new fields that have a value in a row, and room to learn this many rows."""
        columns, series = self._learned[0]
        new = [n for at, n in enumerate(names) if n not in columns and not math.isnan(row[at])]
        if new:
            new.sort(key=natural_order)
            columns = {name: column for column, name in enumerate([*columns, *new])}
        self._learned[0] = Learned(columns, widened(series, new, room))


def _arranged(names: tuple, values: np.ndarray, columns: dict[Hashable, int]) -> np.ndarray:
    """The values in the series' own columns, with NaN for the fields that they lack."""
    if names == tuple(columns):
        return np.array(values, order="C")
    arranged = np.full((len(values), len(columns)), np.nan)
    known = [at for at, name in enumerate(names) if name in columns]
    arranged[:, [columns[names[at]] for at in known]] = values[:, known]
    return arranged
