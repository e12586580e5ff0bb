"""Sightings from a file or a table of a detector's boxes."""
