"""The open project: every change is on disk before it is acknowledged."""

from __future__ import annotations

import hashlib
import threading
from collections.abc import Callable
from typing import Any

from stillthere.core.errors import InputError, StillthereError
from stillthere.core.outputs import atomic_text
from stillthere.tracking.project import Project
from stillthere.tracking.project_file import (
    inputs_to_json,
    parse_document,
    project_text,
    with_inputs,
)
from stillthere.web.changes import Inputs, Json


class UnusableFileError(StillthereError):
    """The fault is a file's and not the request's, which can be sent again once it is mended."""


class Editor:
    """A revision is a digest of the file, so it outlives the server and notices other writers."""

    def __init__(self, project: Project, fitted: Callable[[Project], Project]) -> None:
        """`fitted` checks a project against the video."""
        assert project.path
        self.path = project.path
        self.project = project
        self._fitted = fitted
        self._content = self._read()
        self._lock = threading.RLock()

    @property
    def revision(self) -> str:
        return hashlib.sha256(self._content).hexdigest()[:16]

    def to_json(self) -> Json:
        with self._lock:
            self._take_up_the_file()
            return {
                "revision": self.revision,
                "isRemoved": bool(self._content) and not self.path.exists(),
                **inputs_to_json(self.project, by_id=True),
            }

    def change(self, changes: Any, is_strict: bool) -> Json:
        """Make all of them or none, on the project as it now is on disk."""
        with self._lock:
            inputs = Inputs(self.to_json(), is_strict)
            project = with_inputs(self.project, inputs.changed(changes), "The change")
            self._save(self._fitted(project))
            return {"project": self.to_json(), "added": inputs.added}

    def save(self) -> None:
        """Write the project as it is: its settings may differ from the file's."""
        with self._lock:
            self._save(self.project)

    def _take_up_the_file(self) -> None:
        content = self._read()
        if not content or content == self._content:
            return
        try:
            document = parse_document(content, self.path)
            about, own = document.get("video"), (None, self.project.fingerprint)
            if isinstance(about, dict) and about.get("fingerprint") not in own:
                raise InputError(f"{self.path} is now about another video.\nOpen it again.")
            project = self._fitted(with_inputs(self.project, document, self.path))
        except InputError as error:
            raise UnusableFileError(str(error)) from error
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
