"""One severity from the strongest signal."""

import math

from streamlof.compiled import step

PAGING_SEVERITY = 4.0  # at a strength of 1
MAX_SEVERITY = 12.0
FAINT = 0.25  # a strength below which the fields' own signals explain nothing
INDEPENDENT_POWER = 4.0


@step
def severity_of(strength: float) -> float:
    """About n for one ordinary event in 10 ** n. It rises towards 12, so no two strengths tie.

    >>> [round(severity_of(strength), 1) for strength in (0, 0.25, 1, 4, 1000)]
    [0.0, 2.0, 4.0, 6.3, 10.6]
    """
    if strength <= 1:
        return PAGING_SEVERITY * math.sqrt(strength)
    return MAX_SEVERITY - (MAX_SEVERITY - PAGING_SEVERITY) / math.sqrt(math.sqrt(strength))


def severity_of_ratio(ratio: float) -> float:
    """The severity of a log's signal, from its share of the value that alerts."""
    return severity_of(ratio**2 if ratio > 1 else ratio**4)


@step
def strongest(series: float, dependence: float, alone: float) -> float:
    """The strength of an event, from that of the series and that of the event's own signals.

    Independent events are best ranked by the detector, so there a weak series counts for less.
    """
    if series < 1 and dependence < 1:
        series **= 1 + INDEPENDENT_POWER * (1 - dependence)
    return max(series, alone)
