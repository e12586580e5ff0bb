"""The open project: every change is on disk before it is acknowledged, and can be undone."""

from __future__ import annotations

import hashlib
import threading
from collections import deque
from typing import Any

from stillthere.core.boxes import Size
from stillthere.core.errors import InputError, StillthereError
from stillthere.core.outputs import atomic_text
from stillthere.tracking.project import Project
from stillthere.tracking.project_file import (
    inputs_to_json,
    parse_document,
    project_text,
    with_inputs,
)

UNDO_STEPS = 500


class ConflictError(StillthereError):
    """A change was made to a project that has since been changed by someone else."""


class Editor:
    """A revision is a digest of the file, so it outlives the server and notices other writers."""

    def __init__(self, project: Project, size: Size) -> None:
        assert project.path
        self.path = project.path
        self.project = project
        self._size = size
        self._content = self._read()
        self._undo: deque[Project] = deque(maxlen=UNDO_STEPS)
        self._redo: deque[Project] = deque()
        self._lock = threading.RLock()

    @property
    def revision(self) -> str:
        return hashlib.sha256(self._content).hexdigest()[:16]

    def to_json(self) -> dict[str, Any]:
        with self._lock:
            self._take_up_the_file()
            history = {"canUndo": bool(self._undo), "canRedo": bool(self._redo)}
            return {
                "revision": self.revision,
                **inputs_to_json(self.project, by_id=True),
                **history,
            }

    def change(self, revision: object, project: Project) -> dict[str, Any]:
        with self._lock:
            self._check(revision)
            if (earlier := self.project) != project:
                self._save(project)
                self._undo.append(earlier)
                self._redo.clear()
            return self.to_json()

    def step(self, revision: object, *, is_undo: bool) -> dict[str, Any]:
        with self._lock:
            self._check(revision)
            source, other = (self._undo, self._redo) if is_undo else (self._redo, self._undo)
            if source:
                earlier = self.project
                self._save(source[-1])
                source.pop()
                other.append(earlier)
            return self.to_json()

    def save(self) -> None:
        """Write the project as it is: its settings may differ from the file's."""
        with self._lock:
            self._save(self.project)

    def _check(self, revision: object) -> None:
        self._take_up_the_file()
        if revision != self.revision:
            raise ConflictError(
                "The project was changed in another tab or program, so this change was not saved.\n"
                "The page now shows the saved project. Make the change again if it still applies."
            )

    def _take_up_the_file(self) -> None:
        content = self._read()
        if not content or content == self._content:
            return
        document = parse_document(content, self.path)
        project = with_inputs(self.project, document, self.path).within(self._size)
        about = document.get("video")
        if isinstance(about, dict) and about.get("fingerprint") not in (None, project.fingerprint):
            raise InputError(f"{self.path} is now about another video.\nOpen it again.")
        self._undo.append(self.project)
        self._redo.clear()
        self.project, self._content = project, content

    def _read(self) -> bytes:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return b""

    def _save(self, project: Project) -> None:
        text = project_text(project, self.path)
        with atomic_text(self.path) as file:
            file.write(text)
        self.project, self._content = project, text.encode()
