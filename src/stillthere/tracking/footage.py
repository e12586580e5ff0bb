"""A project's input, opened: its frames, its source, and what tells it from any other."""

from __future__ import annotations

import os
import secrets
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from stillthere.core.addresses import shown
from stillthere.core.boxes import UNBOUNDED, Size
from stillthere.core.errors import InputError
from stillthere.core.frames import Frame
from stillthere.core.questions import LAST_FRAME
from stillthere.formats.claims import Origin, digest_of
from stillthere.formats.frame_names import as_runs
from stillthere.sources import setup_for
from stillthere.sources.setup import Setup
from stillthere.tracking.marks import Mark
from stillthere.tracking.project import Project
from stillthere.video import Video, open_video
from stillthere.video.stream import Skipped, Stream, is_stream


class Footage:
    """A stream is not opened until `connected`, because it runs on while the models load."""

    def __init__(self, project: Project) -> None:
        self.setup: Setup = setup_for(project.settings)
        self.is_stream = is_stream(project.video)
        self.setup.is_live = project.live or self.is_stream
        self.setup.is_corrected = bool(project.corrections)
        self.stream: Stream | None = None
        self.video: Video | None = None
        self.pictures: Video | None = None
        """The video, unless there are only boxes."""
        self._given, self._fps = project.video, project.fps
        if self.is_stream:
            if self.setup.crowd and not callable(project.settings.detections):
                raise InputError("--detections does not go with a stream.\nGive its recording.")
            return
        self.pictures = None if project.video is None else _checked_video(project)
        self.video = self.setup.open(self.pictures, project.fps, bool(project.with_role("shelter")))

    @property
    def name(self) -> str:
        if isinstance(self._given, str | os.PathLike):
            return "standard input" if os.fspath(self._given) == "-" else shown(self._given)
        return self._opened.name

    @property
    def size(self) -> Size:
        return self._opened.size

    @property
    def known_size(self) -> Size | None:
        return None if self.size == UNBOUNDED else self.size

    @property
    def fps(self) -> float:
        return self._opened.fps

    @property
    def lasting_video(self) -> Video | None:
        """The video, if it can be read twice."""
        return self.pictures if self.pictures and self.pictures.digest() else None

    @property
    def files(self) -> list[Path]:
        own = [self.video.path, *self.video.files] if self.video and self.video.path else []
        return [*own, *self.setup.files]

    @cached_property
    def facts(self) -> dict[str, Any]:
        """For the meta file. What can be read only once is like no other input.

        The last of the digests in `input` stands for all that the sightings are made from.
        """
        digests = self.setup.digests or [self.video.digest() if self.video else None]
        if self.setup.digests and (video := self.lasting_video):
            digests = [*digests, digest_of(digests[-1], video.digest())]
        digest = " ".join(own or secrets.token_hex(12) for own in digests)
        facts = {"source": self.name, "input": digest, **self.setup.facts(self.name)}
        if self.pictures and self.pictures.pixel_aspect != 1:
            facts["pixel_aspect"] = self.pictures.pixel_aspect
        if self.pictures and self.pictures.frame_names:
            facts["frame_names"] = as_runs(enumerate(self.pictures.frame_names))
        return facts

    @property
    def origin(self) -> Origin:
        return Origin.of(self.facts)

    def connected(self, project: Project) -> Project:
        """Open the stream, and check the project against its first picture."""
        self.setup.load()
        self.stream = Stream(self._given, self._fps)
        try:
            return project.within(self.size)
        except InputError:
            self.stream.close()
            raise

    def completed(self, project: Project) -> Project:
        """With the targets that the source finds by itself, and checked against the pictures."""
        if self.setup.classes and not project.with_role("target"):
            classes = [Mark(-1, name, "target", project.start) for name in self.setup.classes]
            project = replace(project, next_id=1).adding(classes)
        if not project.with_role("target") and not self.setup.crowd:
            raise InputError(
                "There is nothing to track.\n"
                "Point at the object with --box X1,Y1,X2,Y2 or --point X,Y."
            )
        if self.pictures and not self.setup.crowd:
            self.pictures.frame(project.last_frame, longest_side=16)  # Refuses one past the end.
        return project.within(self.size) if self.video else project

    def frames(
        self, start: int, limit: int, is_backwards: bool
    ) -> Generator[Frame | Skipped, None, None]:
        """From `start` as far as the frame `limit`, or the input's own end."""
        side, end = self.setup.longest_side(self.size), None if limit >= LAST_FRAME else limit + 1
        frames: Any
        if is_backwards and self.video:
            frames = self.video.frames_backwards(start, limit, longest_side=side)
        else:
            frames = self._opened.frames(start, end, longest_side=side)
        with closing(frames):
            yield from frames

    @property
    def _opened(self) -> Video | Stream:
        opened = self.video or self.stream
        assert opened is not None
        return opened


def _checked_video(project: Project) -> Video:
    path = project.path
    if path and isinstance(project.video, Path) and not os.path.exists(project.video):  # noqa: PTH110
        raise InputError(
            f"{path} is about {project.video}, which is not there.\n"
            f"Put the video back, or say where it is now: stillthere open VIDEO --project {path}"
        )
    video = open_video(project.video, project.fps)
    if project.fingerprint and video.fingerprint() != project.fingerprint:
        raise InputError(
            f"{path} was made for another video than {video.name}.\n"
            "Put that video back, or begin a new project with --project FILE."
        )
    return video
