"""Other libraries' detectors, each as a function that scores rows and then learns them.

Each imports its library when it is made, so a missing one raises ImportError.
"""

import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sized
from contextlib import contextmanager
from pathlib import Path
from subprocess import PIPE
from typing import Any

import numpy as np

from replay.streams import as_dicts

Stream = Callable[[np.ndarray], np.ndarray]
ELKI = [Path("/usr/share/java", name) for name in ("elki.jar", "trove-3.jar")]


def one_by_one(model: Any) -> Callable[[list[dict]], list[float]]:
    """The loop that every river model is used in."""

    def run(events: list[dict]) -> list[float]:
        scores = []
        for x in events:
            scores.append(model.score_one(x))
            model.learn_one(x)
        return scores

    return run


class Refitted:
    """A batch model, fitted to the window again after every so many rows."""

    def __init__(self, fit: Callable[[np.ndarray], Stream], window: int, every: int) -> None:
        self.fit, self.window, self.every = fit, window, every
        self.score: Stream = lambda rows: np.zeros(len(rows))
        self.seen: list[np.ndarray] = []
        self.waiting = every

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        if len(rows) > self.waiting:
            parts = np.split(rows, range(self.waiting, len(rows), self.every))
            return np.concatenate([self(part) for part in parts])
        scores = self.score(rows)
        self.seen.append(rows)
        self.waiting -= len(rows)
        if not self.waiting:
            self.seen = [np.concatenate(self.seen)[-self.window :]]
            self.score, self.waiting = self.fit(self.seen[0]), self.every
        return scores


def fit_coniferest(window: np.ndarray) -> Stream:
    from coniferest.isoforest import IsolationForest

    forest = IsolationForest(n_subsamples=min(256, len(window)), n_jobs=1, random_seed=0)
    forest.fit(window)
    return lambda rows: -forest.score_samples(rows)


def fit_scikit_learn_lof(window: np.ndarray, k: int = 20) -> Stream:
    from sklearn.neighbors import LocalOutlierFactor

    lof = LocalOutlierFactor(k, novelty=True).fit(window)
    return lambda rows: -lof.score_samples(rows)


def fit_standardised_lof(window: np.ndarray) -> Stream:
    spreads = np.where(np.ptp(window, axis=0) > 0, window.std(axis=0), 1)
    score = fit_scikit_learn_lof(window / spreads)
    return lambda rows: score(rows / spreads)


@contextmanager
def elki_lof(rows: np.ndarray, window: int, k: int) -> Iterator[Callable[[Sized], None]]:
    """Debian's `elki`, with the first rows in its window. Each call takes so many of the next."""
    if not (shutil.which("java") and all(map(Path.exists, ELKI))):
        raise ImportError("ELKI")
    with tempfile.NamedTemporaryFile() as file:
        rows.astype(">f8").tofile(file.name)
        source = Path(__file__).with_name("ElkiLof.java")
        words = [
            "java",
            "-cp",
            ":".join(map(str, ELKI)),
            source,
            file.name,
            rows.shape[1],
            window,
            k,
        ]
        with subprocess.Popen(map(str, words), stdin=PIPE, stdout=PIPE, text=True) as java:

            def run(events: Sized) -> None:
                print(len(events), file=java.stdin, flush=True)
                if java.stdout.readline() != "done\n":
                    raise RuntimeError("ELKI failed")

            yield run


def dsalmon_lof(window: int, k: int) -> Stream:
    from dSalmon.outlier import SWLOF

    return SWLOF(window=window + 1, k=k).fit_predict


def dsalmon_half_space_trees() -> Stream:
    from dSalmon.outlier import HSTrees

    return HSTrees(window=256, n_estimators=100, max_depth=8, n_jobs=1).fit_predict


def aberrant_lof(window: int, k: int) -> Any:
    from aberrant.model.distance import LocalOutlierFactor

    return LocalOutlierFactor(k, window)


def pysad_forest(window: np.ndarray) -> Callable[[np.ndarray], float]:
    from pysad.models import IForestASD

    return IForestASD(window, window_size=len(window)).fit_score_partial


def rcf3_online_forest(width: int) -> Callable[[list[float]], float]:
    from rcf3 import OnlineIForest

    return OnlineIForest(width, num_trees=100, seed=0).update_and_score


def river_lof(window: int, k: int) -> Any:
    from river import anomaly, neighbors

    return anomaly.LocalOutlierFactor(k, neighbors.LazySearch(window_size=window))


def river_half_space_trees(trees: int = 100) -> Any:
    from river import anomaly

    return anomaly.HalfSpaceTrees(trees, 8, seed=0)


def scaled_half_space_trees(rows: np.ndarray, trees: int = 100) -> np.ndarray:
    from river import preprocessing

    model = preprocessing.MinMaxScaler() | river_half_space_trees(trees)
    return np.array(one_by_one(model)(as_dicts(rows)))


def rcf3(name: str, **parameters: int) -> Stream:
    def run(rows: np.ndarray) -> np.ndarray:
        import rcf3

        model, scores = getattr(rcf3, name)(rows.shape[1], seed=0, **parameters), []
        for row in rows.tolist():
            scores.append(model.score(row))
            model.update(row)
        return np.array(scores)

    return run


def left_matrix_profile(rows: np.ndarray, length: int = 24, window: int = 2048) -> np.ndarray:
    """stumpy's distance from the first field's latest stretch to the nearest in a window."""
    from stumpy import aampi

    values, scores = rows[:, 0], np.zeros(len(rows))
    profile = aampi(np.full(window, values[0]), length, egress=True)
    for row, value in enumerate(values):
        profile.update(value)
        scores[row] = profile._left_P[-1]  # `left_P_` would copy the whole profile
    return scores
