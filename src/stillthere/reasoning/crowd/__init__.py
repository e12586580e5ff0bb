"""Give ids to a detector's anonymous boxes, and keep them while the objects are hidden."""
