"""The detector for metrics: views of a series, their calibration, and their consensus."""
