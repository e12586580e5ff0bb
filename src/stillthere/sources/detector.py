"""Sightings from a taught detector: it finds the targets, and all else may be a holder."""

from __future__ import annotations

import os
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import lru_cache, partial
from typing import Any

import numpy as np

from stillthere.core.boxes import Box, Size
from stillthere.core.errors import InputError
from stillthere.core.estimates import Estimate
from stillthere.core.frame_boxes import FrameBoxes
from stillthere.core.frames import Frame
from stillthere.core.prompts import Prompt
from stillthere.core.regions import Region
from stillthere.core.seam import Snapshot, SteerableSource
from stillthere.core.serialising import flatten, kinds_of, rebuild
from stillthere.core.sightings import FrameSightings, Sighting
from stillthere.detection.base import Detector
from stillthere.detection.loading import as_detector, detector_file
from stillthere.reasoning import make_reasoner
from stillthere.reasoning.crowd.associator import Associator
from stillthere.reasoning.crowd.snapshots import KINDS
from stillthere.reasoning.crowd.steps import Step
from stillthere.reasoning.crowd.tracks import NOBODY
from stillthere.sources.class_evidence import APART_S, ClassEvidence
from stillthere.sources.given_boxes import FunctionDetector
from stillthere.sources.pictures import Pictures
from stillthere.sources.settings import Settings
from stillthere.sources.setup import Setup

STARTING_SCORE, CONTINUING_SCORE = 0.5, 0.15
REAL_SHARE = 0.7
"""Weak boxes keep a false one going. An object's mean score is this share of a start's, or more."""
SNAPSHOT_VERSION = 3


class DetectorSetup(Setup):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.min_score = STARTING_SCORE if settings.min_score is None else settings.min_score
        self.detector: Detector | FunctionDetector
        given = settings.detector
        self.name = str(given) if isinstance(given, str | os.PathLike) else "detector"
        if isinstance(given, str | os.PathLike):
            path = detector_file(given)
            self.files = [path]
            backbone = None if settings.backbone is None else str(settings.backbone)
            self.detector = _loaded(str(given), backbone, path.exists() and path.stat().st_mtime_ns)
        elif isinstance(given, Detector):
            self.detector = given
        elif callable(given):
            self.detector = FunctionDetector(given)
        else:
            raise InputError(
                f"An object of type {type(given).__name__} is not a detector.\n"
                "Give a taught one, its file, or a function from an image to boxes."
            )
        self.classes = self._chosen(tuple(dict.fromkeys(settings.classes)))

    def make(self, prompts: Sequence[Prompt], first_free_id: int) -> SteerableSource:
        ids = (prompt.id for prompt in prompts)
        return DetectorSource(self, dict(zip(ids, self.classes, strict=True)), first_free_id)

    def longest_side(self, size: Size) -> int | None:
        return max(self.detector.longest_side, 384) if isinstance(self.detector, Detector) else None

    def describe(self) -> dict[str, Any]:
        return {"detector": self.revision, "min_score": self.min_score}

    @property
    def revision(self) -> str:
        return self.detector.revision if isinstance(self.detector, Detector) else self.detector.name

    def boxes(self, frame: Frame) -> FrameBoxes:
        if isinstance(self.detector, FunctionDetector):
            return self.detector.boxes(frame)
        found = self.detector.detect(frame, min(CONTINUING_SCORE, self.min_score))
        return FrameBoxes(frame.index, frame.time, found.boxes, found.scores, found.class_ids)

    def _chosen(self, targets: tuple[str, ...]) -> tuple[str, ...]:
        if isinstance(self.detector, FunctionDetector):
            return targets
        classes = self.detector.classes
        if not targets and len(classes) > 1:
            raise InputError(
                f"The detector has {len(classes)} classes, and none was chosen.\n"
                f"Give --target, such as --target {classes[0]}."
            )
        for name in (name for name in targets if name not in classes):
            offered = classes if len(classes) <= 12 else get_close_matches(name, classes, 5, 0)
            raise InputError(f"The detector has no class {name!r}.\nUse {' or '.join(offered)}.")
        return targets or classes


@lru_cache(maxsize=1)
def _loaded(path: str, backbone: str | None, condition: object) -> Detector:
    """Once for all the videos of a batch, and again if the file is replaced."""
    return as_detector(path, backbone)


class DetectorSource(SteerableSource):
    def __init__(self, setup: DetectorSetup, targets: dict[int, str], first_free_id: int) -> None:
        self._setup, self._targets = setup, targets
        self.next_id = first_free_id
        self.revisions = {setup.name: setup.revision}
        self._shelters: Mapping[int, Region] = {}
        self._told: dict[int, Box | None] = {}
        self._pictures = Pictures(still_camera=False)
        self._associator: Associator | None = None
        self._start_s = self._elapsed_s = 0.0
        self._ids: dict[int, int] = {}
        """Ours, by the associator's."""
        self._beside_s: dict[int, float] = defaultdict(float)
        self._evidence = ClassEvidence()
        self._warned: set[str] = set()

    def observe(self, frame: Frame, believed: Mapping[int, Estimate]) -> FrameSightings:
        setup = self._setup
        if self._associator is None:
            self._associator, self._start_s = self._new_associator(frame.size), frame.time
        elapsed_s = abs(frame.time - self._start_s)
        step_s, self._elapsed_s = elapsed_s - self._elapsed_s, elapsed_s
        boxes = replace(setup.boxes(frame), time=elapsed_s)
        boxes = self._pictures.add(boxes, frame)
        step = self._associator.update(boxes)
        seen = step.sightings(setup.detector.classes)
        self._count(boxes, step)
        self._take_back(seen, step_s)
        self._heed(seen)
        for target, label in self._targets.items():
            self._choose(target, label, seen, believed.get(target), step_s)
        sightings = tuple(map(self._renumbered, seen.sightings))
        # The associator guesses only pans and zooms. A reasoner's own guess allows for an orbit.
        return replace(seen, time=frame.time, sightings=sightings, camera=boxes.camera)

    def use_shelters(self, shelters: Mapping[int, Region]) -> None:
        self._shelters = shelters

    def correct(self, prompt: Prompt, is_covered: bool) -> None:
        self._told[prompt.id] = prompt.box

    def release(self, target: int, is_another: bool) -> None:
        if is_another:
            self._told[target] = None

    def remove(self, object_id: int) -> None:
        self._targets.pop(object_id, None)

    def snapshot(self) -> Snapshot:
        associator = self._associator
        return {
            "version": SNAPSHOT_VERSION,
            "next_id": self.next_id,
            "targets": list(self._targets),
            "classes": list(self._setup.detector.classes),
            "times": [self._start_s, self._elapsed_s],
            "ids": flatten(self._ids),
            "beside_s": flatten(dict(self._beside_s)),
            "evidence": flatten(self._evidence),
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
        self._targets = {k: own for k, own in self._targets.items() if k in snapshot["targets"]}
        if isinstance(self._setup.detector, FunctionDetector):
            self._setup.detector.classes[:] = snapshot["classes"]
        self._beside_s = defaultdict(float, rebuild(snapshot["beside_s"], KINDS))
        evidence = rebuild(snapshot.get("evidence"), kinds_of(ClassEvidence))
        self._evidence = evidence or ClassEvidence()
        self._pictures.restore(snapshot["pictures"])
        self._associator = None
        if snapshot["associator"]:
            self._associator = self._new_associator(rebuild(snapshot["size"], KINDS))
            self._associator.restore(snapshot["associator"])

    def _new_associator(self, size: Size) -> Associator:
        belief = partial(make_reasoner, "belief")
        return Associator(belief, size, self._shelters, self._setup.min_score)

    def _count(self, boxes: FrameBoxes, step: Step) -> None:
        classes = self._setup.detector.classes
        rows = zip(step.ids.tolist(), boxes.kinds.tolist(), boxes.scores.tolist(), strict=True)
        found = ((key, classes[k], score) for key, k, score in rows if key != NOBODY and k >= 0)
        self._evidence.count(found, self._targets.values())

    def _take_back(self, seen: FrameSightings, step_s: float) -> None:
        """The only red cone there has been is that cone, wherever it comes out."""
        for new, old in self._evidence.returns(seen.sightings, step_s).items():
            if new not in self._ids and old in self._ids and self._ids[old] not in self._targets:
                self._ids[new] = self._ids.pop(old)

    def _heed(self, seen: FrameSightings) -> None:
        """An object that a person took the target from is another, however like it."""
        told, self._told = self._told, {}
        for target, box in told.items():
            there = next((s.id for s in seen.sightings if box and s.box.iou(box) > 0.5), None)
            for theirs in [key for key, ours in self._ids.items() if ours == target]:
                if theirs != there:
                    del self._ids[theirs]
                    self._beside_s[self._id(theirs)] = APART_S
            if there is not None:
                self._ids[there] = target
                if target in self._targets:
                    self._evidence.vouch(there, self._targets[target])

    def _choose(
        self,
        target: int,
        label: str,
        seen: FrameSightings,
        believed: Estimate | None,
        step_s: float,
    ) -> None:
        """Keep the target on its object, or give it to the likeliest that could be it."""
        least = REAL_SHARE * self._setup.min_score
        alike = [each for each in seen.sightings if each.label == label]
        real = [each for each in alike if self._evidence.mean_score(each.id, label) >= least]
        own = next((each for each in seen.sightings if self._ids.get(each.id) == target), None)
        if own and self._evidence.mean_score(own.id, label) >= least:
            for other in (each for each in alike if each is not own):
                self._beside_s[self._id(other.id)] += step_s
                if other in real and self._beside_s[self._id(other.id)] >= APART_S:
                    self._warn_of_several(label)
            return
        if own and own not in alike:
            del self._ids[own.id]
        free = [each for each in real if self._beside_s[self._ids.get(each.id, -1)] < APART_S]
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
