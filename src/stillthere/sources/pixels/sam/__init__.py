"""SAM 2.1, cut into small graphs that run on crops."""
