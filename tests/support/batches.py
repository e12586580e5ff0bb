"""Small batches of the toy game, with a source that can end its own process."""

import csv
import os
import signal
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from support import toy

from stillthere.batch import running

KILLED_ONCE, KILLED_ALWAYS, RAISES = 71, 72, 73
"""Names of targets, which say what befalls the worker half way through their video."""


class FragileSource(toy.ColorSource):
    def __init__(self, notes, prompts, first_free_id):
        super().__init__(prompts, first_free_id)
        self.notes, self.fate = notes, prompts[0].id
        (notes / f"process-{os.getpid()}").touch()

    def observe(self, frame, believed):
        if frame.index == toy.LENGTH // 2:
            if self.fate == RAISES:
                raise ZeroDivisionError("a bug")
            killed = self.notes / f"killed-{self.fate}"
            if self.fate == KILLED_ALWAYS or (self.fate == KILLED_ONCE and not killed.exists()):
                killed.touch()
                os.kill(os.getpid(), signal.SIGKILL)
        return super().observe(frame, believed)


@dataclass
class Night:
    """A folder of videos, whose table is `boxes.csv`."""

    folder: Path

    @classmethod
    def begin(cls, folder, monkeypatch):
        """Work in `folder`, and have the command send its workers the fragile source."""
        monkeypatch.chdir(folder)
        (folder / "notes").mkdir()
        source = partial(FragileSource, folder / "notes")
        monkeypatch.setattr(running, "run_batch", partial(_run_with, source, running.run_batch))
        return cls(folder)

    def list(self, **targets):
        """For each video's name, the name of its ball."""
        lines = ["video,name,x1,y1,x2,y2"]
        for video, target in targets.items():
            if not (path := self.folder / f"{video}.mp4").exists():
                toy.write_video(path)
            lines.append(",".join(map(str, (path.name, target, *toy.BALL))))
        (self.folder / "boxes.csv").write_text("\n".join(lines) + "\n")

    def notes(self, kind):
        return sorted((self.folder / "notes").glob(f"{kind}-*"))


def _run_with(source, run_batch, recipe, *args, **options):
    if recipe.project.settings.detector is None:
        settings = replace(recipe.project.settings, source=source)
        recipe = replace(recipe, project=replace(recipe.project, settings=settings))
    return run_batch(recipe, *args, **options)


def summary(folder="results"):
    with Path(folder, "summary.csv").open(encoding="utf-8", newline="") as file:
        return {Path(row["video"]).stem: row for row in csv.DictReader(file)}


def statuses(folder="results"):
    return {name: row["status"] for name, row in summary(folder).items()}


def rows(folder):
    files = Path(folder).glob("*.csv")
    return {
        file.name: file.read_bytes() for file in files if file.stem not in ("summary", "measures")
    }
