"""A game of two like cups under a camera that sways, and a detector that sees it by colour."""

import cv2
import numpy as np
from support import toy

from stillthere.detection.base import Detector
from stillthere.video import VideoWriter

SIZE, LENGTH = (240, 160), 90
FLOOR = cv2.resize(np.random.default_rng(0).integers(40, 120, (40, 60, 3), np.uint8), SIZE)


def image(index):
    """The toy game's cup carries the ball, and meanwhile another cup passes behind it."""
    picture = FLOOR.copy()
    other = toy.cup_box(20).moved(150 - round(130 * toy.ramp(index, 25, 65)), -3)
    things = (toy.ball_box(index), (255, 0, 0)), (other, (0, 255, 0))
    for (x1, y1, x2, y2), colour in (*things, (toy.cup_box(index), (0, 0, 255))):
        picture[y1 + 20 : y2 + 20, x1 + 20 : x2 + 20] = colour
    return np.roll(picture, round(9 * np.sin(index / 7)), axis=1)


def write_video(path):
    with VideoWriter(path, SIZE, toy.FPS, crf=10) as writer:
        for index in range(LENGTH):
            writer.write(image(index))
    return path


class ColorDetector(Detector):
    method, classes, longest_side = "colours", ("ball", "cup"), max(SIZE)

    def _find(self, image):
        boxes, kinds = [], []
        for channel, kind in enumerate((0, 1, 1)):
            x, y, width, height = cv2.boundingRect(np.uint8(image[..., channel] > 190))
            if min(width, height) >= 5:
                boxes.append((x, y, x + width, y + height))
                kinds.append(kind)
        boxes = np.array(boxes, float).reshape(-1, 4)
        scores = 0.95 - boxes[:, 0] % 7 / 20
        return boxes, scores, np.array(kinds, np.int64), scores > 0.5

    def _contents(self):
        return {}, {}
