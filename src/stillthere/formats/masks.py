"""The masks beside a saved result: gzipped JSON Lines, a header and then one row's masks a line.

The result's meta file has this file's digest, and each line has its row's box. So masks are never
given to the rows of another run, nor to a row that was moved by hand.
"""

from __future__ import annotations

import gzip
import hashlib
import json
import warnings
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from stillthere.core.boxes import Box
from stillthere.core.errors import InputError
from stillthere.core.masks import NO_MASKS, HasMasks, Mask, Masks
from stillthere.core.outputs import AnyPath
from stillthere.core.rows import Row, TrackedFrame
from stillthere.core.run_lengths import decode
from stillthere.formats.spool import Spool, mask_from_json, mask_to_json
from stillthere.formats.versions import check_stamp, stamp

VERSION = 1
SUFFIX = ".masks.gz"
SAME_EDGE_PX = 0.06
"""Rows are stored with fewer digits."""
MOST_GRID_PIXELS = 2**27
_FAULTS = (OSError, EOFError, zlib.error, ValueError, TypeError, LookupError, ArithmeticError)

Line = list[Any]


def masks_path(result: AnyPath) -> Path:
    return Path(f"{result}{SUFFIX}")


def is_masks_file(path: Path) -> bool:
    try:
        with gzip.open(path) as file:
            check_stamp(json.loads(file.readline(1000)), "masks", VERSION, path)
    except (InputError, *_FAULTS):
        return False
    return True


def write_masks(path: Path, rows: Iterable[Row]) -> str:
    """Gives the file's digest. The same masks make the same bytes."""
    with path.open("wb") as raw, gzip.GzipFile("", "wb", 6, raw, mtime=0) as file:
        file.write(_line(stamp("masks", VERSION)))
        for row in rows:
            if row.box and (row.mask or row.whole_mask):
                box = [round(float(edge), 2) for edge in row.box]
                masks = mask_to_json(row.mask), mask_to_json(row.whole_mask)
                file.write(_line([int(row.frame), row.target, box, *masks]))
    with path.open("rb") as written:
        return _digest(written)


class MaskFile:
    """Read when a mask is first asked for. If it cannot be, there is a warning and no masks."""

    def __init__(self, path: Path, digest: object) -> None:
        self._path, self._digest = path.absolute(), digest

    def masks_of(self, row: Row) -> HasMasks:
        return _Unread(self, row.frame, row.target, row.box) if row.box else NO_MASKS

    def read(self, frame: int, target: str, box: Box) -> Masks:
        places, lines = self._contents
        if (place := places.get((frame, target))) is None:
            return NO_MASKS
        edges, *masks = lines[place]
        is_same = all(abs(a - b) <= SAME_EDGE_PX for a, b in zip(box, edges, strict=True))
        return Masks(*map(mask_from_json, masks)) if is_same else NO_MASKS

    @cached_property
    def _contents(self) -> tuple[dict[tuple[int, str], int], Spool[Line]]:
        places: dict[tuple[int, str], int] = {}
        lines: Spool[Line] = Spool(list, list)
        try:
            with self._path.open("rb") as raw:
                if _digest(raw) != self._digest:
                    raise ValueError("it was not written with these rows")
                raw.seek(0)
                with gzip.open(raw) as file:
                    check_stamp(json.loads(file.readline()), "masks", VERSION, self._path)
                    for frame, target, box, visible, whole in map(json.loads, file):
                        for mask in filter(None, map(mask_from_json, (visible, whole))):
                            _check(mask)
                        places[frame, target] = len(lines)
                        lines.append([Box(*map(float, box)), visible, whole])
        except (InputError, *_FAULTS) as error:
            cause = getattr(error, "strerror", None) or str(error).splitlines()[0].rstrip(".")
            warnings.warn(f"The masks in {self._path} are left out: {cause}.", stacklevel=2)
            places = {}
        return places, lines


class MaskedFrames(Sequence[TrackedFrame]):
    """Frames whose rows are given their masks as they are asked for, so that none is read early."""

    def __init__(self, frames: Sequence[TrackedFrame], file: MaskFile) -> None:
        self._frames, self._file = frames, file

    def __len__(self) -> int:
        return len(self._frames)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[place] for place in range(len(self))[index]]
        frame = self._frames[index]
        rows = (replace(row, masks=self._file.masks_of(row)) for row in frame.rows)
        return replace(frame, rows=tuple(rows))

    def __eq__(self, other: object) -> bool:
        return self._frames == other

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class _Unread:
    __slots__ = ("_file", "_key")

    def __init__(self, file: MaskFile, frame: int, target: str, box: Box) -> None:
        self._file, self._key = file, (frame, target, box)

    @property
    def visible(self) -> Mask | None:
        return self._file.read(*self._key).visible

    @property
    def whole(self) -> Mask | None:
        return self._file.read(*self._key).whole

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy takes its own masks along, and not the whole file."""
        return Masks, tuple(self._file.read(*self._key))


def _check(mask: Mask) -> None:
    counts, area = decode(mask.runs), mask.grid.width * mask.grid.height
    if counts.min() < 0 or counts.sum() != area or area > MOST_GRID_PIXELS:
        raise ValueError("a mask is damaged")


def _digest(file: Any) -> str:
    return hashlib.file_digest(file, "sha256").hexdigest()[:24]


def _line(entry: object) -> bytes:
    return json.dumps(entry, separators=(",", ":")).encode() + b"\n"
