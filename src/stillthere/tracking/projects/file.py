"""The project file: JSON, with the video's path relative to it."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, get_args

from stillthere.core.boxes import Box, Size
from stillthere.core.errors import InputError
from stillthere.core.outputs import AnyPath
from stillthere.formats.versions import check_stamp, stamp
from stillthere.reasoning import make_reasoner
from stillthere.tracking.loop import Settings
from stillthere.tracking.pointing import box_within, check_names, checked_box, checked_point
from stillthere.tracking.projects.project import Kind, Project, Role, Statement, Thing
from stillthere.video import Video, open_video

VERSION = 1
SUFFIX = ".stillthere.json"


def is_project(path: AnyPath) -> bool:
    return Path(path).suffix.lower() == ".json" and not Path(path).is_dir()


def default_path(video: AnyPath) -> Path:
    """Beside the video, or in the working folder if the video's own cannot be written to."""
    video = Path(os.path.abspath(video))  # noqa: PTH100 (a link keeps its own name)
    beside = video.with_name(video.name + SUFFIX)
    return beside if beside.exists() or os.access(video.parent, os.W_OK) else Path(beside.name)


def project_text(project: Project, path: Path) -> str:
    video = project.video.resolve()
    with suppress(ValueError):  # On Windows, another drive has no relative path.
        video = Path(os.path.relpath(video, path.resolve().parent))
    settings = project.settings.to_json()
    del settings["device"]  # It belongs to the machine.
    document = {
        **stamp("project", VERSION),
        "video": {"path": video.as_posix(), "fingerprint": project.fingerprint, "fps": project.fps},
        "settings": settings,
        **inputs_to_json(project),
    }
    lines = (f"  {json.dumps(key)}: {_entry_a_line(value)}" for key, value in document.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def inputs_to_json(project: Project) -> dict[str, list[dict[str, Any]]]:
    def entry(item: Thing | Statement) -> dict[str, Any]:
        return {key: value for key, value in asdict(item).items() if value is not None}

    return {
        "objects": [entry(thing) for thing in project.things],
        "corrections": [entry(statement) for statement in project.statements],
    }


def read_project(path: Path, video_path: AnyPath | None = None) -> tuple[Project, Video]:
    """The project and its video. `video_path` says where the video is now, if it has moved."""
    try:
        document = parse_document(path.read_bytes(), path)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.\nCheck the path.") from error
    with _reading(path):
        about, stored = document["video"], document.get("settings", {})
        place = Path(video_path or os.path.normpath(path.resolve().parent / about["path"]))
        fps = None if about.get("fps") is None else float(about["fps"])
        chosen = {key: stored.get(key) for key in ("model", "segmenter", "quality")}
        options: dict[str, Any] = {key: str(value) for key, value in chosen.items() if value}
        project = Project(place, str(about["fingerprint"]), fps, Settings(**options))
    make_reasoner(project.settings.model, ())
    if not os.path.exists(place):  # noqa: PTH110 - Path.exists raises on too long a name.
        raise InputError(
            f"{path} is about {place}, which is not there.\n"
            f"Put the video back, or say where it is now: stillthere open VIDEO --project {path}"
        )
    video = open_video(place, fps)
    if video.fingerprint() != project.fingerprint:
        raise InputError(
            f"{path} was made for another video than {place}.\n"
            "Put that video back, or begin a new project with --project FILE."
        )
    return with_inputs(project, document, video.size, path), video


def parse_document(content: bytes, path: Path) -> dict[str, Any]:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON ({error}).\nMend it, or move it away.") from error
    return check_stamp(document, "project", VERSION, path)


def with_inputs(project: Project, document: Any, size: Size, name: object) -> Project:
    """The project with the document's objects and corrections, checked, in place of its own."""
    with _reading(name):
        things = tuple(_thing(entry, size) for entry in document["objects"])
        statements = [_statement(entry, size) for entry in document["corrections"]]
    check_names([thing.name for thing in things])
    roles = {thing.id: thing.role for thing in things}
    if len(roles) < len(things):
        raise InputError(f"Two objects in {name} have the same id.\nGive each one of its own.")
    taken = set()
    for statement in statements:
        where = f"The correction on frame {statement.frame}"
        if roles.get(statement.target) != "target":
            raise InputError(f"{where} is for id {statement.target}, which is no target.\nMend it.")
        if (statement.target, statement.frame) in taken:
            raise InputError(f"{where} is there twice for one target.\nKeep one of them.")
        taken.add((statement.target, statement.frame))
    statements.sort(key=lambda statement: (statement.frame, statement.target))
    return replace(project, things=things, statements=tuple(statements))


def checked_place(entry: Any, size: Size) -> tuple[Box | None, tuple[float, float] | None]:
    """An entry's box, or else its point."""
    if "box" in entry:
        return box_within(checked_box(entry["box"], "The box"), size, "The box"), None
    x, y = checked_point(entry["point"], "The point")
    if not (0 <= x < size.width and 0 <= y < size.height):
        raise InputError(
            f"The point {x:g},{y:g} lies outside the picture ({size.width}x{size.height}).\n"
            "Point at the object."
        )
    return None, (x, y)


def _thing(entry: Any, size: Size) -> Thing:
    role = _choice(entry["role"], Role)
    if not isinstance(entry["name"], str):
        raise ValueError(f"the name {entry['name']!r} is not text")
    box, point = checked_place(entry, size)
    if role == "shelter" and box is None:
        raise KeyError("box")
    return Thing(_whole(entry["id"]), entry["name"], role, _whole(entry["frame"]), box, point)


def _statement(entry: Any, size: Size) -> Statement:
    kind = _choice(entry["kind"], Kind)
    box = None if kind == "gone" else checked_place({"box": entry["box"]}, size)[0]
    return Statement(_whole(entry["target"]), _whole(entry["frame"]), kind, box)


def _whole(number: Any) -> int:
    if type(number) is not int or not 0 <= number < 2**31:
        raise ValueError(f"{number!r} is not a whole number from 0 up")
    return number


def _choice(word: Any, choices: Any) -> Any:
    if word not in get_args(choices):
        raise ValueError(f"{word!r} is none of {', '.join(get_args(choices))}")
    return word


@contextmanager
def _reading(name: object) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"an entry has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{name} cannot be used: {cause}.\nMend that entry.") from error


def _entry_a_line(value: Any) -> str:
    if value and isinstance(value, list):
        return "[\n" + ",\n".join(f"    {json.dumps(entry)}" for entry in value) + "\n  ]"
    return json.dumps(value)
