"""An isolation forest whose trees are renewed in turn."""

import functools
from typing import Any, TypedDict

import numpy as np

from streamlof.compiled import step
from streamlof.detectors.engine.model import Model
from streamlof.detectors.engine.window import Window
from streamlof.detectors.forest.grower import Grower
from streamlof.storage.state import checked, require, typed


class ForestState(TypedDict):
    """Each tree is a heap: its root is node 0, and node i has the children 2i + 1 and 2i + 2."""

    sample_size: int  # so far
    columns: np.ndarray  # [tree, node]
    splits: np.ndarray  # [tree, node]; infinite where a node is not split
    lengths: np.ndarray  # [tree, node of the bottom level]
    grown_at: np.ndarray  # [tree]
    grown: int
    debt: int
    seed: int


class Forest(Model):
    """Its arrays deepen as the window fills, so a small forest stays small.

    With n trees, the roots are the nodes n to 2n - 1, and node i has the children 2i and 2i + 1.
    """

    sample_size: int
    thinning: int  # a young window gives samples of at most its rows over this
    grower: Grower
    depth: int
    columns: np.ndarray  # [node]
    splits: np.ndarray  # [node]: smaller values go left
    lengths: np.ndarray  # [node of the bottom level, counted from 0]
    grown_at: np.ndarray  # [tree]: the window's newest time then
    grown: int  # how many trees there have been; the oldest is this one, modulo their number
    debt: int  # each event adds the number of trees, and each new tree pays the window's count
    nodes: np.ndarray  # [tree]: where a walk has got to
    scratch = ("nodes",)

    def __init__(self, n_trees: int, sample_size: int, seed: int | None, thinning: int = 1) -> None:
        self.thinning = thinning
        self.sample_size = sample_size
        self.grower = Grower(seed)
        self.grower.reserve(0, 0, 0)
        self.columns = np.zeros(n_trees, np.uint16)
        self.splits = np.full(n_trees, np.inf)
        self.lengths = np.ones(n_trees)
        self.grown_at = np.zeros(n_trees)
        self.nodes = np.zeros(n_trees, np.int64)

    def make_room(self, window: Window) -> None:
        sample_size = min(self.sample_size, len(window.ring) // self.thinning, window.size)
        self.reserve(max(sample_size, len(self.grower.sample)), window)

    def reserve(self, sample_size: int, window: Window) -> None:
        while 1 << self.depth < sample_size:
            self.depth += 1
            self.columns = np.concatenate([self.columns, np.zeros_like(self.columns)])
            self.splits = np.concatenate([self.splits, np.full_like(self.splits, np.inf)])
            self.lengths = np.repeat(self.lengths, 2)
        self.grower.reserve(sample_size, self.depth, len(window.ring))

    def state(self, window: Window) -> ForestState:
        trees = len(self.nodes)
        nodes = _heap_order(trees, self.depth)
        return {
            "sample_size": len(self.grower.sample),
            "columns": self.columns[nodes],
            "splits": self.splits[nodes],
            "lengths": self.lengths.reshape(trees, -1).copy(),
            "grown_at": self.grown_at.copy(),
            "grown": self.grown,
            "debt": self.debt,
            "seed": self.grower.random.seed,
        }

    def restore(self, data: Any, window: Window) -> None:
        state, trees = typed(data, ForestState), len(self.nodes)
        self.grown, self.debt = state["grown"], state["debt"]
        self.grower.random.seed, size = state["seed"], state["sample_size"]
        require(0 <= min(self.grown, self.debt) <= max(self.grown, self.debt) < 2**62, "bad counts")
        fits = len(self.grower.sample) <= size <= min(self.sample_size, state["lengths"].shape[1])
        require(fits, "the trees do not fit their sample size")
        self.reserve(size, window)
        nodes = _heap_order(trees, self.depth)
        self.columns[nodes] = checked(state, "columns", np.uint16, *nodes.shape)
        self.splits[nodes] = checked(state, "splits", float, *nodes.shape, infinite=True)
        self.lengths = checked(state, "lengths", float, trees, 1 << self.depth).ravel()
        self.grown_at = checked(state, "grown_at", float, trees)
        require(self.columns.max() < max(window.width, 1), "a tree splits on a missing feature")

    def columns_in_use(self) -> np.ndarray:
        return self.columns[self.splits < np.inf]

    def keep_columns(self, kept: np.ndarray, capacity: int) -> None:
        self.columns = np.searchsorted(kept, self.columns).astype(np.uint16)
        self.grower.keep_columns(capacity)

    @step
    def score(self, event: np.ndarray, will_learn: bool) -> float:
        return 2.0 ** -self.mean_path_length(event)

    @step
    def mean_path_length(self, event: np.ndarray) -> float:
        """Walk all the trees a level at a time: no branches, and no step waits for the last."""
        nodes, columns, splits = self.nodes, self.columns, self.splits
        depth, first_leaf, total = self.depth, len(splits), 0.0
        for tree in range(len(nodes)):
            nodes[tree] = len(nodes) + tree << (0 if len(event) else depth)
        for _ in range(depth if len(event) else 0):
            for tree in range(len(nodes)):
                node = nodes[tree]
                nodes[tree] = 2 * node + (event[columns[node]] >= splits[node])
        for tree in range(len(nodes)):
            total += self.lengths[nodes[tree] - first_leaf]
        return total / len(nodes)

    @step
    def finish_update(self, window: Window) -> None:
        """Renew every tree once for each windowful of events, and once in each span of time."""
        trees = len(self.nodes)
        if window.jumped:
            return
        # A lone tree would wait for a windowful that recedes as fast as the window fills.
        self.debt += trees if trees > 1 or window.count == window.size else 2
        for _ in range(trees):
            tree = self.grown % trees
            if self.debt < window.count and not window.has_expired(self.grown_at[tree]):
                break
            self.debt = max(self.debt - window.count, 0)
            self.grower.random.restart(self.grown)
            self.clear(trees + tree)
            self.grower.grow(window, self, trees + tree)
            self.grown_at[tree] = window.newest
            self.grown += 1
        self.debt %= window.count

    @step
    def clear(self, root: int) -> None:
        """A node that is not split sends everything left, so every walk reaches the bottom."""
        for level in range(self.depth):
            for node in range(root << level, root + 1 << level):
                self.set_split(node, 0, np.inf)

    @step
    def set_split(self, node: int, column: int, split: float) -> None:
        self.columns[node], self.splits[node] = column, split

    @step
    def set_leaf(self, node: int, depth: int, length: float) -> None:
        self.lengths[(node << self.depth - depth) - len(self.splits)] = length


@functools.lru_cache(maxsize=16)
def _heap_order(trees: int, depth: int) -> np.ndarray:
    """[tree, node of its heap]: where that node is in a `Forest`."""
    levels = np.repeat(np.arange(depth), 1 << np.arange(depth))
    offsets = np.arange(1, 1 << depth) - (1 << levels)
    return (trees + np.arange(trees)[:, None] << levels) + offsets
