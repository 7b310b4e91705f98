"""The usual time between a stream's rows, which tells a gap from an uneven step."""

import math

from streamlof.compiled import step
from streamlof.compiled.growing import Growing

MEMORY = 64  # steps
GAP = 8.0  # usual steps


class Clock(Growing):
    last: float
    usual_step: float  # seconds; 0 until two rows have had different times
    steps: int
    unknown = ("last",)

    def __init__(self) -> None:
        self.last = math.nan

    def shapes(self, width: int, rows: int) -> dict[str, tuple[int, ...]]:
        return {}

    @step
    def elapsed(self, time: float) -> float:
        """The usual steps since the last row, or 1 if that is not known."""
        steps = (time - self.last) / self.usual_step
        return steps if math.isfinite(steps) else 1.0

    @step
    def learn(self, time: float) -> None:
        seconds = time - self.last
        if seconds > 0:
            self.steps += 1
            seconds = min(seconds, GAP * self.usual_step) if self.usual_step else seconds
            self.usual_step += (seconds - self.usual_step) / min(self.steps, MEMORY)

    @step
    def follow(self, time: float) -> None:
        if not math.isnan(time):
            self.last = time
