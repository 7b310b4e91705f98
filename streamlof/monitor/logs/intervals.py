"""One key's spans of time: filling them, closing them, and judging each against those before."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypedDict

from streamlof.features.lines import as_counted
from streamlof.features.spans import Span, length_for
from streamlof.features.tallies import drop_lesser_half, merge_values
from streamlof.features.templates import Match
from streamlof.monitor.ceilings import DAY, Ceiling, Rule
from streamlof.monitor.combination import severity_of_ratio
from streamlof.monitor.findings import Finding, Source
from streamlof.monitor.logs.baseline import Baseline
from streamlof.monitor.logs.departures import Demand, Departure, Scored, departures
from streamlof.monitor.logs.evidence import causes_of, examples_of
from streamlof.monitor.results import Cause
from streamlof.storage.state import Stateful


class View(NamedTuple):
    spans: int
    demand: Demand
    rule: Rule


WINDOW = 6  # spans
VIEWS = {
    "burst ": View(1, Demand(sigmas=6, factor=3.5, size=0.7), Rule(1.5, repeats=4, caution=0.15)),
    "lasting ": View(WINDOW, Demand(4.5, factor=1.8, size=0.3), Rule(1.4, repeats=6, caution=0.1)),
}
BASELINE_SPANS, WARM_UP_SPANS = 8, 34  # learned before a span is measured, and before one alerts
ACCEPTED = 60  # spans of an incident, after which it is the new baseline
LONGEST_INCIDENT = 3600.0  # or seconds, if those hold three windows
ONGOING = 0.8  # of its bar: what a signal keeps while an incident goes on
MAX_SIGNALS = 1024


class Context(NamedTuple):
    """What the monitor knows, and the spans do not."""

    kinds: dict[Any, str]
    directions: dict[str, int]
    threshold: float
    learn: bool
    is_warm: bool
    recurs: Callable[[Cause], bool] | None  # whether it is like an incident that was real


class Closed(TypedDict):
    span: Span
    ratios: dict[str, float]  # of its signals, in the views that ended with it
    is_incident: bool
    has_usual_rate: bool
    is_unusual: bool  # as an incident is, or a nightly job; it is kept out of the baseline


class Intervals(Stateful):
    """A span is learned when it leaves the window, by when it is known whether it was ordinary."""

    length: float
    is_fixed: bool
    has_text: bool  # messages, or a category with many values
    start: float  # of the first span that has not closed
    open: dict[int, Span]  # those that have lines
    window: list[Closed]
    baseline: Baseline
    incident: Baseline  # of the spans of the incident that is going on
    former: tuple[Baseline, float] | None = None  # what an incident replaced, and when
    ceilings: dict[str, Ceiling]
    spans: int = 0  # learned
    age: float = 0.0  # their seconds
    events: float = 0.0  # in about the last day,
    seconds: float = 0.0  # which was this long
    cooling: int = 0  # spans to come that still count as part of an incident
    severity: float = 0.0  # of the latest span

    def __init__(self, length: float, is_fixed: bool, has_text: bool, start: float) -> None:
        self.length, self.is_fixed, self.has_text = length, is_fixed, has_text
        self.baseline, self.incident, self.ceilings = Baseline(), Baseline(), {}
        self.open = {}
        self.restart(start)

    @property
    def next_end(self) -> float | None:
        return (min(self.open) + 1) * self.length if self.open else None

    @property
    def spans_to_warm_up(self) -> int:
        return (
            0
            if self.spans >= WARM_UP_SPANS
            else WARM_UP_SPANS + WINDOW - len(self.window) - self.spans
        )

    @property
    def _spans_to_accept(self) -> float:
        return min(ACCEPTED, max(3 * WINDOW, LONGEST_INCIDENT / self.length))

    def severity_at(self, time: Any) -> Any:
        """That of the latest span, unless a gap has come since. It may be an array of times."""
        return self.severity * (time <= self.start + self.length)

    def open_times(self) -> tuple[float, float]:
        """Every time from the first of these up to the second lies in a span that is open."""
        first = last = max(self.open, default=0)
        while first - 1 in self.open:
            first -= 1
        if not self.open:
            return 0.0, 0.0
        low, high = first * self.length, (last + 1) * self.length
        return low if low // self.length == first else low + math.ulp(low), high - math.ulp(high)

    def restart(self, time: float) -> None:
        """Go on from a time that the spans so far do not lead up to.

        Its span counts as at least half a one, or a few lines at its end would make a flood.
        """
        index, self.window, self.severity = int(time // self.length), [], 0.0
        self.start = min(time, (index + 0.5) * self.length)
        self.open = {index: self.open[index]} if index in self.open else {}
        for span in self.open.values():
            span.start = self.start if span.count == 1 else span.start

    def forget_after(self, time: float) -> None:
        self.open = {at: span for at, span in self.open.items() if span.start <= time}

    def span_at(self, time: float) -> Span | None:
        """The open span for a line of this time, unless that has closed."""
        index = int(time // self.length)
        if (span := self.open.get(index)) is None and (
            end := (index + 1) * self.length
        ) > self.start:
            span = self.open[index] = Span(max(index * self.length, self.start), end)
        return span

    def spans_held(self) -> list[Span]:
        return [*self.open.values(), *(closed["span"] for closed in self.window)]

    def close(self, until: float, last: float, context: Context) -> list[Finding]:
        """Close the spans that end by `until`. `last` is the time of the key's latest line."""
        findings = []
        while (end := self.next_end) is not None and end <= until:
            span = self.open.pop(min(self.open))
            span.close()
            self._pass_empty_spans(span.start, context.learn)
            self._push(span, context.learn)
            if finding := self._judge(context, is_cut_short=last < end):
                findings.append(finding)
            self._review_length(last)
        return findings

    def forget_lines(self, keeps: Callable[[str], bool]) -> None:
        """Start the baseline again, since lines are read differently. Ceilings take days to learn,
        so it `keeps` those that it can, by their signals' names.
        """
        self.baseline, self.incident, self.former = Baseline(), Baseline(), None
        self.ceilings = {name: each for name, each in self.ceilings.items() if keeps(name)}
        start, self.open = max([self.start, *(span.end for span in self.open.values())]), {}
        self.restart(start)

    def _pass_empty_spans(self, until: float, learn: bool) -> None:
        count = round((until - self.start) / self.length)
        for _ in range(min(count, WINDOW)):
            self._push(Span(self.start, self.start + self.length), learn)
        if (rest := count - WINDOW) > 0:
            self.baseline.pass_time(rest * self.length, rest)
            self._count(0, rest * self.length, rest * learn)
            for closed in self.window:
                closed["span"].start += rest * self.length
                closed["span"].end += rest * self.length

    def _push(self, span: Span, learn: bool) -> None:
        self.window.append(
            Closed(
                span=span,
                ratios={},
                is_incident=self.cooling > 0,
                has_usual_rate=True,
                is_unusual=False,
            )
        )
        self.start, self.cooling = span.end, max(self.cooling - 1, 0)
        if len(self.window) > WINDOW:
            self._learn(self.window.pop(0), learn)

    def _judge(self, context: Context, is_cut_short: bool) -> Finding | None:
        """A span after which nothing came may be the start of a silence, and shows no fall."""
        self.severity, end = 0.0, self.start
        if self.baseline.spans < BASELINE_SPANS:
            return None
        ratios, scored = self._score(self.baseline, context, is_cut_short)
        if self.former and end - self.former[1] > DAY:
            self.former = None
        if self.former and _highest(scored) >= 1:
            former_ratios, before = self._score(self.former[0], context, is_cut_short)
            if _highest(before) < 1:  # a return to the old level is no new incident,
                ratios, scored = former_ratios, before
                self.baseline, self.former = self.former[0], None
            else:  # nor is the way back
                ratios = {name: min(ratios[name], former_ratios.get(name, 0.0)) for name in ratios}
                scored = {view: _beyond_both(scored[view], before.get(view, [])) for view in scored}
        self.window[-1]["ratios"] = ratios
        if self.spans < WARM_UP_SPANS:
            return None
        if _highest(scored) >= (ONGOING if self.cooling == WINDOW - 1 else 1):
            self._mark_incident()  # a harmless one too, or its end would be a change for the worse
        if unusual := [signal for signal in ratios if self._is_unusual(signal, ratios[signal])]:
            for closed in self.window:
                closed["is_unusual"] = True
                closed["has_usual_rate"] &= not any(
                    s.endswith((" rate+", " rate-")) for s in unusual
                )
        scored = {view: _harmful(found, context.directions) for view, found in scored.items()}
        self.severity = severity_of_ratio(highest := _highest(scored))
        if self.severity < context.threshold:
            return None
        view = max(scored, key=lambda name: _highest({name: scored[name]}))
        spans = [closed["span"] for closed in self.window[-VIEWS[view].spans :]]
        others = [each for name in reversed(scored) if name != view for each in scored[name]]
        causes = causes_of(scored[view], others, spans)
        extent, examples = (spans[0].start, end), examples_of(causes, spans)
        finding = Finding(Source.INTERVAL, end, highest, self.severity, causes, extent, examples)
        is_lasting = self.incident.spans + WINDOW >= self._spans_to_accept
        return finding._replace(length=self.length, is_lasting=is_lasting)

    def _score(
        self, baseline: Baseline, context: Context, is_cut_short: bool
    ) -> tuple[dict[str, float], dict[str, Scored]]:
        """Each signal's ratio, and each view's departures with their shares of their bars."""
        ratios: dict[str, float] = {}
        scored: dict[str, Scored] = {}
        for name, view in VIEWS.items():
            if len(self.window) < view.spans:
                continue
            spans = [closed["span"] for closed in self.window[-view.spans :]]
            for signal, found in departures(spans, baseline, view.demand, context.kinds).items():
                if is_cut_short and signal == "rate-":
                    continue
                ratios[name + signal], ceiling = found.ratio, self.ceilings.get(name + signal)
                bar = ceiling.bar(self.start, self.age, view.rule) if ceiling else 0.0
                if context.recurs and context.recurs(found.cause):
                    bar = 0.0  # it never becomes a habit
                scored.setdefault(name, []).append((found.ratio / max(bar, 1.0), found))
        return ratios, scored

    def _is_unusual(self, signal: str, ratio: float) -> bool:
        ceiling = self.ceilings.get(signal)
        return ratio >= 1 and (not ceiling or ceiling.is_unusual(ratio, self.age, _rule(signal)))

    def _mark_incident(self) -> None:
        self.cooling = WINDOW
        for closed in self.window:
            closed["is_incident"] = True

    def _learn(self, closed: Closed, learn: bool) -> None:
        """The baseline is the recent past, so it follows ordinary spans even without `learn`."""
        span = closed["span"]
        self._count(span.count, span.end - span.start, learn)
        if not (closed["is_incident"] or closed["is_unusual"]):
            self.baseline.learn(span)
            self.incident = Baseline() if self.incident.spans else self.incident
        elif closed["has_usual_rate"]:  # which must keep up with the time of day
            self.baseline.learn_rate(span)
        if learn and (closed["is_incident"] or closed["is_unusual"]):
            self.incident.learn(span)
            if self.incident.spans >= self._spans_to_accept:
                self.former = self.former or (self.baseline, span.end)
                self.baseline, self.incident = self.incident, Baseline()
        for signal, ratio in closed["ratios"].items() if learn else ():
            if signal not in self.ceilings and len(self.ceilings) == MAX_SIGNALS:
                drop_lesser_half(self.ceilings, lambda ceiling: ceiling.hour or 0)
            ceiling = self.ceilings.setdefault(signal, Ceiling())
            ceiling.learn(ratio, span.end, self.age, _rule(signal), closed["is_incident"])

    def _count(self, events: int, seconds: float, learned: int) -> None:
        self.spans, self.age = self.spans + learned, self.age + seconds * bool(learned)
        self.events, self.seconds = self.events + events, self.seconds + seconds
        if self.seconds > 2 * DAY:
            self.events, self.seconds = self.events / 2, self.seconds / 2

    def _review_length(self, last: float) -> None:
        """Choose anew if the rate has proved less than half, or more than twice, what suits."""
        if self.is_fixed or self.seconds < WARM_UP_SPANS * self.length:
            return
        rate = self.events / self.seconds
        shortest, best, longest = (length_for(rate * by, self.has_text) for by in (2, 1, 0.5))
        if not shortest <= self.length <= longest:
            self.length, self.open = best, {}
            self.restart(max(last, self.start))

    def merge(self, replacements: Iterable[tuple[Any, Match]]) -> None:
        """Count as one the templates that have become one."""
        holders: list[Any] = [*self.spans_held(), self.baseline, self.incident]
        for field, match in replacements:
            old, new = list(map(as_counted, match.replaces)), as_counted(match.template)
            for holder in [*holders, *(self.former or ())[:1]]:
                merge_values(holder.tallies.get(field, {}), old, new)


def _rule(signal: str) -> Rule:
    return VIEWS[signal[: signal.index(" ") + 1]].rule


def _beyond_both(first: Scored, second: Scored) -> Scored:
    """The lesser departure of each signal that has one from both baselines."""

    def subject(found: Departure) -> tuple[str, Any]:
        return found.signal, found.cause.value if found.cause.basis == "share" else None

    others = {subject(each[1]): each for each in second}
    pairs = ((each, others[subject(each[1])]) for each in first if subject(each[1]) in others)
    return [min(pair, key=lambda each: each[0]) for pair in pairs]


def _harmful(scored: Scored, directions: dict[str, int]) -> Scored:
    return [
        (ratio, found)
        for ratio, found in scored
        if directions.get(found.cause.field, 0) != (-1 if found.is_rise else 1)
    ]


def _highest(scored: dict[str, Scored]) -> float:
    return max((ratio for found in scored.values() for ratio, _ in found), default=0.0)
