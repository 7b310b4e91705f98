"""Made-up streams and results."""

import numpy as np

from streamlof.monitor import Results


def results(score, *, alert=None, time=None, keys=None, severity=None):
    count = len(score)
    return Results(
        index=np.arange(count),
        row=np.arange(count),
        time=np.full(count, np.nan) if time is None else np.asarray(time, float),
        keys=keys,
        score=np.asarray(score, float),
        severity=np.zeros(count) if severity is None else severity,
        alert=np.zeros(count, bool) if alert is None else np.asarray(alert, bool),
        incident=np.zeros(count, int),
        warming_up=np.zeros(count, bool),
        alerts=[],
        rejected=[],
    )


def events(hosts=("a", "b")):
    """1,500 events a minute apart. The first host has a fault at 900 to 904, and one at 1,300."""
    noise = np.random.default_rng(0).normal(size=(1500, 2)).round(4).tolist()
    faults = {900: 30, 902: 30, 904: 30, 1300: 90}
    return [
        {
            "ts": 1_700_000_000 + 60 * row,
            "host": hosts[row % 2],
            "load": 10 + load + faults.get(row, 0),
            "wait": wait,
            "fault": int(row in faults),
        }
        for row, (load, wait) in enumerate(noise)
    ]
