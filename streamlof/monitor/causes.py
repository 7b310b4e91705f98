"""An alert's causes: the fields with the largest parts in its strongest signals."""

import math
from typing import Any, NamedTuple

import numpy as np

from streamlof.detectors.series.findings import BASES
from streamlof.events.records import Event
from streamlof.monitor.combination import FAINT
from streamlof.monitor.results import Cause

MAX_CAUSES = 5
MIN_SHARE = 0.1
RARE = 1.5  # a rarity from which a value is in at most about 3% of events


class Blame(NamedTuple):
    """What the signals saw in one event."""

    strength: float  # of the series
    numbers: np.ndarray  # its findings
    categories: np.ndarray  # the strength of each,
    rarities: np.ndarray  # and its rarity


def causes_of(
    blame: Blame, columns: list[tuple[Any, str]], fields: Event, commonest: dict[Any, str]
) -> list[Cause]:
    """`commonest` is of the event's time, since the encoder may have run ahead."""
    numbers = [name for name, kind in columns if kind == "number"]
    categories = [column for column in columns if column[1] != "number"]
    parts = blame.numbers["energy"] ** 2
    parts = parts / parts.sum() if parts.any() else parts
    candidates = [
        _number(name, finding, fields, blame.strength * part)
        for name, finding, part in zip(
            numbers, blame.numbers.tolist(), parts.tolist(), strict=False
        )
    ] + [
        Cause(name, fields[name], commonest[name], strength, kind if rarity >= RARE else "mix")
        for (name, kind), strength, rarity in zip(
            categories, blame.categories.tolist(), blame.rarities.tolist(), strict=False
        )
        if fields.get(name) is not None and name in commonest
    ]
    ranked = sorted(filter(None, candidates), key=lambda cause: -cause.share)
    if max([blame.strength, *blame.categories]) < FAINT:
        ranked = [c if c.field in commonest else c._replace(basis="detector") for c in ranked]
    return with_shares(ranked)


def with_shares(ranked: list[Cause], least: float = MIN_SHARE) -> list[Cause]:
    """The first few of some causes, with their weights turned into shares."""
    total = sum(cause.share for cause in ranked)
    shares = [cause.share / total if total else 1 / len(ranked) for cause in ranked]
    return [
        cause._replace(share=share)
        for rank, (cause, share) in enumerate(zip(ranked[:MAX_CAUSES], shares, strict=False))
        if rank == 0 or share >= least
    ]


def _number(name: Any, finding: tuple, fields: Event, strength: float) -> Cause | None:
    *_, observed, usual, _, basis, _ = finding
    if math.isnan(observed):
        return None
    is_whole = BASES[basis] in ("frozen", "missing") or isinstance(fields.get(name), int)
    value = fields[name] if is_whole and fields.get(name) == observed else observed
    value = int(value) if is_whole and not isinstance(value, int) else value
    return Cause(name, value, usual, strength, BASES[basis])
