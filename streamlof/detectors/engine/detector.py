"""Detectors that are one engine: a window, and a model of it."""

import abc
from collections.abc import Hashable
from typing import Any

import numpy as np

from streamlof.detectors import parameters
from streamlof.detectors.base import Detector
from streamlof.detectors.engine.batch import LEARN, SCORE
from streamlof.detectors.engine.engine import Engine
from streamlof.detectors.engine.feed import Feed
from streamlof.detectors.engine.model import Model
from streamlof.detectors.engine.window import Window
from streamlof.detectors.inputs import Event, Time


class WindowedDetector(Detector):
    window_size: int | None
    window_time: Any
    time_field: Hashable
    _feed: Any

    def learn_one(self, x: Event, *, t: Time = None) -> None:
        self._feed.one(x, t, LEARN)

    def score_one(self, x: Event, *, t: Time = None) -> float:
        return self._feed.one(x, t, SCORE)

    def explain_one(self, x: Event) -> dict[Hashable, float]:
        return self._feed.explain(x)

    def _one(self, x: Event, t: Time, mode: int) -> float:
        return self._feed.one(x, t, mode)

    def _many(self, X: Any, t: Any, mode: int) -> np.ndarray:
        return self._feed.many(X, t, mode)

    def _assemble(self) -> dict[str, Any]:
        feed = self._new_feed()
        return {"_feed": feed, "_lock": feed.lock}

    @abc.abstractmethod
    def _new_feed(self) -> Any: ...

    def _feed_for(self, model: Model, least: int, warm_up: int) -> Feed:
        """The window has room for at least `least` events, and scores begin at `warm_up`."""
        size, span = parameters.window(self.window_size, self.window_time, self.time_field, least)
        return Feed(Engine(Window(size, span), model, min(warm_up, size)), self.time_field)

    def _state(self) -> Any:
        return self._feed.state()

    def _restore(self, state: Any) -> None:
        self._feed.restore(state)
