"""Exact nearest and reverse neighbour search."""
