"""A detector that learns from the labels that it is given."""

from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple, TypedDict

import numpy as np

from streamlof.detectors import inputs, parameters
from streamlof.detectors.adapter import adapt, is_ours
from streamlof.detectors.base import Detector
from streamlof.detectors.engine.batch import CHECK, LARGEST, LEARN, SCORE
from streamlof.detectors.feedback.correction import Scale, correct, evidence_of, packed
from streamlof.detectors.feedback.examples import (
    MAX_LABELS,
    REMEMBERED,
    Examples,
    Recent,
    as_floats,
    from_dicts,
    joined,
    no_examples,
)
from streamlof.detectors.hybrid.detector import HybridDetector
from streamlof.detectors.inputs import Event, Rows, Time
from streamlof.storage.state import checked, require, storable, typed

BACKGROUND = 96  # recent events, which stand for what is normal


class Taught(NamedTuple):
    """It is replaced whole, so that no interrupt splits it."""

    examples: Examples
    labels: np.ndarray
    names: list[Hashable]  # the features of
    arrays: tuple[np.ndarray, ...]  # the correction, which is packed


class ExamplesState(TypedDict):
    names: list[Any]
    values: np.ndarray
    scores: np.ndarray


class FeedbackState(TypedDict):
    inner: Any
    recent: ExamplesState
    examples: ExamplesState
    labels: np.ndarray
    names: list[Any]
    arrays: list[np.ndarray]


@storable
class FeedbackDetector(Detector):
    """Any detector, corrected by labels: events like the anomalies rise, and the others fall.

    Until the first label, its scores are the detector's. After it they stay on that scale, though
    only the default detector's remain within their bounds. An event far beyond all that the labels
    know keeps at least the detector's score.

    Parameters
    ----------
    detector
        Any river anomaly detector, or a pipeline that ends in one. `HybridDetector` by default.
    seed
        That of the default detector. The labels are learned without chance.

    Examples
    --------
    >>> detector = FeedbackDetector(seed=0)
    >>> detector.learn_many(np.random.default_rng(1).normal(size=(500, 2)))
    >>> for size in (4.0, 4.5, 5.0):
    ...     detector.label_one({0: size, 1: 0}, True)
    ...     detector.label_one({0: -size, 1: 0}, False)
    >>> detector.score_one({0: 3, 1: 0}) > 0.5 > detector.score_one({0: -4.2, 1: 0})
    True

    """

    _inner: Detector
    _held: list[Any]  # the recent events, what has been taught, and the last dict with its score
    _time_field: Hashable

    def __init__(self, detector: Any = None, seed: int | None = None) -> None:
        self.detector = detector
        self.seed = seed
        self._start()

    @property
    def n_labels(self) -> int:
        return len(self._held[1].labels)

    def label_one(self, x: Event, is_anomaly: bool) -> None:
        """Say what an event was, at any time and whether or not it has been learned.

        A new label for an equal event replaces the old. Beyond 192, the oldest label of the larger
        class is dropped.
        """
        if is_anomaly not in (True, False):
            raise ValueError(f"is_anomaly must be True or False, not {is_anomaly!r:.40}")
        with self._lock:
            event = from_dicts([self._features(x)], [self._inner._one(x, None, SCORE)])
            if not np.isfinite(event.scores[0]) or np.isnan(event.values).all():
                raise ValueError("a labelled event needs a number among its features, and a score")
            recent, (examples, labels, *_) = self._held[0].table(), self._held[1]
            is_known, is_kept = recent.matches(event), ~examples.matches(event)
            if is_known.any():  # as it was scored before the detector had learned it
                event = event._replace(scores=recent.scores[is_known][-1:])
            if np.count_nonzero(is_kept) == MAX_LABELS:
                is_kept[np.argmax(labels == (2 * labels.sum() > len(labels)))] = False
            examples = joined([examples.take(is_kept), event])
            self._held[1] = self._taught(
                examples, np.append(labels[is_kept], bool(is_anomaly)), recent
            )

    def explain_one(self, x: Event) -> dict[Hashable, float]:
        return self._inner.explain_one(x)

    def _taught(self, examples: Examples, labels: np.ndarray, recent: Examples) -> Taught:
        names, values, scores = joined([examples, recent.take(slice(-BACKGROUND, None))])
        values, count = np.clip(values, -LARGEST, LARGEST), len(labels)
        labelled = {row.tobytes() for row in values[:count]}
        is_used = np.array([row.tobytes() not in labelled for row in values]) & np.isfinite(scores)
        is_used[:count] = True
        values, scores = values[is_used], scores[is_used]
        is_hybrid = type(self._inner) is HybridDetector
        scale = Scale.of(scores[count:] if len(scores) > count else scores, is_hybrid)
        evidence = np.array([evidence_of(score, *scale) for score in scores.tolist()])
        from streamlof.detectors.feedback.fitting import fit  # scipy takes long to import

        return Taught(examples, labels, names, packed(fit(values, evidence, labels), scale))

    def _features(self, x: Event) -> dict:
        features = inputs.as_dict(x)
        features.pop(self._time_field, None)
        return features

    def _one(self, x: Event, t: Time, mode: int) -> float:
        with self._lock:
            recent, taught, last = self._held
            if mode == CHECK or not (
                type(x) is dict or hasattr(x, "items") or type(x) is np.ndarray
            ):
                return self._inner._one(x, t, mode)
            if mode == LEARN and last and type(x) is dict and last[0] == x:
                self._inner._one(x, t, LEARN)
                score = last[1]
            else:
                score = self._inner._one(x, t, mode | SCORE)
            is_plain = type(x) is dict and self._time_field is None
            features = x.copy() if is_plain else self._features(x)
            self._held[2] = (features, score) if is_plain and mode == SCORE else None
            if mode & LEARN:
                recent.dicts.append((features, score))
            if not (taught.arrays and mode & SCORE):
                return score
            scores = np.array([score], float)
            correct(
                as_floats([[features.get(name, 0.0) for name in taught.names]]),
                scores,
                *taught.arrays,
            )
            return scores.item()

    def _many(self, X: Any, t: Any, mode: int) -> np.ndarray:
        with self._lock:
            if not is_ours(self.detector or self._inner) or callable(
                getattr(self._inner, "metric", 0)
            ):
                return np.array([self._one(x, None, mode) for x in inputs.as_events(X)], float)
            scores = self._inner._many(X, t, mode | SCORE if mode & LEARN else mode)
            (recent, taught, _), self._held[2] = self._held, None
            if mode == CHECK or not len(scores):
                return scores
            rows, _ = inputs.as_rows(X, self._time_field)
            if mode & LEARN:
                recent.add_rows(Rows(rows.names, rows.values[-REMEMBERED:]), scores[-REMEMBERED:])
            if taught.arrays and mode & SCORE:
                correct(_arranged(rows, taught.names), scores, *taught.arrays)
            return scores

    def _assemble(self) -> dict[str, Any]:
        seed = parameters.seed(self.seed)
        inner = HybridDetector(seed) if self.detector is None else adapt(self.detector)
        held = [Recent(no_examples()), Taught(no_examples(), np.zeros(0, bool), [], ()), None]
        parts = {"_inner": inner, "_held": held, "_time_field": _time_field(self.detector)}
        return parts | {"_lock": inner._lock}

    def _state(self) -> dict[str, Any]:
        recent, taught, _ = self._held
        return {
            "inner": None if self._inner is self.detector else self._inner._state(),
            "recent": recent.table()._asdict(),
            "examples": taught.examples._asdict(),
            "labels": taught.labels,
            "names": taught.names,
            "arrays": list(taught.arrays),
        }

    def _restore(self, data: Any) -> None:
        state = typed(data, FeedbackState)
        if self._inner is not self.detector:
            self._inner._restore(state["inner"])
        recent, examples = _restored(state["recent"]), _restored(state["examples"])
        labels, width = checked(state, "labels", bool, len(examples.scores)), len(state["names"])
        shapes = {"table": (6, width), "points": (width + 1, None), "numbers": (6,)}
        saved = dict(zip(shapes, state["arrays"], strict=bool(len(labels))))
        arrays = tuple(checked(saved, name, float, *shapes[name]) for name in saved)
        require(len(labels) <= MAX_LABELS and bool(arrays) == bool(len(labels)), "labels disagree")
        self._held[:2] = Recent(recent), Taught(examples, labels, state["names"], arrays)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"seed": 0}


def _time_field(detector: Any) -> Hashable:
    """That of a detector, or of the first one within it."""
    while detector is not None and not hasattr(detector, "time_field"):
        steps = [*getattr(detector, "steps", {}).values()][-1:]
        within = [*steps, *getattr(detector, "detectors", ())]
        detector = within[0] if within else getattr(detector, "detector", None)
    return getattr(detector, "time_field", None)


def _arranged(rows: Rows, names: list[Hashable]) -> np.ndarray:
    columns = {name: column for column, name in enumerate(rows.names)}
    values = np.hstack([rows.values, np.zeros((len(rows.values), 1))])
    return values.take([columns.get(name, -1) for name in names], axis=1)


def _restored(state: ExamplesState) -> Examples:
    examples = Examples(state["names"], np.array(state["values"]), np.array(state["scores"]))
    fits = examples.values.shape == (*examples.scores.shape, len(set(examples.names)))
    require(fits and examples.values.dtype == examples.scores.dtype == float, "examples disagree")
    return examples
