"""The stream's clock, by which a key that has no event is woken or found silent."""

import heapq
import itertools
import math
from statistics import median_low
from typing import Any, NamedTuple

from streamlof.monitor.ceilings import DAY, HOUR
from streamlof.monitor.findings import Finding, Source
from streamlof.monitor.pulse import LATENESS, ON_TIME, Beat, Pulse
from streamlof.monitor.results import Cause
from streamlof.storage.state import Stateful

SILENCE_SEVERITY = 8.0
LATE_SPANS = 3
SKEW = 600.0  # seconds; a key that is farther ahead of the others has a clock of its own
MOSTLY_AWAY = 0.8  # of its time, in long gaps; a key that keeps office hours is away for less
STAYED = 0.65  # of the keys
FIRST_STEPS = 8  # within which they began together, for a key that is under an hour old
COMPARED_KEYS = 256


class Waking(NamedTuple):
    key: Any
    time: float  # the key's own
    silence: Finding | None


class Clock(Stateful):
    """It shows the latest time that a key which has warmed up has confirmed, or that it was given.

    A key's wait is measured on it from that key's last event, so keys need not agree on the time.
    """

    lateness: float
    now: float | None = None
    late: int = 0  # events
    pulses: dict[Any, Pulse]

    def __init__(self, interval: float | str) -> None:
        """Short spans close sooner, until a key's times show that they step back farther."""
        is_chosen = not isinstance(interval, str)
        self.lateness = min(LATENESS, LATE_SPANS * float(interval)) if is_chosen else LATENESS
        self.pulses = {}
        self.reschedule()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.reschedule()

    def beat(self, key: Any, time: float, learn: bool) -> tuple[Pulse, Beat, Finding | None]:
        """Take an event's time. The finding is a silence that nothing else has shown."""
        pulse = self.pulses.get(key) or self.pulses.setdefault(key, Pulse(self.lateness))
        now, beat, silence = self.now, ON_TIME, None
        if 0 <= time - pulse.latest <= pulse.calm and pulse.ahead is None:
            pulse.latest, pulse.stragglers = time, 0
        elif -pulse.lateness <= time - pulse.latest < 0 <= pulse.calm and pulse.ahead is None:
            pulse.stragglers = 0
        else:
            beat = pulse.beat(time, 0.0 if now is None else now - pulse.heard, learn)
            if pulse.step is None:
                return pulse, beat, None
            silence = self._review(pulse, beat)
        if now is None or pulse.latest - pulse.lead > now:
            now = self.now = pulse.latest - pulse.lead
        pulse.heard = now
        pulse.is_silent &= pulse.ahead is not None
        if now + pulse.floor < pulse.scheduled:
            self._schedule(key, pulse, now + pulse.floor)
        return pulse, beat, silence

    def set_alarm(self, key: Any, pulse: Pulse, time: float | None) -> None:
        """Wake a key at this time of its own, if it has by then been quiet for its lateness."""
        pulse.alarm = time
        if time is not None and pulse.heard + pulse.lateness < pulse.scheduled:
            self._schedule(key, pulse, pulse.heard + pulse.lateness)

    def advance(self, time: float) -> None:
        if self.now is not None:
            self.now = max(self.now, time)

    def is_due(self) -> bool:
        return bool(self._queue) and self._queue[0][0] <= self.now

    def wake(self) -> list[Waking]:
        """The keys whose alarm has come or whose patience has run out, in that order of time."""
        woken = []
        while self.now is not None and self.is_due():
            scheduled, _, key, pulse = heapq.heappop(self._queue)
            if scheduled != pulse.scheduled or self.pulses.get(key) is not pulse:
                continue
            pulse.scheduled = math.inf
            if (due := self._due(pulse)) <= self.now:
                woken.append((due, str(key), key, pulse))
            elif due < math.inf:
                self._schedule(key, pulse, due)
        woken.sort(key=lambda entry: entry[:2])
        return [self._wake(key, pulse) for *_, key, pulse in woken]

    def _wake(self, key: Any, pulse: Pulse) -> Waking:
        assert self.now is not None
        silence, patience = None, pulse.patience()
        if not pulse.is_silent and pulse.heard + patience <= self.now:
            if pulse.ahead is None and pulse.is_steady(pulse.latest, patience):
                silence = self._silence(pulse, pulse.latest, patience)
            pulse.is_silent = True
        pulse.alarm = None
        if not pulse.is_silent:
            self._schedule(key, pulse, pulse.heard + patience)
        return Waking(key, pulse.latest + (self.now - pulse.heard), silence)

    def _due(self, pulse: Pulse) -> float:
        wait = math.inf if pulse.is_silent else pulse.floor
        if pulse.heard + wait <= (self.now or 0.0):
            wait = pulse.patience()
        if pulse.alarm is not None:
            wait = min(wait, max(pulse.alarm - pulse.latest, pulse.lateness))
        return pulse.heard + wait

    def _review(self, pulse: Pulse, beat: Beat) -> Finding | None:
        self.late += beat.is_late + beat.refutes
        if self.now is not None and (beat.is_warm or beat.restarts):
            lead = pulse.latest - self.now
            pulse.lead = lead if lead > SKEW or beat.restarts else 0.0
        was_silent, pulse.is_silent = pulse.is_silent, pulse.is_silent and not beat.gap
        if beat.gap and beat.was_steady and not was_silent:
            return self._silence(pulse, beat.gap[0], beat.patience)
        return None

    def _silence(self, pulse: Pulse, start: float, patience: float) -> Finding | None:
        if self._comes_and_goes(pulse, start, patience):
            return None
        cause = Cause("rate", patience, pulse.mean_step, 1.0, "silence")
        end = start + patience
        finding = Finding(Source.SILENCE, end, 1.0, SILENCE_SEVERITY, [cause], (start, end))
        return finding._replace(step=pulse.mean_step)

    def _comes_and_goes(self, pulse: Pulse, last: float, patience: float) -> bool:
        """Whether a key is mostly away, or the keys did not begin together and stay."""
        if len(self.pulses) == 1:
            return False
        if pulse.absence - (pulse.latest - last) > MOSTLY_AWAY * (last - pulse.first):
            return True
        if (age := last - pulse.first) >= DAY:
            return False
        stride = 1 + len(self.pulses) // COMPARED_KEYS
        keys = list(itertools.islice(self.pulses.values(), 0, None, stride))
        start, slack = median_low(key.first for key in keys), max(patience, age / 10)
        stayed = 0
        for key in keys:
            within = slack if age >= HOUR or key.step is None else FIRST_STEPS * key.mean_step + 1
            stayed += abs(key.first - start) <= within and key.latest >= last - slack
        return stayed + (age >= HOUR) < STAYED * len(keys)

    def _schedule(self, key: Any, pulse: Pulse, time: float) -> None:
        """A key is never scheduled later than it is due, so the queue need not be saved."""
        pulse.scheduled = time
        heapq.heappush(self._queue, (time, next(self._serials), key, pulse))

    def reschedule(self) -> None:
        self._queue: list[tuple[Any, int, Any, Pulse]] = []
        self._serials = itertools.count()
        for key, pulse in self.pulses.items():
            if pulse.step is not None:
                self._schedule(key, pulse, pulse.heard)
