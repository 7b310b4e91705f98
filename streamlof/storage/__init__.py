"""Saved state: one versioned, checksummed format of plain data (see docs/saving.md)."""

from streamlof.storage.file import dumps, load, loads, save
from streamlof.storage.state import StateError

__all__ = ["StateError", "dumps", "load", "loads", "save"]
