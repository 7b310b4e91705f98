"""A Gaussian process classifier (Rasmussen and Williams 2006, ch. 3) on top of a detector's score.

The log-odds of an anomaly have the detector's evidence as their prior mean. Labels correct that
near the labelled events, and along the features in which those stand out. They cannot lower an
event with a feature far beyond all that they know, so a new kind of anomaly still ranks high.
"""

import numpy as np
from scipy.linalg import blas, cho_factor, cho_solve, lapack
from scipy.special import expit

from streamlof.detectors.feedback.correction import CLIP, Correction, excursion

SLOPE, INTERCEPT = 2.0, -2.0  # of the prior mean
# The variances of the kernel's parts: nearness, excursions, the slope and the intercept.
NEARNESS, EXCURSIONS, SLOPE_VARIANCE, INTERCEPT_VARIANCE = 8.0, 12.0, 0.3, 3.0
REACH = 0.8  # of nearness, in the root mean square of the features' standard deviations
DILUTION = 0.6  # the variance of one feature's excursion falls with this power of their number
UNLABELLED = 0.25  # the weight of a recent event, which is taken for normal
MISLABELLED = 0.1  # the share of labels that are assumed to be wrong
LEAST_CURVATURE = 0.06  # damps Newton's steps, of which there are only a few
# A feature is familiar up to this many times its farthest known value, or standard deviations.
FAMILIAR, KNOWN = 1.5, 2.5
STEPS = 2  # before the labels are doubted, and again after


def fit(values: np.ndarray, evidence: np.ndarray, labels: np.ndarray) -> Correction:
    """The first rows of `values` have these labels, and the rest are recent events."""
    count, width = len(labels), values.shape[1]
    recent = slice(count, None) if len(values) > count + 1 else slice(None)
    centres, spreads = standards(values, recent)
    units = np.nan_to_num((values - centres) / spreads)
    extremes = np.array([units.min(axis=0, initial=-KNOWN), units.max(axis=0, initial=KNOWN)])
    units = np.clip(units, -CLIP, CLIP)
    usual = float(evidence[recent].mean())
    evidence = evidence - usual

    reach = 2 * REACH**2 * max(float(units[recent].var(axis=0).sum()), 1.0)
    excursions = np.hstack([excursion(units), excursion(-units)])
    excursion_variance = EXCURSIONS / max(width, 1) ** DILUTION
    linear = np.column_stack([excursions * excursion_variance**0.5, evidence * SLOPE_VARIANCE**0.5])
    lengths = np.square(units).sum(axis=1)
    squares = np.maximum(lengths[:, None] + lengths - 2 * _gram(units), 0.0)
    kernel = NEARNESS / (1 + squares / reach) + _gram(linear) + INTERCEPT_VARIANCE

    prior = SLOPE * evidence + INTERCEPT
    duals = _posterior_mode(kernel, prior, labels)
    slope = max(SLOPE + SLOPE_VARIANCE * float(evidence @ duals), SLOPE / 4)
    # A recent event keeps its evidence on average, so scores stay on the detector's scale.
    shift = INTERCEPT_VARIANCE * duals.sum() - (kernel[recent].mean(axis=0) * duals).sum()
    return Correction(
        centres=centres,
        spreads=spreads,
        bounds=FAMILIAR * extremes,
        points=np.ascontiguousarray(units.T),
        nearness=NEARNESS * duals / SLOPE,
        excursions=excursion_variance
        * (duals[:, None] * excursions).sum(axis=0).reshape(2, width)
        / SLOPE,
        reach=reach,
        slope=slope / SLOPE,
        intercept=usual + float(shift - slope * usual) / SLOPE,
    )


def standards(values: np.ndarray, recent: slice) -> tuple[np.ndarray, np.ndarray]:
    """The recent mean and standard deviation, or for a feature that was constant, that of all."""
    known = ~np.isnan(values)
    filled = np.where(known, values, 0.0)
    first = filled[known.argmax(axis=0), np.arange(values.shape[1])]  # so a constant stays exact
    offsets = np.where(known, filled - first, 0.0)
    means = offsets[recent].sum(axis=0) / np.maximum(known[recent].sum(axis=0), 1)
    squares = np.square(np.where(known, offsets - means, 0.0))
    spreads, overall = (np.sqrt(squares[rows].mean(axis=0)) for rows in (recent, slice(None)))
    spreads = np.where(spreads > 1e-9 * overall, spreads, overall)
    return first + means, np.where(spreads > 0, spreads, 1.0)


def _gram(rows: np.ndarray) -> np.ndarray:
    """By scipy's BLAS, as the rest is: numpy has its own, and their threads would fight."""
    return blas.dgemm(1.0, rows, rows, trans_b=True) if rows.size else np.zeros((len(rows),) * 2)


def _posterior_mode(kernel: np.ndarray, prior: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """By Newton's method. Half-way, each label gives way to the chance that it is truly so."""
    count = len(labels)
    targets, weights = np.zeros(len(prior)), np.full(len(prior), UNLABELLED)
    targets[:count], weights[:count] = labels, 1.0
    odds = prior
    for step in range(1, 2 * STEPS + 1):
        chances = expit(odds)
        curvature = np.maximum(chances * (1 - chances), LEAST_CURVATURE)
        working, noise = odds + (targets - chances) / curvature, 1 / (weights * curvature)
        system = kernel.copy()
        system.flat[:: len(system) + 1] += noise
        factor = cho_factor(system.T, overwrite_a=True, check_finite=False)
        duals = cho_solve(factor, working - prior, check_finite=False)
        odds = working - noise * duals
        if step == STEPS:
            precision = np.square(np.triu(lapack.dtrtri(factor[0])[0][:count])).sum(axis=1)
            mean = working[:count] - duals[:count] / precision
            variance = np.maximum(1 / precision - noise[:count], 0.0)
            targets[:count] = _doubted(labels, expit(mean / np.sqrt(1 + variance / 5)))
    return duals


def _doubted(labels: np.ndarray, without: np.ndarray) -> np.ndarray:
    """Bayes' rule, from the chance of an anomaly that each event has `without` its own label."""
    if_anomaly = np.where(labels, 1 - MISLABELLED, MISLABELLED)
    return if_anomaly * without / (if_anomaly * without + (1 - if_anomaly) * (1 - without))
