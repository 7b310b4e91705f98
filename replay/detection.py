"""ROC AUC of every detector and peer on labelled sets: python -m replay.detection FOLDER.

Each set is shuffled and cut to 20,000 rows. Each row is scored before it is learned, and the ROC
AUC is taken from row 500 on. One configuration serves every set, and no detector sees a label.
"""

import sys
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import streamlof
from replay import peers
from replay.streams import labelled_set
from replay.tables import print_header, print_row

FIRST_ROW = 500

OURS: dict[str, Callable[[], streamlof.Detector]] = {
    "Hybrid": lambda: streamlof.HybridDetector(seed=0),
    "Forest": lambda: streamlof.WindowedIsolationForest(seed=0),
    "LOF": lambda: streamlof.IncrementalLOF(),
    "LOF, scaled": lambda: streamlof.IncrementalLOF(scale=True),
    "LoOP, scaled": lambda: streamlof.IncrementalLoOP(scale=True),
    "Bagging, scaled": lambda: streamlof.FeatureBagging(scale=True, seed=0),
    "Unified LOF, scaled": lambda: streamlof.UnifiedScore(OURS["LOF, scaled"]()),
    "Ensemble of LOF and forest": lambda: streamlof.GreedyEnsemble(
        [OURS["LOF, scaled"](), OURS["Forest"]()]
    ),
}
PEERS: dict[str, Callable[[], peers.Stream]] = {
    "coniferest forest": lambda: peers.Refitted(peers.fit_coniferest, 2048, 250),
    "scikit-learn LOF": lambda: peers.Refitted(peers.fit_standardised_lof, 1000, 250),
    "river half-space trees": lambda: peers.scaled_half_space_trees,
    "rcf3 online forest": lambda: peers.rcf3("OnlineIForest", num_trees=100),
    "rcf3 random cut forest": lambda: peers.rcf3("Forest", num_trees=50),
}


def severity(rows: np.ndarray) -> np.ndarray:
    return streamlof.Monitor(seed=0).process_many(rows).severity


def report(name: str, make: Callable[[], peers.Stream], sets: list) -> None:
    try:
        areas = [
            roc_auc_score(labels[FIRST_ROW:], make()(rows)[FIRST_ROW:]) for rows, labels in sets
        ]
    except ImportError as error:
        return print_row([name, f"missing: {error.name}"])
    print_row([name, f"**{np.mean(areas):.3f}**", *(f"{area:.2f}" for area in areas)])


def main(folder: str) -> None:
    warnings.filterwarnings("ignore", "Duplicate values")
    paths = sorted(Path(folder).glob("*.csv.gz"))
    sets = [labelled_set(path) for path in paths]
    print_header("Detector", "Mean", *(path.name.removesuffix(".csv.gz") for path in paths))
    for name, detector in OURS.items():
        report(name, lambda detector=detector: detector().score_learn_many, sets)
    report("The monitor's severity", lambda: severity, sets)
    for name, make in PEERS.items():
        report(name, make, sets)


if __name__ == "__main__":
    main(*sys.argv[1:])
