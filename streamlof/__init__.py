"""Anomalies in event streams."""
