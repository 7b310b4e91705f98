"""A greedy, label-free choice among detectors."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, Self

import numpy as np

from streamlof.detectors import explanation, parameters
from streamlof.detectors.base import Detector
from streamlof.detectors.forest import WindowedIsolationForest
from streamlof.detectors.inputs import Event, Time
from streamlof.detectors.kernels.batch import CHECK, LEARN, SCORE
from streamlof.detectors.lof import IncrementalLOF
from streamlof.detectors.unified import MOST_SCORES, UnifiedScore
from streamlof.storable import storable

TOP_SHARE = 0.02  # of each member's recent events are taken to be the outliers
CHOICES_PER_WINDOW = 10


@storable("GreedyEnsemble")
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

    def __init__(self, detectors: Sequence[Any], window_size: int = 1000) -> None:
        if not isinstance(detectors, list | tuple) or not detectors:
            raise ValueError(f"detectors must be a list of one or more, not {detectors!r:.80}")
        if len(set(map(id, detectors))) < len(detectors):
            raise ValueError("detectors holds one object twice, which would learn each event twice")
        self.window_size = window_size
        size = parameters.whole("window_size", window_size, CHOICES_PER_WINDOW, MOST_SCORES)
        self._members = [UnifiedScore(detector, window_size=size) for detector in detectors]
        self._recent = np.zeros((size, len(detectors)))
        self._seen = 0
        self._selected = list(range(len(detectors)))

    @property
    def detectors(self) -> list[Any]:
        return [member.detector for member in self._members]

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
        """river would copy a list of detectors with all that they have learned."""
        fresh = {"detectors": [detector.clone() for detector in self.detectors]}
        return super().clone(fresh | (new_params or {}), include_attributes)

    def _one(self, x: Event, t: Time, mode: int) -> float:
        if not mode & LEARN:
            scores = [self._members[index]._one(x, t, mode) for index in self._selected]
            return _mean(scores)
        for member in self._members[1:]:
            member._one(x, t, CHECK)
        scores = [member._one(x, t, SCORE | LEARN) for member in self._members]
        score = _mean([scores[index] for index in self._selected])
        self._remember(np.array([scores]))
        return score

    def _many(self, X: Any, t: Any, mode: int) -> np.ndarray:
        if not mode & LEARN:
            return _mean([self._members[index]._many(X, t, mode) for index in self._selected])
        for member in self._members[1:]:
            member._many(X, t, CHECK)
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
