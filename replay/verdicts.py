"""Alerts with and without a simulated operator's verdicts: python -m replay.verdicts FOLDER.

FOLDER holds labelled series by suite, and `index.csv` lists them. All rows count, as in `replay`.
"""

import sys
from pathlib import Path

import pandas as pd

from replay.tables import print_header, print_row
from streamlof import Monitor
from streamlof.evaluation import evaluate


def figures(path: Path) -> dict[str, int]:
    events = pd.read_csv(path)
    monitor = Monitor(time="timestamp" if "timestamp" in events else None, seed=0)
    summary = evaluate(events, monitor, label="label", feedback=True, details=False)
    without, given = summary.quality, summary.with_feedback
    assert given is not None
    return {
        "Caught": without.incidents_caught,
        "With feedback": given.incidents_caught,
        "False alerts": without.false_alerts,
        "False with feedback": given.false_alerts,
    }


def main(folder: str) -> None:
    index = pd.read_csv(Path(folder, "index.csv"), dtype=str)
    paths = (Path(folder, suite, f"{name}.csv.gz") for suite, name in index.to_numpy()[:, :2])
    table = pd.DataFrame(map(figures, paths)).groupby(index.iloc[:, 0]).sum()
    table.loc["All"] = table.sum()
    print_header("Suite", *table.columns)
    for suite, row in table.iterrows():
        print_row([suite, *map(str, row)])


if __name__ == "__main__":
    main(*sys.argv[1:])
