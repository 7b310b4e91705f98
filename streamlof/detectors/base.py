"""The methods that every detector has."""

import abc
import copy
import functools
import inspect
import math
from collections.abc import Hashable
from typing import Any, Self

import numpy as np
from river import base

from streamlof.detectors.engine.batch import LEARN, SCORE
from streamlof.detectors.inputs import Event, Rows, Time
from streamlof.storage.state import Snapshot, Stateful, plain


class Detector(Stateful, base.AnomalyDetector):
    """An anomaly detector over a sliding window. A higher score is more anomalous.

    An event is a dict of numbers, in which an absent key is 0, and None or NaN stands for the
    feature's median. A batch is a 2-D array, whose columns are the features 0, 1, 2 and so on, or
    a pandas, polars or pyarrow frame. A 1-D array or a series is one feature.
    Bad input raises before anything changes.
    """

    _lock: Any
    _assembled: tuple[str, ...] = ()

    def learn_one(self, x: Event, *, t: Time = None) -> None:
        """Add an event. Whatever leaves the window is deleted."""
        self._one(x, t, LEARN)

    def score_one(self, x: Event, *, t: Time = None) -> float:
        """Score an event against the window as it stands: 0.0 until it holds enough events."""
        return self._one(x, t, SCORE)

    def learn_many(self, X: Any, t: Any = None) -> None:
        """Learn each row in turn."""
        self._many(X, t, LEARN)

    def score_many(self, X: Any) -> np.ndarray:
        """Score each row against the window as it stands."""
        return self._many(X, None, SCORE)

    def score_learn_many(self, X: Any, t: Any = None) -> np.ndarray:
        """Score each row and then learn it, with the very results of that loop."""
        return self._many(X, t, SCORE | LEARN)

    def score_learn_rows(
        self, names: tuple[Hashable, ...], rows: np.ndarray, t: Any = None, learn: bool = True
    ) -> np.ndarray:
        """`score_learn_many`, or just `score_many`, for an array whose columns have names."""
        if rows.ndim != 2 or rows.shape[1] != len(names):
            raise ValueError(f"{len(names)} names do not fit an array of shape {rows.shape}")
        batch = Rows(tuple(names), np.ascontiguousarray(rows, float))
        return self._many(batch, t, SCORE | LEARN if learn else SCORE)

    @abc.abstractmethod
    def explain_one(self, x: Event) -> dict[Hashable, float]:
        """Each feature's share of what sets the event apart, largest first. They sum to 1."""

    def debug_one(self, x: Event) -> str:
        """The explanation as text, which is what a pipeline's `debug_one` shows."""
        shares = self.explain_one(x)
        width = max((len(str(name)) for name in shares), default=0)
        return "\n".join(f"{name!s:{width}}  {share:6.1%}" for name, share in shares.items())

    def clone(self, new_params: dict | None = None, include_attributes: bool = False) -> Self:
        """An untrained copy or, with `include_attributes`, one that keeps what was learned."""
        if not include_attributes:
            return super().clone(new_params)
        state = self.__getstate__()
        state["parameters"] |= new_params or {}
        return copy.deepcopy(Snapshot(type(self), state))  # type: ignore[return-value]

    def __setattr__(self, name: str, value: Any) -> None:
        if self._assembled and name in _parameter_names(type(self)):
            raise AttributeError(f"{name} cannot be changed: use clone({{{name!r}: ...}})")
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            own = {name: value for name, value in vars(self).items() if name not in self._assembled}
            return {"parameters": plain(own), "learned": self._state()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state["parameters"])
        self._start()
        self._restore(state["learned"])

    def _start(self) -> None:
        """A constructor sets its parameters as attributes, and then calls this."""
        parts = self._assemble()
        vars(self).update(parts, _assembled=(*parts, "_assembled"))

    @property
    def _baseline(self) -> float:
        """No score up to this is at all anomalous."""
        return -math.inf

    @abc.abstractmethod
    def _assemble(self) -> dict[str, Any]:
        """Check the parameters, and return an untrained model's attributes, `_lock` among them."""

    @abc.abstractmethod
    def _state(self) -> Any:
        """A copy of what has been learned, as plain data."""

    @abc.abstractmethod
    def _restore(self, state: Any) -> None:
        """Check what `_state` returned, and put it into an untrained model."""

    @abc.abstractmethod
    def _one(self, x: Event, t: Time, mode: int) -> float: ...

    @abc.abstractmethod
    def _many(self, X: Any, t: Any, mode: int) -> np.ndarray: ...


@functools.cache
def _parameter_names(cls: Any) -> frozenset[str]:
    return frozenset(inspect.signature(cls).parameters)
