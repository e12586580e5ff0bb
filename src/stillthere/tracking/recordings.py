"""What a source saw, forwards and backwards from some marks, and where that is kept."""

from __future__ import annotations

import hashlib
import json
import threading
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from stillthere.core.errors import InputError
from stillthere.core.questions import Question, StoredSightings
from stillthere.core.sightings import FrameSightings
from stillthere.core.trajectories import Trajectory, trajectories
from stillthere.formats.sightings import (
    read_question,
    read_sightings,
    sightings_spool,
    write_sightings,
)
from stillthere.formats.spool import Spool

UNFINISHED = "-part"


@dataclass(eq=False, slots=True)
class Recording:
    keys: Mapping[int, str]
    """Its marks, by their ids in it."""
    targets: tuple[int, ...] = ()
    forwards: Spool[FrameSightings] = field(default_factory=sightings_spool)
    backwards: Spool[FrameSightings] = field(default_factory=sightings_spool)
    is_done: bool = False
    _tracks: tuple[int, dict[int, Trajectory]] | None = None

    @classmethod
    def read(cls, path: Path) -> Recording:
        seen = read_sightings(path)
        assert isinstance(seen.frames, Spool) and isinstance(seen.backwards, Spool)
        is_done = not path.stem.endswith(UNFINISHED)
        return cls(seen.question.names, seen.question.targets, seen.frames, seen.backwards, is_done)

    def __len__(self) -> int:
        return len(self.forwards) + len(self.backwards)

    @property
    def question(self) -> Question:
        return Question(self.targets, self.keys)

    @property
    def tracks(self) -> dict[int, Trajectory]:
        if self._tracks is None or self._tracks[0] != len(self):
            self._tracks = len(self), trajectories(f for own in self.passes for f in own)
        return self._tracks[1]

    @property
    def passes(self) -> tuple[Spool[FrameSightings], Spool[FrameSightings]]:
        return self.forwards, self.backwards

    def id_of(self, key: str) -> int:
        return next(object_id for object_id, own in self.keys.items() if own == key)

    def frame_on(self, index: int, is_backwards: bool) -> FrameSightings | None:
        frames = self.passes[is_backwards]
        place = (index - frames[0].index) * (-1 if is_backwards else 1) if frames else -1
        return frames[place] if 0 <= place < len(frames) else None


class Recordings:
    """A folder of them, or only memory. Deleting the folder costs only the time to track again.

    Their names begin with the first of `prefixes`. Files with the others are read too.
    """

    def __init__(self, folder: Path | None = None, prefixes: Sequence[str] = ("0",)) -> None:
        self.folder, self._prefixes = folder, prefixes
        self._loaded: dict[str, Recording | None] = {}
        self._keys: dict[str, Mapping[int, str]] = {}
        self._stamps: dict[str, tuple[int, int]] = {}
        self._busy: str | None = None
        self._changes = 0
        self._lock = threading.RLock()

    def version(self) -> int:
        """Changes whenever they have, also by another program."""
        with self._lock:
            self._scan()
            return self._changes

    def best(self, key: str) -> Recording | None:
        """Of those from this mark: one that is done, and then the one with the most marks."""
        with self._lock:
            self._scan()
            names = [name for name, keys in self._keys.items() if key in keys.values()]
            names.sort(key=lambda name: (name.endswith(UNFINISHED), -len(self._keys[name]), name))
            return next((own for own in map(self._load, names) if own is not None), None)

    def name_of(self, keys: Mapping[int, str]) -> str:
        return f"{self._prefixes[0]}-{short_digest(list(keys.items()))}"

    def path_of(self, name: str) -> Path:
        assert self.folder
        return self.folder / f"{name}.jsonl"

    def begin(self, keys: Mapping[int, str]) -> None:
        """Its unfinished file is about to grow, which is no news."""
        with self._lock:
            self._busy = self.name_of(keys) + UNFINISHED

    def keep(self, recording: Recording, on_disk: bool) -> None:
        """An unfinished one is on disk as far as its last checkpoint."""
        stem = self.name_of(recording.keys)
        name = stem if recording.is_done else stem + UNFINISHED
        with self._lock:
            if self.folder and on_disk and recording.is_done:
                seen = StoredSightings(*recording.passes, recording.question)
                write_sightings(self.path_of(name), seen)
                self.path_of(stem + UNFINISHED).unlink(missing_ok=True)
            self._forget(stem + UNFINISHED)
            self._loaded[name], self._keys[name], self._busy = recording, recording.keys, None
            if stamp := self._stamp(name):
                self._stamps[name] = stamp

    def _scan(self) -> None:
        folder = self.folder
        files = (
            (f for own in self._prefixes for f in folder.glob(f"{own}-*.jsonl")) if folder else ()
        )
        for name in sorted({*(file.stem for file in files), *self._stamps} - {self._busy}):
            stamp = self._stamp(name)
            if stamp != self._stamps.get(name):
                self._forget(name)
                if stamp:
                    self._stamps[name] = stamp
                    with suppress(InputError):
                        self._keys[name] = read_question(self.path_of(name)).names

    def _stamp(self, name: str) -> tuple[int, int] | None:
        try:
            facts = self.path_of(name).stat() if self.folder else None
        except FileNotFoundError:
            return None
        return facts and (facts.st_size, facts.st_mtime_ns)

    def _forget(self, name: str) -> None:
        self._changes += 1
        for record in (self._loaded, self._keys, self._stamps):
            record.pop(name, None)

    def _load(self, name: str) -> Recording | None:
        if name not in self._loaded:
            self._loaded[name] = None
            try:
                self._loaded[name] = Recording.read(self.path_of(name))
            except InputError:
                if not name.endswith(UNFINISHED):
                    message = f"{self.path_of(name)} cannot be read, so it will be tracked again."
                    warnings.warn(message, stacklevel=2)
        return self._loaded[name]


def short_digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:12]
