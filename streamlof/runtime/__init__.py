"""The live loop of `streamlof monitor`: its input, checkpoints, alerts and metrics."""
