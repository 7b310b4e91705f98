"""The labelled incidents that no alert has caught."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from streamlof.evaluation.incidents import MAX_INCIDENTS
from streamlof.evaluation.labels import NORMAL
from streamlof.monitor import Results


@dataclass
class Miss:
    """Its times are NaN without a time field. A range for all keys has the first event's key."""

    key: Any
    first_row: int
    start: float
    end: float
    events: int = 0
    severity: float = 0.0  # its highest


class Misses:
    """It keeps the first few thousand, of which some may yet be caught."""

    def __init__(self) -> None:
        self._by_number: dict[int, Miss] = {}
        self._caught: set[int] = set()

    def add(self, results: Results, truth: np.ndarray, truths: list[int]) -> None:
        self._caught.update(truths)
        for number in truths:
            self._by_number.pop(number, None)
        places = np.flatnonzero(truth > NORMAL)
        columns = places, *(each[places] for each in (truth, results.row, results.time))
        for at, number, row, time in zip(*(column.tolist() for column in columns), strict=True):
            miss = self._by_number.get(number)
            if miss is None:
                if number in self._caught or len(self._by_number) >= 4 * MAX_INCIDENTS:
                    continue
                key = results.keys[at] if results.keys else None
                miss = self._by_number[number] = Miss(key, row, time, time)
            miss.end, miss.events = max(miss.end, time), miss.events + 1
            miss.severity = max(miss.severity, float(results.severity[at]))

    def first(self) -> list[Miss]:
        return list(self._by_number.values())[:MAX_INCIDENTS]
