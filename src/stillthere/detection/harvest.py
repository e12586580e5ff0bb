"""Examples from unlabelled video: what a detector's own tubes hold."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import numpy as np

from stillthere.core.boxes import Box
from stillthere.core.frames import Image
from stillthere.core.progress import Progress
from stillthere.detection.base import Detector
from stillthere.detection.equations import BACKGROUND
from stillthere.detection.examples import Example
from stillthere.detection.running import detect_frames
from stillthere.detection.tubes import Look, Tube, find_tubes
from stillthere.video import Video

LOOKS_A_SECOND = 8
MOST_LOOKS, MOST_PICTURES = 3000, 400
REJECTED = 0.05
MISTAKE = "(background)"
BURST_LOOKS = 32
"""Where there is too much video, it is looked at in bursts of this many, spread evenly."""


@dataclass(frozen=True, eq=False)
class Crop:
    """Where one example came from."""

    example: Example
    frame: int
    box: Box


@dataclass(frozen=True)
class Harvest:
    examples: list[Example]
    tubes: list[tuple[str, list[Crop]]]
    """Each tube's class, and those of its boxes that are among the examples."""


def harvest(detector: Detector, videos: Sequence[Video], progress: Progress) -> Harvest:
    plans = [_bursts(video, max(MOST_LOOKS // len(videos), BURST_LOOKS)) for video in videos]
    total, done = sum(len(burst) for plan in plans for burst in plan), 0
    stretches = []
    for video, plan in zip(videos, plans, strict=True):
        for burst in plan:
            looks = []
            for look in _looks(detector, video, burst):
                looks.append(look)
                progress("finding tubes", done := done + 1, total)
            stretches.append((video, looks, find_tubes(looks, video.size)))
    usable = sum(len(_usable(tubes)) for *_, tubes in stretches)
    result = Harvest([], [])
    for video, looks, tubes in stretches:
        _collect(result, detector, video, looks, tubes, math.ceil(usable / MOST_PICTURES) or 1)
    return result


def _bursts(video: Video, most_looks: int) -> list[range]:
    frames = range(0, video.count(), max(round(video.fps / LOOKS_A_SECOND), 1))
    if len(frames) <= most_looks:
        return [frames]
    starts = np.linspace(0, len(frames) - BURST_LOOKS, most_looks // BURST_LOOKS).astype(int)
    return [frames[start : start + BURST_LOOKS] for start in starts]


def _looks(detector: Detector, video: Video, wanted: range) -> Iterator[Look]:
    side = detector.longest_side
    with closing(video.frames(wanted.start, wanted.stop, longest_side=side)) as frames:
        chosen = (frame for frame in frames if frame.index in wanted)
        for frame, found in detect_frames(chosen, detector, min_score=0):
            yield Look(frame.index, frame.time, found)


def _usable(tubes: Sequence[Tube]) -> list[int]:
    objects = (tube for tube in tubes if tube.class_id != BACKGROUND)
    return sorted({member.look for tube in objects for member in tube.members})


def _collect(
    result: Harvest,
    detector: Detector,
    video: Video,
    looks: Sequence[Look],
    tubes: Sequence[Tube],
    step: int,
) -> None:
    judged: dict[int, dict[int, int]] = defaultdict(dict)
    for tube in tubes:
        for look, row in tube.members:
            judged[look][row] = tube.class_id
    examples = {}
    for number in _usable(tubes)[::step]:
        frame, _, found = looks[number]
        rows = [row for row, class_id in judged[number].items() if class_id != BACKGROUND]
        # Whatever else is not firmly rejected may be an object that the detector fails on.
        is_open = found.scores >= REJECTED
        is_open[list(judged[number])] = False
        names = tuple(detector.classes[judged[number][row]] for row in rows)
        load, boxes, others = (
            partial(_picture, video, frame),
            found.boxes[rows],
            found.boxes[is_open],
        )
        examples[number] = Example(load, video.size, boxes, names, others, video.path)
    result.examples.extend(examples.values())
    for tube in tubes:
        crops = [
            Crop(examples[look], looks[look].frame, Box(*looks[look].found.boxes[row].tolist()))
            for look, row in tube.members
            if look in examples
        ]
        if crops:
            name = MISTAKE if tube.class_id == BACKGROUND else detector.classes[tube.class_id]
            result.tubes.append((name, crops))


def _picture(video: Video, index: int) -> Image:
    return video.frame(index).image
