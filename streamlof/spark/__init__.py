"""The monitor on Spark, with one saved state for each key (see docs/spark.md)."""

from streamlof.spark.query import score_stream

__all__ = ["score_stream"]
