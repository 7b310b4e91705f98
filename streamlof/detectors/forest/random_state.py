"""Random numbers that depend on a seed and a turn alone (SplitMix64)."""

import numpy as np

from streamlof.compiled import Struct, step


class RandomState(Struct):
    seed: int
    state: int

    def __init__(self, seed: int | None) -> None:
        self.seed = int(np.random.default_rng(seed).integers(2**63))

    @step
    def restart(self, turn: int) -> None:
        """Begin a stream that owes nothing to how many numbers the earlier ones gave."""
        self.state = int(mix(np.uint64(self.seed) ^ mix(np.uint64(turn))))

    @step
    def uniform(self) -> float:
        state = np.uint64(self.state) + np.uint64(0x9E3779B97F4A7C15)
        self.state = int(state)
        return int(mix(state) >> np.uint64(11)) * 2.0**-53

    @step
    def below(self, bound: int) -> int:
        return int(self.uniform() * bound)


@step
def mix(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
