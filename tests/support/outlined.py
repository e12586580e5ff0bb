"""The toy game with masks, and results of known shapes."""

from dataclasses import replace

import numpy as np
from support import toy

import stillthere
from stillthere.core.masks import Mask


class MaskSource(toy.ColorSource):
    def observe(self, frame, believed):
        seen = super().observe(frame, believed)
        channels = {object_id: channel for object_id, channel, _ in self.channels}
        sightings = (
            replace(each, mask=Mask.from_array(frame.image[..., channels[each.id]] > 150))
            for each in seen.sightings
        )
        return replace(seen, sightings=tuple(sightings))


def image(index):
    """The toy's, with a corner bitten out of the green thing, so that its mask is not its box."""
    picture = toy.image(index)
    picture[20:25, 140:147] = 60
    return picture


def pixels_of(index, channel):
    return image(index)[..., channel] > 150


def track(names=("ball", "leaf"), length=toy.LENGTH, **options):
    frames = np.stack([image(index) for index in range(length)])
    boxes = dict(zip(names, (toy.BALL, toy.GREEN), strict=False))
    return stillthere.track(frames, boxes, fps=toy.FPS, source=MaskSource, **options)
