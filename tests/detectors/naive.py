"""The definitions, computed from scratch in the most obvious way. Imports nothing of ours."""

import functools
import math
import statistics


def _differences(a, b):
    return [abs(u - v) for u, v in zip(a, b, strict=True)]


def _sum(terms):
    """Left to right on every Python, since whether two distances tie depends on the last bit."""
    return functools.reduce(lambda total, term: total + term, terms, 0.0)


def euclidean(a, b):
    return math.sqrt(_sum(d * d for d in _differences(a, b)))


def manhattan(a, b):
    return _sum(_differences(a, b))


def chebyshev(a, b):
    return max(_differences(a, b))


def cosine(a, b):
    if not any(a) or not any(b):
        return float(any(a) or any(b))
    dot = sum(u * v for u, v in zip(a, b, strict=True))
    return round(1 - dot / math.hypot(*a) / math.hypot(*b), 13)


class Neighborhoods:
    """Breunig et al.'s LOF and Kriegel et al.'s LoOP. A point is an index, or a query `[event]`."""

    def __init__(self, events, k, distance=euclidean, duplicates="distinct"):
        self.events, self.k, self.distance, self.duplicates = events, k, distance, duplicates
        self.table = [[distance(a, b) for b in events] for a in events]
        self.location = [row.index(0) for row in self.table]
        self.k_distances = [self.k_distance(p) for p in range(len(events))]
        self.hoods = [self.neighbors(p) for p in range(len(events))]

    def others(self, p):
        if isinstance(p, list):
            return {o: self.distance(p[0], event) for o, event in enumerate(self.events)}
        return {o: distance for o, distance in enumerate(self.table[p]) if o != p}

    def k_distance(self, p):
        others = self.others(p)
        if self.duplicates == "distinct":
            others = {self.location[o]: distance for o, distance in others.items()}
        distances = sorted(others.values())
        if not any(distances):
            return 0.0
        return max(distances[: self.k][-1], min(d for d in distances if d > 0))

    def neighbors(self, p):
        k_distance = self.k_distance(p)
        return {o: distance for o, distance in self.others(p).items() if distance <= k_distance}

    def hood(self, p):
        return self.neighbors(p) if isinstance(p, list) else self.hoods[p]

    def lrd(self, p):
        return 1 / statistics.fmean(max(self.k_distances[o], d) for o, d in self.hood(p).items())

    @functools.cached_property
    def lrds(self):
        return [self.lrd(p) for p in range(len(self.events))]

    def lof(self, p):
        if len(self.events) <= self.k:
            return 0.0
        if len(set(self.location)) == 1:
            return 100.0 if any(self.others(p).values()) else 1.0
        return statistics.fmean(self.lrds[o] for o in self.hood(p)) / self.lrd(p)

    def standard_distance(self, p):
        return math.sqrt(statistics.fmean(d * d for d in self.hood(p).values()))

    @functools.cached_property
    def standard_distances(self):
        return [self.standard_distance(p) for p in range(len(self.events))]

    def plof(self, p):
        expected = statistics.fmean(self.standard_distances[o] for o in self.hood(p))
        return self.standard_distance(p) / expected - 1

    @functools.cached_property
    def normaliser(self):
        return 3 * math.sqrt(statistics.fmean(self.plof(p) ** 2 for p in range(len(self.events))))

    def loop(self, p):
        if len(self.events) <= self.k:
            return 0.0
        if len(set(self.location)) == 1:
            return float(any(self.others(p).values()))
        if self.plof(p) < 1e-13:
            return 0.0
        return math.erf(self.plof(p) / self.normaliser / math.sqrt(2)) if self.normaliser else 1.0


def average_path_length(n):
    return 2 * sum(1 / i for i in range(1, n)) - 2 * (n - 1) / n if n > 1 else 0.0


def leaf_of(point, columns, splits):
    """Walk a heap-ordered tree to its first unsplit node, and return that and its depth."""
    node, depth = 1, 0
    while node < len(splits) and splits[node] != math.inf:
        node = 2 * node if point[columns[node]] < splits[node] else 2 * node + 1
        depth += 1
    return node, depth


def path_length(point, columns, splits, sample):
    """Of a point in a tree that was grown on the sample."""
    leaf, depth = leaf_of(point, columns, splits)
    company = sum(leaf_of(other, columns, splits)[0] == leaf for other in sample)
    return depth + average_path_length(company)
