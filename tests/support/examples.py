"""The examples in the docs, and small stand-ins for the files that they name."""

import re
import shlex
import textwrap
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from support import shapes, toy
from support.command import run

import stillthere
from stillthere.research.splits import Split
from stillthere.simulation.cater import WorldSettings, draw_world
from stillthere.simulation.rendering import render
from stillthere.tracking.marks import Mark
from stillthere.tracking.project import Project
from stillthere.tracking.project_file import project_text
from stillthere.video import VideoWriter

CHECKOUT = Path(__file__).parents[2]
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/**/*.md"))]

TOY_BALL = tuple(4 * edge for edge in toy.BALL)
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
            r"ball\.csv": self._result,
            r"det\.txt|mice\.csv": self._detections,
            r"cups\.safetensors": self._detector,
            r".*/(train|val|test)_data": self._split,
        }

    def provide(self, names):
        for name in names:
            for pattern, make in self._makers.items():
                if re.fullmatch(pattern, name) and not Path(name).exists():
                    make(Path(name))

    def picture(self, index, name="game"):
        """The toy game at 640x480, or a still of the real game that other pages point at."""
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
        length = toy.LENGTH if self._is_toy else 38 if path.stem in ("game", "night") else 12
        with VideoWriter(path, self.picture(0).shape[1::-1], toy.FPS) as writer:
            for index in range(length):
                writer.write(self.picture(index, path.stem))

    def _project(self, path):
        video = Path(path.name.removesuffix(".stillthere.json"))
        self.provide([video.name])
        ball = Mark(1, "ball", "target", 0, stillthere.Box(*TOY_BALL), None)
        project = Project(video, (ball,))
        path.write_text(project_text(project, path))

    def _batch_table(self, path):
        text = next(block.text for block in blocks(self._page_text) if block.language == "csv")
        path.write_text(text)
        self.provide(line.partition(",")[0] for line in text.splitlines())

    def _result(self, path):
        stillthere.track(toy.write_video(Path("toy.mp4")), {"ball": toy.BALL}, output=path)

    def _detections(self, path):
        """One object walks to the right, and is unseen from x = 280 to 370."""
        rows = [f"{n},-1,{100 + 6 * n},220,30,30,0.9" for n in range(1, 70) if not 30 <= n < 45]
        header = ["frame,id,x,y,w,h,score"] if path.suffix == ".csv" else []
        path.write_text("\n".join([*header, *rows]) + "\n")

    def _detector(self, path):
        self.provide(["first.mp4"])
        stillthere.teach("first.mp4", {0: {"ball": BALL, "cup": list(CUPS)}}, output=path)

    def _split(self, folder):
        part = folder.name.removesuffix("_data")
        assert run("simulate", folder.parent, f"--{part}", 1).code == 0
        if "--detector" in self._page_text or "tracker" in self._page_text:
            split, (image,) = (
                Split(folder),
                render(draw_world(WorldSettings(), 0).scene, frames=[0]),
            )
            with VideoWriter(split.video_path(*split.labelled_names()), (320, 240), 24) as writer:
                for _ in range(300):
                    writer.write(image)
