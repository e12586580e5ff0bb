"""The result drawn on the video: boxes, holders and a timeline."""
