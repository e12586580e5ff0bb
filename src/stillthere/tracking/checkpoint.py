"""What lets a run go on after a stop: a journal of its sightings, and its source's state.

The journal only grows, and the checkpoint says how many of its bytes count. So a kill at any
moment leaves a state that some frame really had.
"""

from __future__ import annotations

import logging
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from stillthere.core.errors import InputError, StillthereError
from stillthere.core.outputs import AnyPath
from stillthere.core.seam import Snapshot
from stillthere.formats.sightings import frame_line, header_line
from stillthere.formats.snapshots import read_snapshot, write_snapshot
from stillthere.tracking.recordings import Recording

LOG = logging.getLogger("stillthere")

CHECKPOINT, ROWS = "checkpoint.npz", "rows.csv"
CHECKPOINT_EVERY_S = 5.0
CHECKPOINT_SHARE = 0.02
"""The most of a run's time that goes to checkpoints."""
WORTH_KEEPING_S = 120.0
"""A new run does not silently replace an unfinished one that has worked for this long."""
_OUR_FILES = re.compile(r"(rows\.|journal-|checkpoint\.|lock|\.|0-[0-9a-f]{12})")


class Checkpoint:
    """`identity` is what must stay the same for it to hold."""

    def __init__(self, folder: Path, identity: dict[str, Any]) -> None:
        self.path = folder / CHECKPOINT
        self.is_lasting = False
        """Whether the folder is to outlive a run that ends well."""
        self._identity = identity
        self._saved: Snapshot | None = None
        self._journaled = (0, 0)
        self._started_at = time.monotonic()
        self._due_at = self._started_at + CHECKPOINT_EVERY_S

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due_at

    @property
    def state(self) -> Snapshot:
        """What the earlier run saved beside its journal."""
        return self._saved["state"] if self._saved else {}

    def take_up(self) -> None:
        """Go on from the folder's checkpoint, if it has one."""
        if not self.path.exists():
            return
        try:
            saved = read_snapshot(self.path, "checkpoint")
        except InputError as error:
            raise self._damaged() from error
        changed = [key for key, own in self._identity.items() if saved["identity"].get(key) != own]
        if changed:
            raise InputError(
                f"The run in {self.path.parent} differs from this one in: {', '.join(changed)}.\n"
                "Resume with the same video and options, or delete that folder to start again."
            )
        self._saved = saved
        self._started_at -= saved["worked_s"]

    def recording(self, journal: Path) -> Recording | None:
        """What was saved of this journal's recording. Call it before the first `save` of one."""
        self._journaled = (0, 0)
        if not self._saved or self._saved["journal"] != journal.name:
            return None
        if not journal.exists() or journal.stat().st_size < self._saved["bytes"]:
            raise self._damaged()
        os.truncate(journal, self._saved["bytes"])
        try:
            recording = Recording.read(journal)
        except InputError as error:
            raise self._damaged() from error
        self._journaled = len(recording.forwards), len(recording.backwards)
        return recording

    def save(self, recording: Recording, journal: Path, state: Snapshot) -> None:
        began = time.monotonic()
        journal.parent.mkdir(parents=True, exist_ok=True)
        with journal.open("ab" if any(self._journaled) else "wb") as file:
            if not any(self._journaled):
                file.write(header_line(recording.question).encode())
            for is_backwards, frames in zip((False, True), recording.passes, strict=True):
                places = range(self._journaled[is_backwards], len(frames))
                file.writelines(frame_line(frames[at], is_backwards).encode() for at in places)
            file.flush()
            os.fsync(file.fileno())
            length = file.tell()
        self._journaled = len(recording.forwards), len(recording.backwards)
        facts = {"identity": self._identity, "journal": journal.name, "bytes": length}
        worked_s = began - self._started_at
        write_snapshot(self.path, {**facts, "worked_s": worked_s, "state": state}, "checkpoint")
        now = time.monotonic()
        self._due_at = now + max(CHECKPOINT_EVERY_S, (now - began) / CHECKPOINT_SHARE)

    def discard(self) -> None:
        self._saved = None
        self.path.unlink(missing_ok=True)

    def _damaged(self) -> InputError:
        return InputError(
            f"The checkpoint in {self.path.parent} is damaged, or is from another release.\n"
            "Delete that folder to start again."
        )


def folder_for(output: AnyPath) -> Path:
    return Path(f"{os.fspath(output)}.partial")


def worked_s(output: AnyPath) -> float:
    """How long an unfinished run for this output has worked."""
    try:
        return float(read_snapshot(folder_for(output) / CHECKPOINT, "checkpoint")["worked_s"])
    except (InputError, OSError):
        return 0.0


@contextmanager
def workspace(output: AnyPath, identity: dict[str, Any], resume: bool) -> Iterator[Checkpoint]:
    """`ball.csv.partial/`. It goes if the block ends well, or fails with nothing worth keeping."""
    folder = folder_for(output)
    if folder.exists() and (
        not folder.is_dir() or not all(_OUR_FILES.match(file.name) for file in folder.iterdir())
    ):
        raise InputError(
            f"{folder} is in the way: the run keeps its checkpoint there.\n"
            "Move it, or choose another output."
        )
    checkpoint = Checkpoint(folder, identity)
    if resume:
        checkpoint.take_up()
    elif checkpoint.path.exists() and worked_s(output) >= WORTH_KEEPING_S:
        raise InputError(
            f"{folder} holds an unfinished run of {worked_s(output) / 60:.0f} minutes.\n"
            "Add --resume to go on with it, or delete that folder to start again."
        )
    if not checkpoint.state:
        shutil.rmtree(folder, ignore_errors=True)
    try:
        yield checkpoint
    except BaseException as error:
        has_rows = (folder / ROWS).exists() and not isinstance(error, StillthereError)
        if has_rows or checkpoint.path.exists():
            LOG.warning("Stopped early. The work so far is in %s; add --resume to go on.", folder)
        else:
            shutil.rmtree(folder, ignore_errors=True)
        raise
    if not checkpoint.is_lasting:
        checkpoint.discard()
        shutil.rmtree(folder, ignore_errors=True)
