"""What the video adds to a detector's boxes: the camera's motion and the objects' looks."""

from __future__ import annotations

from dataclasses import replace

from stillthere.core.boxes import Box
from stillthere.core.camera import STILL_CAMERA
from stillthere.core.frame_boxes import FrameBoxes
from stillthere.core.frames import Frame
from stillthere.core.seam import Snapshot
from stillthere.core.serialising import flatten, rebuild
from stillthere.reasoning.crowd.snapshots import KINDS
from stillthere.sources.appearance import describe
from stillthere.sources.pixels.camera import CameraWatch, rescaled
from stillthere.sources.pixels.pyramid import Pyramid


class Pictures:
    def __init__(self, still_camera: bool) -> None:
        self._watch = None if still_camera else CameraWatch()
        self._movers: list[Box] = []
        self._shape: tuple[int, ...] = ()
        self._time = 0.0

    def add(self, boxes: FrameBoxes, frame: Frame) -> FrameBoxes:
        camera = None
        if self._watch is not None:
            if frame.image.shape != self._shape:
                self._watch, self._shape = CameraWatch(), frame.image.shape
            shrink = frame.image.shape[1] / frame.size.width
            step_s, self._time = abs(frame.time - self._time), frame.time
            measured = self._watch.measure(Pyramid(frame.image), step_s, self._movers)
            camera = rescaled(measured, 1 / shrink)
            self._movers = [Box(*box) for box in (boxes.boxes * shrink).tolist()]
            # "Still" is also the answer where parallax or blur defeats the fit. In a crowd,
            # the boxes can then tell, and they find no motion where there is none.
            if camera == STILL_CAMERA and len(boxes.boxes) >= 5:
                camera = None
        return replace(boxes, looks=describe(frame, boxes.boxes), camera=camera)

    def snapshot(self) -> Snapshot:
        watch = self._watch and vars(self._watch)
        return {"watch": flatten(watch), "last": flatten((self._movers, self._shape, self._time))}

    def restore(self, snapshot: Snapshot) -> None:
        self._watch = snapshot["watch"] and CameraWatch(**rebuild(snapshot["watch"], KINDS))
        self._movers, self._shape, self._time = rebuild(snapshot["last"], KINDS)
