"""The figures that a run publishes, for other threads to read without touching a model."""

from streamlof.monitor import Alert, Counts
from streamlof.runtime.checkpoint import State
from streamlof.text import printable

MAX_KEY_LABELS = 100
MAX_LABEL_LENGTH = 100
OTHER_KEYS = "(other)"


class Figures:
    """Totals count from the start of the process, so that one never falls but to 0."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.counts = Counts(0, 0, 0, 0, 0, 0)
        self.open_incidents = 0
        self.alerts_by_key = {OTHER_KEYS: 0}
        self._totals = self._before = self._count()

    @property
    def totals(self) -> dict[str, int]:
        return {name: total - self._before[name] for name, total in self._totals.items()}

    def update(self) -> None:
        """It visits every key, which is too much to do for each line."""
        self._totals = self._count()

    def note(self, alert: Alert) -> None:
        self.alerts_by_key[self._label(alert.key)] += 1

    def _count(self) -> dict[str, int]:
        state, monitor = self.state, self.state.monitor
        if monitor:
            self.counts, self.open_incidents = monitor.counts, len(monitor.open_incidents)
            for key in monitor.keys if len(self.alerts_by_key) <= MAX_KEY_LABELS else ():
                self._label(key)  # a counter that first appears at 1 shows no increase
        return {
            "events": self.counts.events,
            "skipped": state.skipped,
            "unusable_values": state.unusable,
            "late_events": monitor.late if monitor else 0,
            "alerts": self.counts.alerts,
            "incidents": self.counts.incidents,
            "evicted_keys": self.counts.evicted,
        }

    def _label(self, key: object) -> str:
        label = "" if key is None else printable(str(key)[:MAX_LABEL_LENGTH])
        if len(self.alerts_by_key) <= MAX_KEY_LABELS:
            self.alerts_by_key.setdefault(label, 0)
        return label if label in self.alerts_by_key else OTHER_KEYS
