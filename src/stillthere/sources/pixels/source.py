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
from stillthere.core.serialising import flatten, rebuild
from stillthere.core.sightings import FrameSightings, Sighting
from stillthere.sources.pixels.camera import CameraWatch, rescaled
from stillthere.sources.pixels.embedding import find_embedder_weights, open_embedder
from stillthere.sources.pixels.masks import Pixels, resized, shrunk, size_of
from stillthere.sources.pixels.migration import renamed, tracks_from_version_1
from stillthere.sources.pixels.moment import Moment
from stillthere.sources.pixels.prompts import framed, margins_of, segment_box, segment_point
from stillthere.sources.pixels.pyramid import Pyramid
from stillthere.sources.pixels.sam.engines import open_engine
from stillthere.sources.pixels.sam.segmenter import Proposal, Segmenter
from stillthere.sources.pixels.sam.weights import find_weights
from stillthere.sources.pixels.saving import KINDS
from stillthere.sources.pixels.shots import ShotWatch
from stillthere.sources.pixels.tracks import Tracks

QUALITIES = ("default", "best")
WORKING_SIDE = 1280
SNAPSHOT_VERSION = 3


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
        self._segmenter = Segmenter(open_engine(weights, device))
        features = find_embedder_weights(model)
        self._embedder = open_embedder(features)
        self.revisions = {each.name: each.revision for each in (weights, features)}
        self._thorough = quality == "best"
        self._prompts: list[Prompt] = []
        self._tracks = Tracks(next_id=first_free_id or 1)
        self._margins: dict[int, list[float]] = {}
        self._camera, self._shots = CameraWatch(), ShotWatch()
        self._last_time: float | None = None
        self._clock_s = 0.0
        for prompt in prompts:
            self.add(prompt)

    @property
    def next_id(self) -> int:
        return self._tracks.next_id

    def add(self, prompt: Prompt) -> None:
        """Point at one more object, or at a known one anew."""
        self._prompts.append(prompt)
        self._tracks.next_id = max(self._tracks.next_id, prompt.id + 1)

    def observe(self, frame: Frame, believed: Mapping[int, Estimate]) -> FrameSightings:
        pyramid = Pyramid(self._working_image(frame))
        step_s = 0.0 if self._last_time is None else abs(frame.time - self._last_time)
        self._last_time, self._clock_s = frame.time, self._clock_s + step_s
        is_cut, light = self._shots.measure(pyramid)
        if is_cut or light:
            self._camera = CameraWatch()
        camera = self._camera.measure(pyramid, step_s, self._tracks.boxes())
        moment = self._moment(pyramid, step_s, camera)
        across, down = _shrinkage(moment, frame)
        beliefs = {
            i: replace(belief, box=belief.box and camera.move_box(belief.box.scaled(across, down)))
            for i, belief in believed.items()
        }
        self._tracks.step(moment, beliefs, is_cut, light)
        for prompt in self._prompts:
            proposal = _segment(moment, frame, prompt)
            self._tracks.point_at(moment, prompt.id, proposal, prompt.is_holder)
            drawn = prompt.box.scaled(across, down) if prompt.box else proposal.mask.box
            self._margins[prompt.id] = margins_of(drawn, proposal.mask.box)
        self._prompts = []
        sightings = tuple(
            _in_full_size(seen, self._margins.get(seen.id), across, down)
            for seen in self._tracks.sightings()
        )
        camera = rescaled(camera, 1 / across)
        return FrameSightings(frame.index, frame.time, frame.size, sightings, camera, is_cut)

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
            "tracks": flatten(self._tracks),
            "shots": flatten(self._shots),
            "camera": flatten(self._camera),
            "last_time": self._last_time,
            "clock_s": self._clock_s,
        }

    def restore(self, snapshot: Snapshot) -> None:
        if snapshot.get("version") not in range(1, SNAPSHOT_VERSION + 1):
            raise InputError(
                f"the saved perception has version {snapshot.get('version')}, and this release "
                f"reads up to version {SNAPSHOT_VERSION}.\nUpgrade stillthere, or track again."
            )
        if snapshot["version"] < 3:
            snapshot = {key: renamed(part) for key, part in snapshot.items()}
        self._prompts, self._margins = (
            rebuild(snapshot["prompts"], KINDS),
            rebuild(snapshot["margins"], KINDS),
        )
        self._camera = rebuild(snapshot["camera"], KINDS)
        self._last_time, self._clock_s = snapshot["last_time"], snapshot["clock_s"]
        if snapshot["version"] == 1:
            self._tracks = tracks_from_version_1(
                snapshot["stage"], lambda image: self._moment(Pyramid(image), 0.0, STILL_CAMERA)
            )
        else:
            self._tracks, self._shots = (
                rebuild(snapshot["tracks"], KINDS),
                rebuild(snapshot["shots"], KINDS),
            )

    def _moment(self, pyramid: Pyramid, step_s: float, camera: CameraMotion) -> Moment:
        models = self._segmenter, self._embedder
        return Moment(pyramid, self._clock_s, step_s, camera, *models, self._thorough)

    def _working_image(self, frame: Frame) -> Pixels:
        """The frame at the size of the first one. It is kept, so it must not be the caller's."""
        last = self._tracks.last_image
        if last is not None and last.shape != frame.image.shape:
            return resized(frame.image, size_of(last))
        return _shrunk(frame.image)


def _in_full_size(
    seen: Sighting, margins: list[float] | None, across: float, down: float
) -> Sighting:
    box = framed(seen.box, margins).scaled(1 / across, 1 / down)
    corners = ((round(x / across, 1), round(y / down, 1)) for x, y in seen.outline or ())
    speed = None if seen.speed is None else seen.speed / across
    return replace(seen, box=Box(*map(float, box)), outline=tuple(corners) or None, speed=speed)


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
