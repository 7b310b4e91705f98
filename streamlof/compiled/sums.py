"""Sums that do not depend on the order of their terms."""

from typing import Any

import numpy as np

from streamlof.compiled.functions import inlined_step, step
from streamlof.compiled.lanes import LANES, broadcast, lane, load


@inlined_step
def add_exactly(total: Any, error: Any, term: Any) -> tuple[Any, Any]:
    """Knuth's two-sum: `error` collects what rounding takes, so `total + error` rounds once."""
    new = total + term
    taken = new - total
    return new, error + ((total - (new - taken)) + (term - taken))


@step
def sum_exactly(terms: np.ndarray) -> float:
    """Of whole lanefuls."""
    totals = errors = broadcast(0.0)
    for start in range(0, len(terms), LANES):
        totals, errors = add_exactly(totals, errors, load(terms, start))
    total = error = 0.0
    for index in range(LANES):
        total, error = add_exactly(total, error + lane(index, errors), lane(index, totals))
    return total + error
