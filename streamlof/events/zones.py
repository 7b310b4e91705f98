"""Time zones: those that a time names, and the one that the user gives for times that name none."""

import functools
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

import numpy as np

_BY_OFFSET = {
    -10: "HST", -9: "AKST", -8: "PST AKDT", -7: "MST PDT", -6: "MDT", -5: "EST CDT", -4: "EDT",
    -3.5: "NST", -3: "ADT BRT ART", -2.5: "NDT", 0: "WET", 1: "CET WEST WAT MET MEZ",
    2: "CEST EET SAST CAT MEST MESZ", 3: "EEST MSK EAT IDT TRT", 5: "PKT", 5.75: "NPT",
    7: "WIB ICT", 8: "HKT SGT AWST WITA MYT PHT", 9: "JST KST WIT", 9.5: "ACST", 10: "AEST",
    10.5: "ACDT", 11: "AEDT", 12: "NZST", 13: "NZDT",
}  # fmt: skip
HOURS = {name: hours for hours, names in _BY_OFFSET.items() for name in names.split()}
# These stand for several offsets, at once or over the years.
AMBIGUOUS = "AMT AST BST CLST CLT COT CST ChST ECT GST IRST IST PET SST UYT VET".split()  # noqa: SIM905
AREAS = "Africa|America|Antarctica|Asia|Atlantic|Australia|Europe|Indian|Pacific|Etc|US"
NAME = rf"(?-i:{'|'.join([*HOURS, *AMBIGUOUS])}|(?:{AREAS})/[\w/+-]+)"
QUARTER = 900  # seconds; clocks change only at multiples of it


class AmbiguousZone(ValueError):
    """Only the user can say which zone a name stands for."""


def as_zone(name: object) -> ZoneInfo:
    try:
        return name if isinstance(name, ZoneInfo) else ZoneInfo(str(name))
    except (KeyError, OSError, ValueError):
        raise ValueError(f"{name!r:.60} is not a time zone, such as Europe/Paris") from None


def in_named_zone(moment: datetime, name: str, zone: tzinfo | None) -> datetime:
    """A time without a zone, in the one that it names. The user's has the first say on a name."""
    if "/" in name:
        return moment.replace(tzinfo=as_zone(name))
    readings = [moment.replace(tzinfo=zone, fold=fold) for fold in (0, 1)] if zone else []
    if named := [reading for reading in readings if reading.tzname() == name]:
        return named[0]
    seasons = [datetime(moment.year, month, 1, tzinfo=zone) for month in (1, 7)] if zone else []
    if offsets := [season.utcoffset() for season in seasons if season.tzname() == name]:
        return moment.replace(tzinfo=timezone(offsets[0] or timedelta()))
    if name in HOURS:
        return moment.replace(tzinfo=timezone(timedelta(hours=HOURS[name])))
    if readings and not (readings[0].tzname() or "").isalpha():  # a zone without names of its own
        return readings[0]
    advice = (
        f", but not for --timezone {zone}" if zone else ": give --timezone, such as America/Chicago"
    )
    raise AmbiguousZone(f"{name} stands for several time zones{advice}")


def on_local_clock(times: np.ndarray, zone: tzinfo) -> np.ndarray:
    """Epoch seconds, shifted so that their days begin at the zone's midnight."""
    quarters, places = np.unique(np.nan_to_num(times) // QUARTER, return_inverse=True)
    return times + np.array([_offset(quarter, zone) for quarter in quarters.tolist()])[places]


@functools.lru_cache(maxsize=256)
def _offset(quarter: float, zone: tzinfo) -> float:
    moment = datetime.fromtimestamp(max(quarter * QUARTER, 0.0), UTC).astimezone(zone)
    return (moment.utcoffset() or timedelta()).total_seconds()
