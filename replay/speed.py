"""Our speed beside our peers', in one run: python -m replay.speed [PLOT.png].

Everything runs on one core, but for the comparison of two cores with one.
"""

import functools
import gc
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numba
import numpy as np
from threadpoolctl import threadpool_limits

from replay import peers
from replay.streams import as_dicts, mixture
from replay.tables import print_header, print_row
from replay.timing import in_blocks, in_turns, microseconds_each, seconds
from streamlof import HybridDetector, IncrementalLOF, IncrementalLoOP, WindowedIsolationForest

LOF_SHAPES = [(1000, 8, 10), (10_000, 8, 20), (1000, 32, 20)]  # window, features, k
FOREST_WINDOW = 2048


TURNS = 25  # with the fastest peers


class Race(NamedTuple):
    """Microseconds per event. The peer's are measured on call, since it may be missing.

    Without a time of our own, that call gives both, taken in turns.
    """

    job: str
    ours: float | None
    peer: str
    theirs: Callable[[], Any]


def warmed_up(model: Any, window: int, width: int) -> tuple[Callable, list[dict]]:
    run, events = peers.one_by_one(model), as_dicts(mixture(2 * window + TURNS * 4096, width))
    run(events[: 2 * window])
    return run, events[2 * window :]


def beside_elki(window: int, width: int, k: int) -> list[float]:
    count = TURNS * (40 if window > 1000 else 160)
    with peers.elki_lof(mixture(window + 2 * count, width), window, k) as elki:
        elki(range(count))  # for Java's compiler
        ours = warmed_up(IncrementalLOF(k, window), window, width)
        return in_turns(ours, (elki, range(count)), runs=TURNS)


def beside_coniferest() -> list[float]:
    rows = mixture(FOREST_WINDOW * (2 + TURNS), 8)
    refitted = in_blocks(peers.Refitted(peers.fit_coniferest, FOREST_WINDOW, FOREST_WINDOW), 1)
    refitted(rows[: 2 * FOREST_WINDOW])
    ours = warmed_up(WindowedIsolationForest(seed=0), FOREST_WINDOW, 8)
    return in_turns(ours, (refitted, rows[2 * FOREST_WINDOW :]), runs=TURNS)


def with_dicts(model: Any, window: int, width: int, count: int = 50_000) -> float:
    """Score then learn, with a full window that has already turned over once."""
    rows = mixture(2 * window + count, width)
    return microseconds_each(peers.one_by_one(model), as_dicts(rows), 2 * window)


def lof_with_dicts(window: int, width: int, k: int) -> float:
    return with_dicts(IncrementalLOF(k, window), window, width)


def dsalmon_lof(window: int, width: int, k: int) -> float:
    rows = mixture(window + 500, width)
    return microseconds_each(peers.dsalmon_lof(window, k), rows, window)


def slow_lof(make: Callable[[int, int], Any], window: int, width: int, k: int) -> float:
    model, events = make(window, k), as_dicts(mixture(window + 100, width))
    for x in events[:window]:
        model.learn_one(x)
    return microseconds_each(peers.one_by_one(model), events[window:])


def refitted_lof(window: int, width: int, k: int) -> float:
    rows = mixture(window + 100, width)
    model = peers.Refitted(functools.partial(peers.fit_scikit_learn_lof, k=k), window, 1)
    model.seen = [rows[:window]]
    return microseconds_each(model, rows[window:])


def lof_races() -> Iterator[Race]:
    for shape in LOF_SHAPES:
        job, ours = "LOF {}/{}/{}, dicts".format(*shape), lof_with_dicts(*shape)
        yield Race(job, None, "ELKI", functools.partial(beside_elki, *shape))
        yield Race(job, ours, "dSalmon", functools.partial(dsalmon_lof, *shape))
        if shape == LOF_SHAPES[0]:
            yield Race(job, ours, "scikit-learn", functools.partial(refitted_lof, *shape))
            for peer, make in (("river", peers.river_lof), ("aberrant", peers.aberrant_lof)):
                yield Race(job, ours, peer, functools.partial(slow_lof, make, *shape))


def forest_races() -> Iterator[Race]:
    rows = mixture(FOREST_WINDOW * 52, 8)  # each timed run is a whole number of windows

    def blocks(run: peers.Stream, size: int) -> float:
        return microseconds_each(in_blocks(run, size), rows, 2 * FOREST_WINDOW)

    def coniferest(size: int) -> float:
        return blocks(peers.Refitted(peers.fit_coniferest, FOREST_WINDOW, FOREST_WINDOW), size)

    def singly(step: Callable[[Any], float], items: Any, warm_up: int) -> float:
        return microseconds_each(lambda part: [*map(step, part)], items, warm_up)

    def rcf3() -> float:
        return singly(peers.rcf3_online_forest(8), rows.tolist(), 2 * FOREST_WINDOW)

    def pysad() -> float:
        return singly(peers.pysad_forest(rows[:FOREST_WINDOW]), rows[-105:], 5)

    ours = with_dicts(WindowedIsolationForest(seed=0), FOREST_WINDOW, 8)
    yield Race("Forest, dicts", None, "coniferest", beside_coniferest)
    yield Race(
        "Forest, dicts", ours, "dSalmon", lambda: blocks(peers.dsalmon_half_space_trees(), 1)
    )
    yield Race("Forest, dicts", ours, "rcf3", rcf3)
    yield Race("Forest, dicts", ours, "pysad", pysad)
    job, ours = (
        "Forest, blocks of 256",
        blocks(WindowedIsolationForest(seed=0).score_learn_many, 256),
    )
    yield Race(job, ours, "coniferest", lambda: coniferest(256))
    yield Race(job, ours, "dSalmon", lambda: blocks(peers.dsalmon_half_space_trees(), 256))
    ours = with_dicts(HybridDetector(seed=0), FOREST_WINDOW, 8)
    trees = peers.river_half_space_trees
    yield Race("Hybrid, dicts", ours, "river", lambda: with_dicts(trees(), 250, 8, 5000))


def score_many_races() -> Iterator[Race]:
    rows = mixture(110_000, 8)
    queries = rows[10_000:]
    for name, model, peer, fit in [
        ("LOF", IncrementalLOF(), "scikit-learn", peers.fit_scikit_learn_lof),
        ("Forest", WindowedIsolationForest(seed=0), "coniferest", peers.fit_coniferest),
    ]:
        model.learn_many(rows[:10_000])
        window = rows[10_000 - model.window_size : 10_000]
        ours = microseconds_each(model.score_many, queries)
        yield Race(
            f"{name}, score_many",
            ours,
            peer,
            lambda fit=fit, window=window: microseconds_each(fit(window), queries),
        )


def million_race() -> Iterator[Race]:
    rows, model = mixture(1_000_000, 4), IncrementalLOF(window_size=1_000_000)
    ours = seconds(model.learn_many, rows)
    job = f"LOF 1000000/4/20, filled ({model._raw_memory_usage / len(rows):.0f} bytes an event)"
    yield Race(job, ours, "scikit-learn", lambda: seconds(peers.fit_scikit_learn_lof, rows))


def run_races() -> dict[str, float]:
    print_header("Job", "Our µs per event", "Peer", "Its µs per event", "Times faster")
    ratios = {}
    for races in (lof_races, forest_races, score_many_races, million_race):
        for job, ours, peer, measure in races():
            try:
                ours, theirs = (ours, measure()) if ours else measure()
            except ImportError:
                print_row([job, "", peer, "missing", ""])
            else:
                ratios[f"{job.partition(' (')[0]}: {peer}"] = theirs / ours
                print_row([job, ours, peer, theirs, theirs / ours])
    return ratios


@numba.njit
def bare_passes(window: np.ndarray, points: np.ndarray, squares: np.ndarray) -> None:
    """Each point's squared distances to a feature-major window, and nothing else."""
    for point in points:
        squares[:] = 0
        for feature in range(len(window)):
            for index in range(len(squares)):
                squares[index] += (window[feature, index] - point[feature]) ** 2


def print_floors() -> None:
    print_header("LOF window/features/k", "µs per event", "µs per bare pass", "Passes")
    for window, width, k in LOF_SHAPES:
        rows = mixture(window + 10_000, width)
        run = functools.partial(bare_passes, rows[:window].T.copy(), squares=np.zeros(window))
        ours, floor = lof_with_dicts(window, width, k), microseconds_each(run, rows, window)
        print_row([f"{window}/{width}/{k}", ours, floor, ours / floor])


def print_probabilities() -> None:
    print_header("LOF, µs", "LoOP, µs", "Ratio")
    models = IncrementalLOF(), IncrementalLoOP()
    lof, loop = in_turns(*(warmed_up(model, 1000, 8) for model in models), runs=TURNS)
    print_row([lof, loop, loop / lof])


def print_growth() -> None:
    print_header("LOF features", "µs, window 10,000", "µs, window 100,000", "Ratio")
    for width in (1, 2, 4):
        runs = []
        for window in (10_000, 100_000):
            model, rows = IncrementalLOF(20, window), mixture(2 * window + 50_000, width)
            model.score_learn_rows(tuple(as_dicts(rows[:1])[0]), rows[: 2 * window])
            runs.append((peers.one_by_one(model), as_dicts(rows[2 * window :])))
        small, large = in_turns(*runs)
        print_row([width, small, large, large / small])


def latencies(model: Any, events: list[dict]) -> np.ndarray:
    stamps = np.zeros(len(events))
    gc.collect()
    for index, x in enumerate(events):
        stamps[index] = time.perf_counter()
        model.score_one(x)
        model.learn_one(x)
    return np.diff(stamps[5000:]) * 1e6


def print_latencies() -> None:
    """Identical runs do the same work for an event, so its median leaves out the host's pauses."""
    print_header("Latency with dicts", "Median µs", "p99.9 µs", "Ratio", "p99.9 µs in one run")
    events = as_dicts(mixture(205_000, 8))
    for model in (IncrementalLOF(), WindowedIsolationForest(seed=0), HybridDetector(seed=0)):
        runs = [latencies(model.clone(), events) for _ in range(3)]
        median, tail = np.quantile(np.median(runs, axis=0), [0.5, 0.999])
        print_row([model, median, tail, tail / median, np.quantile(runs[0], 0.999)])


def print_cores() -> None:
    def score(model: Any, threads: int, rows: np.ndarray) -> None:
        numba.config.NUMBA_NUM_THREADS = threads
        model.score_many(rows)

    print_header("score_many", "µs, one thread", "µs, two threads", "Ratio")
    rows = mixture(2_000_000, 8)
    for model in (IncrementalLOF(), WindowedIsolationForest(seed=0)):
        model.learn_many(rows[:10_000])
        one, two = in_turns(*((functools.partial(score, model, n), rows) for n in (1, 2)))
        print_row([model, one, two, one / two])


def plot(ratios: dict[str, float], path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 4.8), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(list(ratios), list(ratios.values()), log=True, color="#3b6fb6")
    axes.bar_label(
        bars, [f"{r:,.0f}" if r >= 10 else f"{r:.1f}" for r in ratios.values()], padding=3
    )
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xlabel="times faster than the peer", xlim=(0.5, 4 * max(ratios.values())))
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)


def main(plot_path: str | None = None) -> None:
    numba.config.NUMBA_NUM_THREADS = 1
    with threadpool_limits(1):
        ratios = run_races()
        for table in (
            print_floors,
            print_probabilities,
            print_growth,
            print_latencies,
            print_cores,
        ):
            table()
    if plot_path:
        plot(ratios, plot_path)


if __name__ == "__main__":
    main(*sys.argv[1:])
