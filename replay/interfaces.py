"""Microseconds per event for every feature through every interface, and on awkward data.

python -m replay.interfaces [LABELLED.csv.gz ...] also times the real sets that are named.
"""

import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas
import polars
from river import compose

import streamlof
from replay.peers import one_by_one
from replay.streams import SHAPES, as_dicts, labelled_set, mixture
from replay.tables import print_header, print_row
from replay.timing import in_blocks, microseconds_each
from streamlof import storage

WARM_UP = 2500
MAIN: dict[str, Callable[..., Any]] = {
    "LOF": streamlof.IncrementalLOF,
    "Forest": functools.partial(streamlof.WindowedIsolationForest, seed=0),
    "Hybrid": functools.partial(streamlof.HybridDetector, seed=0),
}
DETECTORS = MAIN | {
    "LOF, scale=True": functools.partial(streamlof.IncrementalLOF, scale=True),
    **{
        f"LOF, {metric}": functools.partial(streamlof.IncrementalLOF, metric=metric)
        for metric in ("manhattan", "chebyshev", "cosine")
    },
    "LoOP": streamlof.IncrementalLoOP,
    "Bagging": functools.partial(streamlof.FeatureBagging, seed=0),
    "Unified LOF": lambda **more: streamlof.UnifiedScore(MAIN["LOF"](**more)),
    "Ensemble of 3": lambda **more: streamlof.GreedyEnsemble([m(**more) for m in MAIN.values()]),
}


def with_dicts(model: Any, events: list[dict]) -> float:
    return microseconds_each(one_by_one(model), events, min(WARM_UP, len(events) // 2))


def each(action: Callable[[Any], object], items: Any) -> float:
    return microseconds_each(lambda part: [action(item) for item in part], items, 5)


def print_interfaces() -> None:
    print_header(
        "8 features",
        *("Dicts", "Pipeline", "Time window", "1% unknown", "Array", "Blocks of 8"),
        *("pandas, 256", "polars, 256", "`explain_one`", "Save", "Load", "kB saved"),
    )
    rows = mixture(WARM_UP + 12_800, 8)
    events = as_dicts(rows)
    timed = [x | {"at": index} for index, x in enumerate(events)]
    gappy = as_dicts(np.where(np.random.default_rng(0).random(rows.shape) < 0.01, np.nan, rows))
    batches = [(rows, len(rows)), (rows, 8), (pandas.DataFrame(events), 256)]
    batches.append((polars.DataFrame(events), 256))
    for name, make in DETECTORS.items():
        model = make()
        cells = [
            with_dicts(model, events),
            with_dicts(compose.Discard("id") | make(), events),
            with_dicts(make(window_time=900, time_field="at"), timed),
            with_dicts(make(), gappy),
        ]
        for table, size in batches:
            run = in_blocks(make().score_learn_many, size)
            cells.append(microseconds_each(run, table, WARM_UP))
        saved = storage.dumps(model)
        cells += [each(model.explain_one, events[:105]), each(storage.dumps, [model] * 55)]
        print_row([name, *cells, each(storage.loads, [saved] * 55), len(saved) / 1000])


def print_deletions() -> None:
    print_header("Window 1,000", "`forget_one`", "`window_scores`")
    events = as_dicts(mixture(1000, 8))
    for name in ("LOF", "LoOP", "Bagging"):
        model = DETECTORS[name]()
        model.learn_many(events)
        scoring = each(lambda _, model=model: model.window_scores(), range(55))
        print_row([name, each(model.forget_one, events[::-4]), scoring])


def print_shapes() -> None:
    widths = (1, 8, 64, 512)
    print_header("Dicts", *(f"{name}, {width}" for name in MAIN for width in widths))
    for shape, make_rows in SHAPES.items():
        streams = [as_dicts(make_rows(WARM_UP + 2500, width)) for width in widths]
        print_row([shape, *(with_dicts(make(), s) for make in MAIN.values() for s in streams)])


def print_sets(paths: list[Path]) -> None:
    print_header("Set", "Features", *(f"{n}, {how}" for n in MAIN for how in ("dicts", "sparse")))
    for path in paths:
        dense = as_dicts(labelled_set(path)[0])
        sparse = [{name: value for name, value in x.items() if value} for x in dense]
        cells = (with_dicts(make(), s) for make in MAIN.values() for s in (dense, sparse))
        print_row([path.name.removesuffix(".csv.gz"), len(dense[0]), *cells])


if __name__ == "__main__":
    print_interfaces()
    print_deletions()
    print_shapes()
    if sys.argv[1:]:
        print_sets([Path(path) for path in sys.argv[1:]])
