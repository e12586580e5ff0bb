"""New pictures from one: the objects moved, turned, half hidden and lit in other ways."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np
from numpy.random import Generator

from stillthere.core.box_arrays import areas, around, centres, clipped, shared_areas, sides
from stillthere.core.frames import Image
from stillthere.detection.equations import Floats
from stillthere.detection.props import Pixels, blob, hand
from stillthere.detection.samples import Truth

CANVAS_PX = 224, 176
CLEAR_SHARE, HIDDEN_SHARE = 0.3, 0.1
"""An object with less in view than the first is doubtful, and than the second is not there."""
ZOOM, STRETCH = 0.95, 0.18
"""The largest changes, as logarithms."""
TILT_DEGREES, TUMBLE_DEGREES, TUMBLED_SHARE = 10, 40, 0.15
LEAST_OBJECT_PX = 11
MOST_PILED = 0.6
"""Two of a class that share more of a box look like one, whose parts would be learned as two."""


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

    @cached_property
    def is_grey(self) -> bool:
        return bool(np.ptp(self.image[::4, ::4], axis=2).max() <= 8)

    @cached_property
    def _busy_places(self) -> tuple[Floats, Floats]:
        grey = cv2.cvtColor(self.emptied, cv2.COLOR_RGB2GRAY)
        edges = np.abs(cv2.Laplacian(grey, cv2.CV_32F))
        colours = (self.image // 32).astype(int) @ (64, 8, 1)
        inside = _filled(self.image, self.truth.boxes) > 0
        own, every = (
            np.bincount(each.ravel(), minlength=512) for each in (colours[inside], colours)
        )
        alike = ((own / (every + 1))[colours] * ~inside).astype(np.float32)
        cues = [
            cv2.blur(cue, (16, 16))[::8, ::8].clip(1e-9).astype(float) for cue in (edges, alike)
        ]
        chances = np.sum([cue / cue.mean() for cue in cues], axis=0).ravel() + 0.5
        return np.argwhere(cues[0])[:, ::-1] * 8.0, chances / chances.sum()

    def somewhere(self, random: Generator) -> Floats:
        """A place in the background, more often among edges or the objects' colours."""
        places, chances = self._busy_places
        return places[random.choice(len(places), p=chances)]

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
        stage.show_around(original.somewhere(random))
    elif random.random() < 0.4:
        stage.show_around(centres(boxes)[random.integers(len(boxes))])
    else:
        stage.show_elsewhere()
        for number in random.integers(len(boxes), size=random.integers(2, 5)):
            stage.paste(number)
    stage.hide_parts()
    image = stage.image
    return _greyed(image) if original.is_grey else image, stage.truth()


def relit(image: Image, random: Generator) -> Image:
    """Another exposure, focus and camera. Hues stay, because they may be what tells classes."""
    gains = np.exp(random.normal(0, 0.14) + random.normal(0, 0.03, 3))
    levels = (np.arange(256)[:, None] / 255) ** math.exp(random.normal(0, 0.14)) * gains * 255
    result: Pixels = cv2.LUT(image, levels.clip(0, 255).astype(np.uint8)[None])
    saturation = math.exp(random.normal(0, 0.12))
    result = cv2.addWeighted(result, saturation, _greyed(result), 1 - saturation, 0)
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
        for _ in range(self._random.choice([0, 3, 8])):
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
        warp, class_id = self._warp(centres(box)[0], place), original.truth.classes[number]
        new = _moved(box, warp)
        alike = np.reshape([each for each, kind, _ in self._placed if kind == class_id], (-1, 4))
        if (shared_areas(new, alike) > MOST_PILED * np.minimum(areas(new), areas(alike))).any():
            return
        layer = np.dstack([self._warped(original.image, warp), self._warped(mask, warp)])
        if random.random() < 0.25:
            layer = self._streaked(layer)
        own = self._blend(layer[..., :3], layer[..., 3])
        whole = np.count_nonzero(mask) * abs(np.linalg.det(warp[:, :2]))
        self._own(own, new[0], class_id, whole)

    def hide_parts(self) -> None:
        random = self._random
        for box, *_ in self._placed:
            angle, chance = random.uniform(0, 2 * math.pi), random.random()
            way, length = sides(box) / 2 * (math.cos(angle), math.sin(angle)), sides(box).mean()
            if chance < 0.15:
                self._cover(centres(box) + way, length * random.uniform(0.4, 1.1))
            elif chance < 0.45:
                self._reach(centres(box) + way * random.uniform(0.3, 1.5), length * 0.7, 0.5)
        if random.random() < 0.5:
            self._reach(random.uniform(0, self._size), self._object_px * 0.9, 0.9)
        if random.random() < 0.4:
            self._shade()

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
        random, stretch = self._random, self._factor(STRETCH * self._strength)
        zoom = math.exp(random.triangular(-1, 0, 1) * ZOOM * self._strength)
        zoom = max(zoom, min(LEAST_OBJECT_PX / self._object_px, 1))
        usual_tilt = TUMBLE_DEGREES if random.random() < TUMBLED_SHARE else TILT_DEGREES
        tilt = math.radians(random.normal(0, usual_tilt * self._strength))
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
        warp = self._warp(self._original.somewhere(random), np.divide(self._size, 2))
        image = self._warped(source, warp, cv2.BORDER_REFLECT)
        if random.random() < 0.5:
            return image
        mixture = np.eye(3)[random.permutation(3)] * np.exp(random.normal(0, 0.35, 3))
        image = cv2.transform(image[:: random.choice([1, -1])], mixture)
        return 255 - image if random.random() < 0.25 else image

    @cached_property
    def _scraps(self) -> Pixels:
        return self._backdrop()

    def _cover(self, centre: Floats, length: float) -> None:
        """Draw a blob, of one colour or of some background."""
        random = self._random
        mask = blob(self._size, centre, length, random)
        layer = np.roll(self._scraps, random.integers(self._size[::-1]), (0, 1))
        if random.random() < 0.6:
            colour = (random.uniform(0, 170) + random.uniform(-60, 60, 3)).tolist()
            layer = cv2.add(layer // 3, np.array([*colour, 0]))
        self._owners[self._blend(layer, mask)] = -1

    def _reach(self, place: Floats, palm_px: float, spread: float) -> None:
        layer = hand(self._size, place, palm_px * self._factor(spread), self._random)
        if self._random.random() < 0.3:
            layer = self._streaked(layer)
        colours = cv2.addWeighted(layer[..., :3], 1, _greyed(self._scraps), 0.1, -12)
        self._owners[self._blend(colours, layer[..., 3])] = -1

    def _shade(self) -> None:
        """Soft shadows and patches of light."""
        gains = np.exp(self._random.normal(-0.08, 0.22, (4, 5, 1))).repeat(3, 2).astype(np.float32)
        spread = cv2.resize(gains, self._size, interpolation=cv2.INTER_CUBIC)
        self.image = cv2.multiply(self.image, spread, dtype=cv2.CV_8U)

    def _blend(self, layer: Pixels, mask: Pixels) -> Pixels:
        """Lay it on with a soft edge, and give the pixels that it now has."""
        soft = cv2.GaussianBlur(mask, (0, 0), self._random.uniform(0.4, 1.0))
        x, y, width, height = cv2.boundingRect(soft)
        if width:
            part = np.s_[y : y + height, x : x + width]
            share = soft[part] / np.float32(255)
            self.image[part] = cv2.blendLinear(layer[part], self.image[part], share, 1 - share)
        return soft > 127

    def _streaked(self, image: Pixels) -> Pixels:
        """The blur of fast motion."""
        reach = max(round(self._object_px * self._random.uniform(0.02, 0.13)), 1)
        angle = self._random.normal(0, 0.8)
        way = np.rint(reach * np.array([math.cos(angle), math.sin(angle)])).astype(int)
        kernel = np.zeros((2 * reach + 1,) * 2, np.float32)
        cv2.line(kernel, (reach - way).tolist(), (reach + way).tolist(), (1,))
        return cv2.filter2D(image, -1, kernel / kernel.sum())


def _greyed(image: Pixels) -> Pixels:
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)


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
