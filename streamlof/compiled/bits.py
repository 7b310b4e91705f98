"""`int.bit_length` for steps that Python runs too."""

import math
from typing import Any

from numba.extending import overload


def bit_length(number: int) -> int:
    return number.bit_length()


@overload(bit_length, strict=False)
def _bit_length(number: Any) -> Any:
    return lambda number: math.frexp(float(number))[1]
