"""Sightings from a taught detector: it finds the targets, and all else may be a holder."""

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import partial
from typing import Any

import numpy as np

from stillthere.core.boxes import Size
from stillthere.core.errors import InputError
from stillthere.core.estimates import Estimate
from stillthere.core.frame_boxes import FrameBoxes
from stillthere.core.frames import Frame
from stillthere.core.outputs import AnyPath
from stillthere.core.prompts import Prompt
from stillthere.core.seam import Snapshot
from stillthere.core.serialising import flatten, rebuild
from stillthere.core.sightings import FrameSightings, Sighting
from stillthere.detection.base import Detector
from stillthere.detection.loading import as_detector
from stillthere.reasoning import make_reasoner
from stillthere.reasoning.crowd.associator import Associator
from stillthere.reasoning.crowd.snapshots import KINDS
from stillthere.tracking.box_pictures import Pictures
from stillthere.tracking.box_setup import check_min_score
from stillthere.tracking.pointing import Pointing

STARTING_SCORE, CONTINUING_SCORE = 0.5, 0.15
APART_S = 0.5
"""What has been seen beside a target for this long is another object, however like it."""
SNAPSHOT_VERSION = 2


@dataclass(frozen=True)
class DetectorSetup:
    """A detector and the classes to follow. It makes the source for each pass over a video."""

    detector: Detector
    targets: tuple[str, ...]
    min_score: float
    name: str | None

    @classmethod
    def of(
        cls,
        detector: Detector | AnyPath,
        target: str | Sequence[str] | None,
        min_score: float | None = None,
        backbone: AnyPath | None = None,
    ) -> DetectorSetup:
        score = STARTING_SCORE if min_score is None else check_min_score(min_score)
        taught = as_detector(detector, backbone)
        classes = taught.classes
        targets = tuple(dict.fromkeys([target] if isinstance(target, str) else target or ()))
        if not targets and len(classes) > 1:
            raise InputError(
                f"The detector has {len(classes)} classes, and none was chosen.\n"
                f"Give --target, such as --target {classes[0]}."
            )
        for name in (name for name in targets if name not in classes):
            offered = classes if len(classes) <= 12 else get_close_matches(name, classes, 5, 0)
            raise InputError(f"The detector has no class {name!r}.\nUse {' or '.join(offered)}.")
        path = None if isinstance(detector, Detector) else str(detector)
        return cls(taught, targets or classes, score, path)

    @property
    def pointing(self) -> Pointing:
        # A class may be called by a number, and the holders' numbers must not repeat it.
        first = max([0, *(int(name) for name in self.targets if name.isdecimal())]) + 1
        names = dict(enumerate(self.targets, first))
        return Pointing(tuple(map(Prompt, names)), names)

    @property
    def longest_side(self) -> int:
        return max(self.detector.longest_side, 384)

    @property
    def settings(self) -> dict[str, Any]:
        return {"detector": self.detector.revision, "min_score": self.min_score}

    def __call__(self, prompts: Sequence[Prompt], first_free_id: int) -> DetectorSource:
        return DetectorSource(self, first_free_id)


class DetectorSource:
    def __init__(self, setup: DetectorSetup, first_free_id: int) -> None:
        self._setup, self._targets = setup, setup.pointing.names
        self.next_id = first_free_id
        self.revisions = {setup.name or "detector": setup.detector.revision}
        self._pictures = Pictures(still_camera=False)
        self._associator: Associator | None = None
        self._start_s = self._elapsed_s = 0.0
        self._ids: dict[int, int] = {}
        """Ours, by the associator's."""
        self._beside_s: dict[int, float] = defaultdict(float)
        self._warned: set[str] = set()

    def observe(self, frame: Frame, believed: Mapping[int, Estimate]) -> FrameSightings:
        setup = self._setup
        if self._associator is None:
            self._associator, self._start_s = self._new_associator(frame.size), frame.time
        elapsed_s = abs(frame.time - self._start_s)
        step_s, self._elapsed_s = elapsed_s - self._elapsed_s, elapsed_s
        found = setup.detector.detect(frame, min(CONTINUING_SCORE, setup.min_score))
        boxes = FrameBoxes(frame.index, elapsed_s, found.boxes, found.scores, found.class_ids)
        step = self._associator.update(self._pictures.add(boxes, frame))
        seen = step.sightings(setup.detector.classes)
        for target, label in self._targets.items():
            alike = [each for each in seen.sightings if each.label == label]
            self._choose(target, alike, believed.get(target), step_s)
        sightings = tuple(map(self._renumbered, seen.sightings))
        return replace(seen, time=frame.time, sightings=sightings)

    def snapshot(self) -> Snapshot:
        associator = self._associator
        return {
            "version": SNAPSHOT_VERSION,
            "next_id": self.next_id,
            "times": [self._start_s, self._elapsed_s],
            "ids": flatten(self._ids),
            "beside_s": flatten(dict(self._beside_s)),
            "pictures": self._pictures.snapshot(),
            "size": associator and flatten(associator.size),
            "associator": associator and associator.snapshot(),
        }

    def restore(self, snapshot: Snapshot) -> None:
        if snapshot.get("version") != SNAPSHOT_VERSION:
            raise InputError(
                "The checkpoint is from another release.\n"
                "Delete the output's .partial folder to start again."
            )
        self.next_id, self._ids = snapshot["next_id"], rebuild(snapshot["ids"], KINDS)
        self._start_s, self._elapsed_s = snapshot["times"]
        self._beside_s = defaultdict(float, rebuild(snapshot["beside_s"], KINDS))
        self._pictures.restore(snapshot["pictures"])
        self._associator = None
        if snapshot["associator"]:
            self._associator = self._new_associator(rebuild(snapshot["size"], KINDS))
            self._associator.restore(snapshot["associator"])

    def _new_associator(self, size: Size) -> Associator:
        return Associator(partial(make_reasoner, "belief"), size, min_score=self._setup.min_score)

    def _choose(
        self, target: int, alike: list[Sighting], believed: Estimate | None, step_s: float
    ) -> None:
        """Keep the target on its object, or give it to the likeliest that could be it."""
        if any(self._ids.get(each.id) == target for each in alike):
            others = [self._id(each.id) for each in alike if self._ids.get(each.id) != target]
            for other in others:
                self._beside_s[other] += step_s
            if any(self._beside_s[other] >= APART_S for other in others):
                self._warn_of_several(self._targets[target])
            return
        free = [each for each in alike if self._beside_s[self._ids.get(each.id, -1)] < APART_S]
        if not free:
            return
        place = believed.box if believed else None
        worth = [each.score + (place.iou(each.box) if place else 0) for each in free]
        self._ids = {theirs: ours for theirs, ours in self._ids.items() if ours != target}
        self._ids[free[int(np.argmax(worth))].id] = target

    def _id(self, theirs: int) -> int:
        if theirs not in self._ids:
            self._ids[theirs], self.next_id = self.next_id, self.next_id + 1
        return self._ids[theirs]

    def _renumbered(self, sighting: Sighting) -> Sighting:
        others = tuple((self._id(other), chance) for other, chance in sighting.might_be)
        return replace(sighting, id=self._id(sighting.id), might_be=others)

    def _warn_of_several(self, label: str) -> None:
        if label not in self._warned:
            self._warned.add(label)
            warnings.warn(
                f"There is more than one {label}, and one is followed. For all of them, run "
                "`stillthere detect`, then `stillthere track --detections`.",
                stacklevel=2,
            )
