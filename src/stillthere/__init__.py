"""Track an object in a video, also while it is behind, inside or carried by something."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from stillthere.core.installation import explaining_opencv

if TYPE_CHECKING:
    from stillthere.core.boxes import Box
    from stillthere.core.errors import InputError, ModelError, StillthereError
    from stillthere.core.estimates import State
    from stillthere.core.masks import Mask
    from stillthere.core.prompts import Correction
    from stillthere.core.rows import Row, TrackedFrame
    from stillthere.detection.adapting import adapt
    from stillthere.detection.base import Detections, Detector
    from stillthere.detection.loading import load_detector
    from stillthere.detection.margin import LargeMarginEmbedding
    from stillthere.detection.running import detect
    from stillthere.detection.teaching import teach
    from stillthere.drawing.rendering import render
    from stillthere.results.events import Event
    from stillthere.results.measures import Measure
    from stillthere.results.odds import Answer
    from stillthere.results.result import Result, read_result
    from stillthere.results.review import Doubt
    from stillthere.results.scoring import Score
    from stillthere.tracking.box_tracker import BoxTracker, TrackedBoxes
    from stillthere.tracking.functions import reason, track, track_detections, track_project
    from stillthere.tracking.refining import refine_masks
    from stillthere.tracking.tracker import Tracker
    from stillthere.video.opening import open_video

__all__ = [
    "Answer",
    "Box",
    "BoxTracker",
    "Correction",
    "Detections",
    "Detector",
    "Doubt",
    "Event",
    "InputError",
    "LargeMarginEmbedding",
    "Mask",
    "Measure",
    "ModelError",
    "Result",
    "Row",
    "Score",
    "State",
    "StillthereError",
    "TrackedBoxes",
    "TrackedFrame",
    "Tracker",
    "adapt",
    "detect",
    "load_detector",
    "open_video",
    "read_result",
    "reason",
    "refine_masks",
    "render",
    "teach",
    "track",
    "track_detections",
    "track_project",
]

# Each name is imported on first use, so that `--help` loads nothing heavy.
_HOMES = {
    "Answer": "results.odds",
    "Box": "core.boxes",
    "BoxTracker": "tracking.box_tracker",
    "Correction": "core.prompts",
    "Detections": "detection.base",
    "Detector": "detection.base",
    "Doubt": "results.review",
    "Event": "results.events",
    "InputError": "core.errors",
    "LargeMarginEmbedding": "detection.margin",
    "Mask": "core.masks",
    "Measure": "results.measures",
    "ModelError": "core.errors",
    "Result": "results.result",
    "Row": "core.rows",
    "Score": "results.scoring",
    "State": "core.estimates",
    "StillthereError": "core.errors",
    "TrackedBoxes": "tracking.box_tracker",
    "TrackedFrame": "core.rows",
    "Tracker": "tracking.tracker",
    "adapt": "detection.adapting",
    "detect": "detection.running",
    "load_detector": "detection.loading",
    "open_video": "video.opening",
    "read_result": "results.result",
    "reason": "tracking.functions",
    "refine_masks": "tracking.refining",
    "render": "drawing.rendering",
    "teach": "detection.teaching",
    "track": "tracking.functions",
    "track_detections": "tracking.functions",
    "track_project": "tracking.functions",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'stillthere' has no attribute {name!r}")
    with explaining_opencv():
        home = import_module(f"stillthere.{_HOMES[name]}")
    value = globals()[name] = getattr(home, name)
    return value


def __dir__() -> list[str]:
    return list(__all__)
