"""The detectors' state, and the compiled code that updates it."""
