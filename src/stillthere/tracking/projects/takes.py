"""Takes: what the source saw, forwards and backwards from marks on one frame.

They are kept beside the project, so that no picture is looked at twice for the same mark.
"""

from __future__ import annotations

import hashlib
import json
import warnings
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from stillthere.core.errors import InputError
from stillthere.core.progress import Progress
from stillthere.core.rows import TrackedFrame
from stillthere.core.sightings import FrameSightings
from stillthere.formats.sightings import read_sightings, write_sightings
from stillthere.tracking.loop import Loop, Settings
from stillthere.tracking.pointing import Pointing
from stillthere.tracking.projects.project import Mark, Project
from stillthere.video import Video

Watch = Callable[[TrackedFrame], None]
"""Is shown each frame's live rows as they come."""


@dataclass(slots=True, eq=False)
class Take:
    keys: tuple[str, ...]
    """Its marks. The first has the id 1."""
    forwards: list[FrameSightings] = field(default_factory=list)
    backwards: list[FrameSightings] = field(default_factory=list)
    is_whole: bool = False
    """Whether it runs to both ends of the video."""

    def id_of(self, mark: Mark) -> int:
        return self.keys.index(mark.key) + 1

    @property
    def span(self) -> tuple[int, int]:
        """Its first and last frame."""
        return (self.backwards or self.forwards[:1])[-1].index, self.forwards[-1].index


@dataclass(frozen=True, slots=True)
class Need:
    """A take that is still to be made."""

    marks: tuple[Mark, ...]
    names: tuple[str, ...]
    first: int = 0
    last: int | None = None
    """None for the whole video."""
    is_enough: Callable[[Sequence[FrameSightings]], bool] | None = field(
        default=None, compare=False
    )
    """Ends a pass early."""


class Takes:
    """The folder `NAME.stillthere.sightings`. Deleting it costs only the time to track again."""

    def __init__(self, project_path: Path, project: Project) -> None:
        self.version = 0
        self._folder = project_path.with_suffix(".sightings")
        settings = project.settings.to_json()
        self._prefix = _digest(
            project.fingerprint, project.fps, settings["segmenter"], settings["quality"]
        )
        self._takes: dict[Path, Take] = {}
        for path in sorted(self._folder.glob(f"{self._prefix}-*.jsonl")):
            self._load(path)

    def best(self, mark: Mark) -> Take | None:
        """The longest take from this mark, and of those the one with the most marks."""
        takes = [take for _, take in sorted(self._takes.items()) if mark.key in take.keys]
        return max(takes, key=lambda take: (*_length(take), len(take.keys)), default=None)

    def keep(self, take: Take) -> None:
        stem = f"{self._prefix}-{_digest(take.keys)}"
        part = self._folder / f"{stem}-part.jsonl"
        path = self._folder / f"{stem}.jsonl" if take.is_whole else part
        self._takes = {key: kept for key, kept in self._takes.items() if key != part} | {path: take}
        self.version += 1
        names = dict(enumerate(take.keys, 1))
        write_sightings(path, take.forwards, names=names, backwards=take.backwards)
        if take.is_whole:
            part.unlink(missing_ok=True)

    def _load(self, path: Path) -> None:
        try:
            stored = read_sightings(path)
        except InputError:
            warnings.warn(f"{path} cannot be read, so it will be tracked again.", stacklevel=2)
            return
        if stored.frames:
            passes = list(stored.frames), list(stored.backwards)
            is_whole = not path.stem.endswith("-part")
            self._takes[path] = Take(tuple(stored.names.values()), *passes, is_whole)


def record(
    need: Need, video: Video, settings: Settings, takes: Takes, progress: Progress, watch: Watch
) -> None:
    """Make a take and keep it. If `progress` raises, what was seen until then is kept."""
    start = need.marks[0].frame
    video.frame(start, longest_side=16)  # A project may have been edited by hand.
    prompts = tuple(mark.prompt(number) for number, mark in enumerate(need.marks, 1))
    pointing = Pointing(prompts, dict(enumerate(need.names, 1)))
    take = Take(tuple(mark.key for mark in need.marks))
    side = settings.longest_side(video.size)
    end = None if need.last is None else need.last + 1
    ahead = end or video.frame_count_hint
    total = ahead and max(ahead - need.first, 1)
    passes = [("tracking", take.forwards, lambda: video.frames(start, end, longest_side=side))]
    if start > need.first:
        back = lambda: video.frames_backwards(start, need.first, longest_side=side)  # noqa: E731
        passes.append(("tracking backwards", take.backwards, back))
    earlier, free_id, is_done = takes.best(need.marks[0]), 0, False
    try:
        for stage, seen, open_frames in passes:
            progress(stage, len(take.forwards), total)
            loop = Loop(pointing, settings, free_id)
            with closing(open_frames()) as frames:
                for frame in frames:
                    sightings, tracked = loop.step(frame)
                    seen.append(sightings)
                    watch(tracked)
                    done = len(take.forwards) + max(len(take.backwards) - 1, 0)
                    progress(stage, done, total and max(total, done))
                    if need.is_enough and need.is_enough(seen):
                        break
            free_id = loop.free_id
        take.is_whole, is_done = need.last is None, True
    finally:
        if take.forwards and (is_done or earlier is None or _length(take) > _length(earlier)):
            takes.keep(take)


def _length(take: Take) -> tuple[bool, int]:
    return take.is_whole, len(take.forwards) + len(take.backwards)


def _digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:12]
