"""Whether one line is news: a value never seen, or a number far beyond an ordinary day's."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from streamlof.detectors.series.series import WARM_UP
from streamlof.events.limits import MAX_MAGNITUDE
from streamlof.features.lines import Line, Lines
from streamlof.features.sampling import offer, quantile
from streamlof.features.tallies import drop_lesser_half
from streamlof.monitor.ceilings import DAY, Ceiling, Rule
from streamlof.monitor.results import Cause
from streamlof.storage.state import Stateful

NUMBERS = Rule(margin=1.5, repeats=3)
SAMPLE, MEMORY, SKIPS = 128, 1024, 6  # values of a number
FIRST_FIT, KNOWN, REFIT = 32, 64, 128
SPREADS = 3.6  # times the distance that nine values in ten are within: the least that is news
WIDE = 3.5  # a number that goes this far, as sizes do, may well go much farther
LEAST_DISTANCE = math.log(2)  # for a number that hardly ever moves
FOLLOWING = 0.6  # autocorrelation
MAX_NUMBERS = 512  # besides those of the line at hand
MAX_VALUES = 256  # a field with more has no new ones worth telling
NOVELTIES = 3  # episodes of new values, within the latter half of a field's past, that are too many
EPISODE, LEAST_LINES = 32, 256  # lines
NOVELTY_RATIO = 1.6


class Range(Stateful):
    """One number's usual values. Distance from them is by ratio, since logs have heavy tails."""

    count: int = 0  # the values that were offered to the sample
    skips: int = 0  # those that will not be, before the next
    sample: list[float]
    centre: float = 0.0
    scale: float = 1.0
    floor: float = math.inf  # the least distance that could be news
    calm: float = -1.0  # a difference from the centre that needs no closer look
    ceiling: Ceiling

    def __init__(self) -> None:
        self.sample, self.ceiling = [], Ceiling()

    def ratio(self, value: float, time: float, age: float, learn: bool) -> float:
        """Its distance, as a share of that which is news."""
        is_far = abs(value - self.centre) > self.calm >= 0
        ratio = self._judge(value, time, age, learn) if is_far else 0.0
        if learn and self.skips:
            self.skips -= 1
        elif learn:
            self._sample([value])
        return ratio

    def ratios(
        self, values: np.ndarray, times: np.ndarray, ages: np.ndarray, learn: bool
    ) -> Iterator[tuple[int, float, float]]:
        """`ratio` for each value. Of those above 0, the place, the ratio and the centre."""
        start = 0
        while start < len(values):
            # Up to the next value after which the range may be fitted anew:
            stride = 1 + SKIPS * (self.count > SAMPLE)
            offers = 1 if self.count == SAMPLE else FIRST_FIT - self.count % FIRST_FIT
            offers = REFIT - self.count % REFIT if self.count > SAMPLE else offers
            end = start + self.skips + (offers - 1) * stride + 1 if learn else len(values)
            piece = values[start:end]
            far = (np.abs(piece - self.centre) > self.calm).nonzero()[0] + start
            for at in far.tolist() if self.calm >= 0 else ():
                if ratio := self._judge(values.item(at), times.item(at), ages.item(at), learn):
                    yield at, ratio, self.centre
            if learn and (passed := len(piece) - self.skips) > 0:
                self._sample(piece[self.skips :: stride].tolist())
                self.skips -= (passed - 1) % stride
            elif learn:
                self.skips -= len(piece)
            start = end

    def _judge(self, value: float, time: float, age: float, learn: bool) -> float:
        distance = math.log1p(min(abs(value - self.centre) / self.scale, MAX_MAGNITUDE))
        bar = max(self.floor, self.ceiling.bar(time, age, NUMBERS))
        ratio = distance / (bar * max(bar / WIDE, 1.0))
        if learn:
            self.ceiling.learn(distance, time, age, NUMBERS, alerted=ratio >= 1)
        return ratio if self.count >= KNOWN else 0.0

    def _sample(self, values: list[float]) -> None:
        """No fit may be due before the last of them."""
        for count, value in enumerate(values, self.count):
            offer(self.sample, value, count, SAMPLE, MEMORY)
        count = self.count = self.count + len(values)
        self.skips = SKIPS * (count > SAMPLE)
        if count % REFIT == 0 or (count >= FIRST_FIT and not count & (count - 1)):
            self._fit()

    def _fit(self) -> None:
        ordered = sorted(self.sample)
        self.centre = centre = quantile(ordered, 0.5)
        deviations = sorted(abs(value - centre) for value in ordered)
        spread = quantile(deviations, 0.9)
        self.scale = max(abs(centre), 10 * spread) if ordered[0] < 0 else centre or spread or 1.0
        self.floor = SPREADS * math.log1p(min(spread / self.scale, MAX_MAGNITUDE)) or LEAST_DISTANCE
        self.calm = self.scale * math.expm1(min(self.floor / NUMBERS.margin, 200.0))


class Vocabulary(Stateful):
    """When a field last had new values. One that keeps having them has no news in that."""

    values: dict[str, None] | None  # None once there are too many
    episodes: list[tuple[int, float]]  # the line and the time at which each began

    def __init__(self, count: int, time: float) -> None:
        self.values, self.episodes = {}, [(count, time)]

    def is_new(self, value: str, learn: bool) -> bool:
        if self.values is None or value in self.values:
            return False
        if learn:
            self.values[value] = None
            self.values = self.values if len(self.values) <= MAX_VALUES else None
        return True

    def is_settled(self, count: int, time: float) -> bool:
        """Whether new values have been seldom for half of the key's past, or for a day."""
        since, then = self.episodes[0]
        lines = count - since
        return lines >= LEAST_LINES and (2 * lines >= count or time - then >= DAY)

    def note(self, count: int, time: float) -> None:
        if count - self.episodes[-1][0] > EPISODE:
            self.episodes = [*self.episodes[1 - NOVELTIES :], (count, time)]


class News(Stateful):
    lines: int = 0
    count: int = 0  # of those that were learned
    since: float | None = None
    ranges: dict[Any, Range]
    vocabularies: dict[Any, Vocabulary]

    def __init__(self) -> None:
        self.ranges, self.vocabularies = {}, {}

    def age(self, time: float) -> float:
        return 0.0 if self.since is None else time - self.since

    def numbers(self, line: Line, time: float, learn: bool) -> list[tuple[float, Cause]]:
        """The numbers that stand out at all, each with its share of the distance that is news."""
        found, age = [], self.age(time)
        for name, value in line.numbers.items():
            usual = self.ranges.get(name)
            if usual is None:
                if not learn:
                    continue
                if len(self.ranges) > MAX_NUMBERS + 2 * len(line.numbers):
                    drop_lesser_half(self.ranges, lambda usual: usual.count)
                usual = self.ranges[name] = Range()
            elif usual.skips and abs(value - usual.centre) <= usual.calm:
                usual.skips -= learn
                continue
            centre = usual.centre
            if ratio := usual.ratio(value, time, age, learn):
                found.append((ratio, Cause(name, value, centre, 0.0)))
        return found

    def column(
        self, name: Any, values: np.ndarray, times: np.ndarray, ages: np.ndarray, learn: bool
    ) -> list[tuple[int, float, Cause]]:
        """`numbers` for one field of many lines, by place. NaN is a line without it."""
        places = np.flatnonzero(values == values)
        if not len(places) or not (learn or name in self.ranges):
            return []
        usual = self.ranges.get(name) or self.ranges.setdefault(name, Range())
        return [
            (places.item(at), ratio, Cause(name, values.item(places[at]), centre, 0.0))
            for at, ratio, centre in usual.ratios(
                values[places], times[places], ages[places], learn
            )
        ]

    def strangers(self, lines: Lines, learn: bool) -> set[int]:
        """The lines for which `novelties` has anything to do."""
        found: set[int] = set()
        for field, column in lines.texts.items():
            values, codes = column.values, column.codes
            known = self.vocabularies[field].values if field in self.vocabularies else {}
            new = (
                []
                if known is None
                else [c for c, text in enumerate(values) if text and text not in known]
            )
            if new:
                places = np.flatnonzero(np.isin(codes, new))
                firsts = np.sort(np.unique(codes[places], return_index=True)[1])
                found.update((places[firsts[: MAX_VALUES + 1]] if learn else places).tolist())
        return found

    def novelties(
        self, line: Line, time: float, kinds: dict[Any, str], learn: bool
    ) -> list[tuple[float, Any]]:
        """The fields whose value is news."""
        found: list[tuple[float, Any]] = []
        values: list[tuple[float, Any]] = []  # of categories
        for field, text in line.texts.items():
            vocabulary = self.vocabularies.get(field)
            if vocabulary is None:
                if not learn or field not in kinds or kinds[field] == "number":
                    continue
                vocabulary = self.vocabularies[field] = Vocabulary(self.count, time)
            is_message = kinds.get(field) == "message"
            if field in line.new_messages if is_message else vocabulary.is_new(text, learn):
                if vocabulary.is_settled(self.count, time):
                    (found if is_message else values).append((NOVELTY_RATIO, field))
                if learn:
                    vocabulary.note(self.count, time)
        return found + values if values and self._has_seen_the_usual(time) else found

    def finish(self, time: float, learn: bool, lines: int = 1) -> None:
        """Count lines, of which the earliest had this time."""
        self.lines, self.count = self.lines + lines, self.count + learn * lines
        if self.count == WARM_UP // 2 or (self.since is not None and time < self.since):
            self.since = time

    def are_gauges(self) -> bool:
        """Whether most numbers are autocorrelated, while the samples are still in their order."""
        samples = [each.sample for each in self.ranges.values() if len(set(each.sample[1:-1])) > 2]
        following = sum(_autocorrelation(sample) > FOLLOWING for sample in samples)
        return 2 * following > len(samples)

    def forget(self, fields: list[Any]) -> None:
        for field in fields:
            self.ranges.pop(field, None)
            self.vocabularies.pop(field, None)

    def _has_seen_the_usual(self, time: float) -> bool:
        """Among many clients and pages, a rare method or status turns up every day."""
        is_varied = any(
            each.values is None or len(each.values) > EPISODE for each in self.vocabularies.values()
        )
        return not is_varied or self.age(time) >= DAY


def _autocorrelation(values: list[float]) -> float:
    """Of their ranks, so that no one value decides it."""
    ranks = np.searchsorted(np.sort(values), values)
    return float(np.corrcoef(ranks[1:], ranks[:-1])[0, 1])
