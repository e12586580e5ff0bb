"""Where a run's results go."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stillthere.core.errors import InputError
from stillthere.core.outputs import AnyPath, check_outputs, is_file_name
from stillthere.core.progress import Progress
from stillthere.formats.claims import Origin, apart_from_outer_claims, claim, meta_of_rows
from stillthere.results.exports import Format, choose_export, choose_format
from stillthere.results.result import Result
from stillthere.tracking.footage import Footage
from stillthere.video import Video
from stillthere.video.writer import encoding_for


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

    def check_against(self, footage: Footage) -> None:
        """Refuse what cannot be made from this input."""
        if self.render and not (footage.pictures or footage.is_stream):
            raise InputError("--render has no video to draw on.\nGive the VIDEO too.")
        if (self.masks or self.draw_masks or self.refine) and not footage.setup.is_pointed:
            raise InputError(
                "A detector's boxes come with no masks.\nPoint at objects with --box or --point."
            )
        if self.refine and not footage.lasting_video:
            raise InputError("--refine needs a video that can be read twice.\nRecord it first.")
        if footage.is_stream and not self.written_as.is_rows:
            raise InputError(
                f"A stream's rows are written as they come, which {self.written_as.name} does "
                "not allow.\nWrite .csv, and convert it afterwards with `stillthere export`."
            )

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
        goes_on = is_stream and self.has_rows_of(origin)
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

    def has_rows_of(self, stream: Origin) -> bool:
        """Whether an earlier connection to the stream wrote to the main output."""
        return self.file is not None and meta_of_rows(self.file).get("source") == stream.source
