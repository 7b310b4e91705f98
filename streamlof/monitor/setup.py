"""A monitor's arguments, checked, and what is made from them."""

from collections.abc import Iterable
from typing import Any

from streamlof.detectors import HybridDetector
from streamlof.detectors.parameters import whole
from streamlof.events.schema import Schema
from streamlof.events.secrets import Secrets
from streamlof.events.zones import as_zone
from streamlof.features.spans import OFF, as_interval
from streamlof.monitor.seeds import seeded
from streamlof.monitor.stages import Recipe
from streamlof.monitor.thresholds import Thresholds

NAME_LISTS = ("ignore", "redact", "reveal", "rises", "falls")


class Setup:
    """`parameters` are the arguments in a form that can be saved, and given again."""

    def __init__(self, given: dict[str, Any]) -> None:
        key, time, detector = given["key"], given["time"], given["detector"]
        if isinstance(detector, str):
            raise TypeError(
                f"it must be a river detector, not {detector!r}: give a field as key= or time="
            )
        if isinstance(detector, type):
            raise TypeError(
                f"it must be a river detector, not a class: write {detector.__name__}()"
            )
        if isinstance(key, list | tuple):
            raise TypeError("the key is one field: join several into a new one")
        if key is not None and key == time:
            raise ValueError(f"field {key!r} cannot be both the key and the time")
        zone = None if given["timezone"] is None else as_zone(given["timezone"])
        seed = None if given["seed"] is None else whole("seed", given["seed"], 0, 2**63)
        interval, fields = as_interval(given["interval"]), dict(given["fields"] or {})
        if time is None and not isinstance(interval, str):
            raise ValueError("an interval needs the monitor's time field")
        if time is None and getattr(detector, "window_time", None) is not None:
            raise ValueError("a detector with window_time needs the monitor's time field")
        names = {parameter: _names(given[parameter]) for parameter in NAME_LISTS}
        numbers = [name for name, kind in fields.items() if kind == "number"]
        self.thresholds = Thresholds(given["threshold"], given["thresholds"] or {})
        self.recipe = Recipe(
            seeded(HybridDetector() if detector is None else detector, seed),
            Schema(key, time, names["ignore"], fields),
            _directions(names["rises"], names["falls"]),
            timed=time is not None,
            seed=seed or 0,
            interval=interval,
            zone=zone,
            secrets=Secrets(names["redact"], [*names["reveal"], *numbers], key),
        )
        self.has_clock = time is not None and interval != OFF
        self.parameters: dict[str, Any] = {
            "detector": self.recipe.detector,
            "key": key,
            "time": time,
            "seed": seed,
            "fields": fields,
            **names,
            "timezone": zone and zone.key,
            "interval": interval,
            "threshold": self.thresholds.default,
            "thresholds": self.thresholds.by_key,
            "max_keys": whole("max_keys", given["max_keys"], 1, 2**63),
            "max_memory": whole("max_memory", given["max_memory"], 1, 2**63),
        }

    @property
    def settings(self) -> dict[str, Any]:
        """What is ignored shows among the fields."""
        settings = self.parameters | {
            "detector": " ".join(repr(self.recipe.detector).split()),
            "fields": dict(self.recipe.schema.fixed),
            "thresholds": dict(self.thresholds.by_key),
            **{name: sorted(set(self.parameters[name]), key=str) for name in NAME_LISTS},
        }
        del settings["ignore"]
        return settings


def _names(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _directions(rises: list[str], falls: list[str]) -> dict[str, int]:
    if both := set(rises) & set(falls):
        raise ValueError(f"field {min(both)!r} is in both rises and falls; leave it out of both")
    return dict.fromkeys(rises, 1) | dict.fromkeys(falls, -1)
