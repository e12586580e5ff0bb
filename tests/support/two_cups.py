"""The toy game with a second cup, a source that can be made to err, and projects about it."""

import json
import threading
from dataclasses import replace

import numpy as np
from support import toy
from support.outlined import MaskSource

from stillthere import open_video
from stillthere.core.boxes import Box
from stillthere.core.polygons import corners_of
from stillthere.core.sightings import Sighting
from stillthere.tracking.project_file import SUFFIX
from stillthere.video import VideoWriter

BALL = {"id": 1, "name": "ball", "role": "target", "frame": 0, "box": list(toy.BALL)}
NEST = {"id": 2, "name": "nest", "role": "shelter", "frame": 0, "box": [120, 5, 155, 45]}
HIDDEN = range(22, 60)


def green_cup_box(index):
    """It slides along the top edge while the blue cup carries the ball."""
    return Box(70, 2, 102, 42).moved(-round(50 * toy.ramp(index, 30, 50)), 0)


def image(index):
    picture = toy.image(index)
    x1, y1, x2, y2 = toy.GREEN
    picture[y1:y2, x1:x2] = 60
    x1, y1, x2, y2 = green_cup_box(index)
    picture[y1:y2, x1:x2] = (0, 255, 0)
    return picture


def write_video(path):
    with VideoWriter(path, toy.SIZE, toy.FPS, crf=10) as writer:
        for index in range(toy.LENGTH):
            writer.write(image(index))
    return path


def write_project(video, objects=(BALL,), corrections=()):
    path = video.with_name(video.name + SUFFIX)
    document = {
        "format": "stillthere-project",
        "version": 1,
        "video": {"path": video.name, "fingerprint": open_video(video).fingerprint()},
        "objects": list(objects),
        "corrections": list(corrections),
    }
    path.write_text(json.dumps(document))
    return path


def said(frame, kind, box=None):
    return {"target": 1, "frame": frame, "kind": kind, **({"box": list(box)} if box else {})}


class Eyes:
    """Makes sources, and notes the frames that they look at.

    One that began outside `blind_on` misses the ball on those frames.
    """

    def __init__(
        self, finds_green_cup=True, blind_on=(), unsure_on=(), before_each=lambda index: None
    ):
        self.finds_green_cup = finds_green_cup
        self.blind_on = blind_on
        self.unsure_on = unsure_on
        self.before_each = before_each
        self.looked_at = []

    def __call__(self, prompts, first_free_id):
        return _Source(prompts, first_free_id, self)


class _Source(MaskSource):
    def __init__(self, prompts, first_free_id, eyes):
        super().__init__(prompts, first_free_id)
        self.eyes, self.began_on = eyes, None

    def observe(self, frame, believed):
        eyes = self.eyes
        eyes.before_each(frame.index)
        eyes.looked_at.append(frame.index)
        seen = super().observe(frame, believed)
        sightings = list(seen.sightings)
        if self.began_on is None:
            self.began_on = frame.index
            if eyes.finds_green_cup and toy.GREEN_CHANNEL not in [c for _, c, _ in self.channels]:
                self.channels.append([self.next_id, toy.GREEN_CHANNEL, 40])
                sightings.append(Sighting(self.next_id, self._box(frame, toy.GREEN_CHANNEL)))
                self.next_id += 1
        if frame.index in eyes.blind_on and self.began_on not in eyes.blind_on:
            balls = [own for own, channel, _ in self.channels if channel == toy.RED_CHANNEL]
            sightings = [sighting for sighting in sightings if sighting.id not in balls]
        if frame.index in eyes.unsure_on:
            sightings = [replace(sighting, score=0.7) for sighting in sightings]
        return type(seen)(seen.index, seen.time, seen.size, tuple(sightings), seen.camera)

    def outlines(self, frame, prompt):
        """The whole thing, and its upper half, which a box or a click away from it asks for."""
        x, y = prompt.point or prompt.box.center
        whole = self._box(frame, int(frame.image[int(y), int(x)].argmax()))
        boxes = [whole, whole._replace(y2=whole.center_y)]
        if prompt.box == boxes[1] or not all(is_on for *_, is_on in prompt.clicks):
            boxes.reverse()
        return [(box, [np.array(corners_of(box))]) for box in boxes]


class Gate:
    """Holds up whoever passes it, until it is opened."""

    def __init__(self):
        self.reached, self.opened = threading.Event(), threading.Event()

    def wait(self):
        self.reached.set()
        assert self.opened.wait(60)

    def at_frame(self, frame):
        return lambda index: index == frame and self.wait()
