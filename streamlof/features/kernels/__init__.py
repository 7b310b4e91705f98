"""The compiled part of the features stage."""
