"""The limits on an event, wherever it comes from."""

MAX_DEPTH = 64
MAX_FIELDS = 10_000
MAX_MAGNITUDE = 1e100
MAX_LINE_LENGTH = 1 << 20
TOO_MANY_FIELDS = f"more than {MAX_FIELDS:,} fields"
TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"


class BadEvent(ValueError):
    """An event that cannot be scored. The monitor is as it was before it."""
