"""What the user has said about the input."""

from dataclasses import dataclass

from streamlof.events.block import InputError
from streamlof.events.zones import as_zone
from streamlof.storage.state import Stateful

FORMATS = ("csv", "tsv", "jsonl", "parquet", "access", "logfmt", "text")
DATE_ORDERS = ("dmy", "mdy", "ymd")
TIME_UNITS = ("days", "s", "ms")
DECIMAL_MARKS = (".", ",")


@dataclass
class Options(Stateful):
    """Each is recognised from the content, or asked about, when it is None.

    `format` is one of `FORMATS`, or an Apache or nginx log format. `time` names the time field,
    and `text` the fields that stay text even when they hold digits. A bad value in a field
    of `ignore` is not reported. `timezone` only tells what a zone's name stands for.
    """

    format: str | None = None
    time: str | None = None
    text: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    date_order: str | None = None
    time_unit: str | None = None
    decimal: str | None = None
    timezone: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        try:
            if self.timezone:
                as_zone(self.timezone)
            if self.encoding:
                "".encode(self.encoding)
        except (LookupError, ValueError) as error:
            raise InputError(str(error)) from None
