"""A greedy, label-free choice among detectors."""

import threading
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, Self, TypedDict

import numpy as np

from streamlof.detectors import explanation, parameters
from streamlof.detectors.base import Detector
from streamlof.detectors.engine.batch import CHECK, LEARN, SCORE
from streamlof.detectors.ensemble.unified import MOST_SCORES, UnifiedScore
from streamlof.detectors.forest.detector import WindowedIsolationForest
from streamlof.detectors.inputs import Event, Time
from streamlof.detectors.lof.detector import IncrementalLOF
from streamlof.storage.state import checked, require, storable, typed

TOP_SHARE = 0.02  # of each member's recent events are taken to be the outliers
CHOICES_PER_WINDOW = 10


class EnsembleState(TypedDict):
    members: list[Any]
    recent: np.ndarray
    seen: int
    selected: list[int]


@storable
class GreedyEnsemble(Detector):
    """The mean unified score of a diverse, accurate subset of detectors (Schubert et al. 2012).

    The union of the members' top recent events stands in for labels. The subset starts from the
    member that agrees with it best, and tries the others, least alike first, keeping each one
    that improves the agreement. The score is in [0, 1).

    Parameters
    ----------
    detectors
        River anomaly detectors, or pipelines. All of them learn every event.
    window_size
        How many recent scores are compared. The subset is chosen anew ten times per window.

    Examples
    --------
    >>> ensemble = GreedyEnsemble([IncrementalLOF(), WindowedIsolationForest(seed=1)])
    >>> ensemble.learn_many(np.random.default_rng(1).normal(size=(500, 2)))
    >>> ensemble.similarity().shape, ensemble.score_one({0: 8, 1: 8}) > 0.99
    ((2, 2), True)

    """

    _members: list[UnifiedScore]
    _recent: np.ndarray  # [event, member]: a ring of unified scores
    _seen: int
    _selected: list[int]

    def __init__(self, detectors: Sequence[Any], window_size: int = 1000) -> None:
        if not isinstance(detectors, list | tuple) or not detectors:
            raise ValueError(f"detectors must be a list of one or more, not {detectors!r:.80}")
        if len(set(map(id, detectors))) < len(detectors):
            raise ValueError("detectors holds one object twice, which would learn each event twice")
        vars(self)["detectors"] = tuple(detectors)
        self.window_size = window_size
        self._start()

    @property
    def detectors(self) -> list[Any]:
        return list(vars(self)["detectors"])

    @property
    def selected(self) -> list[int]:
        """The positions in `detectors` of those that make the score now."""
        return list(self._selected)

    def similarity(self) -> np.ndarray:
        """The weighted correlation between each two members' recent scores."""
        scores = self._recent[: max(self._seen, 1)].T
        weights = _balance(_outliers(scores))
        return np.array([_correlations(scores, member, weights) for member in scores])

    def explain_one(self, x: Event) -> dict[Hashable, float]:
        parts: dict[Hashable, float] = {}
        for index in self._selected:
            for name, share in self._members[index].explain_one(x).items():
                parts[name] = parts.get(name, 0.0) + share
        return explanation.shares(list(parts), np.array([*parts.values()]))

    def clone(self, new_params: dict | None = None, include_attributes: bool = False) -> Self:
        params = ({} if include_attributes else self._get_params()) | (new_params or {})
        if isinstance(members := params.get("detectors"), dict):
            params["detectors"] = [
                detector.clone(members[place][1], include_attributes)
                for place, detector in enumerate(self.detectors)
            ]
        return super().clone(params, include_attributes)

    def _get_params(self) -> dict[str, Any]:
        """river clones and seeds the models in a dict, but would copy a list of them as it is."""
        members = [(type(detector), detector._get_params()) for detector in self.detectors]
        return super()._get_params() | {"detectors": dict(enumerate(members))}

    def _assemble(self) -> dict[str, Any]:
        size = parameters.whole("window_size", self.window_size, CHOICES_PER_WINDOW, MOST_SCORES)
        members = [UnifiedScore(detector, window_size=size) for detector in self.detectors]
        return {
            "_members": members,
            "_recent": np.zeros((size, len(members))),
            "_seen": 0,
            "_selected": list(range(len(members))),
            "_lock": threading.RLock(),
        }

    def _state(self) -> EnsembleState:
        return {
            "members": [member._state() for member in self._members],
            "recent": self._recent.copy(),
            "seen": self._seen,
            "selected": self.selected,
        }

    def _restore(self, data: Any) -> None:
        state = typed(data, EnsembleState)
        for member, own in zip(self._members, state["members"], strict=True):
            member._restore(own)
        self._recent = checked(state, "recent", float, *self._recent.shape)
        self._seen, self._selected = state["seen"], state["selected"]
        known = set(self._selected) <= set(range(len(self._members)))
        require(known and self._selected and 0 <= self._seen < 2**62, "the selection is impossible")

    def _one(self, x: Event, t: Time, mode: int) -> float:
        with self._lock:
            if not mode & LEARN:
                return _mean([self._members[index]._one(x, t, mode) for index in self._selected])
            for member in self._members[1:]:
                member._inner._one(x, t, CHECK)
            scores = [member._one(x, t, SCORE | LEARN) for member in self._members]
            score = _mean([scores[index] for index in self._selected])
            self._remember(np.array([scores]))
        return score

    def _many(self, X: Any, t: Any, mode: int) -> np.ndarray:
        with self._lock:
            if not mode & LEARN:
                return _mean([self._members[index]._many(X, t, mode) for index in self._selected])
            for member in self._members[1:]:
                member._inner._many(X, t, CHECK)
            table = np.array([member._many(X, t, SCORE | LEARN) for member in self._members])
            scores, start = np.empty(table.shape[1]), 0
            while start < len(scores):
                run = slice(start, start + self._period - self._seen % self._period)
                scores[run] = _mean(table[self._selected, run])
                self._remember(table[:, run].T)
                start = run.stop
        return scores

    @property
    def _period(self) -> int:
        return self.window_size // CHOICES_PER_WINDOW

    def _remember(self, rows: np.ndarray) -> None:
        self._recent[np.arange(self._seen, self._seen + len(rows)) % self.window_size] = rows
        self._seen += len(rows)
        if self._seen % self._period == 0 and self._recent.any():
            self._selected = _select(self._recent[: self._seen].T)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"detectors": [IncrementalLOF(), WindowedIsolationForest(seed=1)]}


def _mean(scores: Any) -> Any:
    """In one order of addition for floats and for arrays, so that both round alike."""
    total = scores[0]
    for score in scores[1:]:
        total = total + score
    return total / len(scores)


def _outliers(scores: np.ndarray) -> np.ndarray:
    """Whether each event is among some member's top ones. `scores` is [member, event]."""
    top = max(int(TOP_SHARE * scores.shape[1]), 1)
    thresholds = np.partition(scores, -top, axis=1)[:, -top, None]
    return np.logical_or.reduce((scores >= thresholds) & (scores > 0))


def _balance(outliers: np.ndarray) -> np.ndarray:
    """Weights that sum to 1, half of it on the outliers."""
    count = np.count_nonzero(outliers)
    weights = 1 / np.where(outliers, count, len(outliers) - count)
    return weights / weights.sum()


def _correlations(rows: np.ndarray, other: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each row's weighted Pearson correlation with `other`; 0 where either is constant."""
    rows, other = rows - (rows @ weights)[:, None], other - other @ weights
    scales = np.sqrt((rows**2 @ weights) * (other**2 @ weights))
    return rows @ (other * weights) / np.where(scales > 1e-15, scales, np.inf)


def _select(scores: np.ndarray) -> list[int]:
    target = _outliers(scores)
    weights = _balance(target)
    accuracies = _correlations(scores, target, weights)
    chosen, best = [int(accuracies.argmax())], accuracies.max()
    others = [index for index in range(len(scores)) if index not in chosen]
    while others:
        total = scores[chosen].sum(axis=0)
        candidate = others.pop(_correlations(scores[others], total, weights).argmin())
        (accuracy,) = _correlations(total + scores[[candidate]], target, weights)
        if accuracy > best + 1e-12:
            chosen, best = [*chosen, candidate], accuracy
    return sorted(chosen)
