"""What each recent incident was like, and what the operator has said of it."""

import math
import operator
import zlib
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from streamlof.events.values import as_text
from streamlof.features.parameters import masked, split
from streamlof.monitor.findings import Finding
from streamlof.monitor.results import Cause
from streamlof.storage.state import Stateful

REAL, FINE = "real", "fine"
MAX_RECENT = 10_000  # incidents that can still be given a verdict
MAX_JUDGED, MAX_JUDGED_KEYS = 64, 10_000  # verdicts of one key, and keys that have any
MAX_SUBJECTS = 64  # of one incident
# What is like an incident that was fine: this much of the blame lies with its subjects, and it is
# at most so many times as large, so much more severe, and lasts for so many findings more.
ALIKE, LARGER, MORE_SEVERE, LONGER = 0.5, 1.6, 0.75, 2
# These shares of one that was real are never muted, and alert even if they have become a habit.
PROTECTED, RECURRING = 0.6, 0.75
CLEAR = 1.4  # times the size in ordinary rows, which that has to exceed, or those would alert too
RISE, FALL = "rise", "fall"
MAJORITY = "majority"  # the share of a field's commonest value moves with that of any other
# The bases of causes that compare a value with an expected one.
NEARNESS = frozenset(
    {"value", "recent", "time of day", "time of week", "relation", "shape", "increment", "detector"}
)

Subject = tuple[Any, str]  # a field, and what it did


def subject_of(cause: Cause) -> tuple[Subject, float]:
    """What a cause is about, and its size. A value is kept only as a checksum."""
    basis, value = cause.basis, cause.value
    if cause.is_about_a_value:
        text = as_text(value)
        text = masked(split(text)) if " " in text and cause.portion is None else text
        name = f"{zlib.crc32(text.encode(errors='replace')):08x}"
        if cause.portion is None:
            return (cause.field, name), 1.0
        change = cause.portion - float(cause.usual)
        is_side_effect = cause.basis == "share" and float(cause.usual) > 0.5
        return (
            cause.field,
            MAJORITY if is_side_effect else f"{name} {RISE if change > 0 else FALL}",
        ), abs(change)
    if basis == "rate":
        change = math.log(value / cause.usual)
    else:
        change = float(value if cause.portion is None else cause.portion) - float(cause.usual)
    kind = "" if basis in NEARNESS else f"{basis} "
    return (cause.field, kind + (RISE if change > 0 else FALL)), abs(change)


class Case(Stateful):
    key: Any
    verdict: Literal["real", "fine"] | None = None
    lead: Subject  # of its first alert,
    onset: float  # the size of that,
    ordinary: float  # and the size that it had without an incident
    sizes: dict[Subject, float]  # the greatest of each
    severity: float = 0.0
    findings: int = 0
    silence: tuple[float, float] | None = None  # the gap that alerted, and the whole

    def __init__(self, key: Any, first: Finding) -> None:
        self.key, self.sizes, self.ordinary = key, {}, first.ordinary
        self.lead, self.onset = subject_of(first.causes[0]) if first.causes else ((None, ""), 0.0)

    def add(self, finding: Finding) -> None:
        self.severity, self.findings = max(self.severity, finding.severity), self.findings + 1
        shares = (subject_of(cause) for cause in finding.causes if cause.basis == "share")
        side_effects = [((field, MAJORITY), size) for (field, _), size in shares]
        for subject, size in (*map(subject_of, finding.causes), *side_effects):
            if subject in self.sizes or len(self.sizes) < MAX_SUBJECTS:
                self.sizes[subject] = max(size, self.sizes.get(subject, 0.0))


class Extent(NamedTuple):
    size: float
    severity: float
    findings: float


class Precedents:
    """One key's verdicts, as bounds on each subject. What was real is never muted."""

    def __init__(self, cases: Iterable[Case]) -> None:
        self.fine: dict[Subject, Extent] = {}
        self.protected: dict[Subject, float] = {}
        self.real: dict[Subject, float] = {}  # the sizes that alert, whatever their severity
        self.patience = 0.0, math.inf  # the least and the most, with a silence
        for case in cases:
            if case.silence:
                self._take_silence(case.verdict, *case.silence)
            elif case.verdict == REAL:
                self._take_real(case)
            else:
                self._take_fine(case)

    def recurs(self, cause: Cause) -> bool:
        subject, size = subject_of(cause)
        return size >= self.real.get(subject, math.inf)

    def excuse(self, finding: Finding, earlier: int) -> bool:
        """Whether a finding, after so many in its incident, is like those that were fine."""
        subjects = list(map(subject_of, finding.causes))
        if not subjects or subjects[0][1] >= self.protected.get(subjects[0][0], math.inf):
            return False
        alike = 0.0
        for cause, (subject, size) in zip(finding.causes, subjects, strict=True):
            if most := self.fine.get(subject):
                is_within = all(map(operator.le, (size, finding.severity, earlier), most))
                alike += cause.share * is_within
        return alike >= ALIKE * sum(cause.share for cause in finding.causes)

    def _take_real(self, case: Case) -> None:
        lead, size = case.lead, RECURRING * case.sizes.get(case.lead, 0.0)
        self.protected[lead] = min(PROTECTED * case.onset, self.protected.get(lead, math.inf))
        if size > CLEAR * case.ordinary:
            self.real[lead] = min(size, self.real.get(lead, math.inf))

    def _take_fine(self, case: Case) -> None:
        for subject, size in case.sizes.items():
            own = LARGER * size, case.severity + MORE_SEVERE, LARGER * case.findings + LONGER
            self.fine[subject] = Extent(*map(max, own, self.fine.get(subject, own)))
            if subject in self.real:
                self.real[subject] = max(self.real[subject], LARGER * size)

    def _take_silence(self, verdict: str | None, alerted: float, whole: float) -> None:
        least, most = self.patience
        if verdict == REAL:
            self.patience = min(least, alerted), min(most, alerted)
        else:
            self.patience = max(least, LARGER * whole), max(most, LARGER * whole)


class Cases(Stateful):
    """Verdicts outlive their keys' models."""

    recent: dict[str, Case]  # by id: those without a verdict, the oldest first
    judged: dict[Any, dict[str, Case]]  # by key and id, the latest verdict last

    def __init__(self) -> None:
        self.recent, self.judged = {}, {}
        self.precedents: dict[Any, Precedents] = {}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.precedents = {key: Precedents(cases.values()) for key, cases in self.judged.items()}

    def open(self, id: str, case: Case) -> None:
        self.recent[id] = case
        _drop_oldest(self.recent, MAX_RECENT)

    def find(self, id: str, key: Any) -> Case | None:
        return self.recent.get(id) or self.judged.get(key, {}).get(id)

    def note_change(self, key: Any) -> None:
        """An incident may go on after its verdict."""
        if key in self.judged:
            self.precedents[key] = Precedents(self.judged[key].values())

    def judge(self, id: str, verdict: Any) -> Case:
        if verdict not in (REAL, FINE, None):
            raise ValueError(f'a verdict is "real", "fine" or None, not {verdict!r:.40}')
        holder = next((each for each in (self.recent, *self.judged.values()) if id in each), None)
        if holder is None:
            raise KeyError(f"none of the latest {MAX_RECENT:,} incidents has the id {id!r:.40}")
        case = holder.pop(id)
        case.verdict, own = verdict, self.judged.pop(case.key, {})
        if verdict:
            own[id] = case
        else:
            self.open(id, case)
        self.precedents.pop(case.key, None)
        if own:
            self.judged[case.key] = own
            _drop_oldest(own, MAX_JUDGED)
            for key in _drop_oldest(self.judged, MAX_JUDGED_KEYS):
                del self.precedents[key]
            self.note_change(case.key)
        return case


def _drop_oldest(table: dict, most: int) -> list[Any]:
    dropped = [name for name, _ in zip(table, range(len(table) - most), strict=False)]
    for name in dropped:
        del table[name]
    return dropped
