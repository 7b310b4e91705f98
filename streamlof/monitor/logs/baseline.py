"""What a key's spans have lately been like."""

import functools
import operator
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from typing import Any

import numpy as np

from streamlof.features.sampling import quantile
from streamlof.features.spans import MAX_VALUES, Span
from streamlof.features.tallies import drop_lesser_half
from streamlof.storage.state import Stateful, checked

# The counts are halved whenever that leaves at least this much of the past.
RATE_SECONDS, RATE_SPANS, RATE_EVENTS = 900.0, 6, 48
SHARE_SPANS, SHARE_EVENTS = 30, 500
NUMBERS_PER_SPAN, LEAST_SAMPLE, MAX_SAMPLE = 16, 64, 768  # values of one number
# Each is a quantile's name, its share, and whether the values above it are counted or those below.
MARKS = ("median", 0.5, True), ("median", 0.5, False), ("90th percentile", 0.9, True)
TRIALS = 240  # spans: the half-life of a dispersion
FEW_VALUES = 12  # in a field with no more, each value is a signal of its own
MAX_FIELDS = 512


def beyond(ordered: list[float], cut: float, is_above: bool) -> int:
    return len(ordered) - bisect_right(ordered, cut) if is_above else bisect_left(ordered, cut)


class Sample(Stateful):
    """The latest values of a number, and where its marks lie among them."""

    values: np.ndarray
    fresh: list[float]  # those that came after the marks were set
    marks: list[tuple[float, int]]  # each one's value, and how many of `values` are beyond it

    def __init__(self) -> None:
        self.values, self.fresh, self.marks = np.zeros(0), [], []

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state | {"values": checked(state, "values", float, None)})

    def learn(self, ordered: list[float]) -> None:
        """Take a span's values, or as many as are evenly spread among them."""
        self.fresh += (
            ordered if len(ordered) <= NUMBERS_PER_SPAN else _spread(len(ordered))(ordered)
        )
        size = min(len(self.values) + len(self.fresh), MAX_SAMPLE)
        if size >= LEAST_SAMPLE and 8 * len(self.fresh) >= size:
            self.values, self.fresh = np.concatenate([self.values, self.fresh])[-size:], []
            ordered = np.sort(self.values).data  # type: ignore[assignment]
            cuts = [(quantile(ordered, share), is_above) for _, share, is_above in MARKS]
            self.marks = [(cut, beyond(ordered, cut, is_above)) for cut, is_above in cuts]


@functools.cache
def _spread(count: int) -> Callable[[list[float]], Any]:
    shares = ((at + 0.5) / NUMBERS_PER_SPAN for at in range(NUMBERS_PER_SPAN))
    return operator.itemgetter(*(int(share * count) for share in shares))


class Baseline(Stateful):
    spans: int = 0
    halved_at: int = 0
    events: float = 0.0
    seconds: float = 0.0
    tallied: float = 0.0  # the events that the tallies are of
    tallies: dict[Any, dict[str, float]]
    # For fields with few values: by value, the sum of its squared errors in binomial variances.
    errors: dict[Any, dict[str, float]]
    trials: float = 0.0  # the spans in those sums
    numbers: dict[Any, Sample]  # the one seen longest ago first

    def __init__(self) -> None:
        self.tallies, self.errors, self.numbers = {}, {}, {}

    def dispersion(self, field: Any, value: str) -> float:
        """How many times the binomial variance to allow, as the lines of one visit are alike.

        Up to 2 may be chance. Beyond that it is doubled, since bursts outlast a span.
        """
        return max(1.0, 2 * self.errors.get(field, {}).get(value, 0.0) / (self.trials or 1) - 3)

    def learn(self, span: Span) -> None:
        self.tallied += span.count
        for field, counts in span.tallies.items():
            tally = self.tallies.setdefault(field, {})
            for value, count in counts.items():
                tally[value] = tally.get(value, 0.0) + count
            if len(tally) <= FEW_VALUES:
                self._learn_errors(field, counts, span.count)
            else:
                self.errors.pop(field, None)
            if len(tally) > MAX_VALUES:
                drop_lesser_half(tally)
        self.trials += span.count > 0
        for name, values in span.numbers.items():
            self.numbers[name] = sample = self.numbers.pop(name, None) or Sample()
            sample.learn(values)
        while len(self.numbers) > MAX_FIELDS + len(span.numbers):
            del self.numbers[next(iter(self.numbers))]
        self.learn_rate(span)

    def learn_rate(self, span: Span) -> None:
        self.events += span.count
        self.pass_time(span.end - span.start, 1)

    def _learn_errors(self, field: Any, counts: dict[str, int], total: int) -> None:
        errors = self.errors.setdefault(field, {})
        for value, known in self.tallies[field].items():
            expected = total * known / self.tallied
            variance = max(expected * (1 - known / self.tallied), 1.0)
            errors[value] = (
                errors.get(value, 0.0) + (counts.get(value, 0) - expected) ** 2 / variance
            )

    def pass_time(self, seconds: float, spans: int) -> None:
        self.seconds, self.spans = self.seconds + seconds, self.spans + spans
        is_long = self.seconds >= 2 * max(RATE_SECONDS, RATE_SPANS * seconds / spans)
        if is_long and self.events >= 2 * RATE_EVENTS:
            self.events, self.seconds = self.events / 2, self.seconds / 2
        if self.spans - self.halved_at < SHARE_SPANS:
            return
        self.halved_at = self.spans
        if self.tallied >= 2 * SHARE_EVENTS:
            self.tallied /= 2
            halved = {
                field: {value: count / 2 for value, count in tally.items() if count > 0.25}
                for field, tally in self.tallies.items()
            }
            self.tallies = {field: tally for field, tally in halved.items() if tally}
        if self.trials >= 2 * TRIALS:
            self.trials /= 2
            self.errors = {
                field: {value: errors.get(value, 0.0) / 2 for value in tally}
                for field, errors in self.errors.items()
                if 0 < len(tally := self.tallies.get(field, {})) <= FEW_VALUES
            }
