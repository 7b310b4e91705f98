"""A detector that learns from labels."""
