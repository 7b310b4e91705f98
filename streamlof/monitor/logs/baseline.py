"""What a key's spans have lately been like."""

from typing import Any

from streamlof.features.spans import MAX_VALUES, Span
from streamlof.features.tallies import drop_lesser_half
from streamlof.storage.state import Stateful

# The counts are halved whenever that leaves at least this much of the past.
RATE_SECONDS, RATE_SPANS, RATE_EVENTS = 900.0, 6, 48
SHARE_SPANS, SHARE_EVENTS = 30, 500
NUMBERS_PER_SPAN, MAX_SAMPLE = 16, 768  # values of one number
TRIALS = 240  # spans: the half-life of a dispersion
FEW_VALUES = 12  # in a field with no more, each value is a signal of its own
MAX_FIELDS = 512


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
    samples: dict[Any, list[float]]  # the latest values of each number

    def __init__(self) -> None:
        self.tallies, self.errors, self.samples = {}, {}, {}

    def dispersion(self, field: Any, value: str) -> float:
        """How many times the binomial variance to allow, as the lines of one visit are alike.

        Up to 2 may be chance. Beyond that it is doubled, since bursts outlast a span.
        """
        return max(1.0, 2 * self.errors.get(field, {}).get(value, 0.0) / (self.trials or 1) - 3)

    def learn(self, span: Span) -> None:
        self.events, self.tallied = self.events + span.count, self.tallied + span.count
        for field, counts in span.tallies.items():
            tally = self.tallies.setdefault(field, {})
            for value, count in counts.items():
                tally[value] = tally.get(value, 0.0) + count
            if len(tally) <= FEW_VALUES:
                self._learn_errors(field, counts, span.count)
            elif len(tally) > MAX_VALUES:
                drop_lesser_half(tally)
        self.trials += span.count > 0
        numbers = numbers_of([span])
        for name, values in numbers.items():
            spread = values[:: -(-len(values) // NUMBERS_PER_SPAN)]
            self.samples[name] = (self.samples.pop(name, []) + spread)[-MAX_SAMPLE:]
        while len(self.samples) > MAX_FIELDS + len(numbers):
            del self.samples[next(iter(self.samples))]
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


def numbers_of(spans: list[Span]) -> dict[Any, list[float]]:
    """The sampled values of each number."""
    numbers: dict[Any, list[float]] = {}
    for span in spans:
        for line in span.sample:
            for name, value in line.items():
                numbers.setdefault(name, []).append(value)
    return numbers
