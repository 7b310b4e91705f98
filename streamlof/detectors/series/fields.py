"""A series whose fields have names."""

import re
from collections.abc import Hashable, Sequence

from streamlof.detectors.series.series import Series
from streamlof.events.schema import last_word

_POSITION = re.compile(r"offset|pos|position|row|rownum|line|index|idx|number|num|no|sequence|i|n")


def widened(series: Series, names: Sequence[Hashable], rows: int) -> Series:
    """The series with these fields appended, and with room to learn this many more rows."""
    first = series.width
    series = series.with_room(first + len(names), series.views.count + rows)
    for field, name in enumerate(names, first):
        series.views.readings.is_position[field] = bool(_POSITION.fullmatch(last_word(str(name))))
    return series
