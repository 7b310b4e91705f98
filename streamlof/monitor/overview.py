"""What can be asked of a monitor without changing it."""

import math
from typing import Any

from streamlof.events.secrets import Secrets
from streamlof.monitor.intake import Intake
from streamlof.monitor.keys import Keys
from streamlof.monitor.ledger import Ledger
from streamlof.monitor.results import Counts, IncidentRecord
from streamlof.monitor.setup import Setup
from streamlof.text import counted


class Overview:
    _setup: Setup
    _keys: Keys
    _ledger: Ledger
    _intake: Intake
    _events: int
    _alerts: int
    _incidents: int
    _lock: Any

    def __repr__(self) -> str:
        given = [f"{name}={value!r}" for name in ("key", "time") if (value := getattr(self, name))]
        counts, settings = (
            self.counts,
            ", ".join([*given, f"threshold={self._setup.thresholds.default:g}"]),
        )
        seen = f"{counted(counts.events, 'event')}, {counted(counts.alerts, 'alert')}"
        keys = f"{counted(counts.keys, 'key')} ({counts.warming_up:,} warming up)"
        return f"<Monitor({settings}): {seen}, {len(self._ledger.firing):,} firing, {keys}>"

    @property
    def key(self) -> Any:
        return self._setup.parameters["key"]

    @property
    def time(self) -> Any:
        return self._setup.parameters["time"]

    @property
    def seed(self) -> Any:
        return self._setup.parameters["seed"]

    @property
    def settings(self) -> dict[str, Any]:
        """The configuration as plain values. Monitors with equal settings give equal results."""
        return self._setup.settings

    @property
    def counts(self) -> Counts:
        models = self._keys.models.values()
        warming_up = sum(model.warming_up for model in models)
        totals = self._events, self._alerts, self._incidents
        return Counts(*totals, len(models), self._keys.evicted, warming_up)

    @property
    def late(self) -> int:
        """How many events had a time too far out of order to count towards an interval."""
        return self._keys.clock.late

    @property
    def unusable(self) -> int:
        """How many values were taken as unknown, such as text among numbers."""
        return self._intake.unusable

    @property
    def is_crowded(self) -> bool:
        """Whether the models may take more than half of `max_memory`."""
        return 2 * self._keys.memory > self._keys.max_memory

    @property
    def outgrown(self) -> int:
        """How many keys this object has evicted because each alone was beyond `max_memory`."""
        return self._keys.outgrown

    @property
    def now(self) -> float | None:
        """The stream's time in epoch seconds, once a key has warmed up."""
        return self._keys.clock.now

    @property
    def intervals(self) -> dict[Any, float]:
        """The length in seconds of the spans of each key that has them."""
        logs = ((key, model.log.intervals) for key, model in self._keys.models.items())
        return {key: intervals.length for key, intervals in logs if intervals}

    @property
    def open_incidents(self) -> list[IncidentRecord]:
        """Those that are firing, the oldest first."""
        with self._lock:
            return self._ledger.records(self.now)

    @property
    def keys(self) -> list[Any]:
        """Those that have a model, the one seen last first."""
        return list(reversed(self._keys.models))

    @property
    def last_time(self) -> float | None:
        """That of the event which was read last."""
        return None if math.isnan(time := self._intake.last_time) else time

    @property
    def secrets(self) -> Secrets:
        return self._setup.recipe.secrets

    def threshold_of(self, key: Any) -> float:
        return self._setup.thresholds.of(key)

    def describe(self) -> dict[Any, dict[str, Any]]:
        """What was made of each field: its `kind`, and the `features` that the detector gets.

        Where keys differ, the one with the most events speaks.
        """
        fields: dict[Any, dict[str, Any]] = {}
        for model in sorted(self._keys.models.values(), key=lambda model: -model.encoder.count):
            if not model.encoder.kinds.keys() <= fields.keys():
                fields = model.describe(self._setup.recipe) | fields
        return dict(sorted(fields.items(), key=lambda field: str(field[0])))

    def describe_keys(self) -> dict[Any, dict[str, Any]]:
        """How far each key has warmed up, and its threshold."""
        models = self._keys.models
        return {
            key: models[key].progress() | {"threshold": self.threshold_of(key)} for key in self.keys
        }

    @property
    def verdicts(self) -> dict[str, str]:
        """By incident."""
        judged = self._ledger.cases.judged.values()
        return {id: str(case.verdict) for cases in judged for id, case in cases.items()}
