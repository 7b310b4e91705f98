"""Sums that do not depend on the order of their terms."""

from streamlof.compiled.functions import inlined_step


@inlined_step
def add_exactly(total: float, error: float, term: float) -> tuple[float, float]:
    """Knuth's two-sum: `error` collects what rounding takes, so `total + error` rounds once."""
    new = total + term
    taken = new - total
    return new, error + ((total - (new - taken)) + (term - taken))
