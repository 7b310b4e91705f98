"""Files and streams, as people have them, turned into events."""

from streamlof.events.block import BadLine, Block, InputError
from streamlof.sources.options import DATE_ORDERS, DECIMAL_MARKS, FORMATS, TIME_UNITS
from streamlof.sources.reader import Reader, read
from streamlof.sources.stream import Stream

__all__ = [
    "DATE_ORDERS",
    "DECIMAL_MARKS",
    "FORMATS",
    "TIME_UNITS",
    "BadLine",
    "Block",
    "InputError",
    "Reader",
    "Stream",
    "read",
]
