"""Changing a monitor's settings without forgetting what it has learned."""

import itertools
from collections import OrderedDict
from typing import Any

from streamlof.monitor.keys import Keys
from streamlof.monitor.ledger import Ledger
from streamlof.monitor.setup import Setup
from streamlof.monitor.stages import Recipe

Settings = dict[str, Any]

FIXED = ("key", "time", "seed", "detector", "timezone", "interval")  # they shape every model


class FixedSetting(ValueError):
    """A change to a setting with which the models were built."""

    def __init__(self, name: str, was: Any, now: Any) -> None:
        super().__init__(f"{name} was {was!r} when the models were built, and cannot be {now!r}")
        self.name = name


def retune(old: Setup, new: Setup, keys: Keys, ledger: Ledger) -> None:
    """Bring the models in line with a new setup, or raise ValueError before any change."""
    _check(old.settings, new.settings, new.recipe, keys)
    _apply(old.settings, new.settings, new.recipe, keys, ledger)


def _check(old: Settings, new: Settings, recipe: Recipe, keys: Keys) -> None:
    for name in FIXED:
        if old[name] != new[name]:
            raise FixedSetting(name, old[name], new[name])
    if all(old[name] == new[name] for name in ("fields", "redact", "reveal")):
        return
    for key, model in keys.models.items():
        if recipe.secrets.would_reveal_key(key):
            raise ValueError(f"the models are known by masked values of {old['key']!r}")
        for name, kind in model.encoder.settled_kinds(recipe.schema, recipe.secrets).items():
            if name in model.encoder.numbers:
                raise ValueError(f"the models hold {name!r} as a number, so it cannot be {kind}")


def _apply(old: Settings, new: Settings, recipe: Recipe, keys: Keys, ledger: Ledger) -> None:
    if (keys.max_keys, keys.max_memory) != (new["max_keys"], new["max_memory"]):
        keys.max_keys, keys.max_memory = new["max_keys"], new["max_memory"]
        keys.measure()
    masks_more = set(new["redact"]) - set(old["redact"]) or set(old["reveal"]) - set(new["reveal"])
    if any(old[name] != new[name] for name in ("fields", "redact", "reveal", "rises", "falls")):
        for model in keys.models.values():
            model.retune(recipe, bool(masks_more))
    if masks_more:
        _mask_keys(recipe, keys, ledger)


def _mask_keys(recipe: Recipe, keys: Keys, ledger: Ledger) -> None:
    secrets = recipe.secrets

    def renamed(by_key: dict[Any, Any]) -> dict[Any, Any]:
        return {secrets.value(secrets.key, key): value for key, value in by_key.items()}

    keys.models = OrderedDict(renamed(keys.models))
    keys.clock.pulses, ledger.firing = renamed(keys.clock.pulses), renamed(ledger.firing)
    keys.clock.reschedule()
    cases = ledger.cases
    cases.judged, cases.precedents = renamed(cases.judged), renamed(cases.precedents)
    for case in itertools.chain(cases.recent.values(), *map(dict.values, cases.judged.values())):
        case.key = secrets.value(secrets.key, case.key)
    for firing in ledger.firing.values():
        firing.record = firing.record.masked(secrets)
