"""Giving one seed to every model within a detector or pipeline."""

import itertools
from collections.abc import Iterator
from typing import Any

from river import base


def seeded(detector: Any, seed: int | None) -> Any:
    """An untrained copy, in which every model that has no seed takes its own from `seed`."""
    if not all(hasattr(detector, method) for method in ("clone", "score_one", "learn_one")):
        raise TypeError(f"the detector must be a river detector or pipeline, not {detector!r:.80}")
    copy = detector.clone()
    if seed is None:
        return copy
    unseeded = (model for model in _models(copy) if getattr(model, "seed", 0) is None)
    for model, own_seed in zip(unseeded, itertools.count(seed)):
        vars(model)["seed"] = own_seed  # which takes effect in the clone
    return copy.clone()


def _models(part: object) -> Iterator[Any]:
    if isinstance(part, base.Base):
        yield part
        part = vars(part)
    if isinstance(part, dict | list | tuple):
        for inner in part.values() if isinstance(part, dict) else part:
            yield from _models(inner)
