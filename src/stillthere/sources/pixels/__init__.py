"""Follow a pointed-at object, and whatever covers it, from pixels alone."""

from stillthere.core.installation import explaining_opencv

with explaining_opencv():
    from stillthere.sources.pixels.source import PixelSource, working_side

__all__ = ["PixelSource", "working_side"]
