"""What tracking gives back."""

from __future__ import annotations

import json
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, TextIO

from stillthere.core.boxes import Size
from stillthere.core.errors import InputError
from stillthere.core.estimates import State
from stillthere.core.outputs import AnyPath, atomic_text, is_special
from stillthere.core.rows import Row, TrackedFrame
from stillthere.formats import rows as rows_format
from stillthere.formats.rows import RecordWriter, format_of, meta_path, row_to_record
from stillthere.formats.sightings import StoredSightings, write_sightings
from stillthere.formats.versions import check_stamp, stamp
from stillthere.tracking.events import (
    Event,
    Spell,
    find_events,
    find_spells,
    time_in_holders,
    time_in_states,
)
from stillthere.tracking.story import tell

STANDARD_OUTPUT = "-"


@dataclass(frozen=True, repr=False)
class Result:
    """Every target's row on every frame. A target may have rows on only some of the frames."""

    frames: Sequence[TrackedFrame]
    """In order. A live result begins at the frame that was pointed at."""
    size: Size | None = None
    fps: float | None = None
    meta: dict[str, Any] = field(default_factory=dict)
    """The source, the mode, the settings and the models' revisions."""
    sightings: StoredSightings | None = None
    """What was seen, to reason about again. None in a result that was read from a file."""

    def __repr__(self) -> str:
        return f"<Result of {len(self.frames)} frames and {len(self.targets)} targets>"

    @property
    def targets(self) -> tuple[str, ...]:
        """The targets' names."""
        return tuple(self._spells)

    def rows(self, target: str | None = None) -> Iterator[Row]:
        """The rows in order of frame: all, or one target's."""
        if target is not None and target not in self._spells:
            raise InputError(f"There is no target {target!r}.\nChoose from {self.targets}.")
        return (row for frame in self.frames for row in frame.rows if target in (None, row.target))

    def events(self) -> list[Event]:
        """When each target was covered, carried, revealed, left the picture or was lost."""
        found = (event for own in self._spells.values() for event in find_events(own))
        return sorted(found, key=lambda event: event.first_frame)

    def time_in_states(self) -> dict[str, dict[State, float]]:
        """Seconds, by target and state."""
        return {target: time_in_states(own) for target, own in self._spells.items()}

    def time_in_holders(self) -> dict[str, dict[str, float]]:
        """Seconds, by target and holder."""
        return {target: time_in_holders(own) for target, own in self._spells.items()}

    def story(self) -> str:
        """What happened, in a few lines."""
        return tell(self._spells)

    def save(self, path: AnyPath, format: str | None = None) -> None:
        """Write the rows, as CSV or as JSON Lines (.jsonl), and the .meta.json beside them."""
        with ExitStack() as files:
            # Both are written in full before either replaces an earlier result.
            if has_meta(path):
                meta = files.enter_context(atomic_text(meta_path(path)))
                meta.write(self.meta_text())
                meta.flush()
            file = files.enter_context(open_output(path))
            RecordWriter(file, format or format_of(path)).write(map(row_to_record, self.rows()))

    def export(self, path: AnyPath, format: str | None = None) -> None:
        """Write "mot" (.txt), "cvat" (.xml), "coco" (.json), "events" or "time-spent"."""
        from stillthere.tracking.export import export

        export(self, path, format)

    def to_pandas(self, table: str = "rows") -> Any:
        """The "rows", the "events" or the "time-spent", as a DataFrame."""
        from stillthere.tracking.export import to_pandas

        return to_pandas(self, table)

    def save_meta(self, path: AnyPath) -> None:
        """Write only the .meta.json that goes beside `path`."""
        if has_meta(path):
            with atomic_text(meta_path(path)) as file:
                file.write(self.meta_text())

    def save_holders(self, path: AnyPath) -> None:
        """Write the holders' own boxes, on the frames where they are in view."""
        with open_output(path) as file:
            writer = RecordWriter(file, format_of(path), rows_format.HOLDER_COLUMNS)
            for frame in self.frames:
                writer.write(rows_format.holder_records(frame))

    def save_sightings(self, path: AnyPath) -> None:
        """Write what was seen, for `stillthere.reason`."""
        seen = self.sightings
        if seen is None:
            raise InputError("This result has no sightings.\nTrack the video again to get them.")
        write_sightings(
            path, seen.frames, targets=seen.targets, names=seen.names, backwards=seen.backwards
        )

    def meta_text(self) -> str:
        """What the .meta.json holds."""
        from importlib.metadata import version

        meta = {
            **stamp("result", rows_format.VERSION),
            "stillthere": version("stillthere"),
            "complete": True,
            "size": self.size and [int(side) for side in self.size],
            "fps": self.fps,
            **self.meta,
        }
        return json.dumps(meta, indent=2, default=str) + "\n"

    @cached_property
    def _spells(self) -> dict[str, list[Spell]]:
        return find_spells(self.frames, self.fps)


def has_meta(path: AnyPath) -> bool:
    """Whether a .meta.json goes beside this output: not for standard output, pipes or devices."""
    text = str(path)
    is_descriptor = text.startswith(("/dev/std", "/dev/fd/"))
    return text != STANDARD_OUTPUT and not is_descriptor and not is_special(Path(path))


def open_output(path: AnyPath) -> AbstractContextManager[TextIO]:
    if str(path) in (STANDARD_OUTPUT, "/dev/stdout"):
        return nullcontext(sys.stdout)
    return atomic_text(path)


def read_result(path: AnyPath) -> Result:
    """Read saved rows, with their .meta.json if it is beside them."""
    rows = sorted(rows_format.read_rows(path), key=lambda row: row.frame)
    groups = (tuple(group) for _, group in groupby(rows, lambda row: row.frame))
    frames = [TrackedFrame(group[0].frame, group[0].time, group) for group in groups]
    meta = _read_meta(meta_path(path))
    if meta.get("complete") is False:
        warnings.warn(f"{path} is a partial result: its run did not finish.", stacklevel=2)
    size, fps = meta.pop("size", None), meta.pop("fps", None)
    try:
        return Result(frames, size and Size(*map(int, size)), fps and float(fps), meta)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{meta_path(path)} has a bad size or fps.\nMend or remove it.") from error


def _read_meta(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    try:
        meta = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON ({error}).\nMend or remove it.") from error
    return check_stamp(meta, "result", rows_format.VERSION, path)
