"""CATER's scene files, which record what every object did, and its snitch task lists."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stillthere.core.errors import InputError
from stillthere.formats.cater_classes import SNITCH, Kind
from stillthere.formats.cater_files import compact_json, read_json, read_lines, rows_as_json

SCENE_VERSION = 1
GRID_SIDE = 6
_NO_LOCATIONS = '"locations":null'


class Action(StrEnum):
    SLIDE = "_slide"
    PICK_PLACE = "_pick_place"
    ROTATE = "_rotate"
    CONTAIN = "_contain"
    WAIT = "_no_op"


class Move(NamedTuple):
    """One object's action from frame `start` to frame `end`, both included."""

    action: Action
    other: int | None
    """The index of the object that a `CONTAIN` covers."""
    start: int
    end: int


@dataclass(frozen=True, eq=False)
class CaterObject:
    kind: Kind
    instance: str
    heading_degrees: float
    locations: NDArray[np.float64]
    """Frames x 3."""
    first_pixel: tuple[float, float, float]
    """Its origin on frame 0, as x, y and depth."""
    moves: tuple[Move, ...]

    @property
    def label(self) -> str:
        """Its key in a labels file."""
        return f"{self.kind.name}_{self.instance}"


@dataclass(frozen=True, eq=False)
class CaterScene:
    objects: tuple[CaterObject, ...]
    camera: tuple[float, float, float] | None = None
    """The camera's position. CATER's own files lack it."""

    @property
    def snitch(self) -> int:
        return [thing.kind for thing in self.objects].index(SNITCH)

    @property
    def last_cell(self) -> int:
        """The answer to the snitch task."""
        x, y, _ = self.objects[self.snitch].locations[-1]
        return floor_cell(x, y)

    def containers(self) -> NDArray[np.int64]:
        """Frames x objects: the cone that is directly over each object, or -1."""
        frame_count = len(self.objects[0].locations)
        containers = np.full((frame_count, len(self.objects)), -1)
        for cone, thing in enumerate(self.objects):
            lifts = [move.start for move in thing.moves if move.action is Action.PICK_PLACE]
            for move in thing.moves:
                if move.action is Action.CONTAIN:
                    lift = min((start for start in lifts if start >= move.end), default=frame_count)
                    containers[move.end : lift + 1, move.other] = cone
        return containers

    def holders(self, index: int) -> list[tuple[int, ...]]:
        """For each frame, the cones over one object, innermost first."""
        chains = []
        for containers in self.containers().tolist():
            chain: list[int] = []
            holder = containers[index]
            while holder >= 0 and holder not in chain:
                chain.append(holder)
                holder = containers[holder]
            chains.append(tuple(chain))
        return chains

    def carried(self, index: int) -> NDArray[np.bool_]:
        """For each frame, whether the cone over this object slides."""
        container = self.containers()[:, index]
        carried = np.zeros(len(container), bool)
        for cone, thing in enumerate(self.objects):
            for move in thing.moves:
                if move.action is Action.SLIDE:
                    frames = slice(move.start, move.end + 1)
                    carried[frames] |= container[frames] == cone
        return carried


def floor_cell(x: float, y: float) -> int:
    """The cell of the 6 x 6 grid that holds a floor point, or the nearest one."""
    column, row = (min(max(math.floor(v) + GRID_SIDE // 2, 0), GRID_SIDE - 1) for v in (x, y))
    return GRID_SIDE * row + column


def cell_distance(first: int, second: int) -> int:
    """The Manhattan distance, in cells."""
    (row, column), (other_row, other_column) = divmod(first, GRID_SIDE), divmod(second, GRID_SIDE)
    return abs(row - other_row) + abs(column - other_column)


def read_scene(path: Path) -> CaterScene:
    """Read a scene file of CATER or LA-CATER."""
    document = read_json(path)
    try:
        version = document.get("stillthere_version", SCENE_VERSION)
        if version != SCENE_VERSION:
            raise ValueError(f"it has version {version}, so it needs a newer stillthere")
        return _scene_from(document)
    except KeyError as error:
        raise InputError(f"{path} is not a whole CATER scene: {error} is missing.") from None
    except (AttributeError, OverflowError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a CATER scene: {error}") from None


def _scene_from(document: dict[str, Any]) -> CaterScene:
    entries = document["objects"]
    indices = {entry["instance"]: index for index, entry in enumerate(entries)}
    frame_count = max((len(entry["locations"]) for entry in entries), default=0)
    objects = []
    for entry in entries:
        moves = [
            Move(
                Action(action),
                indices[other] if action == Action.CONTAIN else None,
                int(start),
                int(end),
            )
            for action, other, start, end in document["movements"].get(entry["instance"], ())
        ]
        locations = [entry["locations"][str(frame)] for frame in range(frame_count)]
        objects.append(
            CaterObject(
                kind=Kind.named("_".join(entry[field] for field in Kind._fields)),
                instance=entry["instance"],
                heading_degrees=float(entry["rotation"]),
                locations=np.array(locations, float).reshape(frame_count, 3),
                first_pixel=_triple(entry["pixel_coords"]),
                moves=tuple(moves),
            )
        )
    if not frame_count or not any(thing.kind == SNITCH for thing in objects):
        raise ValueError("it has no snitch with locations.")
    if not all(np.isfinite(thing.locations).all() for thing in objects):
        raise ValueError("a location is not a finite number.")
    camera = document.get("camera")
    return CaterScene(tuple(objects), None if camera is None else _triple(camera))


def _triple(values: list[float]) -> tuple[float, float, float]:
    first, second, third = map(float, values)
    return first, second, third


def scene_text(scene: CaterScene) -> str:
    """The contents of a scene file."""
    instances = [thing.instance for thing in scene.objects]
    document = {
        "stillthere_version": SCENE_VERSION,
        "camera": scene.camera,
        "objects": [_entry(thing) for thing in scene.objects],
        "movements": {
            thing.instance: [
                [action, None if other is None else instances[other], start, end]
                for action, other, start, end in thing.moves
            ]
            for thing in scene.objects
        },
    }
    # The locations are nearly all of the text, and are spelled apart because that is much faster.
    text, *rests = compact_json(document).split(_NO_LOCATIONS)
    for thing, rest in zip(scene.objects, rests, strict=True):
        rows = enumerate(rows_as_json(thing.locations.round(5)))
        text += '"locations":{' + ",".join([f'"{frame}":{row}' for frame, row in rows]) + "}" + rest
    return text


def _entry(thing: CaterObject) -> dict[str, Any]:
    return {
        **thing.kind._asdict(),
        "sized": thing.kind.radius,
        "instance": thing.instance,
        "rotation": thing.heading_degrees,
        "3d_coords": thing.locations[0].round(5).tolist(),
        "pixel_coords": thing.first_pixel,
        "locations": None,
    }


def read_task_list(path: Path) -> dict[str, int]:
    """Read a list such as `lists/localize/val.txt`: the snitch's last cell, by video name."""
    cells = {}
    for number, line in read_lines(path):
        *video, cell = line.strip().rsplit(maxsplit=1)
        if not (video and cell.isdecimal() and int(cell) < GRID_SIDE**2):
            raise InputError(
                f"{path}, line {number}: expected a video's name and a cell from 0 to 35, "
                f"but found {line.strip()[:60]!r}."
            )
        cells[Path(video[0]).name.removesuffix(".avi")] = int(cell)
    if not cells:
        raise InputError(f"{path} is empty. Expected a line of `video cell` for each video.")
    return cells
