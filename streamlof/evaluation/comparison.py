"""The summaries of one replay under their names, ready to be shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Any

from streamlof.evaluation.summary import Summary, best_of


@dataclass(frozen=True)
class Comparison:
    """For each detector its name, its summary, and perhaps the command that takes it live."""

    source: str
    detectors: Sequence[str]
    summaries: Sequence[Summary]
    commands: Sequence[str] = ()

    def __post_init__(self) -> None:
        if len(self.detectors) != len(self.summaries) or not self.summaries:
            raise ValueError("a comparison needs one name for each of its summaries")

    @cached_property
    def best(self) -> int | None:
        return best_of(self.summaries) if len(self.summaries) > 1 else 0

    @property
    def detector(self) -> str:
        """The one that is shown in full: the best, or else the first."""
        return self.detectors[self.best or 0]

    @property
    def summary(self) -> Summary:
        return self.summaries[self.best or 0]

    @property
    def recommended(self) -> Sequence[str]:
        return self.commands if self.best is None else self.commands[self.best : self.best + 1]

    @property
    def advice(self) -> str:
        if self.best is None:
            return "Only labels of both kinds can tell the best. To go live, add --follow to one of"
        if len(self.summaries) > 1:
            return f"{self.detector} has the best average precision. To go live, add --follow to"
        return "To go live, add --follow to"

    def to_dict(self) -> dict[str, Any]:
        """The figures of `detector`, and with several those of each under `detectors`."""
        each = [
            {"detector": name, **summary.to_dict(), "monitor_command": command}
            for name, summary, command in zip_longest(self.detectors, self.summaries, self.commands)
        ]
        if len(each) == 1:
            return each[0]
        best = None if self.best is None else self.detector
        return each[self.best or 0] | {"best": best, "detectors": each}
