"""What can be seen. A new source is a file here and a line in `SOURCES`."""

from __future__ import annotations

from importlib import import_module

from stillthere.core.errors import InputError
from stillthere.core.installation import explaining_opencv
from stillthere.sources.own import OwnSetup
from stillthere.sources.settings import Settings
from stillthere.sources.setup import Setup

# Imported on demand, so that one source never loads another's dependencies.
SOURCES = {
    "pixels": "stillthere.sources.pixels.setup:PixelSetup",
    "detector": "stillthere.sources.detector:DetectorSetup",
    "boxes": "stillthere.sources.boxes.setup:BoxSetup",
}


def setup_for(settings: Settings) -> Setup:
    """The source that the settings name, or imply by giving a detector or its boxes."""
    if callable(settings.source):
        return OwnSetup(settings)
    implied = "pixels" if settings.detector is None else "detector"
    name = settings.source or (implied if settings.detections is None else "boxes")
    if name not in SOURCES:
        raise InputError(f"There is no source {name!r}.\nUse {', '.join(SOURCES)}, or a function.")
    module, _, attribute = SOURCES[name].partition(":")
    with explaining_opencv():
        kind = getattr(import_module(module), attribute)
    return kind(settings)
