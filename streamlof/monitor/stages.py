"""The compiled stages of one key: the series and the detector, and then the grader."""

import itertools
from collections.abc import Mapping
from datetime import tzinfo
from typing import Any, NamedTuple, TypedDict

import numpy as np

from streamlof.detectors import HybridDetector
from streamlof.detectors.adapter import adapt
from streamlof.detectors.series.fields import widened
from streamlof.detectors.series.findings import BASES, examine, rows_per_piece
from streamlof.detectors.series.modes import FOLLOW, LEARN
from streamlof.detectors.series.series import Series
from streamlof.events.schema import Schema
from streamlof.events.secrets import Secrets
from streamlof.events.zones import on_local_clock
from streamlof.features.readings import COUNTER, GAUGE
from streamlof.monitor.cases import Precedents, Subject, subject_of
from streamlof.monitor.causes import Blame
from streamlof.monitor.grading import VERDICT, Grader, blamed, decide_again, grade
from streamlof.monitor.policy import Policy
from streamlof.monitor.results import Cause
from streamlof.storage.state import Stateful, checked, plain, require, typed


class Recipe(NamedTuple):
    """What the models of all keys are made from."""

    detector: Any
    schema: Schema
    directions: dict[str, int]
    timed: bool
    seed: int
    interval: float | str
    zone: tzinfo | None
    secrets: Secrets


class Rules(NamedTuple):
    """What decides which of a key's severities alert."""

    threshold: float
    precedents: Precedents | None = None
    trials: tuple[float, ...] = ()  # other thresholds, whose alerts are wanted too

    @property
    def real(self) -> Mapping[Subject, float] | None:
        return self.precedents.real if self.precedents else None

    @property
    def lowest(self) -> float:
        return min(self.threshold, *self.trials) if self.trials else self.threshold


class Scores(NamedTuple):
    """The verdicts on some rows."""

    verdicts: np.ndarray
    trials: dict[float, np.ndarray]  # the same at other thresholds
    blames: dict[int, Blame]  # of the rows whose causes may be needed


_NO_ROWS = np.zeros(0, bool)


class StagesState(TypedDict):
    columns: list[tuple[Any, str]]
    detector: Any
    timed: bool
    seed: int
    origins: np.ndarray
    series: dict[str, Any]
    grader: dict[str, Any]


class Stages(Stateful):
    """They share the encoder's list of columns, and catch up with it a block at a time."""

    uncounted = ("trials",)

    def __init__(self, recipe: Recipe, columns: list[tuple[Any, str]]) -> None:
        self._assemble(columns, adapt(recipe.detector.clone()), recipe.timed, recipe.seed)

    def _assemble(
        self, columns: list[tuple[Any, str]], detector: Any, timed: bool, seed: int
    ) -> None:
        self.columns, self.detector, self.timed, self.seed = columns, detector, timed, seed
        self.series = Series(seed, timed)
        self.grader = Grader(type(detector) is HybridDetector, timed)
        # A detector holds 0 for a field in the events before it appeared, so 0 has to be typical.
        self.origins = np.zeros(0)  # [column]: a late number's first value, and otherwise 0
        self.room: float = -1  # the events that it can learn before its arrays must grow
        self.trials: dict[float, Policy] = {}
        self.is_log = False  # for the rows at hand
        self._take_columns(0)

    def _take_columns(self, width: int) -> None:
        columns = self.columns[:width]
        is_number = np.array([kind == "number" for _, kind in columns], bool)
        self.numbers, self.categories = np.flatnonzero(is_number), np.flatnonzero(~is_number)
        self.order = np.argsort(np.concatenate([self.numbers, self.categories]))
        self.features = tuple(feature_name(name, kind) for name, kind in columns)

    def __getstate__(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("columns", "detector", "timed", "seed")}
        return plain(own | {"origins": self.origins}) | {
            "series": self.series.saved(),
            "grader": self.grader.saved(),
        }

    def __setstate__(self, data: dict[str, Any]) -> None:
        state = typed(data, StagesState)
        self._assemble(state["columns"], state["detector"], state["timed"], state["seed"])
        self.origins = checked(state, "origins", float, None)
        fits = len(self.origins) <= len(self.columns)
        require(fits and hasattr(self.detector, "score_learn_rows"), "the stages disagree")
        self._take_columns(len(self.origins))
        self.series = self.series.loaded(state["series"], len(self.numbers))
        self.grader = self.grader.loaded(state["grader"], len(self.categories))

    def score(
        self,
        values: np.ndarray,
        times: np.ndarray,
        recipe: Recipe,
        rules: Rules,
        learn: bool,
        are_lines: Any = None,
    ) -> Scores:
        """`are_lines` marks the rows that a log judges, and not the series."""
        self.room -= len(values) * learn
        if self.room < 0 or values.shape[1] > len(self.origins):
            self._make_room(values, recipe, learn)
        scores = Scores(np.empty(len(values), VERDICT), {}, {})
        for threshold in rules.trials:
            scores.trials[threshold] = np.empty(len(values), VERDICT)
        clocks = on_local_clock(times, recipe.zone) if recipe.zone else times
        for piece in _pieces(len(values), values.shape[1], are_lines):
            if (is_log := are_lines is not None and bool(are_lines[piece.start])) != self.is_log:
                self.is_log = self.series.views.is_log = is_log
            self._score(values[piece], times[piece], clocks[piece], rules, learn, scores, piece)
        return scores

    def _score(
        self,
        values: np.ndarray,
        times: np.ndarray,
        clocks: np.ndarray,
        rules: Rules,
        learn: bool,
        scores: Scores,
        piece: slice,
    ) -> None:
        """`clocks` are the times as local clocks show them, which daily rhythms follow."""
        numbers, categories = values.take(self.numbers, 1), values.take(self.categories, 1)
        found = examine(self.series, numbers, clocks, LEARN if learn else FOLLOW)
        if self.features:
            inputs = found.fields["reading"]
            if categories.size:
                rarities = np.fmax(categories, 0.0) if self.is_log else categories
                inputs = np.concatenate([inputs, rarities], 1).take(self.order, 1)
            inputs = inputs - self.origins
            moments = times if self.timed else None
            detected = self.detector.score_learn_rows(self.features, inputs, moments, learn)
        else:
            detected = np.zeros(len(values))
        recurring = self._recurring(found.fields, rules.real) if rules.real else _NO_ROWS
        out, policy = scores.verdicts[piece], (rules.threshold, recurring)
        is_notable = grade(self.grader, *found, detected, categories, clocks, *policy, learn, out)
        rows = [blamed(out)] if is_notable else []
        for threshold, verdicts in scores.trials.items():
            verdicts[piece] = out
            decide_again(self._trial(threshold), found.fields, threshold, verdicts[piece])
            rows.append(np.flatnonzero(verdicts[piece]["alert"]))
        for at in np.unique(np.concatenate(rows)).tolist() if rows else ():
            rarities, strength = values[at, self.categories], found.rows["strength"][at].item()
            blame = Blame(strength, found.fields[at].copy(), categories[at].copy(), rarities)
            scores.blames[piece.start + at] = blame

    def _trial(self, threshold: float) -> Policy:
        return self.trials.get(threshold) or self.trials.setdefault(threshold, Policy())

    def _recurring(self, fields: np.ndarray, real: Mapping[Subject, float]) -> np.ndarray:
        """The rows in which a number is as far from the usual as in an incident that was real."""
        recurring = np.zeros(len(fields), bool)
        for field, column in enumerate(self.numbers):
            name = self.columns[column][0]
            for code, basis in enumerate(BASES):
                for sign in (1.0, -1.0):
                    subject, _ = subject_of(Cause(name, sign, 0.0, 1.0, basis))
                    if subject in real:
                        own = fields[:, field]
                        is_far = sign * (own["observed"] - own["usual"]) >= real[subject]
                        recurring |= is_far & (own["basis"] == code)
        return recurring

    def _make_room(self, values: np.ndarray, recipe: Recipe, learn: bool) -> None:
        known, rows = len(self.origins), len(values) * learn
        added = self.columns[known : values.shape[1]]
        names = [name for name, kind in added if kind == "number"]
        first, count = self.series.width, self.grader.count
        self.series = widened(self.series, names, rows)
        self.grader = self.grader.with_room(
            self.grader.width + len(added) - len(names), count + rows
        )
        self.room = min(self.series.room(), self.grader.room()) - rows
        if not added:
            return
        for field, name in enumerate(names, first):
            self.series.views.directions[field] = recipe.directions.get(name, 0)
            if recipe.schema.fixed_kind(name):
                self.series.views.readings.roles[field] = GAUGE
        first_values = np.nan_to_num(values[0, known:]) if count else 0.0
        is_late = [kind == "number" and count > 0 for _, kind in added]
        self.origins = np.append(self.origins, np.where(is_late, first_values, 0.0))
        self.grader.signals.mute(count)
        self._take_columns(values.shape[1])

    def redirect(self, directions: dict[str, int]) -> None:
        """Change which way each number matters. The detector then has inputs to get used to."""
        held = self.series.views.directions
        wanted = [directions.get(self.columns[column][0], 0) for column in self.numbers]
        if held.tolist() != wanted:
            held[:] = wanted
            self.grader.signals.mute(self.grader.count)

    def counters(self) -> dict[Any, str]:
        """The kind of each number that has turned out to count: a counter or an identifier."""
        readings = self.series.views.readings
        return {
            self.columns[column][0]: "identifier" if readings.is_position[field] else "counter"
            for field, column in enumerate(self.numbers)
            if readings.roles[field] == COUNTER
        }


def _pieces(rows: int, width: int, are_lines: Any) -> list[slice]:
    """Each is small enough for the processor's cache, and is all lines or has none."""
    if rows == 1:
        return [slice(0, 1)]
    starts = set(range(0, rows, rows_per_piece(width)))
    if are_lines is not None:
        starts.update(((are_lines[1:] != are_lines[:-1]).nonzero()[0] + 1).tolist())
    return list(itertools.starmap(slice, itertools.pairwise([*sorted(starts), rows])))


def feature_name(name: Any, kind: str) -> Any:
    return name if kind in ("number", "counter") else f"{name} (rarity)"
