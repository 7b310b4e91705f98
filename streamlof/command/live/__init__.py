"""The parts of `streamlof monitor`."""
