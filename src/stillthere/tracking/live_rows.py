"""What is written while a run is still going: its live rows, and a stream's drawn frames."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import TextIO

from stillthere.core.frames import Frame
from stillthere.core.outputs import AnyPath, atomic_text, is_file_name
from stillthere.core.rows import TrackedFrame
from stillthere.formats.rows import RecordWriter, row_columns, row_to_record
from stillthere.results.result import Result, read_result
from stillthere.video.stream import Stream

AddRows = Callable[[TrackedFrame], None]
Watch = Callable[[Frame, TrackedFrame], None]


class LiveOutputs(ExitStack):
    """Its files are closed with it. `unfinished` has the meta, and no rows."""

    def __init__(self, unfinished: Result) -> None:
        super().__init__()
        self._unfinished = unfinished
        self._add_rows: AddRows | None = None
        self._watch: Watch | None = None

    def write_rows(
        self, path: AnyPath, format: str, can_skip: bool = False, append: bool = False
    ) -> None:
        rows = _rows_as_they_come(path, format, self._unfinished, can_skip, append)
        self._add_rows = self.enter_context(rows)

    def draw(self, stream: Stream, path: AnyPath, masks: bool) -> None:
        from stillthere.drawing.rendering import live_recorder

        shelters, zones = self._unfinished.shelters, self._unfinished.zones
        drawing = live_recorder(
            path, pixel_aspect=stream.pixel_aspect, masks=masks, shelters=shelters, zones=zones
        )
        self._watch = self.enter_context(drawing)

    def show(self, frame: Frame | None, tracked: TrackedFrame, is_main: bool) -> None:
        if self._add_rows and is_main:
            self._add_rows(tracked)
        if self._watch and frame:
            self._watch(frame, tracked)


def rows_to_go_on_from(path: Path) -> Sequence[TrackedFrame]:
    """A stream's earlier rows. A last frame that a kill cut short is taken off the file."""
    was_cut = _keep_whole_lines(path)
    with warnings.catch_warnings(action="ignore"):
        frames = read_result(path).frames
    if was_cut and len(frames) > 1 and len(frames[-1].rows) < len(frames[-2].rows):
        _keep_whole_lines(path, but_the_last=len(frames[-1].rows))
        return frames[:-1]
    return frames


def _keep_whole_lines(path: Path, but_the_last: int = 0) -> bool:
    """Whether there was anything to cut off."""
    with path.open("r+b") as file:
        end = file.seek(0, os.SEEK_END)
        start = file.seek(max(end - 2**20, 0))
        kept = file.read().rsplit(b"\n", but_the_last + 1)[0]
        return file.truncate(min(start + len(kept) + 1, end)) < end


@contextmanager
def _rows_as_they_come(
    path: AnyPath, format: str, unfinished: Result, can_skip: bool, append: bool
) -> Iterator[AddRows]:
    """Nothing is written before the first row, so a run that cannot start leaves no trace."""
    with ExitStack() as files:
        opened: list[tuple[TextIO, RecordWriter]] = []

        def add(frame: TrackedFrame) -> None:
            if not opened:
                unfinished.save_meta(path)
                file = files.enter_context(_in_place(path, append))
                opened.append((file, RecordWriter(file, format, row_columns(can_skip), not append)))
            file, writer = opened[0]
            writer.write(row_to_record(row, can_skip) for row in frame.rows)
            file.flush()

        yield add


def _in_place(path: AnyPath, append: bool) -> AbstractContextManager[TextIO]:
    if not is_file_name(path):
        return atomic_text(path)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return Path(path).open("a" if append else "w", encoding="utf-8", newline="")
