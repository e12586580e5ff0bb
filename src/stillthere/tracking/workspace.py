"""The folder of an unfinished run: its rows so far, and a checkpoint to go on from."""

from __future__ import annotations

import logging
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from stillthere.core.errors import InputError, StillthereError
from stillthere.core.outputs import AnyPath
from stillthere.core.rows import TrackedFrame
from stillthere.core.seam import Snapshot
from stillthere.core.sightings import FrameSightings
from stillthere.formats.rows import RecordWriter, row_to_record
from stillthere.formats.snapshots import read_snapshot, write_snapshot
from stillthere.formats.spool import Spool, frames_spool, sightings_spool
from stillthere.results.result import Result

LOG = logging.getLogger("stillthere")

CHECKPOINT = "checkpoint.npz"
CHECKPOINT_EVERY_S = 5.0
CHECKPOINT_SHARE = 0.02
"""The most of a run's time that goes to checkpoints."""
WORTH_KEEPING_S = 120.0
"""A new run does not silently replace an unfinished one that has worked for this long."""


@dataclass(slots=True)
class Pass:
    """What has been seen and believed so far in one direction."""

    sightings: Spool[FrameSightings] = field(default_factory=sightings_spool)
    live: Spool[TrackedFrame] = field(default_factory=frames_spool)


@dataclass(slots=True)
class RunState:
    """All that a run needs to go on."""

    forwards: Pass = field(default_factory=Pass)
    backwards: Pass = field(default_factory=Pass)
    passes_done: int = 0
    loop: Snapshot | None = None
    """The state of the pass under way, as of the last checkpoint."""
    free_id: int = 0
    revisions: dict[str, str] = field(default_factory=dict)
    damage: list[str] = field(default_factory=list)

    @property
    def spools(self) -> Sequence[Spool[Any]]:
        forwards, backwards = self.forwards, self.backwards
        return forwards.sightings, forwards.live, backwards.sightings, backwards.live


SAVED_FIELDS = ("passes_done", "loop", "free_id", "revisions", "damage")


def folder_for(output: AnyPath) -> Path:
    return Path(f"{os.fspath(output)}.partial")


def is_worth_resuming(output: AnyPath) -> bool:
    """Whether an unfinished run for this output has worked too long to be started again."""
    checkpoint = folder_for(output) / CHECKPOINT
    try:
        worked_s = read_snapshot(checkpoint, "checkpoint")["worked_s"]
    except (InputError, OSError):
        return False
    return bool(worked_s >= WORTH_KEEPING_S)


class Workspace:
    """`ball.csv.partial/`, which is there until the run that writes `ball.csv` is done.

    The journals only grow, and the checkpoint says how many of their lines count. So a kill at any
    moment leaves a state that some frame really had.
    """

    def __init__(self, folder: Path, identity: dict[str, Any]) -> None:
        self.state = RunState()
        self._folder = folder
        self._identity = identity
        self._checkpoint = folder / CHECKPOINT
        self._journals = [folder / f"journal-{n}.jsonl" for n in range(len(self.state.spools))]
        self._saved_lines = [0] * len(self._journals)
        self._started_at = time.monotonic()
        self._due_at = self._started_at + CHECKPOINT_EVERY_S

    @classmethod
    @contextmanager
    def open(
        cls, output: AnyPath, identity: dict[str, Any], meta: dict[str, Any], resume: bool
    ) -> Iterator[Workspace]:
        """The folder goes if the block ends well, or fails with nothing in it worth keeping."""
        folder = folder_for(output)
        workspace = cls(folder, identity)
        with _locked(folder, output):
            workspace._take_up(resume)
            try:
                with ExitStack() as files:
                    workspace._begin_rows(files, meta)
                    yield workspace
            except BaseException as error:
                is_empty = isinstance(error, StillthereError) or not workspace.state.forwards.live
                if is_empty and not workspace._checkpoint.exists():
                    shutil.rmtree(folder, ignore_errors=True)
                else:
                    LOG.warning(
                        "Stopped early. The rows so far are in %s; add --resume to go on.",
                        folder / "rows.csv",
                    )
                raise
            workspace._checkpoint.unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)

    @property
    def is_checkpoint_due(self) -> bool:
        return time.monotonic() >= self._due_at

    @property
    def has_checkpoint(self) -> bool:
        return any(self._saved_lines)

    def add_rows(self, frame: TrackedFrame) -> None:
        self._rows.write(map(row_to_record, frame.rows))
        self._rows_file.flush()

    def checkpoint(self) -> None:
        began = time.monotonic()
        spools = self.state.spools
        for spool, path, saved in zip(spools, self._journals, self._saved_lines, strict=True):
            with path.open("ab") as journal:
                journal.writelines(map(spool.line, range(saved, len(spool))))
                journal.flush()
                os.fsync(journal.fileno())
        self._saved_lines = [len(spool) for spool in spools]
        snapshot = {
            "identity": self._identity,
            "lines": self._saved_lines,
            "worked_s": began - self._started_at,
            **{name: getattr(self.state, name) for name in SAVED_FIELDS},
        }
        write_snapshot(self._checkpoint, snapshot, "checkpoint")
        now = time.monotonic()
        self._due_at = now + max(CHECKPOINT_EVERY_S, (now - began) / CHECKPOINT_SHARE)

    def _take_up(self, resume: bool) -> None:
        """Go on from the folder's checkpoint, or clear it."""
        saved = None
        if self._checkpoint.exists():
            try:
                saved = read_snapshot(self._checkpoint, "checkpoint")
            except InputError as error:
                if resume:
                    raise self._damaged() from error
        if saved and resume:
            self._restore(saved)
        elif saved and saved["worked_s"] >= WORTH_KEEPING_S:
            raise InputError(
                f"{self._folder} holds an unfinished run of {saved['worked_s'] / 60:.0f} minutes.\n"
                "Add --resume to go on with it, or delete that folder to start again."
            )
        else:
            for path in (self._checkpoint, *self._journals):
                path.unlink(missing_ok=True)

    def _restore(self, saved: Snapshot) -> None:
        changed = [key for key, own in self._identity.items() if saved["identity"].get(key) != own]
        if changed:
            raise InputError(
                f"The run in {self._folder} differs from this one in: {', '.join(changed)}.\n"
                "Resume with the same video and options, or delete that folder to start again."
            )
        self._saved_lines = saved["lines"]
        for spool, path, lines in zip(
            self.state.spools, self._journals, saved["lines"], strict=True
        ):
            with path.open("a+b") as journal:
                journal.seek(0)
                for _ in range(lines):
                    if not (line := journal.readline()).endswith(b"\n"):
                        raise self._damaged()
                    spool.append_line(line)
                journal.truncate(journal.tell())
        for name in SAVED_FIELDS:
            setattr(self.state, name, saved[name])
        self._started_at -= saved["worked_s"]

    def _begin_rows(self, files: ExitStack, meta: dict[str, Any]) -> None:
        path = self._folder / "rows.csv"
        Result([], meta={**meta, "mode": "live", "complete": False}).save_meta(path)
        self._rows_file = files.enter_context(path.open("w", encoding="utf-8", newline=""))
        self._rows = RecordWriter(self._rows_file, "csv")
        for frame in self.state.forwards.live:
            self.add_rows(frame)

    def _damaged(self) -> InputError:
        return InputError(
            f"The checkpoint in {self._folder} is damaged, or is from a newer release.\n"
            "Delete that folder to start again."
        )


@contextmanager
def _locked(folder: Path, output: AnyPath) -> Iterator[None]:
    # The folder is deleted at the end, so it must be one of ours.
    ours = ("rows.", "journal-", "checkpoint.", "lock", ".")
    if folder.exists() and (
        not folder.is_dir() or not all(file.name.startswith(ours) for file in folder.iterdir())
    ):
        raise InputError(
            f"{folder} is in the way: the run keeps its checkpoint there.\n"
            "Move it, or choose another output."
        )
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / "lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"Another run is writing {output}.\nWait for it, or choose another output."
        ) from None
    try:
        yield
    finally:
        lock.release()
