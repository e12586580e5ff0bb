"""Detectors that are taught from a few boxes."""
