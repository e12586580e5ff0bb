"""A flat-coloured game and a source that sees it by colour, so that tests need no model."""

import numpy as np

import stillthere.sources
from stillthere.core.boxes import Box, Size
from stillthere.core.camera import STILL_CAMERA
from stillthere.core.seam import SteerableSource
from stillthere.core.sightings import FrameSightings, Sighting
from stillthere.sources import SOURCES
from stillthere.sources.setup import Setup
from stillthere.video import VideoWriter

SIZE = Size(160, 120)
FPS = 20
LENGTH = 80
BALL = (24, 84, 36, 96)
BALL_AT_THE_END = (104, 84, 116, 96)
CUP = (14, 10, 46, 50)
GREEN = (140, 20, 152, 32)
RED_CHANNEL, GREEN_CHANNEL, BLUE_CHANNEL = range(3)


def ramp(index, start, end):
    return min(max((index - start) / (end - start), 0), 1)


def ball_box(index):
    """Covered by frame 20, carried 80 px to the right from 30 to 50, uncovered from 60."""
    return Box(*BALL).moved(round(80 * ramp(index, 30, 50)), 0)


def cup_box(index):
    lowered = round(48 * (ramp(index, 5, 20) - ramp(index, 60, 72)))
    return Box(*CUP).moved(round(80 * ramp(index, 30, 50)), lowered)


def image(index):
    """After its last frame the game runs back to its first, and so on."""
    index = LENGTH - 1 - abs(index % (2 * LENGTH - 2) - (LENGTH - 1))
    picture = np.full((SIZE.height, SIZE.width, 3), 60, np.uint8)
    things = (ball_box(index), RED_CHANNEL), (GREEN, GREEN_CHANNEL), (cup_box(index), BLUE_CHANNEL)
    for (x1, y1, x2, y2), channel in things:
        picture[y1:y2, x1:x2] = 0
        picture[y1:y2, x1:x2, channel] = 255
    return picture


def write_video(path, length=LENGTH):
    with VideoWriter(path, SIZE, FPS, crf=10) as writer:
        for index in range(length):
            writer.write(image(index))
    return path


def colour_boxes(image):
    """A detector as a user would write it: rows of a box, a score and a class."""
    found = ((np.nonzero(image[..., channel] > 150), channel) for channel in range(3))
    return [
        [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1, 0.9, channel]
        for (ys, xs), channel in found
        if len(xs) > 7
    ]


class ColorSource(SteerableSource):
    """Follows the colours that are pointed at, and finds the blue cup by itself."""

    def __init__(self, prompts, first_free_id):
        self.revisions = {"colours": "1"}
        self.prompts = list(prompts)
        self.next_id = first_free_id
        self.channels = []  # [id, channel, height]
        self.frames_seen = np.zeros(1, np.int64)

    def add(self, prompt):
        self.prompts.append(prompt)
        self.next_id = max(self.next_id, prompt.id + 1)

    def remove(self, object_id):
        self.channels = [entry for entry in self.channels if entry[0] != object_id]

    def correct(self, prompt, is_covered):
        if not is_covered:
            self.add(prompt)

    def observe(self, frame, believed):
        for prompt in self.prompts:
            x, y = prompt.point or prompt.box.center
            channel = int(frame.image[int(y), int(x)].argmax())
            self.channels = [entry for entry in self.channels if entry[0] != prompt.id]
            self.channels.append([prompt.id, channel, self._box(frame, channel).height])
        self.prompts = []
        if all(channel != BLUE_CHANNEL for _, channel, _ in self.channels):
            self.channels.append([self.next_id, BLUE_CHANNEL, frame.size.height / 3])
            self.next_id += 1
        self.frames_seen += 1
        # The score depends on the whole past, so a run that resumes wrongly gives other rows.
        score = 1 - int(self.frames_seen[0]) % 7 / 100
        sightings = []
        for object_id, channel, height in self.channels:
            if seen := self._box(frame, channel):
                whole = Box(seen.x1, seen.y2 - height, seen.x2, seen.y2)
                share = min(seen.height / height, 1)
                sightings.append(Sighting(object_id, whole, score, visibility=share))
        return FrameSightings(frame.index, frame.time, frame.size, tuple(sightings), STILL_CAMERA)

    def snapshot(self):
        return {"channels": self.channels, "seen": self.frames_seen.copy(), "next": self.next_id}

    def restore(self, snapshot):
        self.prompts = []
        self.channels = [list(entry) for entry in snapshot["channels"]]
        self.frames_seen, self.next_id = snapshot["seen"].copy(), snapshot["next"]

    @staticmethod
    def _box(frame, channel):
        ys, xs = np.nonzero(frame.image[..., channel] > 150)
        if len(xs) < 8:
            return None
        return Box(float(xs.min()), float(ys.min()), float(xs.max() + 1), float(ys.max() + 1))


class ColorSetup(Setup):
    source = ColorSource

    def make(self, prompts, first_free_id):
        return self.source(prompts, first_free_id)


def stand_in(setattr, source=ColorSource):
    """Have the command use `source` where it would load the model."""
    setattr(ColorSetup, "source", staticmethod(source))
    setattr(stillthere.sources, "SOURCES", SOURCES | {"pixels": "support.toy:ColorSetup"})
