"""Ctrl-C at a chosen moment."""

import sys
from pathlib import Path

import streamlof

PACKAGE = str(Path(streamlof.__file__).parent)


def interrupted(action, lines):
    """Run `action` until it has run so many lines of the package, and say if it got that far."""

    def trace(frame, event, _):
        nonlocal lines
        # Stopping before the line that ends a `with` would skip its exit, as no signal can.
        if event == "line" and frame.f_lineno not in seen.setdefault(frame, set()):
            seen[frame].add(frame.f_lineno)
            lines -= 1
            if lines < 0:
                raise KeyboardInterrupt
        return trace if frame.f_code.co_filename.startswith(PACKAGE) else None

    seen, before = {}, sys.gettrace()
    sys.settrace(trace)
    try:
        action()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(before)
    return False
