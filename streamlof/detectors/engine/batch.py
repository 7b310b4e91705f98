"""What an engine is given, and what it can be asked to do with it."""

from typing import NamedTuple

import numpy as np

from streamlof.compiled import step

# Between these magnitudes, squares of differences neither overflow nor vanish.
LARGEST = 1e150
SMALLEST = 1e-130

CHECK = 0  # only that it could be learned
SCORE, LEARN = 1, 2  # alone, or together as SCORE | LEARN
FIND = 4  # its position in the window, or -1, in place of a score
NEED_TIMES = frozenset({CHECK, LEARN, SCORE | LEARN})

# How a call to the engine ended.
DONE = 0
PAUSED = 1  # it needs larger arrays or its periodic review, which Python sees to
REFUSED = 2  # nothing has changed


class Batch(NamedTuple):
    """Events on their way into an engine, and their scores on the way out."""

    rows: np.ndarray  # [event, feature]
    columns: np.ndarray  # [feature]: its column in the window
    width: int  # of the window, with the columns of any new features
    times: np.ndarray  # [event]
    scores: np.ndarray  # [event]


@step
def is_valid(rows: np.ndarray) -> bool:
    too_large = False
    for value in rows.flat:
        too_large |= abs(value) > LARGEST
    return not too_large
