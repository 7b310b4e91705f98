"""When one key's events come: which times to believe, and how long a gap is silence."""

import math
from array import array
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from streamlof.compiled import kernel
from streamlof.detectors.series.series import WARM_UP
from streamlof.monitor.ceilings import Ceiling, Rule
from streamlof.storage.state import Stateful

LATENESS = 90.0  # seconds by which times may step back
MISSED_STEPS = 3.5  # the least gap that is silence
GAPS = Rule(margin=2.5, repeats=6)
LONG_GAP = 10  # times the least
RECOVERY = 4  # times its patience: for so long after a silence, another is part of it
STRAGGLERS = 32  # late events in a row, which show that the key's clock was set back
# A regular series may miss readings, but unlike arrivals it hardly has steps far below the median.
SHORT_STEP, SHORT_SHARE = 0.4, 0.08


class Beat(NamedTuple):
    """What a time showed."""

    is_late: bool = False
    is_warm: bool = False  # the key has just warmed up
    refutes: bool = False  # the time before it was wild
    gap: tuple[float, float] | None = None  # one that has just been confirmed
    patience: float = 0.0  # if that gap was silence, how much of it made it so
    was_steady: bool = False  # before that silence
    restarts: bool = False  # the key's clock was set back


ON_TIME = Beat()


class Pulse(Stateful):
    """A jump ahead is believed once the next event, or the stream's clock, confirms it."""

    times: Any  # during warm-up
    first: float = 0.0
    latest: float = 0.0
    resumed: float | None = None  # after its last silence
    absence: float = 0.0  # the total of its long gaps
    ahead: float | None = None  # a time that waits to be confirmed
    stragglers: int = 0
    lateness: float
    step: float | None = None  # the median, once it has warmed up
    mean_step: float = 0.0
    is_regular: bool = False
    floor: float = 0.0  # the least gap that could be silence
    calm: float = -1.0  # the longest gap that needs no closer look
    gaps: Ceiling
    bounds: tuple[float, float] = (0.0, math.inf)  # on its patience, from the operator's verdicts
    # These are the clock's:
    heard: float = 0.0  # what it showed at the key's last event
    lead: float = 0.0  # how far the key's times are ahead of it
    is_silent: bool = False
    alarm: float | None = None  # a time of the key's at which to wake it
    scheduled = math.inf

    def __init__(self, lateness: float) -> None:
        self.times, self.lateness, self.gaps = array("d"), lateness, Ceiling()

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"times": self.times.tolist()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state | {"times": array("d", state["times"])})

    def beat(self, time: float, waited: float, learn: bool) -> Beat:
        """Take an event's time, for which the stream's clock has `waited` since the last."""
        if self.step is None:
            return self._warm_up(time) if learn else ON_TIME
        beat = ON_TIME
        if (ahead := self.ahead) is not None:
            self.ahead = None
            is_confirmed = time >= min(ahead - LATENESS, (ahead + self.latest) / 2)
            beat = self._move(ahead, learn) if is_confirmed else Beat(refutes=True)
        gap = time - self.latest
        if gap < 0:
            return self._step_back(time, beat)
        self.stragglers = 0
        if gap > self.floor + (0 if beat.gap else waited):
            self.ahead = time
        elif beat is ON_TIME:
            beat = self._move(time, learn)
        else:
            self._move(time, learn)
        return beat

    def pass_over(
        self, times: np.ndarray, start: int, bounds: tuple[float, float], latest: np.ndarray
    ) -> int:
        """Take the times from `start` on that would only move `latest`, and note where to.

        They end at the first outside these bounds, and never include the last. Returns that end.
        """
        if self.ahead is not None or self.is_silent or self.stragglers:
            return start
        limits = self.latest, self.calm, self.lateness, self.alarm or math.inf, *bounds
        end = _pass_over(times, start, latest, *limits)
        self.latest = latest.item(end - 1) if end > start else self.latest
        return end

    def patience(self) -> float:
        """The gap after its latest event that is silence."""
        learned = self.gaps.bar(self.latest, self.latest - self.first, GAPS)
        return max(self.floor, self.bounds[0], min(learned, self.bounds[1]))

    def is_steady(self, time: float, patience: float) -> bool:
        """Whether it has gone on for long enough by this time that a silence is news."""
        has_recovered = self.resumed is None or abs(time - self.resumed) >= RECOVERY * patience
        return has_recovered and time - self.first >= patience

    def _move(self, time: float, learn: bool) -> Beat:
        start, gap = self.latest, time - self.latest
        patience = self.patience() if gap > self.floor else math.inf
        if learn and gap > self.calm:
            self.gaps.learn(gap, start, start - self.first, GAPS, alerted=gap >= patience)
        self.latest = time
        if gap <= self.floor:
            return ON_TIME
        self.absence += gap * (gap > LONG_GAP * self.floor)
        if gap < patience:
            return Beat(gap=(start, time))
        was_steady, self.resumed = self.is_steady(start, patience), time
        return Beat(gap=(start, time), patience=patience, was_steady=was_steady)

    def _step_back(self, time: float, beat: Beat) -> Beat:
        is_late = self.latest - time > self.lateness
        self.lateness = max(self.lateness, min(self.latest - time, LATENESS))
        self.stragglers = self.stragglers + 1 if is_late else 0
        if self.stragglers < STRAGGLERS:
            return beat._replace(is_late=True) if is_late else beat
        self.first, self.latest, self.stragglers = min(self.first, time), time, 0
        return Beat(restarts=True)

    def _warm_up(self, time: float) -> Beat:
        times = self.times
        times.append(time)
        self.first, self.latest = times[0], time
        if len(times) < WARM_UP:
            return ON_TIME
        # The median of three passes over a wild time.
        self.latest = median(times[-3:])
        self.first = min(median(times[:3]), self.latest)
        ordered = np.sort([time for time in times if self.first <= time <= self.latest])
        steps = np.diff(ordered) if len(ordered) > 1 else np.zeros(1)
        self.step, self.mean_step = float(np.median(steps)), float(steps.mean())
        self.is_regular = bool(np.mean(np.diff(times) <= SHORT_STEP * self.step) <= SHORT_SHARE)
        self.floor = max(self.lateness, MISSED_STEPS * self.step)
        self.calm, self.times = self.floor / GAPS.margin, array("d")
        self.absence = float(steps[steps > LONG_GAP * self.floor].sum())
        for start, gap in zip(ordered.tolist(), steps.tolist(), strict=False):
            if gap > self.calm:
                self.gaps.learn(gap, start, 0.0, GAPS, alerted=False)
        self.beat(time, 0.0, learn=False)
        return Beat(is_warm=True)


@kernel
def _pass_over(
    times: np.ndarray,
    start: int,
    latests: np.ndarray,
    latest: float,
    calm: float,
    lateness: float,
    alarm: float,
    low: float,
    high: float,
) -> int:
    """It stops one short of an eventful time, so that the clock is up to date when that comes."""
    for at in range(start, len(times)):
        time = times[at]
        if not (-lateness <= time - latest <= calm and low <= time < min(high, alarm)):
            return max(at - 1, start)
        latest = latests[at] = max(latest, time)
    return max(len(times) - 1, start)
