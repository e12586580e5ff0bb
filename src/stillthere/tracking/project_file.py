"""The project file: JSON that the page saves, or that a person writes. Paths are relative to it."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

from stillthere.core.addresses import is_address, shown
from stillthere.core.errors import InputError
from stillthere.core.outputs import AnyPath
from stillthere.core.regions import Scale
from stillthere.formats.versions import check_stamp, stamp
from stillthere.sources.settings import Settings, check_whole
from stillthere.tracking.corrections import correction_from_json, correction_to_json, with_keys
from stillthere.tracking.marks import Mark, Role, checked_clicks, make_mark
from stillthere.tracking.project import Project
from stillthere.video.stream import is_stream

VERSION = 2
SUFFIX = ".stillthere.json"

_PATHS = ("detector", "detections")
_PATHS_OR_NAMES = ("model", "segmenter", "backbone")
_SETTINGS: dict[str, Any] = {
    **dict.fromkeys((*_PATHS, *_PATHS_OR_NAMES, "quality", "source", "detections_format"), str),
    **{"min_score": int | float, "count": int, "stride": int, "size": list, "classes": list},
    **{"keep_ids": bool, "sparse": bool, "first_frame": int, "score_scale": str},
}
_OWN: dict[str, Any] = {"start": int, "end": int, "live": bool}
_PARTS = ("format", "version", "video", "settings", "objects", "corrections", "scale", "next_id")
_PLACES = {"box": 4, "point": 2, "circle": 3, "polygon": None}
_OBJECT_KEYS = ("id", "name", "role", "frame", "clicks", *_PLACES)


def is_project(path: object) -> bool:
    if not isinstance(path, str | os.PathLike) or is_address(path):
        return False
    return Path(path).suffix.lower() == ".json" and not Path(path).is_dir()


def default_path(video: AnyPath) -> Path:
    """Beside the video, or in the working folder if the video's own cannot be written to."""
    video = Path(os.path.abspath(video))  # noqa: PTH100 (a link keeps its own name)
    beside = video.with_name(video.name + SUFFIX)
    return beside if beside.exists() or os.access(video.parent, os.W_OK) else Path(beside.name)


def project_text(project: Project, path: Path) -> str:
    chosen = project.settings.chosen() | {key: getattr(project, key) for key in _OWN}
    settings = {"model": project.settings.model, "quality": project.settings.quality}
    for key, value in chosen.items():
        is_path = key in _PATHS or (key in _PATHS_OR_NAMES and Path(value).exists())
        if key == "detector" and _is_shipped(value):
            settings[key] = str(value)
        elif (key in _SETTINGS and not callable(value)) or (key in _OWN and value):
            settings[key] = _relative(value, path) if is_path else value
    video = project.video and _relative(project.video, path)
    document = {
        **stamp("project", VERSION),
        "video": {"path": video, "fingerprint": project.fingerprint, "fps": project.fps},
        "settings": settings,
        **inputs_to_json(project),
    }
    lines = (f"  {json.dumps(key)}: {_entry_a_line(value)}" for key, value in document.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def inputs_to_json(project: Project, by_id: bool = False) -> dict[str, Any]:
    """What a person has marked and said. By id, it stays true while things are renamed."""
    ids = {mark.name: mark.id for mark in project.marks} if by_id else {}
    return {
        "objects": [mark.to_json() for mark in project.marks],
        "corrections": [correction_to_json(with_keys(own, ids)) for own in project.corrections],
        "scale": project.scale and project.scale.to_json(),
        "next_id": project.next_id,
    }


def read_project(path: AnyPath) -> Project:
    if not isinstance(path, str | os.PathLike) or is_address(path):
        raise InputError(f"{shown(path)} is not a project's file.\nGive its path.")
    path = Path(path)
    try:
        document = parse_document(path.read_bytes(), path)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.\nCheck the path.") from error
    with _reading(path):
        about = document.get("video") or {}
        about = {"path": about} if isinstance(about, str) else about
        _check_keys(about, ("path", "fingerprint", "fps"))
        stored = {k: v for k, v in (document.get("settings") or {}).items() if v is not None}
        _check_keys(stored, (*_SETTINGS, *_OWN))
        options = {key: _setting(key, value, path) for key, value in stored.items()}
        video = about.get("path")
        project = Project(
            video if video is None or is_stream(video) else _beside(path, video),
            settings=Settings(**{key: options[key] for key in options.keys() & _SETTINGS}),
            fps=None if about.get("fps") is None else float(about["fps"]),
            fingerprint=about.get("fingerprint") and str(about["fingerprint"]),
            path=path,
            **{key: options[key] for key in options.keys() & _OWN},
        )
    return with_inputs(project, document, path)


def parse_document(content: bytes, path: Path) -> dict[str, Any]:
    """One that is written by hand needs no stamp, and its keys may be in any case."""
    try:
        document = json.loads(content, object_pairs_hook=_lower_keys, parse_float=_number)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON ({error}).\nMend it, or move it away.") from error
    if isinstance(document, dict) and document.keys() & {"objects", "settings"}:
        document = stamp("project", VERSION) | document
    document = check_stamp(document, "project", VERSION, path)
    with _reading(path):
        _check_keys(document, _PARTS)
    return document


def with_inputs(project: Project, document: Mapping[str, Any], name: object) -> Project:
    """The project with the document's objects, corrections and scale in place of its own."""
    with _reading(name):
        marks = [mark_from_json(entry) for entry in document.get("objects") or ()]
        corrections = [correction_from_json(entry) for entry in document.get("corrections") or ()]
        scale = Scale.of(document["scale"]) if document.get("scale") else None
        check_whole(document.get("next_id"), "next_id", 0)
    next_id = max(project.next_id, document.get("next_id") or 1)
    bare = replace(project, marks=(), corrections=(), scale=scale, next_id=next_id)
    filled = bare.adding(marks, corrections)
    if len(filled.corrections) < len(corrections):
        raise InputError(f"In {name}, a target is corrected twice on one frame.\nKeep one of them.")
    if filled.settings.detector is None and filled.settings.detections is None:
        filled.question().corrected(filled.corrections)
    return filled


def mark_from_json(entry: Mapping[str, Any]) -> Mark:
    _check_keys(entry, _OBJECT_KEYS)
    role: Any = str(entry.get("role", "target")).strip().lower()
    if role not in get_args(Role):
        raise ValueError(f"{entry['role']!r} is none of {', '.join(get_args(Role))}")
    name = entry.get("name")
    if not isinstance(name, str | None):
        raise ValueError(f"the name {name!r} is not text")
    shape = next((key for key in _PLACES if entry.get(key) is not None), "box")
    mark = make_mark(role, name, entry[shape], entry.get("frame", 0), is_point=shape == "point")
    if shape != (mark.region.shape if mark.region else "point" if mark.point else "box"):
        raise ValueError(f"the {shape} {entry[shape]} cannot place a {role}")
    check_whole(entry.get("id"), "The id", 0)
    own_id = -1 if entry.get("id") is None else entry["id"]
    return replace(mark, id=own_id, clicks=checked_clicks(entry.get("clicks") or ()))


def _setting(key: str, value: Any, path: Path) -> Any:
    if key == "classes" and isinstance(value, str):
        value = [value]
    if not isinstance(value, (_SETTINGS | _OWN)[key]):
        raise ValueError(f"the setting {key} cannot be {value!r}")
    if key in _PATHS and not is_address(value) and (key == "detections" or _is_file(value, path)):
        return _beside(path, value)
    if key in _PATHS_OR_NAMES and os.path.exists(place := _beside(path, value)):  # noqa: PTH110
        return str(place)
    return tuple(map(str, value)) if key == "classes" else value


def _is_shipped(detector: Any) -> bool:
    from stillthere.detection.loading import SHIPPED  # Slow, and only a detector needs it

    return str(detector) in SHIPPED and not Path(detector).is_file()


def _is_file(name: str, project: Path) -> bool:
    return bool(Path(name).suffix) or os.path.isfile(_beside(project, name))  # noqa: PTH113


def _beside(project: Path, name: str) -> Path:
    return Path(os.path.normpath(project.resolve().parent / name))


def _relative(file: AnyPath, project: Path) -> str:
    place = Path(file).resolve()
    with suppress(ValueError):  # On Windows, another drive has no relative path.
        place = Path(os.path.relpath(place, project.resolve().parent))
    return place.as_posix()


def _number(text: str) -> float:
    """Programs that know only floats write frame 3 as 3.0."""
    number = float(text)
    return int(number) if number.is_integer() else number


def _lower_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entry = {key.strip().lower(): value for key, value in pairs}
    if len(entry) < len(pairs):
        raise ValueError("a key stands twice in one entry")
    return entry


def _check_keys(entry: Mapping[str, Any], known: tuple[str, ...]) -> None:
    """A mistyped key would otherwise be passed over. Notes may go under `note`."""
    for key in entry.keys() - {*known, "note"}:
        nearest = get_close_matches(key, known, 1, 0)[0]
        raise ValueError(f"there is no key {key!r}, and the nearest is {nearest!r}")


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
        return "[\n" + ",\n".join(f"    {_as_json(entry)}" for entry in value) + "\n  ]"
    return _as_json(value)


def _as_json(value: Any) -> str:
    return json.dumps(value, default=os.fspath)
