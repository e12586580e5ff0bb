"""SAM 2.1, cut into four small graphs that run on crops."""
