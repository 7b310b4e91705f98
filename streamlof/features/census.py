"""Finding the fields that are no longer seen."""

from typing import Any

import numpy as np

from streamlof.events.records import Event
from streamlof.storage.state import Stateful, require

EVENTS = 512
LEAST_GROWTH = 32  # fields
LEAST_UNSEEN, UNSEEN_SHARE = 16, 1 / 3


class Census(Stateful):
    """Once a key's fields have doubled, its next events show which of them are still in use.

    Their rows are kept, so that a model without the others can start warm.
    """

    limit: int | None = None  # the number of fields at which the next one starts
    is_running: bool = False
    seen: dict[Any, None]
    rows: list[np.ndarray]  # each ends with its time

    def __init__(self) -> None:
        self.seen, self.rows = {}, []

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        fit = all(row.ndim == 1 and row.dtype == float and len(row) for row in self.rows)
        require(fit and len(self.rows) < EVENTS, "the rows of a census are malformed")

    def start(self) -> None:
        self.is_running, self.seen, self.rows = True, {}, []

    def take(self, fields: Event, row: list[float], time: float, known: int) -> bool:
        """Note an event, after which so many fields are known. Returns whether it was the last."""
        if self.limit is None:
            self.limit = 2 * known + LEAST_GROWTH
        if not self.is_running and known >= self.limit:
            self.start()
        if self.is_running:
            self.seen |= {name: None for name, value in fields.items() if value is not None}
            self.rows.append(np.array([*row, time], float))
        return len(self.rows) == EVENTS

    def end(self, known: list[Any], width: int) -> tuple[list[Any], np.ndarray, np.ndarray]:
        """The fields that expire, if there are enough to matter, and the rows with their times."""
        unseen = [name for name in known if name not in self.seen]
        if len(unseen) < max(LEAST_UNSEEN, UNSEEN_SHARE * len(known)):
            unseen = []
        rows, times = np.full((len(self.rows), width), np.nan), [row[-1] for row in self.rows]
        for whole, row in zip(rows, self.rows, strict=True):
            whole[: len(row) - 1] = row[:-1]
        self.limit, self.is_running, self.seen, self.rows = None, False, {}, []
        return unseen, rows, np.array(times)
