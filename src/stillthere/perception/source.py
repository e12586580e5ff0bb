"""Sightings from pixels: the pointed-at objects, whatever covers them, and its look-alikes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from stillthere.core.boxes import Box, Size
from stillthere.core.camera import STILL_CAMERA, CameraMotion
from stillthere.core.errors import InputError
from stillthere.core.estimates import Estimate
from stillthere.core.frames import Frame
from stillthere.core.prompts import Prompt
from stillthere.core.seam import Snapshot
from stillthere.core.sightings import FrameSightings
from stillthere.perception.camera import CameraWatch, rescaled
from stillthere.perception.cast import Cast
from stillthere.perception.masks import Pixels, resized, shrunk, size_of
from stillthere.perception.moment import Moment
from stillthere.perception.prompts import framed, margins_of, segment_box, segment_point
from stillthere.perception.pyramid import Pyramid
from stillthere.perception.sam.engines import open_engine
from stillthere.perception.sam.segmenter import Proposal, Segmenter
from stillthere.perception.sam.weights import find_weights
from stillthere.perception.saving import flatten, rebuild
from stillthere.perception.stage import Stage

QUALITIES = ("default", "best")
WORKING_SIDE = 1280
SNAPSHOT_VERSION = 1


def working_side(size: Size) -> int:
    """The longest side that is worth decoding."""
    return min(max(size), WORKING_SIDE)


class PixelSource:
    """Prompts refer to the next frame that is observed, in pixels of the full-size picture."""

    def __init__(
        self,
        prompts: Sequence[Prompt],
        *,
        model: str | Path | None = None,
        device: str = "auto",
        quality: str = "default",
        first_free_id: int | None = None,
    ) -> None:
        if quality not in QUALITIES:
            raise InputError(f"there is no quality named {quality!r}.\nUse default or best.")
        weights = find_weights(model)
        self.revisions = {weights.name: weights.revision}
        self._segmenter = Segmenter(open_engine(weights, device))
        self._thorough = quality == "best"
        self._prompts: list[Prompt] = []
        self._stage = Stage(Cast(next_id=first_free_id or 1))
        self._margins: dict[int, list[float]] = {}
        self._camera = CameraWatch()
        self._last_time: float | None = None
        self._clock_s = 0.0
        for prompt in prompts:
            self.add(prompt)

    @property
    def next_id(self) -> int:
        return self._stage.cast.next_id

    def add(self, prompt: Prompt) -> None:
        """Point at one more object, or at a known one anew."""
        self._prompts.append(prompt)
        self._stage.cast.next_id = max(self._stage.cast.next_id, prompt.id + 1)

    def observe(self, frame: Frame, believed: Mapping[int, Estimate]) -> FrameSightings:
        pyramid = Pyramid(self._working_image(frame))
        step_s = 0.0 if self._last_time is None else abs(frame.time - self._last_time)
        self._last_time, self._clock_s = frame.time, self._clock_s + step_s
        moment = self._moment(
            pyramid, step_s, self._camera.measure(pyramid, step_s, self._stage.boxes())
        )
        across, down = _shrinkage(moment, frame)
        places = {
            i: belief.box.scaled(across, down) for i, belief in believed.items() if belief.box
        }
        self._stage.step(moment, places)
        for prompt in self._prompts:
            proposal = _segment(moment, frame, prompt)
            self._stage.point_at(moment, prompt.id, proposal, prompt.is_holder)
            drawn = prompt.box.scaled(across, down) if prompt.box else proposal.mask.box
            self._margins[prompt.id] = margins_of(drawn, proposal.mask.box)
        self._prompts = []
        sightings = tuple(
            replace(
                seen,
                box=Box(
                    *map(
                        float,
                        framed(seen.box, self._margins.get(seen.id)).scaled(1 / across, 1 / down),
                    )
                ),
            )
            for seen in self._stage.sightings()
        )
        camera = rescaled(moment.camera, 1 / across)
        return FrameSightings(frame.index, frame.time, frame.size, sightings, camera)

    def outline(self, frame: Frame, prompt: Prompt) -> tuple[Box, list[Pixels]]:
        """What a prompt would select: its box, and its outline as polygons."""
        moment = self._moment(Pyramid(_shrunk(frame.image)), 0.0, STILL_CAMERA)
        mask, shrinkage = _segment(moment, frame, prompt).mask, np.array(_shrinkage(moment, frame))
        contours, _ = cv2.findContours(
            mask.pixels.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
        )
        corner = np.array([mask.x, mask.y]) + 0.5
        polygons = [
            (cv2.approxPolyDP(line, 0.7, True)[:, 0] + corner) / shrinkage for line in contours
        ]
        return mask.box.scaled(*(1 / shrinkage).tolist()), polygons

    def snapshot(self) -> Snapshot:
        return {
            "version": SNAPSHOT_VERSION,
            "prompts": flatten(self._prompts),
            "margins": flatten(self._margins),
            "stage": flatten(self._stage),
            "camera": flatten(self._camera),
            "last_time": self._last_time,
            "clock_s": self._clock_s,
        }

    def restore(self, snapshot: Snapshot) -> None:
        if snapshot.get("version") != SNAPSHOT_VERSION:
            raise InputError(
                f"the saved perception has version {snapshot.get('version')}, and this release "
                f"reads version {SNAPSHOT_VERSION}.\nUpgrade stillthere, or track again."
            )
        self._prompts, self._margins = rebuild(snapshot["prompts"]), rebuild(snapshot["margins"])
        self._stage, self._camera = rebuild(snapshot["stage"]), rebuild(snapshot["camera"])
        self._last_time, self._clock_s = snapshot["last_time"], snapshot["clock_s"]

    def _moment(self, pyramid: Pyramid, step_s: float, camera: CameraMotion) -> Moment:
        return Moment(pyramid, self._clock_s, step_s, camera, self._segmenter, self._thorough)

    def _working_image(self, frame: Frame) -> Pixels:
        """The frame at the size of the first one. It is kept, so it must not be the caller's."""
        last = self._stage.last_image
        if last is not None and last.shape != frame.image.shape:
            return resized(frame.image, size_of(last))
        return _shrunk(frame.image)


def _shrunk(image: Pixels) -> Pixels:
    size = size_of(image)
    return shrunk(image, working_side(size) / max(size))


def _shrinkage(moment: Moment, frame: Frame) -> tuple[float, float]:
    return moment.size.width / frame.size.width, moment.size.height / frame.size.height


def _segment(moment: Moment, frame: Frame, prompt: Prompt) -> Proposal:
    across, down = _shrinkage(moment, frame)
    if prompt.box is not None:
        return segment_box(moment, prompt.box.scaled(across, down).clipped(moment.size))
    if prompt.point is None:
        raise InputError(f"object {prompt.id} has neither a box nor a point.\nGive one of them.")
    return segment_point(moment, prompt.point[0] * across, prompt.point[1] * down)
