"""VUS-PR (Paparrizos et al., 2022) as in TSB-AD: average precision that credits near misses."""

import numpy as np
from scipy.signal import argrelmax, correlate

THRESHOLDS = 250


def incidents_of(labels: np.ndarray) -> np.ndarray:
    """The first row of each run of anomalies, and the row after its last: [incident, 2]."""
    return np.flatnonzero(np.diff(labels, prepend=0, append=0)).reshape(-1, 2)


def period_of(values: np.ndarray) -> int:
    """The lag with the highest peak of autocorrelation if that is from 6 to 303, or else 125."""
    centred = values[:20_000] - values[:20_000].mean()
    by_lag = correlate(centred, centred, method="fft")[len(centred) + 2 :][:398]
    lag = max(argrelmax(by_lag)[0], key=by_lag.__getitem__, default=0) + 3
    return lag if 6 <= lag <= 303 else 125


def vus_pr(labels: np.ndarray, scores: np.ndarray, widest: int) -> float:
    """The mean area under the precision-recall curve, over margins of each width up to `widest`."""
    thresholds = np.sort(scores)[::-1][np.linspace(0, len(scores) - 1, THRESHOLDS).astype(int)]
    ranks = np.searchsorted(-thresholds, -scores)  # of the first threshold that flags each row
    incidents = incidents_of(labels)

    def flagged(among: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(among, weights, THRESHOLDS).cumsum()

    everything, anomalies, areas = flagged(ranks), flagged(ranks[labels > 0]), []
    for width in range(widest + 1):
        reach, credit = width // 2, np.zeros(len(labels) + 2 * widest)
        fading = np.sqrt(1 - np.arange(1, reach + 1) / max(width, 1))
        for start, end in incidents + widest:
            credit[start - reach : start] += fading[::-1]
            credit[end : end + reach] += fading
        credit = credit[widest:][: len(labels)]
        near = np.flatnonzero((credit > 0) & (labels == 0))
        misses = flagged(ranks[near], credit[near].clip(max=1))
        widened = (incidents + np.array([-reach, reach])).clip(0)
        is_apart = widened[1:, 0] >= widened[:-1, 1]
        merged = np.c_[widened[np.r_[True, is_apart], 0], widened[np.r_[is_apart, True], 1]]
        found = flagged(np.array([ranks[start:end].min() for start, end in merged])) / len(merged)
        recall = ((anomalies + misses) / (labels.sum() + misses / 2)).clip(max=1) * found
        areas.append(np.diff(recall, prepend=0) @ ((anomalies + misses) / everything))
    return float(np.mean(areas))
