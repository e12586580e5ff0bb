"""Earlier pictures with the object in view. Whatever else they show is not the object."""

from __future__ import annotations

from dataclasses import dataclass, field

import cv2
import numpy as np

from stillthere.core.boxes import Box
from stillthere.sources.pixels.flow import PATCH, changed_share
from stillthere.sources.pixels.glance import TEMPLATE_PX, Template
from stillthere.sources.pixels.masks import Mask, Pixels, crop, resized, snapped
from stillthere.sources.pixels.moment import Moment
from stillthere.sources.pixels.pyramid import Pyramid

MOST_KEYFRAMES = 5
KEYFRAME_EVERY_S = 0.8
SAME_SHARE = 0.22
"""A thing is the same as before if less than this share of it differs."""
APART_SHARE, SLIP_PX, SAME_DETAIL = 0.45, 2, 0.88


@dataclass
class Keyframe:
    image: Pixels
    taken_s: float
    own_box: Box
    """The object, in the keyframe's own pixels."""
    frame: Box
    """Where the keyframe's picture lies in the present one, as the camera has moved since."""

    @classmethod
    def of(cls, moment: Moment, picture: Pyramid, box: Box) -> Keyframe:
        shrink = min(TEMPLATE_PX / box.area**0.5, 1)
        return cls(
            picture.shrunk(shrink), moment.clock_s, box.scaled(shrink, shrink), moment.picture
        )

    def where_now(self) -> Box:
        """The object's place in the scene, in the present picture."""
        height, width = self.image.shape[:2]
        box = self.own_box.scaled(self.frame.width / width, self.frame.height / height)
        return box.moved(self.frame.x1, self.frame.y1)

    def shows_as_other(self, moment: Moment, mask: Mask) -> bool:
        height, width = self.image.shape[:2]
        then = mask.box.moved(-self.frame.x1, -self.frame.y1)
        then = then.scaled(width / self.frame.width, height / self.frame.height)
        if then.share_within(self.own_box.grown(1.5)) > 0.3:
            return False
        small = mask.fitted(mask.box.scaled(width / moment.size.width, height / moment.size.height))
        template = Template.cut(resized(moment.image, (width, height)), small)
        dx, dy = then.center_x - small.box.center_x, then.center_y - small.box.center_y
        found = template.find(self.image, dx, dy, any_light=True)
        if found is None or found.changed > SAME_SHARE:
            return False
        return small.box.moved(found.dx, found.dy).share_within(self.own_box) < 0.1

    def sameness(self, moment: Moment, mask: Mask) -> float:
        """Up to 1: how well the mask's detail matches what stood there then, beside the object.

        It is 0 for a mask that is mostly where the object itself was.
        """
        part = mask.without(Mask.filling(self.where_now().grown(1.1)))
        if part is None or part.area < APART_SHARE * mask.area:
            return 0.0
        height, width = self.image.shape[:2]
        across, down = width / self.frame.width, height / self.frame.height
        then = part.box.moved(-self.frame.x1, -self.frame.y1).scaled(across, down)
        then = snapped(then.padded(SLIP_PX))
        now = then.scaled(1 / across, 1 / down).moved(self.frame.x1, self.frame.y1)
        size = int(then.width), int(then.height)
        outlined = cv2.dilate((part.within(now, size) > 0.5).astype(np.uint8), np.ones((3, 3)))
        fits = cv2.matchTemplate(
            _detail(crop(self.image, then.padded(SLIP_PX))),
            _detail(crop(moment.image, now, size)),
            cv2.TM_CCORR_NORMED,
            mask=outlined,
        )
        return float(np.nan_to_num(fits, posinf=0.0).max())

    def shows_again(self, moment: Moment, shape: Mask) -> bool:
        """Whether the object's place looks now as it did then."""
        return self.changed_share(moment, shape.fitted(self.where_now())) < SAME_SHARE

    def changed_share(self, moment: Moment, mask: Mask) -> float:
        """How much of what the mask shows now looked different on this keyframe."""
        height, width = self.image.shape[:2]
        then = mask.box.moved(-self.frame.x1, -self.frame.y1)
        then = then.scaled(width / self.frame.width, height / self.frame.height)
        return changed_share(
            crop(self.image, then, PATCH), crop(moment.image, mask.box, PATCH), mask
        )


@dataclass
class Keyframes:
    frames: list[Keyframe] = field(default_factory=list)

    def follow_camera(self, moment: Moment) -> None:
        for keyframe in self.frames:
            keyframe.frame = moment.camera.move_box(keyframe.frame)

    def offer(self, moment: Moment, box: Box) -> None:
        if self.frames and moment.clock_s - self.frames[-1].taken_s < KEYFRAME_EVERY_S:
            return
        self.frames = [*self.frames[1 - MOST_KEYFRAMES :], Keyframe.of(moment, moment.pyramid, box)]

    def shows_as_other(self, moment: Moment, mask: Mask) -> bool:
        """Whether this thing already stood here while the object was somewhere else."""
        return any(
            keyframe.shows_as_other(moment, mask) or keyframe.sameness(moment, mask) > SAME_DETAIL
            for keyframe in self.frames
        )

    def arrived(self, moment: Moment, mask: Mask) -> float:
        """The share of a thing that was not there while the object was last in plain view."""
        return min(
            (keyframe.changed_share(moment, mask) for keyframe in self.frames[-2:]), default=0.5
        )


def _detail(image: Pixels) -> Pixels:
    """So that a plain object does not match a plain background of its own colour."""
    smooth = cv2.GaussianBlur(image.astype(np.float32), (0, 0), 0.8)
    return smooth - cv2.GaussianBlur(smooth, (0, 0), 2.0)
