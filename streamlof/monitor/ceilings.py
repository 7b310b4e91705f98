"""Calibration by time: how high a signal goes on an ordinary day.

A log has no steady step to count its past in, and a busier one must not page more. So its signals
are measured against their peaks in each hour of the last eight days.
"""

from typing import NamedTuple

from streamlof.storage.state import Stateful

HOUR, DAY = 3600.0, 86_400.0
DAYS = 8
HOURS = 24 * DAYS
MAX_EPISODES = 32
EPISODE = 600.0  # seconds without an unusual value, after which another is a new episode


class Rule(NamedTuple):
    margin: float  # times the ceiling, at which a value alerts
    repeats: int  # episodes that make a habit
    caution: float = 0.0  # with less than a day's past, the margin is (a day / that past) ** this


class Ceiling(Stateful):
    """The highest of three: the peak that is reached about once a day, the one that is mostly
    reached at this time of day or was at this time last week, and that of recurring episodes.

    Values too low to matter need not be learned, so a quiet signal takes no room.
    """

    ordinary: dict[int, float]  # the peak of each hour
    unusual: dict[int, float]  # of the values that were beyond the margin
    episodes: list[tuple[float, float]]  # of those that alerted: the last time, and the peak
    hour: int | None = None  # for which the next two hold
    general: float = 0.0
    timely: float = 0.0

    def __init__(self) -> None:
        self.ordinary, self.unusual, self.episodes = {}, {}, []

    def bar(self, time: float, age: float, rule: Rule) -> float:
        """The value that alerts, for a signal that has been watched for `age` seconds."""
        if int(time // HOUR) != self.hour:
            self._fit(time, age, rule)
        return _margin(age, rule) * max(self.general, self.timely, self._habit(time, rule))

    def is_unusual(self, value: float, age: float, rule: Rule) -> bool:
        """Whether a value would alert, were it no habit. Ask for the `bar` first."""
        return value > _margin(age, rule) * self.general

    def learn(self, value: float, time: float, age: float, rule: Rule, alerted: bool) -> None:
        """`alerted` says that the value is part of an incident."""
        hour = int(time // HOUR)
        if hour != self.hour:
            self._fit(time, age, rule)
        is_timely = self.timely > 0 and self.is_unusual(value, age, rule)
        if alerted or is_timely:
            _raise(self.unusual, hour, value)
        else:
            _raise(self.ordinary, hour, value)
            self.general = max(self.general, value)
        if alerted:
            if self.episodes and abs(time - self.episodes[-1][0]) <= EPISODE:
                value = max(value, self.episodes.pop()[1])
            self.episodes = [*self.episodes[1 - MAX_EPISODES :], (time, value)]

    def _fit(self, time: float, age: float, rule: Rule) -> None:
        self.hour = now = int(time // HOUR)
        since = now - HOURS
        peaks = [peak for hour, peak in self.ordinary.items() if since < hour <= now]
        daily = _highest(peaks, rank=min(max(int(age / DAY), 1), DAYS))
        self.general = max(daily, self.ordinary.get(now, 0.0), self.ordinary.get(now - 1, 0.0))
        # A habit may move by an hour, as it does when the clocks change.
        peak, hours = self.unusual.get, range(now - 24, now - HOURS, -24) if self.unusual else ()
        days = [max(peak(hour - 1, 0.0), peak(hour, 0.0), peak(hour + 1, 0.0)) for hour in hours]
        self.timely = max(_highest(days, rank=2), days[-1]) if days else 0.0

    def _habit(self, time: float, rule: Rule) -> float:
        """An episode that is still going on is no habit yet."""
        peaks = [peak for end, peak in self.episodes if EPISODE < time - end < DAYS * DAY]
        return _highest(peaks, rule.repeats)


def _margin(age: float, rule: Rule) -> float:
    return rule.margin * (DAY / min(max(age, 60.0), DAY)) ** rule.caution


def _highest(peaks: list[float], rank: int) -> float:
    return sorted(peaks)[-rank] if len(peaks) >= rank else 0.0


def _raise(peaks: dict[int, float], hour: int, value: float) -> None:
    peaks[hour] = max(peaks.get(hour, 0.0), value)
    if len(peaks) > HOURS:
        del peaks[next(iter(peaks))]
