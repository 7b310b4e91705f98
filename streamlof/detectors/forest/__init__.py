"""The sliding-window isolation forest."""
