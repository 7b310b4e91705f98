"""From raw events to the rows of numbers that a detector scores."""
