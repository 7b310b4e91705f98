"""The compiled stages of one key: the series and the detector, and then the grader."""

from datetime import tzinfo
from typing import Any, NamedTuple, TypedDict

import numpy as np

from streamlof.detectors import HybridDetector
from streamlof.detectors.adapter import adapt
from streamlof.detectors.series.fields import widened
from streamlof.detectors.series.findings import examine, rows_per_piece
from streamlof.detectors.series.modes import FOLLOW, LEARN
from streamlof.detectors.series.series import Series
from streamlof.events.schema import Schema
from streamlof.events.secrets import Secrets
from streamlof.events.zones import on_local_clock
from streamlof.features.readings import COUNTER, GAUGE
from streamlof.monitor.causes import Blame
from streamlof.monitor.grading import VERDICT, Grader, blamed, grade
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
        self, values: np.ndarray, times: np.ndarray, recipe: Recipe, threshold: float, learn: bool
    ) -> tuple[np.ndarray, list[Blame]]:
        """The verdicts on the encoder's rows, and the blame for each that `blamed` picks."""
        self.room -= len(values) * learn
        if self.room < 0 or values.shape[1] > len(self.origins):
            self._make_room(values, recipe, learn)
        verdicts, blames = np.empty(len(values), VERDICT), []
        clocks = on_local_clock(times, recipe.zone) if recipe.zone else times
        size = rows_per_piece(values.shape[1])
        for start in range(0, len(values), size):
            piece = slice(start, start + size)
            blames += self._score(
                values[piece], times[piece], clocks[piece], threshold, learn, verdicts[piece]
            )
        return verdicts, blames

    def _score(
        self,
        values: np.ndarray,
        times: np.ndarray,
        clocks: np.ndarray,
        threshold: float,
        learn: bool,
        out: np.ndarray,
    ) -> list[Blame]:
        """`clocks` are the times as local clocks show them, which daily rhythms follow."""
        numbers, categories = values.take(self.numbers, 1), values.take(self.categories, 1)
        found = examine(self.series, numbers, clocks, LEARN if learn else FOLLOW)
        if self.features:
            inputs = found.fields["reading"]
            if categories.size:
                inputs = np.concatenate([inputs, categories], 1).take(self.order, 1)
            inputs = inputs - self.origins
            moments = times if self.timed else None
            scores = self.detector.score_learn_rows(self.features, inputs, moments, learn)
        else:
            scores = np.zeros(len(values))
        if not grade(self.grader, *found, scores, categories, clocks, threshold, learn, out):
            return []
        return [
            Blame(found.rows["strength"][at].item(), found.fields[at].copy(), categories[at].copy())
            for at in blamed(out)
        ]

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


def feature_name(name: Any, kind: str) -> Any:
    return name if kind in ("number", "counter") else f"{name} (rarity)"
