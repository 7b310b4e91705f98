"""How far the rate, the shares of values and the numbers of some spans are from a baseline.

Each is a count beside the count expected. It has to be both significant, by the G-test, and large:
in a busy log the smallest change is significant. A ratio of 1 is the least that meets both.
"""

import functools
import math
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

from streamlof.features.lines import ADDRESS
from streamlof.features.sampling import quantile
from streamlof.features.spans import Span
from streamlof.monitor.logs.baseline import FEW_VALUES, MARKS, Baseline, beyond
from streamlof.monitor.results import Cause

NOTICEABLE = 0.45  # a lower ratio is not reported
CROWD = 1.5  # times the size that the rise of one among many values needs
COMMON = 0.1  # the usual share of a value whose fall is watched
LEAST_COUNT, LEAST_NUMBERS = 3, 8


class Demand(NamedTuple):
    """What makes a ratio of 1."""

    sigmas: float
    factor: float  # of the rate
    size: float  # of a change in a share, as Cohen's h: 0.3 is from 1% to 6%, or from 50% to 65%


class Departure(NamedTuple):
    signal: str
    ratio: float
    cause: Cause

    @property
    def is_rise(self) -> bool:
        return self.signal.endswith("+")


Scored = list[tuple[float, Departure]]  # each with its share of its bar


def departures(
    spans: list[Span], baseline: Baseline, demand: Demand, kinds: dict[Any, str]
) -> dict[str, Departure]:
    """The largest noticeable one of each signal. That of a fall ends in "-", a rise in "+"."""
    found: dict[str, Departure] = {}
    for departure in (
        *_rate(spans, baseline, demand),
        *_shares(spans, baseline, demand, kinds),
        *_numbers(spans, baseline, demand),
    ):
        rival = found.get(departure.signal)
        if departure.ratio > (rival.ratio if rival else NOTICEABLE):
            found[departure.signal] = departure
    return found


def _rate(spans: list[Span], baseline: Baseline, demand: Demand) -> Iterator[Departure]:
    count, seconds = sum(span.count for span in spans), sum(s.end - s.start for s in spans)
    if not (baseline.events and count and seconds > 0):
        return
    rate, usual = count / seconds, baseline.events / baseline.seconds
    deviance = _deviance(count, seconds, baseline.events, baseline.seconds)
    size = abs(math.log(rate / usual)) / math.log(demand.factor)
    ratio = min(math.sqrt(max(deviance, 0.0)) / demand.sigmas, size)
    yield Departure("rate" + "-+"[rate > usual], ratio, Cause("rate", rate, usual, 0.0, "rate"))


def _shares(
    spans: list[Span], baseline: Baseline, demand: Demand, kinds: dict[Any, str]
) -> Iterator[Departure]:
    """One visit is a burst of like lines, so a share has to last: through half of the spans, and
    for one of many clients or pages, through all.
    """
    total, tallied = sum(span.count for span in spans), baseline.tallied
    least_size = NOTICEABLE * demand.size
    least = max(LEAST_COUNT, total * math.sin(least_size / 2) ** 2)  # even for a value that is new
    for field in dict.fromkeys(chain(*(span.tallies for span in spans))) if tallied else ():
        usual, parts = baseline.tallies.get(field, {}), [s.tallies.get(field, {}) for s in spans]
        is_few = field in kinds and len(usual) <= FEW_VALUES
        is_crowd = not is_few and kinds.get(field) != "message"
        tally = _sum(parts, in_all=is_crowd)
        frequent = [value for value, count in tally.items() if count >= least]
        common = [] if is_crowd else [v for v, known in usual.items() if known >= COMMON * tallied]
        for sign, values in ((1, frequent), (-1, common)):
            for value in values:
                counts = tally.get(value, 0), total, usual.get(value, 0.0), tallied
                share, before = counts[0] / total, counts[2] / tallied
                if (size := sign * _size(share, before)) <= least_size:
                    continue
                if len(spans) > 1:
                    shares = sorted(
                        part.get(value, 0) / (span.count or 1)
                        for part, span in zip(parts, spans, strict=True)
                    )[::sign]
                    lasting = sign * _size(shares[0 if is_crowd else len(shares) // 2], before)
                    size = min(size, lasting / CROWD if is_crowd else lasting)
                if (
                    ratio := _ratio(size, counts, demand, baseline.dispersion(field, value))
                ) > NOTICEABLE:
                    basis = "busiest" if sign > 0 and _is_sender(field) else "share"
                    signal = f"{field!r}{value if is_few and sign > 0 else ''}{'-+'[sign > 0]}"
                    yield Departure(signal, ratio, Cause(field, value, before, 0.0, basis, share))


def _numbers(spans: list[Span], baseline: Baseline, demand: Demand) -> Iterator[Departure]:
    """A quantile has moved as far as the share of values beyond its usual place has."""
    by_name: dict[Any, list[float]] = {}
    for span in spans:
        for name, values in span.numbers.items():
            by_name[name] = by_name[name] + values if name in by_name else values
    for name, values in by_name.items():
        if (total := len(values)) < LEAST_NUMBERS or not (usual := baseline.numbers.get(name)):
            continue
        ordered, known_of = sorted(values), len(usual.values)
        for (basis, share, is_above), (cut, known) in zip(MARKS, usual.marks, strict=False):
            count = beyond(ordered, cut, is_above)
            if count * known_of <= known * total:
                continue
            size = _size(count / total, known / known_of)
            if (ratio := _ratio(size, (count, total, known, known_of), demand)) > NOTICEABLE:
                cause = Cause(name, quantile(ordered, share), cut, 0.0, basis)
                if cause.value == cut:  # as in a field that is nearly always 0
                    side = "above" if is_above else "below"
                    cause = Cause(name, cut, known / known_of, 0.0, side, count / total)
                yield Departure(f"{name!r}{basis}{'-+'[is_above]}", ratio, cause)


def _sum(tallies: list[dict[str, int]], in_all: bool) -> dict[str, int]:
    """The total of each value, or only of those that are in all the tallies."""
    if in_all and not all(tallies):
        return {}
    total, *others = tallies
    for tally in filter(None, others):
        if in_all:
            total = {
                value: count + tally[value] for value, count in total.items() if value in tally
            }
        else:
            total = total | {value: count + total.get(value, 0) for value, count in tally.items()}
    return total


@functools.lru_cache(maxsize=1024)
def _is_sender(field: Any) -> bool:
    return str(field).lower().endswith((ADDRESS, "client", "ip", "addr", "address", "user"))


def _size(share: float, usual: float) -> float:
    """Cohen's h, which is negative for a fall."""
    return 2 * (math.asin(math.sqrt(min(share, 1.0))) - math.asin(math.sqrt(min(usual, 1.0))))


def _ratio(size: float, counts: tuple[float, ...], demand: Demand, dispersion: float = 1) -> float:
    """`counts` are a count and its total, and the same two in the baseline."""
    if size <= NOTICEABLE * demand.size:
        return 0.0
    count, total, known, tallied = counts
    deviance = _deviance(count, total, known, tallied)
    deviance += _deviance(total - count, total, tallied - known, tallied)
    return min(size / demand.size, math.sqrt(max(deviance, 0.0) / dispersion) / demand.sigmas)


def _deviance(count: float, total: float, other: float, other_total: float) -> float:
    """The G statistic of two counts, if both came at one rate from their totals."""
    rate = (count + other) / (total + other_total)
    if rate <= 0:
        return 0.0
    own = count * math.log(count / (rate * total)) if count > 0 else 0.0
    return 2 * (own + (other * math.log(other / (rate * other_total)) if other > 0 else 0.0))
