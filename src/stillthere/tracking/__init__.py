"""Joins a source of sightings to a reasoner, and holds what comes of it."""
