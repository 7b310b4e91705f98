"""The default detector: neighbour distances and a forest together."""
