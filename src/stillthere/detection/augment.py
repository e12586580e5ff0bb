"""New pictures from one: the objects moved, turned, half hidden and lit in other ways."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from stillthere.core.box_arrays import around, centres, clipped, sides
from stillthere.core.frames import Image
from stillthere.detection.equations import Floats
from stillthere.detection.samples import Truth

Pixels = NDArray[Any]

CANVAS_PX = 288, 224
CLEAR_SHARE, HIDDEN_SHARE = 0.45, 0.15
"""An object with less in view than the first is doubtful, and than the second is not there."""
ZOOM, STRETCH, TILT_DEGREES = 0.45, 0.12, 12


class Original:
    """An example at the working size."""

    def __init__(self, image: Image, truth: Truth) -> None:
        self.image, self.truth = image, truth
        self._outlines: dict[int, Pixels] = {}

    @cached_property
    def emptied(self) -> Pixels:
        """With the objects painted out."""
        boxes = np.vstack([self.truth.boxes, self.truth.doubtful])
        holes = _filled(self.image, around(centres(boxes), sides(boxes) * 1.1 + 2))
        return cv2.inpaint(self.image, holes, 2, cv2.INPAINT_TELEA)

    def outline(self, number: int) -> Pixels:
        """The object's pixels by GrabCut, or its whole box where that gives only a part."""
        if number not in self._outlines:
            box = self.truth.boxes[[number]]
            mask = _filled(self.image, box)
            x1, y1, x2, y2 = np.rint(box[0] + np.array([-8, -8, 8, 8])).clip(0).astype(int)
            window = mask[y1:y2, x1:x2]
            if min(sides(box)[0]) >= 8 and np.count_nonzero(window == 0) >= 50:
                labels = np.where(window, cv2.GC_PR_FGD, cv2.GC_BGD).astype(np.uint8)
                cv2.setRNGSeed(0)
                crop, models = self.image[y1:y2, x1:x2].copy(), np.zeros((2, 1, 65))
                cv2.grabCut(
                    crop, labels, (0, 0, 1, 1), models[0], models[1], 3, cv2.GC_INIT_WITH_MASK
                )
                own = (labels == cv2.GC_PR_FGD).astype(np.uint8) * 255
                spans = min(np.divide(cv2.boundingRect(own)[2:], sides(box)[0])) > 0.75
                if spans and own.sum() > 0.4 * window.sum():
                    window[:] = own
            self._outlines[number] = mask
        return self._outlines[number]


def restaged(original: Original, strength: float, random: Generator) -> tuple[Image, Truth]:
    """Another view, by up to `strength` of the full range of zoom, stretch and tilt."""
    stage, boxes = _Stage(original, strength, random), original.truth.boxes
    if not len(boxes) or random.random() < 0.15:
        stage.show_around(random.uniform(0, original.image.shape[1::-1]))
    elif random.random() < 0.4:
        stage.show_around(centres(boxes)[random.integers(len(boxes))])
    else:
        stage.show_elsewhere()
        for number in random.integers(len(boxes), size=random.integers(2, 6)):
            stage.paste(number)
    stage.hide_parts()
    return stage.image, stage.truth()


def relit(image: Image, random: Generator) -> Image:
    """Another exposure, focus and camera. Hues stay, because they may be what tells classes."""
    gains = np.exp(random.normal(0, 0.14) + random.normal(0, 0.03, 3))
    levels = (np.arange(256)[:, None] / 255) ** math.exp(random.normal(0, 0.14)) * gains * 255
    result: Pixels = cv2.LUT(image, levels.clip(0, 255).astype(np.uint8)[None])
    grey = cv2.cvtColor(cv2.cvtColor(result, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    saturation = math.exp(random.normal(0, 0.12))
    result = cv2.addWeighted(result, saturation, grey, 1 - saturation, 0)
    if random.random() < 0.3:
        result = cv2.GaussianBlur(result, (0, 0), random.uniform(0.4, 0.9))
    if random.random() < 0.3:
        noise = random.standard_normal(result.shape, np.float32) * random.uniform(1, 5)
        result = (result + noise).clip(0, 255).astype(np.uint8)
    return np.asarray(result, np.uint8)


class _Stage:
    """A canvas that knows which object shows on each of its pixels."""

    def __init__(self, original: Original, strength: float, random: Generator) -> None:
        self._original, self._strength, self._random = original, strength, random
        lengths = sides(original.truth.boxes)
        self._object_px = float(np.median(lengths)) if len(lengths) else 48.0
        width, height = np.maximum(CANVAS_PX, 1.7 * lengths.max(axis=0, initial=0)).astype(int)
        self._size = int(width), int(height)
        self._owners = np.full((height, width), -1, np.int16)
        self._placed: list[tuple[Floats, int, float]] = []
        """Each object's box, its class, and how many pixels it has when all of it shows."""
        self._doubtful: list[Floats] = []
        self.image: Pixels

    def show_around(self, focus: Floats) -> None:
        """The picture itself, from another viewpoint."""
        original, truth = self._original, self._original.truth
        warp = self._warp(focus, self._random.uniform(0.15, 0.85, 2) * self._size)
        self.image = self._warped(original.emptied, warp, cv2.BORDER_REFLECT)
        inside = self._warped(np.full(original.image.shape[:2], 255, np.uint8), warp) > 127
        self.image[inside] = self._warped(original.image, warp, cv2.BORDER_REPLICATE)[inside]
        self._doubtful += list(_moved(truth.doubtful, warp))
        for box, class_id in zip(_moved(truth.boxes, warp), truth.classes, strict=True):
            # Objects that overlap in the original were labelled so, and do not count as hidden.
            own = (_filled(self.image, box[None]) > 0) & (self._owners < 0)
            inside_share = sides(clipped(box, self._size)).prod() / sides(box).prod()
            self._own(own, box, class_id, own.sum() / max(inside_share, 1e-3))
        if self._random.random() < 0.3:
            self.image = self._streaked(self.image)

    def show_elsewhere(self) -> None:
        """A background with no objects: the picture's own, perhaps recoloured and cluttered."""
        self.image = self._backdrop()
        for _ in range(self._random.choice([0, 4, 12])):
            self._cover(self._random.uniform(0, self._size), self._object_px * self._factor(0.9))

    def paste(self, number: int) -> None:
        """One object, often overlapping the last, and a decoy that has the same seam."""
        original, random = self._original, self._random
        box = original.truth.boxes[[number]]
        place = random.uniform(0.05, 0.95, 2) * self._size
        if self._placed and random.random() < 0.4:
            place = centres(self._placed[-1][0]) + random.uniform(-1, 1, 2) * sides(box)[0] * (
                1.2,
                0.5,
            )
        mask = original.outline(number)
        if random.random() < 0.3:
            decoy = self._warp(centres(box)[0], random.uniform(0, self._size))
            self._owners[self._blend(self._backdrop(), self._warped(mask, decoy))] = -1
        if random.random() < 0.25:
            mask = cv2.dilate(mask, np.ones((5, 5), np.uint8))
        warp = self._warp(centres(box)[0], place)
        layer = np.dstack([self._warped(original.image, warp), self._warped(mask, warp)])
        if random.random() < 0.25:
            layer = self._streaked(layer)
        own = self._blend(layer[..., :3], layer[..., 3])
        whole = np.count_nonzero(mask) * abs(np.linalg.det(warp[:, :2]))
        self._own(own, _moved(box, warp)[0], original.truth.classes[number], whole)

    def hide_parts(self) -> None:
        for box, *_ in self._placed:
            if self._random.random() < 0.3:
                angle = self._random.uniform(0, 2 * math.pi)
                edge = centres(box) + sides(box) / 2 * (math.cos(angle), math.sin(angle))
                self._cover(edge, sides(box).mean() * self._random.uniform(0.4, 1))

    def truth(self) -> Truth:
        shown = np.bincount(self._owners.ravel() + 1, minlength=len(self._placed) + 1)[1:]
        shares = shown / np.array([max(whole, 1) for *_, whole in self._placed])
        boxes = clipped(np.reshape([box for box, *_ in self._placed], (-1, 4)), self._size)
        classes = np.array([class_id for _, class_id, _ in self._placed], np.int64)
        clear = (shares >= CLEAR_SHARE) & (sides(boxes).min(axis=1) >= 2)
        doubtful = np.vstack([boxes[~clear & (shares >= HIDDEN_SHARE)], *self._doubtful])
        return Truth(boxes[clear], classes[clear], doubtful)

    def _own(self, pixels: Pixels, box: Floats, class_id: int, whole: float) -> None:
        self._owners[pixels] = len(self._placed)
        self._placed.append((box, class_id, whole))

    def _factor(self, most: float) -> float:
        return math.exp(self._random.uniform(-most, most))

    def _warp(self, source: Floats, destination: Floats) -> Floats:
        """A random affine map that takes the one point to the other."""
        zoom, stretch = self._factor(ZOOM * self._strength), self._factor(STRETCH * self._strength)
        tilt = math.radians(self._random.normal(0, TILT_DEGREES * self._strength))
        mirror = -1 if self._random.random() < 0.4 else 1
        turn = np.array([[math.cos(tilt), -math.sin(tilt)], [math.sin(tilt), math.cos(tilt)]])
        linear = turn * (mirror * zoom * stretch, zoom / stretch)
        return np.column_stack([linear, destination - linear @ source])

    def _warped(self, image: Pixels, warp: Floats, border: int = cv2.BORDER_CONSTANT) -> Pixels:
        # OpenCV counts from the centre of the first pixel, and boxes from its corner.
        shifted = np.column_stack([warp[:, :2], warp @ (0.5, 0.5, 1) - 0.5])
        return cv2.warpAffine(image, shifted, self._size, borderMode=border)

    def _backdrop(self) -> Pixels:
        random, source = self._random, self._original.emptied
        warp = self._warp(random.uniform(0, source.shape[1::-1]), np.divide(self._size, 2))
        image = self._warped(source, warp * self._factor(0.5), cv2.BORDER_REFLECT)
        if random.random() < 0.5:
            return image
        mixture = np.eye(3)[random.permutation(3)] * np.exp(random.normal(0, 0.35, 3))
        image = cv2.transform(image[:: random.choice([1, -1])], mixture)
        return 255 - image if random.random() < 0.25 else image

    def _cover(self, centre: Floats, length: float) -> None:
        """Draw a blob, of one colour or of some background."""
        random = self._random
        angles = np.sort(random.uniform(0, 2 * math.pi, random.choice([4, 6, 24])))
        lengths = length / 2 * np.array([self._factor(0.5), self._factor(0.5)])
        corners = centre + np.column_stack([np.cos(angles), np.sin(angles)]) * lengths
        mask = np.zeros(self._owners.shape, np.uint8)
        cv2.fillPoly(mask, [corners.astype(np.int32)], (255,))
        layer = self._backdrop()
        if random.random() < 0.6:
            colour = (random.uniform(0, 170) + random.uniform(-60, 60, 3)).tolist()
            layer = cv2.add(layer // 3, np.array([*colour, 0]))
        self._owners[self._blend(layer, mask)] = -1

    def _blend(self, layer: Pixels, mask: Pixels) -> Pixels:
        """Lay it on with a soft edge, and give the pixels that it now has."""
        soft = cv2.GaussianBlur(mask, (0, 0), self._random.uniform(0.4, 1.0)) / np.float32(255)
        self.image = cv2.blendLinear(np.ascontiguousarray(layer), self.image, soft, 1 - soft)
        return soft > 0.5

    def _streaked(self, image: Pixels) -> Pixels:
        """The blur of fast motion."""
        reach = max(round(self._object_px * self._random.uniform(0.02, 0.13)), 1)
        angle = self._random.normal(0, 0.8)
        way = np.rint(reach * np.array([math.cos(angle), math.sin(angle)])).astype(int)
        kernel = np.zeros((2 * reach + 1,) * 2, np.float32)
        cv2.line(kernel, (reach - way).tolist(), (reach + way).tolist(), (1,))
        return cv2.filter2D(image, -1, kernel / kernel.sum())


def _filled(like: Pixels, boxes: Sequence[Floats] | Floats) -> Pixels:
    mask = np.zeros(like.shape[:2], np.uint8)
    for x1, y1, x2, y2 in np.rint(boxes).clip(0).astype(int):
        mask[y1:y2, x1:x2] = 255
    return mask


def _moved(boxes: Floats, warp: Floats) -> Floats:
    """A tilted object's box lies between that of its box's corners and that of an ellipse."""
    linear = warp[:, :2]
    by_corners = sides(boxes) @ np.abs(linear).T
    by_ellipse = np.sqrt(np.square(sides(boxes)) @ np.square(linear).T)
    return around(centres(boxes) @ linear.T + warp[:, 2], (by_corners + 2 * by_ellipse) / 3)
