"""The Local Outlier Factor and its relatives. The incremental update is in `graph`."""
