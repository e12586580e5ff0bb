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
from stillthere.core.regions import Region
from stillthere.core.seam import Snapshot, SteerableSource
from stillthere.core.serialising import flatten, rebuild
from stillthere.core.sightings import FrameSightings, Sighting
from stillthere.sources.pixels.camera import CameraWatch, rescaled
from stillthere.sources.pixels.embedding import find_embedder_weights, open_embedder
from stillthere.sources.pixels.follower import Follower
from stillthere.sources.pixels.masks import Mask, Pixels, resized, shrunk, size_of
from stillthere.sources.pixels.migration import renamed, tracks_from_version_1
from stillthere.sources.pixels.moment import Moment
from stillthere.sources.pixels.prompts import Selector, framed, margins_of
from stillthere.sources.pixels.pyramid import Pyramid
from stillthere.sources.pixels.recognition import is_in_view
from stillthere.sources.pixels.sam.engines import open_engine
from stillthere.sources.pixels.sam.segmenter import Proposal, Segmenter
from stillthere.sources.pixels.sam.weights import find_weights
from stillthere.sources.pixels.saving import KINDS
from stillthere.sources.pixels.shots import ShotWatch
from stillthere.sources.pixels.tracks import Tracks
from stillthere.sources.pixels.twins import learn_scenery

QUALITIES = ("default", "best")
WORKING_SIDE = 1280
SNAPSHOT_VERSION = 3


def working_side(size: Size) -> int:
    """The longest side that is worth decoding."""
    return min(max(size), WORKING_SIDE)


class PixelSource(SteerableSource):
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
        self.next_id = self._tracks.next_id
        self._told: list[Prompt] = []
        self._released: dict[int, bool] = {}
        self._shelters: Mapping[int, Region] = {}
        self._margins: dict[int, list[float]] = {}
        self._camera, self._shots = CameraWatch(), ShotWatch()
        self._last_time: float | None = None
        self._clock_s = 0.0
        self._preview: Selector | None = None
        for prompt in prompts:
            self.add(prompt)

    def add(self, prompt: Prompt) -> None:
        """Point at one more object, or at a known one anew."""
        self._prompts.append(prompt)
        self.next_id = self._tracks.next_id = max(self._tracks.next_id, prompt.id + 1)

    def remove(self, object_id: int) -> None:
        self._tracks.forget(object_id)

    def correct(self, prompt: Prompt, is_covered: bool) -> None:
        self._told.append(prompt)

    def release(self, target: int, is_another: bool) -> None:
        self._released[target] = is_another

    def use_shelters(self, shelters: Mapping[int, Region]) -> None:
        self._shelters = shelters

    def recognises(self, first: Frame, prompt: Prompt, frame: Frame, box: Box) -> bool:
        then, now = (
            self._moment(Pyramid(_shrunk(f.image)), 0.0, STILL_CAMERA) for f in (first, frame)
        )
        follower = Follower.start(then, _choices(Selector(then), first, prompt)[0])
        learn_scenery(then, follower)
        return is_in_view(now, follower.identity, box.scaled(*_shrinkage(now, frame)))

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
        shelters = {i: _mask_of(own, across, down) for i, own in self._shelters.items()}
        self._heed(moment, across, down)
        self._tracks.step(moment, beliefs, is_cut, light, shelters)
        for prompt in self._prompts:
            proposal = _choices(Selector(moment), frame, prompt)[0]
            self._tracks.point_at(moment, prompt.id, proposal, prompt.is_holder)
            # Clicks amend the box, so then the mask is all that is meant.
            box = None if prompt.clicks else prompt.box
            drawn = box.scaled(across, down) if box else proposal.mask.box
            self._margins[prompt.id] = margins_of(drawn, proposal.mask.box)
        self._prompts, self.next_id = [], self._tracks.next_id
        masks = self._tracks.targets.visible_masks()
        shown = {key: mask.reported(moment.size, frame.size) for key, mask in masks.items()}
        sightings = tuple(
            _in_full_size(seen, self._margins.get(seen.id), across, down)
            for seen in (replace(own, mask=shown.get(own.id)) for own in self._tracks.sightings())
        )
        camera = rescaled(camera, 1 / across)
        return FrameSightings(frame.index, frame.time, frame.size, sightings, camera, is_cut)

    def outlines(self, frame: Frame, prompt: Prompt) -> list[tuple[Box, list[Pixels]]]:
        """What a prompt may mean, each as a box and polygons. Tracking takes the first.

        To have it take another, give that one's box with the same point and clicks.
        """
        image = _shrunk(frame.image)
        if self._preview is None or not np.array_equal(self._preview.moment.image, image):
            self._preview = Selector(self._moment(Pyramid(image), 0.0, STILL_CAMERA))
        shrinkage = np.array(_shrinkage(self._preview.moment, frame))
        masks = (proposal.mask for proposal in _choices(self._preview, frame, prompt))
        return [
            (mask.box.scaled(*(1 / shrinkage).tolist()), [p / shrinkage for p in _polygons(mask)])
            for mask in masks
        ]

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

    def _heed(self, moment: Moment, across: float, down: float) -> None:
        """Follow "it is here" only if it shows there: else the box is on whatever hides it."""
        for prompt in self._told:
            follower = self._tracks.targets.followers.get(prompt.id)
            assert prompt.box
            box = prompt.box.scaled(across, down)
            if follower is None or is_in_view(moment, follower.identity, box):
                self._prompts.append(prompt)
            else:
                self._tracks.release(moment, prompt.id, not follower.box.shared_area(box), box)
        for target, is_another in self._released.items():
            self._tracks.release(moment, target, is_another)
        self._told, self._released = [], {}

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


def _mask_of(region: Region, across: float, down: float) -> Mask:
    whole = Mask.filling(region.box.scaled(across, down))
    corners = np.multiply(region.outline, (across, down)) - (whole.x, whole.y)
    pixels = cv2.fillPoly(np.zeros(whole.pixels.shape, np.uint8), [corners.round().astype(int)], 1)
    return Mask(whole.x, whole.y, pixels > 0)


def _shrunk(image: Pixels) -> Pixels:
    size = size_of(image)
    return shrunk(image, working_side(size) / max(size))


def _shrinkage(moment: Moment, frame: Frame) -> tuple[float, float]:
    return moment.size.width / frame.size.width, moment.size.height / frame.size.height


def _choices(selector: Selector, frame: Frame, prompt: Prompt) -> list[Proposal]:
    if prompt.box is None and prompt.point is None:
        raise InputError(f"object {prompt.id} has neither a box nor a point.\nGive one of them.")
    size, (across, down) = selector.moment.size, _shrinkage(selector.moment, frame)
    clicks = [(*prompt.point, True), *prompt.clicks] if prompt.point else prompt.clicks
    for x, y, _ in clicks:
        if not (0 <= x <= frame.size.width and 0 <= y <= frame.size.height):
            raise InputError(
                f"the click at {x:g},{y:g} lies outside the picture "
                f"({frame.size.width}x{frame.size.height}).\nClick within it."
            )
    box = prompt.box and prompt.box.scaled(across, down).clipped(size)
    return selector.choices(box, [(x * across, y * down, bool(on)) for x, y, on in clicks])


def _polygons(mask: Mask) -> list[Pixels]:
    contours, _ = cv2.findContours(
        mask.pixels.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    corner = np.array([mask.x, mask.y]) + 0.5
    return [cv2.approxPolyDP(line, 0.7, True)[:, 0] + corner for line in contours]
