"""A sample of bounded size from a stream, without random numbers."""

import math
from typing import Any

GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples fill [0, 1) evenly, in step with no rhythm


def offer(sample: list, item: Any, seen: int, size: int, memory: float = math.inf) -> None:
    """Reservoir sampling, after `seen` earlier items. One stays for about `memory` at most."""
    if len(sample) < size:
        sample.append(item)
    elif (place := int(seen * GOLDEN % 1 * (seen + 1 if seen < memory else memory))) < size:
        sample[place] = item


def quantile(ordered: list[float], share: float) -> float:
    return ordered[int(share * len(ordered))]
