"""Everything that is known about one key."""

from typing import Any, NamedTuple

import numpy as np

from streamlof.detectors import HybridDetector
from streamlof.detectors.adapter import adapt
from streamlof.events.records import Event, flatten
from streamlof.events.schema import Schema
from streamlof.events.values import as_number
from streamlof.features.context import Context
from streamlof.features.encoder import Encoder
from streamlof.features.kernels.context import VIEWS
from streamlof.features.rarity import MAX_VALUES
from streamlof.monitor.kernels.severity import WARM_UP
from streamlof.monitor.results import Cause
from streamlof.monitor.severity import Severities
from streamlof.storage.state import Stateful, require

MAX_CAUSES = 5
MIN_SHARE = 0.1
_BASES = ("value", "recent", "time of day")  # in the order of the views
_STORED_EVENTS = 2048  # the largest default window


class Recipe(NamedTuple):
    """What the models of all keys are made from."""

    detector: Any
    schema: Schema
    directions: dict[str, int]
    threshold: float
    timed: bool


class Model(Stateful):
    """One key's stages in order: encoder, context, detector and severities.

    The encoder may run ahead of the others, which catch up a block at a time in `score`.
    """

    encoder: Encoder
    context: Context
    detector: Any
    severities: Severities

    def __init__(self, recipe: Recipe) -> None:
        uses_odds = isinstance(recipe.detector, HybridDetector)
        self.encoder = Encoder()
        self.context = Context(recipe.timed)
        self.detector = adapt(recipe.detector.clone())
        self.severities = Severities(recipe.threshold, uses_odds, VIEWS if recipe.timed else 1)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        views = len(self.context.histories), VIEWS if self.context.timed else 1
        fits = self.severities.views.shape == views and views[0] <= len(self.encoder.columns)
        require(fits and hasattr(self.detector, "score_learn_rows"), "the stages disagree")

    @property
    def warming_up(self) -> bool:
        return self.encoder.count < WARM_UP

    def footprint(self, events: int) -> int:
        """About how many bytes it takes with a default detector, once it has this many events."""
        encoder = self.encoder
        inputs = len(encoder.numbers) * (VIEWS if self.context.timed else 1) + len(encoder.rarities)
        counted_values = len(encoder.rarities) * min(events, MAX_VALUES)
        rows = min(max(2 * events, 16), _STORED_EVENTS)  # storage grows by doubling
        window = rows * (24 + 9 * inputs) + min(rows, 512) * (240 + 8 * inputs)
        return 18_000 + 900 * inputs + 200 * len(encoder.kinds) + 150 * counted_values + window

    def score(
        self, values: np.ndarray, times: np.ndarray, recipe: Recipe
    ) -> tuple[np.ndarray, np.ndarray]:
        """Score and learn the encoder's rows. Returns their verdicts and their alerts' blames."""
        if values.shape[1] > len(self.severities.fields):
            self._add(self.encoder.columns[len(self.severities.fields) : values.shape[1]], recipe)
        readings, inputs = self.context.expand(values, times)
        names, scores = self.context.names, np.zeros(len(values))
        if names:
            scores = self.detector.score_learn_rows(names, inputs, times if recipe.timed else None)
        return self.severities.grade(
            readings, scores if scores.max() < 1e308 else np.nan_to_num(scores)
        )

    def _add(self, columns: list[tuple[Any, str]], recipe: Recipe) -> None:
        guessed = [recipe.schema.fixed_kind(name) is None for name, _ in columns]
        self.context.add(columns, guessed, late=self.severities.count > 0)
        self.severities.add(
            [kind == "number" for _, kind in columns],
            [recipe.directions.get(name, 0) * (kind == "number") for name, kind in columns],
        )

    def causes(self, event: Event, blames: np.ndarray, commonest: dict[Any, str]) -> list[Cause]:
        """The fields most to blame for an alert, given the commonest categories at its time."""
        fields, weights = flatten(event), blames["weight"]
        causes: list[Cause] = []
        for column in np.argsort(-weights, kind="stable")[:MAX_CAUSES]:
            weight, usual, view = blames[column].item()
            share = weight / weights.sum().item() if weight else 0.0
            if not share or (causes and share < MIN_SHARE):
                break
            name, kind = self.encoder.columns[column]
            value = fields[name]
            if kind == "number":
                value = value if isinstance(value, int) else as_number(value)
                causes.append(Cause(name, value, usual, share, _BASES[view]))
            else:
                causes.append(Cause(name, value, commonest[name], share, kind))
        return causes

    def describe(self) -> dict[Any, dict[str, Any]]:
        """Each field's kind, and the names of the inputs that it gives the detector."""
        encoder = self.encoder
        counters = [name for name, at in encoder.numbers.items() if self.context.is_counter(at)]
        unique = [name for name, (_, counts) in encoder.rarities.items() if counts.never_repeats]
        kinds = encoder.kinds | dict.fromkeys(counters + unique, "identifier")
        return {
            name: {"kind": kind, "features": self.context.inputs_of(name, kind)}
            for name, kind in kinds.items()
        }
