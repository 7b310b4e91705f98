"""The evaluation suite: speed and detection quality, ours beside our peers'."""
