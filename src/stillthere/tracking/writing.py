"""Where a run's results go."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from stillthere.core.errors import InputError
from stillthere.core.frames import Frame
from stillthere.core.outputs import AnyPath, atomic_text, check_outputs, is_file_name
from stillthere.core.progress import Progress
from stillthere.core.rows import TrackedFrame
from stillthere.formats.claims import Origin, apart_from_outer_claims, claim
from stillthere.formats.meta import meta_path, read_meta
from stillthere.formats.rows import RecordWriter, row_columns, row_to_record
from stillthere.results.exports import Format, choose_export, choose_format
from stillthere.results.result import Result
from stillthere.video import Video
from stillthere.video.writer import encoding_for

AddRows = Callable[[TrackedFrame], None]
Watch = Callable[[Frame, TrackedFrame], None]


@dataclass(frozen=True, slots=True)
class Outputs:
    output: AnyPath | None = None
    format: str | None = None
    render: AnyPath | None = None
    holders_file: AnyPath | None = None
    sightings: AnyPath | None = None
    resume: bool = False
    force: bool = False
    masks: AnyPath | None = None
    """A folder."""
    draw_masks: bool = False
    refine: bool | None = None
    """Whether the masks get a closer look. Unless told, they do if they are written as images."""

    def __post_init__(self) -> None:
        for path in (self.output, *self.others, self.masks):
            if not isinstance(path, str | os.PathLike | None):
                raise InputError(f"{path!r} is not a file's name.\nGive a path to write to.")

    def check(self, inputs: list[Any]) -> None:
        """Refuse names that would replace an input, or that do not go with their contents."""
        files = [own for own in (self.output, *self.others) if own and is_file_name(own)]
        check_outputs(files, inputs, [self.masks] if self.masks else [])
        if self.masks:
            choose_export(self.masks, "masks")
        if self.draw_masks and not self.render:
            raise InputError("--draw-masks has nothing to draw on.\nAdd --render FILE.")
        choose_format(self.output, self.format)
        if self.holders_file and not choose_format(self.holders_file).is_rows:
            raise InputError(f"{self.holders_file} cannot hold holders.\nUse .csv or .jsonl.")
        if self.render:
            encoding_for(self.render)

    @property
    def others(self) -> tuple[AnyPath | None, ...]:
        return self.render, self.holders_file, self.sightings

    @property
    def refines(self) -> bool:
        return bool(self.masks) if self.refine is None else self.refine

    @property
    def file(self) -> Path | None:
        """The main output, unless it is standard output, a pipe or nothing."""
        return Path(self.output) if self.output and is_file_name(self.output) else None

    @property
    def written_as(self) -> Format:
        return choose_format(self.output, self.format)

    @contextmanager
    def claimed(self, origin: Origin, inputs: list[Any], is_stream: bool) -> Iterator[None]:
        goes_on = is_stream and self._has_rows_of(origin.source)
        if goes_on and not (self.resume or self.force):
            raise InputError(
                f"{self.output} has this stream's earlier rows, which cannot be made again.\n"
                "Add to them with --resume, choose another name, or replace them with --force."
            )
        with (
            apart_from_outer_claims(),
            claim(
                [self.output, *self.others],
                origin,
                inputs=inputs,
                folders=[self.masks],
                force=self.force,
                own=[self.file] if goes_on else [],
            ),
        ):
            yield

    def write(
        self, result: Result, video: Video | None, has_rows: bool, progress: Progress
    ) -> None:
        """`has_rows` says that the rows were written as they came."""
        if self.output and has_rows:
            result.save_meta(self.output)
        elif self.output:
            result.save(self.output, self.format)
        if self.holders_file:
            result.save_holders(self.holders_file)
        if self.sightings:
            result.save_sightings(self.sightings)
        if self.masks:
            result.export(self.masks, "masks", progress=progress)
        if self.render and video:
            from stillthere.drawing.rendering import render

            render(result, video, self.render, masks=self.draw_masks, progress=progress)

    def _has_rows_of(self, source: object) -> bool:
        if self.file is None or not self.file.exists():
            return False
        return read_meta(meta_path(self.file)).get("source") == source


@contextmanager
def rows_as_they_come(
    path: AnyPath, format: str, unfinished: Result, can_skip: bool = False, append: bool = False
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
