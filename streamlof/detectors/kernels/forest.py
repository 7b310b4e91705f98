"""An isolation forest whose trees are renewed in turn."""

import numpy as np

from streamlof.compiled import Struct, step
from streamlof.detectors.kernels.grower import Grower
from streamlof.detectors.kernels.window import Window
from streamlof.storable import storable


@storable("forest-model")
class Forest(Struct):
    """An engine's model. Its arrays deepen as the window fills, so a small forest stays small.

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
        if len(self.grower.drawn) == len(window.ring):
            return
        sample_size = min(self.sample_size, len(window.ring) // self.thinning, window.size)
        while 1 << self.depth < sample_size:
            self.depth += 1
            self.columns = np.concatenate([self.columns, np.zeros_like(self.columns)])
            self.splits = np.concatenate([self.splits, np.full_like(self.splits, np.inf)])
            self.lengths = np.repeat(self.lengths, 2)
        self.grower.reserve(sample_size, self.depth, len(window.ring))

    def review(self, window: Window) -> int:
        return window.count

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
    def catch_up(self, window: Window) -> None:
        """Renew every tree once for each windowful of events, and once in each span of time."""
        trees = len(self.nodes)
        self.debt += trees
        for _ in range(trees):
            tree = self.grown % trees
            if self.debt < window.count and not window.has_expired(self.grown_at[tree]):
                break
            self.debt = max(self.debt - window.count, 0)
            self.grower.chance.restart(self.grown)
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

    @step
    def has_room(self) -> bool:
        return True

    @step
    def enter(self, window: Window, row: int) -> None:
        pass

    @step
    def leave(self, row: int) -> None:
        pass
