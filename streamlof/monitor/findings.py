"""What the stages have seen, before it is known what alerts."""

import enum
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from streamlof.monitor.results import Cause


class Source(enum.Enum):
    ROW = enum.auto()  # of a series
    LINE = enum.auto()
    INTERVAL = enum.auto()
    SILENCE = enum.auto()


class Finding(NamedTuple):
    """Something severe, which alerts unless its incident already has."""

    source: Source
    time: float
    score: float
    severity: float
    causes: list[Cause]
    span: tuple[float, float] | None = None
    examples: Sequence[Mapping[Any, Any]] = ()
    length: float = 0.0  # of the key's spans
    line: int = 0  # the number of the key's lines before this one
    is_novel: bool = False  # a line holds a value never seen
    opens: bool = False  # a row opens an incident
    is_rise: bool = False  # a row only shows how one goes on
    ordinary: float = 0.0  # the size that its first cause reaches in ordinary rows
    step: float = 0.0  # the usual seconds between the key's events
    is_lasting: bool = False  # the intervals are about to take this for the usual


class Sign(enum.Enum):
    """What bears on an incident that is open, and never opens one."""

    SEVERE = enum.auto()  # a row of a series
    CALM = enum.auto()  # the series has been below the threshold for long enough,
    SHIFTED = enum.auto()  # or that, but at a new level
    SILENT = enum.auto()
    HEARD = enum.auto()  # after a silence


class Observed(NamedTuple):
    place: int
    key: Any
    sign: Sign
    time: float = 0.0
    severity: float = 0.0
