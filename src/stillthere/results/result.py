"""What tracking gives back."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from stillthere.core.boxes import Size
from stillthere.core.errors import InputError
from stillthere.core.estimates import State
from stillthere.core.outputs import AnyPath, atomic_folder, atomic_path, atomic_text, is_file_name
from stillthere.core.progress import Progress, no_progress
from stillthere.core.questions import StoredSightings
from stillthere.core.regions import Region, Scale
from stillthere.core.rows import Row, TrackedFrame
from stillthere.core.sightings import Sighting
from stillthere.formats import rows as rows_format
from stillthere.formats.claims import Origin, claim
from stillthere.formats.frame_names import image_names
from stillthere.formats.masks import MaskedFrames, MaskFile, is_masks_file, masks_path, write_masks
from stillthere.formats.meta import find_meta, meta_path, meta_text, read_meta
from stillthere.formats.rows import RecordWriter, format_of
from stillthere.formats.rows_reading import read_frames
from stillthere.formats.sightings import sightings_spool, write_sightings
from stillthere.results.descriptions import Describer
from stillthere.results.events import (
    Event,
    Spell,
    find_events,
    find_spells,
    time_in_holders,
    time_in_states,
)
from stillthere.results.exports import Format, choose_export, choose_format
from stillthere.results.exports.options import Options
from stillthere.results.footage import own_video
from stillthere.results.measures import Measure, measures
from stillthere.results.odds import Answer, Odds, find_odds, odds_from_json, odds_to_json
from stillthere.results.places import Regions
from stillthere.results.review import Doubt, review
from stillthere.results.story import tell
from stillthere.results.whereabouts import holder_words, where

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from stillthere.results.scoring import Score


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

    @property
    def shelters(self) -> dict[str, Region]:
        """By name."""
        given = self._settings.get("shelters") or {}
        return {name: Region.of(place, "The shelter") for name, place in given.items()}

    @property
    def zones(self) -> dict[str, Region]:
        """By name."""
        given = self._settings.get("zones") or {}
        return {name: Region.of(place, "The zone") for name, place in given.items()}

    @property
    def scale(self) -> Scale | None:
        """What turns pixels into a true length, if it was given."""
        given = self._settings.get("scale")
        return Scale.of(given) if given else None

    @cached_property
    def has_masks(self) -> bool:
        """Whether any row has a mask. Tracking from boxes gives none."""
        return any(row.mask for row in self.rows())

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
        return tell(self._spells, lambda row: holder_words(self, row))

    def where(self, target: str, frame: int) -> list[Answer]:
        """Each thing that may be hiding it, likeliest first. Empty unless it is hidden."""
        return where(self, target, frame)

    def review(self) -> list[Doubt]:
        """The stretches that are worth a look, worst first."""
        return review(self)

    def measures(
        self,
        zones: Regions | None = None,
        scale: Scale | str | None = None,
        bin_s: float | None = None,
        *,
        shelters: Regions | None = None,
    ) -> list[Measure]:
        """Time, entries and latency by place, and each target's distance, speed and stillness.

        Zones and shelters add to the result's own: `{"centre": (240, 180, 80)}`.
        """
        return measures(self, zones, scale, bin_s, shelters=shelters)

    def score(self, labels: AnyPath | Result, format: str | None = None) -> Score:
        """How well it agrees with a file of true boxes, or with another result."""
        from stillthere.results.labels import Labels, read_labels
        from stillthere.results.scoring import score  # SciPy is slow to load.

        if isinstance(labels, Result):
            return score(self, Labels.of_rows(labels.rows()))
        return score(self, read_labels(labels, format, self.size, image_names(self.meta)))

    def plot(self, path: AnyPath | None = None, **options: Any) -> Figure:
        """A matplotlib figure of the paths, a heat map and a timeline, saved if there is a `path`.

        The options are `kind` ("path", "heatmap" or "timeline" alone), `targets`, `video`, `zones`,
        `shelters`, `scale` and `force`.
        """
        return _drawing("plots").plot(self, path, **options)

    def _repr_html_(self) -> str:
        return _drawing("notebook").as_html(self)

    @cached_property
    def odds(self) -> dict[str, list[Odds]]:
        """By target, what may be hiding it on each stretch of frames: the saved form of `where`."""
        return find_odds(self.frames, self.describer) or odds_from_json(self.meta.get("odds"))

    @cached_property
    def describer(self) -> Describer:
        """What puts holders into words: `describer.describe(name, frame)`."""
        return Describer(self.frames, self.size)

    def save(self, path: AnyPath, format: str | None = None, *, force: bool = False) -> None:
        """Write it in the format that is named or that the suffix implies, with its .meta.json.

        Rows get their masks beside them, in a .masks.gz. Without `force`, a file that was not made
        from the same input is not replaced.
        """
        self._write(path, choose_format(path, format), Options(), force, has_meta=True)

    def export(
        self,
        path: AnyPath,
        format: str | None = None,
        *,
        force: bool = False,
        progress: Progress = no_progress,
        **options: Any,
    ) -> None:
        """As `save`, but only rows, which can be read back, get a .meta.json.

        It also writes folders: "masks", and the training sets "yolo" and "coco". The options:

        Args:
            visible_only: Leave out hidden targets.
            min_confidence: Leave out rows of less. A training set loses their whole frames.
            clip: Cut boxes off at the picture's edge, as "yolo" always does.
            segmentation: "masks" (usual for "coco"), "polygons" or "none".
            whole: Outline the whole object, hidden parts too.
            every: A training set takes every nth frame.
            val: The share of its frames, the last, that are kept for validation. 0.2 by default.
            video: Where its images come from, if the video has moved or was no file.
        """
        chosen = choose_export(path, format)
        own = Options.of(options, chosen.options, chosen.words)
        if not chosen.is_folder:
            self._write(path, chosen, own, force, chosen.is_rows)
            return
        if "video" in chosen.options:
            own = replace(own, video=own_video(self, own.video))
        inputs = own.video.files if own.video else ()
        with (
            claim([], Origin.of(self.meta), inputs=inputs, folders=[path], force=force),
            atomic_folder(path) as folder,
        ):
            chosen.load()(self, folder, own, progress)

    def to_pandas(self, table: str = "rows") -> Any:
        """The "rows", the "events" or the "time-spent", as a DataFrame."""
        from stillthere.results.exports.tables import to_pandas

        return to_pandas(self, table)

    def save_meta(self, path: AnyPath) -> None:
        """Write only what goes beside the rows in `path`: the .meta.json, and the masks."""
        with self._companions(path, is_rows=True):
            pass

    def save_holders(self, path: AnyPath, *, force: bool = False) -> None:
        """Write the holders' own boxes, on the frames where they are in view."""
        with claim([path], Origin.of(self.meta), force=force), atomic_text(path) as file:
            writer = RecordWriter(file, format_of(path), rows_format.HOLDER_COLUMNS)
            for frame in self.frames:
                writer.write(rows_format.holder_records(frame))

    def save_sightings(self, path: AnyPath, *, force: bool = False) -> None:
        """Write what was seen, for `stillthere.reason`."""
        seen = self.sightings
        if seen is None:
            raise InputError("This result has no sightings.\nTrack the video again to get them.")
        with claim([path], Origin.of(self.meta), force=force):
            write_sightings(
                path, _with_identities(seen, self.frames) if seen.question.crowd else seen
            )

    def meta_text(self, suffix: str = ".csv", masks_digest: str | None = None) -> str:
        """What the .meta.json holds, beside a file with this suffix."""
        size = self.size and [int(side) for side in self.size]
        odds = {"odds": odds_to_json(self.odds)} if self.odds else {}
        own = {**odds, **({"masks": masks_digest} if masks_digest else {}), "suffix": suffix}
        return meta_text({"size": size, "fps": self.fps, **self.meta, **own})

    def _write(
        self, path: AnyPath, chosen: Format, options: Options, force: bool, has_meta: bool
    ) -> None:
        with claim([path], Origin.of(self.meta), force=force), ExitStack() as files:
            if has_meta:
                files.enter_context(self._companions(path, chosen.is_rows))
            file = files.enter_context(atomic_text(path))
            chosen.load()(self, file, *[options] * bool(chosen.options))

    @contextmanager
    def _companions(self, path: AnyPath, is_rows: bool) -> Iterator[None]:
        """They are written in full before the block, and replace earlier ones only after it."""
        if not is_file_name(path):
            yield
            return
        masks, digest = masks_path(path), None
        with ExitStack() as files:
            if is_rows and self.has_masks:
                digest = write_masks(files.enter_context(atomic_path(masks)), self.rows())
            meta = files.enter_context(atomic_text(meta_path(path)))
            meta.write(self.meta_text(Path(path).suffix, digest))
            meta.flush()
            yield
        if not digest and self.meta.get("complete", True) and is_masks_file(masks):
            masks.unlink()

    @property
    def _settings(self) -> Mapping[str, Any]:
        settings = self.meta.get("settings")
        return settings if isinstance(settings, dict) else {}

    @cached_property
    def _spells(self) -> dict[str, list[Spell]]:
        return find_spells(self.frames, self.fps)


def _drawing(module: str) -> ModuleType:
    """The one way up to `drawing`, which imports this package and so is looked up when needed."""
    return import_module(f"stillthere.drawing.{module}")


def _with_identities(seen: StoredSightings, frames: Sequence[TrackedFrame]) -> StoredSightings:
    """Beside a crowd's bare boxes go the objects that they were taken for."""
    question, ids = seen.question, {name: key for key, name in seen.question.names.items()}
    named, targets = sightings_spool(), set[int]()
    for frame, tracked in zip(seen.frames, frames, strict=True):
        rows = (row for row in tracked.rows if row.state is State.VISIBLE and not row.is_skipped)
        found = [
            Sighting(ids.get(r.target) or question.id_of(r.target), r.box, r.confidence)
            for r in rows
            if r.box
        ]
        named.append(replace(frame, sightings=tuple(found)))
        targets.update(each.id for each in found)
    return StoredSightings(named, (), replace(question, targets=tuple(sorted(targets))))


def read_result(path: AnyPath) -> Result:
    """Read saved rows, with their .meta.json and their masks if those are beside them."""
    frames: Sequence[TrackedFrame] = read_frames(path)
    meta = read_meta(find_meta(path))
    if digest := meta.pop("masks", None):
        frames = MaskedFrames(frames, MaskFile(masks_path(path), digest))
    if meta.get("complete") is False:
        warnings.warn(f"{path} is a partial result: its run did not finish.", stacklevel=2)
    size, fps = meta.pop("size", None), meta.pop("fps", None)
    try:
        return Result(frames, size and Size(*map(int, size)), fps and float(fps), meta)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{meta_path(path)} has a bad size or fps.\nMend or remove it.") from error
