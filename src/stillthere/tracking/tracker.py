"""Live tracking inside the user's own loop."""

from __future__ import annotations

import math
from dataclasses import astuple

import numpy as np
from numpy.typing import ArrayLike

from stillthere.core.boxes import Box, Size
from stillthere.core.errors import InputError
from stillthere.core.frames import Frame, Image
from stillthere.core.outputs import AnyPath
from stillthere.core.prompts import Correction
from stillthere.core.rows import TrackedFrame
from stillthere.core.seam import Snapshot
from stillthere.formats.snapshots import read_snapshot, write_snapshot
from stillthere.tracking.loop import Loop, MakeSource, Settings
from stillthere.tracking.pointing import Place, Places, Pointing, checked_box, checked_corrections
from stillthere.video.base import check_size
from stillthere.video.opening import check_fps


class Tracker:
    """Follows what was pointed at, one `update` a frame. Each answer uses no later frame.

    `box`, `point` and `holders` refer to the first frame given. Each is one place, a list of
    places, or a dict of them by name. `fps` times the frames that come without a time.
    The other arguments are those of `track`. The models load at the first update.
    """

    def __init__(
        self,
        box: Places = None,
        *,
        point: Places = None,
        holders: Places = None,
        fps: float = 30.0,
        model: str = "belief",
        segmenter: AnyPath | None = None,
        device: str = "auto",
        quality: str = "default",
        source: MakeSource | None = None,
    ) -> None:
        check_fps(fps)
        self._pointing = Pointing.of(box, point, holders)
        self._settings = Settings(model, segmenter, device, quality, source)
        self._fps = fps
        self._loop: Loop | None = None
        self._size: Size | None = None
        self._last_index = -1
        self._last_time: float | None = None
        self._corrections: list[Correction] = []

    def update(
        self, image: ArrayLike | Frame, time: float | None = None, *, bgr: bool = False
    ) -> TrackedFrame:
        """Take the next frame: an RGB array (`bgr=True` for OpenCV's), or one from `open_video`."""
        frame = image if isinstance(image, Frame) else self._frame_of(_rgb(image, bgr), time)
        if self._size not in (None, frame.size):
            raise InputError(
                f"This frame is {frame.size.width}x{frame.size.height}, which is not the size of "
                "the earlier ones.\nResize it, or start a new Tracker."
            )
        pending = [Correction(c.target, frame.index, c.box, c.holder) for c in self._corrections]
        self._corrections = []
        corrections = checked_corrections(pending, self._pointing.targets, frame.size)
        if self._loop is None:
            check_size(frame.size, "The frame")
            self._pointing = self._pointing.within(frame.size)
            self._loop = Loop(self._pointing, self._settings)
        _, tracked = self._loop.step(frame, corrections)
        self._size, self._last_index, self._last_time = frame.size, frame.index, frame.time
        return tracked

    def correct(self, target: str, *, box: Place | None = None, holder: str | None = None) -> None:
        """On the next frame the target is at `box`, or in `holder`, or with neither, gone."""
        target_id = self._pointing.id_of(str(target))
        if target_id not in self._pointing.targets:
            raise InputError(f"{target!r} is not a target.\nName one that was pointed at.")
        place = None if box is None else checked_box(box, "The correction's box")
        holder_id = None if holder is None else self._pointing.id_of(str(holder))
        self._corrections.append(Correction(target_id, -1, place, holder_id))

    def snapshot(self) -> Snapshot:
        """The whole state, as plain values and arrays."""
        return {
            "pointing": self._pointing.to_json(),
            "settings": self._settings.to_json(),
            "fps": self._fps,
            "size": self._size and list(self._size),
            "last": [self._last_index, self._last_time],
            "corrections": [astuple(correction) for correction in self._corrections],
            "loop": self._loop and self._loop.snapshot(),
        }

    def restore(self, snapshot: Snapshot) -> None:
        """Go back to a snapshot. This tracker keeps its own segmenter, device and source."""
        own, saved = self._settings, snapshot["settings"]
        settings = Settings(saved["model"], own.segmenter, own.device, saved["quality"], own.source)
        pointing = Pointing.from_json(snapshot["pointing"])
        loop = None
        if snapshot["loop"]:
            loop = Loop(pointing, settings)
            loop.restore(snapshot["loop"])
        self._pointing, self._settings, self._loop = pointing, settings, loop
        self._fps = snapshot["fps"]
        self._size = snapshot["size"] and Size(*snapshot["size"])
        self._last_index, self._last_time = snapshot["last"]
        self._corrections = [
            Correction(target, frame, box and Box(*box), holder)
            for target, frame, box, holder in snapshot["corrections"]
        ]

    def save(self, path: AnyPath) -> None:
        """Write the state to a file, for `Tracker.load`."""
        write_snapshot(path, self.snapshot(), "tracker")

    @classmethod
    def load(
        cls,
        path: AnyPath,
        *,
        segmenter: AnyPath | None = None,
        device: str = "auto",
        source: MakeSource | None = None,
    ) -> Tracker:
        """A tracker that goes on from where the saved one stood."""
        snapshot = read_snapshot(path, "tracker")
        segmenter = segmenter or snapshot["settings"]["segmenter"]
        tracker = cls(point=(0, 0), segmenter=segmenter, device=device, source=source)
        tracker.restore(snapshot)
        return tracker

    def _frame_of(self, image: Image, time: float | None) -> Frame:
        if time is None:
            time = 0.0 if self._last_time is None else self._last_time + 1 / self._fps
        if not math.isfinite(time) or (self._last_time is not None and time < self._last_time):
            raise InputError(
                f"The time {time} does not follow the last frame's, {self._last_time}.\n"
                "Give rising times in seconds, or none."
            )
        return Frame(self._last_index + 1, time, image, Size(image.shape[1], image.shape[0]))


def _rgb(image: ArrayLike, bgr: bool) -> Image:
    pixels = np.asarray(image)
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4):
        raise InputError(
            f"The frame has shape {pixels.shape} and type {pixels.dtype}.\n"
            "Give an array of height x width x 3 and type uint8."
        )
    if pixels.shape[2] == 1:
        return pixels.repeat(3, axis=2)
    # Always a copy: the caller may draw on the array, or decode the next frame into it.
    return np.array(pixels[..., 2::-1] if bgr else pixels[..., :3], order="C")
