"""One key's events as a log, and the choice between that and a series."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from streamlof.events.secrets import Secrets
from streamlof.events.values import as_text
from streamlof.features.lines import Line, Lines
from streamlof.features.spans import LENGTHS, length_for
from streamlof.monitor.causes import with_shares
from streamlof.monitor.ceilings import Ceiling
from streamlof.monitor.combination import severity_of_ratio
from streamlof.monitor.findings import Finding, Source
from streamlof.monitor.logs.intervals import Context, Intervals
from streamlof.monitor.logs.news import NOVELTY_RATIO, NUMBERS, News
from streamlof.monitor.pulse import Beat, Pulse
from streamlof.monitor.results import Cause
from streamlof.storage.state import Stateful

MANY_VALUES = 16  # in a category during warm-up, as a log has clients and pages
FAST_STEP = 1.0  # seconds
DETECTOR_WARM_UP = 512  # lines
DETECTOR_FLOOR = math.log1p(3.0)  # of its strength, which is 1 at an alert in a series


class Log(Stateful):
    """Without intervals, it watches only the numbers in messages. The series does the rest."""

    news: News
    is_undecided: bool  # whether it will have intervals
    has_gauges: bool = False  # numbers at a steady step, or that follow on from each other
    intervals: Intervals | None = None
    replaces_series: bool = False  # as the judge of single events
    detections: Ceiling  # of the detector's scores

    def __init__(self, is_undecided: bool) -> None:
        self.news, self.is_undecided, self.detections = News(), is_undecided, Ceiling()

    @property
    def reads_texts(self) -> bool:
        return self.is_undecided or self.intervals is not None

    @property
    def length(self) -> float:
        """That of its spans, or 0."""
        return self.intervals.length if self.intervals else 0.0

    def decide(self, pulse: Pulse, interval: float | str, has_text: bool, has_kinds: bool) -> None:
        """Regular events are a series, unless they have text, or are fast and of several kinds."""
        is_series = pulse.is_regular and ((pulse.step or 0.0) >= FAST_STEP or not has_kinds)
        self.is_undecided, self.has_gauges = False, is_series or self.news.are_gauges()
        if not isinstance(interval, str):
            self.intervals = Intervals(interval, True, has_text, pulse.latest)
        elif has_text or not is_series:
            rate = 1 / pulse.mean_step if pulse.mean_step else math.inf
            self.intervals = Intervals(length_for(rate, has_text), False, has_text, pulse.latest)
        else:
            self.news.ranges, self.news.vocabularies = {}, {}
        self._choose_judge()

    def _choose_judge(self) -> None:
        """The series errs at a rate for each row, so it is left only gauges and slow events."""
        if intervals := self.intervals:
            is_slow = intervals.length == LENGTHS[-1] and not intervals.is_fixed
            self.replaces_series = intervals.has_text or not (self.has_gauges or is_slow)

    def close(self, pulse: Pulse, beat: Beat, last: float, context: Context) -> list[Finding]:
        """Close the spans that an event's time has passed. `last` was the latest before it."""
        intervals = self.intervals
        assert intervals is not None
        if beat.refutes:
            intervals.forget_after(pulse.latest)
        if beat.restarts:
            intervals.open = {}
            intervals.restart(pulse.latest)
        findings = []
        if beat.gap:
            findings = self.close_until(beat.gap[1] - pulse.lateness, last, context)
            last = beat.gap[1]
            if beat.patience:
                intervals.restart(last)
        return findings + self.close_until(pulse.latest - pulse.lateness, last, context)

    def close_until(self, until: float, last: float, context: Context) -> list[Finding]:
        findings = self.intervals.close(until, last, context) if self.intervals else []
        self._choose_judge()
        return findings

    def forget_lines(self, changed: list[Any], secrets: Secrets) -> None:
        """These fields are no longer what they were, and there may be more secrets."""
        self.news.forget(changed)
        for field, vocabulary in self.news.vocabularies.items():
            if vocabulary.values:
                vocabulary.values = {secrets.value(field, text): None for text in vocabulary.values}

        def keeps(signal: str) -> bool:
            return secrets.text(signal) == signal and not any(repr(f) in signal for f in changed)

        if self.intervals:
            self.intervals.forget_lines(keeps)

    def alarm(self, pulse: Pulse) -> float | None:
        """The time at which the next span is to close."""
        end = self.intervals.next_end if self.intervals else None
        return None if end is None else end + pulse.lateness

    def read(
        self, line: Line, time: float, fields: Any, commonest: dict[Any, str], context: Context
    ) -> tuple[float, Finding | None]:
        """A line's own severity, and the finding if that is severe. `time` is one to trust."""
        found = self.news.numbers(line, time, context.learn)
        return self._judge(line, time, found, fields, commonest, context)

    def read_all(
        self, lines: Lines, times: np.ndarray, commonest: Any, context: Context
    ) -> Iterator[tuple[int, float, Finding | None]]:
        """`read` for each line. Only those in which anything stands out are looked at singly."""
        news, learn, found = self.news, context.learn, defaultdict(list)
        ages = times - np.minimum.accumulate(np.append(news.since or 0.0, times[:-1]))
        numbers = np.where(np.array(lines.has_numbers), lines.numbers.T, np.nan)
        for name, values in zip(lines.names, numbers, strict=True):
            for at, ratio, cause in news.column(name, values, times, ages, learn):
                found[at].append((ratio, cause))
        strangers, done = news.strangers(lines, learn), 0
        for at in [*sorted(found.keys() | strangers), len(times)]:
            if at > done:
                news.finish(min(times[done:at].tolist()), learn, at - done)
            if (done := at + 1) <= len(times):
                line = lines.line(at) if at in strangers else Line()
                fields, usual = (lines.event_at(at), commonest[at]) if line.texts else ({}, {})
                yield at, *self._judge(line, times.item(at), found[at], fields, usual, context)

    def _judge(
        self,
        line: Line,
        time: float,
        found: list[tuple[float, Cause]],
        fields: Any,
        commonest: dict[Any, str],
        context: Context,
    ) -> tuple[float, Finding | None]:
        """`found` are the numbers that stand out."""
        news, count, learn = self.news, self.news.lines, context.learn
        if found and context.directions:
            way = context.directions.get
            found = [(r, c) for r, c in found if way(c.field, 0) * (c.value - c.usual) >= 0]
        if self.reads_texts and line.texts:
            for ratio, field in news.novelties(line, time, context.kinds, learn):
                cause = Cause(field, fields[field], commonest[field], 0.0, context.kinds[field])
                found.append((ratio, cause))
        for field, code in line.new_words:
            found.append(
                (NOVELTY_RATIO, Cause(field, fields[field], as_text(code), 0.0, "category"))
            )
        is_news = bool(found) and max(ratio for ratio, _ in found) >= 1
        if context.recurs and not is_news:
            plain = self._plain_causes(line, fields, commonest, context.kinds)
            found += [(NOVELTY_RATIO, cause) for cause in plain if context.recurs(cause)]
        is_warm = context.is_warm and not self.is_undecided
        news.finish(time, learn)
        if not (found and is_warm):
            return 0.0, None
        found.sort(key=lambda each: (-each[0], str(each[1].field)))
        if (severity := severity_of_ratio(found[0][0])) < context.threshold:
            return severity, None
        causes = with_shares([cause._replace(share=ratio**4) for ratio, cause in found])
        is_novel = is_news and causes[0].basis != "value"
        finding = Finding(Source.LINE, time, 0.0, severity, causes, line=count, is_novel=is_novel)
        return severity, finding

    def _plain_causes(
        self, line: Line, fields: Any, commonest: dict[Any, str], kinds: dict[Any, str]
    ) -> Iterator[Cause]:
        """Each of a line's values beside the usual one."""
        for name, value in line.numbers.items():
            if usual := self.news.ranges.get(name):
                yield Cause(name, value, usual.centre, 0.0)
        for name in line.texts:
            if name in commonest and kinds[name] != "number":
                yield Cause(name, fields[name], commonest[name], 0.0, "recurrence")

    def detection(self, strength: float, time: float, count: int, learn: bool) -> float:
        """The severity of a detector's notable score, for the line after `count` others."""
        value = math.log1p(strength)
        ratio = value / max(DETECTOR_FLOOR, self.detections.bar(time, 0.0, NUMBERS))
        ratio *= count >= DETECTOR_WARM_UP
        if learn:
            self.detections.learn(value, time, 0.0, NUMBERS, alerted=ratio >= 1)
        return severity_of_ratio(ratio)
