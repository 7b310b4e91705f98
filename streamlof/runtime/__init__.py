"""The live loop of `streamlof monitor`: its input, checkpoints, outputs, delivery and metrics."""
