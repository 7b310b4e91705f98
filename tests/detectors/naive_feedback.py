"""The score after labels, one kernel value at a time. It imports nothing from the package."""

import math

import numpy as np

SLOPE, REACH, CURVATURE, WRONG = 2.0, 0.8, 0.06, 0.1


def evidence(score):
    odds = score / (1 - score)
    return math.asinh(odds - 0.25 / odds + 2)


def excursion(unit):
    excess = max(unit - 0.2, 0) / 0.7
    return excess / math.sqrt(1 + excess**2)


def chance(odds):
    return 1 / (1 + np.exp(-odds))


def corrected(labelled, labels, recent, queries):
    """Each of those is a list of (row, the hybrid's score). Returns the queries' evidence."""
    rows = np.array([row for row, _ in recent])
    mean, deviation, usual = rows.mean(0), rows.std(0), np.mean([evidence(s) for _, s in recent])

    def point(row, score):
        return np.clip((row - mean) / deviation, -5, 5), evidence(score) - usual

    points, count = [point(*each) for each in labelled + recent], len(labels)
    reach = 2 * REACH**2 * np.array([units for units, _ in points[count:]]).var(0).sum()

    def kernel(a, b):
        pairs = zip(a[0], b[0], strict=True)
        alike = sum(excursion(u) * excursion(v) + excursion(-u) * excursion(-v) for u, v in pairs)
        near = 1 / (1 + np.sum((a[0] - b[0]) ** 2) / reach)
        return 8 * near + 12 * alike / len(mean) ** 0.6 + 0.3 * a[1] * b[1] + 3

    gram = np.array([[kernel(a, b) for b in points] for a in points])
    prior = np.array([SLOPE * own - 2 for _, own in points])
    targets = np.append(labels, np.zeros(len(recent)))
    weights, odds = np.append(np.ones(count), np.full(len(recent), 0.25)), prior
    for step in range(4):
        curvature = np.maximum(chance(odds) * (1 - chance(odds)), CURVATURE)
        residual = odds + (targets - chance(odds)) / curvature - prior
        system = gram + np.diag(1 / (weights * curvature))
        duals = np.linalg.solve(system, residual)
        odds = prior + gram @ duals
        for at in range(count) if step == 1 else ():
            rest = np.arange(len(points)) != at
            solved = np.linalg.solve(system[np.ix_(rest, rest)], gram[rest, at])
            variance = gram[at, at] - gram[at, rest] @ solved
            without = chance((prior[at] + solved @ residual[rest]) / math.sqrt(1 + variance / 5))
            likely = 1 - WRONG if labels[at] else WRONG
            targets[at] = likely * without / (likely * without + (1 - likely) * (1 - without))

    def log_odds(at):
        return (
            SLOPE * at[1] - 2 + sum(kernel(at, b) * d for b, d in zip(points, duals, strict=True))
        )

    level = np.mean([log_odds(at) for at in points[count:]])
    known = np.array([(row - mean) / deviation for row, _ in labelled + recent])
    lows, highs = 1.5 * np.minimum(known.min(0), -2.5), 1.5 * np.maximum(known.max(0), 2.5)

    def result(row, score):
        taught = usual + (log_odds(point(row, score)) - level) / SLOPE
        beyond = max(*(row - mean) / deviation / lows, *(row - mean) / deviation / highs)
        return taught + np.clip(2 * (beyond - 1), 0, 1) * max(evidence(score) - taught, 0)

    return [result(*query) for query in queries]
