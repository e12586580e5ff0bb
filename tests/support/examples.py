"""The examples in the docs, and small stand-ins for the files that they name."""

import re
import shlex
import textwrap
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from support import shapes, toy

import stillthere
from stillthere.video import VideoWriter

CHECKOUT = Path(__file__).parents[2]
PAGES = [*sorted(CHECKOUT.glob("*.md")), *sorted(CHECKOUT.glob("docs/**/*.md"))]

BALL = (364, 426, 438, 502)
CUPS = (312, 284, 470, 531), (575, 296, 734, 541), (834, 296, 994, 542)

_FENCE = re.compile(r"^ *```(\S*)[^\n]*\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
_COMMAND = re.compile(
    r"^(\$ )?(\w+=\S+ )*(\S+/)?(stillthere|python[\d.]*|pip|make) |\| stillthere "
)


class Block(NamedTuple):
    language: str
    text: str
    line: int


def blocks(page_text):
    """A block with no language counts as shell if it holds a command."""
    for found in _FENCE.finditer(page_text):
        language, text = found[1], textwrap.dedent(found[2])
        has_command = any(map(_COMMAND.search, text.splitlines()))
        if language in ("bash", "shell") or (language in ("", "text") and has_command):
            language = "sh"
        yield Block(language, text, page_text.count("\n", 0, found.start()) + 2)


def commands(text):
    """Each command's words. A pipe's commands come one after the other."""
    for line in text.replace("\\\n", " ").splitlines():
        words = []
        for word in [*shlex.split(line.removeprefix("$ "), comments=True), "&"]:
            if word in ("|", "&&", "&"):
                yield from [words] if words else []
                words = []
            elif words or not re.match(r"\w+=", word):
                words.append(word)


class MaskedSource(toy.ColorSource):
    """The toy's source, with the pixels of what it sees."""

    def observe(self, frame, believed):
        seen = super().observe(frame, believed)
        channels = {object_id: channel for object_id, channel, _ in self.channels}
        masked = (
            replace(own, mask=stillthere.Mask.from_array(frame.image[..., channels[own.id]] > 150))
            for own in seen.sightings
        )
        return replace(seen, sightings=tuple(masked))


class Props:
    """Makes what an example reads, in the working folder, unless an earlier example wrote it."""

    def __init__(self, page_text):
        self._page_text = page_text
        self._is_toy = not re.search(", ?".join(map(str, BALL)), page_text)
        self._makers = {
            r".*\.mp4": self.video,
            r".*\.stillthere\.json": self._project,
            r"night/": lambda folder: self.video(folder / "monday.mp4"),
            r"boxes\.csv": self._batch_table,
            r"det\.txt|gt\.txt": self._walker,
        }

    def provide(self, names):
        for name in names:
            for pattern, make in self._makers.items():
                if re.fullmatch(pattern, name) and not Path(name).exists():
                    make(Path(name))

    def picture(self, index, name):
        """The mice, the toy game at 640x480, or a still of the real game that a page points at."""
        if name == "mice":
            return _mice(index)
        if self._is_toy:
            return cv2.resize(toy.image(index), (640, 480), interpolation=cv2.INTER_NEAREST)
        image = cv2.resize(shapes.TABLE // 2, (1280, 720))
        image[..., 0] += 40  # The toy's source takes a box on the table for the red ball.
        for x1, y1, x2, y2 in CUPS:
            corners = [(x1 + 30, y1), (x2 - 30, y1), (x2, y2), (x1, y2)]
            cv2.fillPoly(image, [np.int32(corners)], (20, 40, 230))
        if index < 30 or name != "game":
            cv2.circle(image, np.int32(stillthere.Box(*BALL).center), 37, (240, 30, 20), -1)
        return image

    def video(self, path):
        length = toy.LENGTH if self._is_toy else 38 if path.stem == "game" else 12
        with VideoWriter(path, self.picture(0, path.stem).shape[1::-1], toy.FPS) as writer:
            for index in range(length):
                writer.write(self.picture(index, path.stem))

    def _shown(self, language):
        return next(block.text for block in blocks(self._page_text) if block.language == language)

    def _project(self, path):
        path.write_text(self._shown("json"))
        self.provide([path.name.removesuffix(".stillthere.json")])

    def _batch_table(self, path):
        path.write_text(self._shown("csv"))
        self.provide(line.partition(",")[0] for line in self._shown("csv").splitlines())

    def _walker(self, path):
        """One object walks to the right, and is not detected from x = 280 to 370."""
        is_truth = path.stem == "gt"
        frames = (n for n in range(1, 70) if is_truth or not 30 <= n < 45)
        object_id, rest = (1, "1,1,1") if is_truth else (-1, "0.9")
        path.write_text(
            "".join(f"{n},{object_id},{100 + 6 * n},220,30,30,{rest}\n" for n in frames)
        )


def _mice(index):
    """A red one runs through the nest, and a green one sits in its corner."""
    image = np.full((480, 640, 3), 60, np.uint8)
    image[420 - 5 * index : 460 - 5 * index, 320:360] = (255, 0, 0)
    image[60:100, 500:540] = (0, 255, 0)
    image[180:300, 280:400] = 110
    return image
