"""Find the video that a result was made from."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stillthere.core.errors import InputError
from stillthere.core.outputs import AnyPath
from stillthere.video import Video, open_video

if TYPE_CHECKING:
    from stillthere.results.result import Result

ANY_FPS = 30.0


def source_name(meta: Mapping[str, Any]) -> str:
    """The video as it was named, or else the detections. Empty where the result does not say."""
    source = meta.get("source")
    if isinstance(source, dict):
        source = source.get("video") or source.get("detections")
    return "" if source is None else str(source)


def find_video(
    result: Result, given: AnyPath | Video | None = None, beside: AnyPath | None = None
) -> Video | None:
    """The one given, or else the one that the result names, here or next to the file `beside`."""
    if given is not None:
        return _checked(given if isinstance(given, Video) else _opened(result, given), result)
    if not (name := source_name(result.meta)):
        return None
    places = [Path(name)]
    if beside is not None:
        places += [Path(beside).parent / name, Path(beside).parent / Path(name).name]
    for place in places:
        with suppress(InputError, OSError):
            if place.is_file() or place.is_dir():
                return _checked(_opened(result, place), result)
    return None


def own_video(
    result: Result, given: AnyPath | Video | None = None, beside: AnyPath | None = None
) -> Video:
    """As `find_video`, for uses that another video of the same name and size would spoil."""
    video, mend = find_video(result, given, beside), "Say where it is with --video (video=)."
    if video is None:
        name = source_name(result.meta) or "this result"
        raise InputError(f"The video of {name} cannot be found.\n{mend}")
    made_from = str(result.meta.get("input", "")).split()
    can_tell = given is None and made_from and isinstance(result.meta.get("source"), str)
    if can_tell and video.digest() not in made_from:
        raise InputError(f"{video.name} is no longer the video that was tracked.\n{mend}")
    return video


def _opened(result: Result, path: AnyPath) -> Video:
    # The rows have the true times, so any rate will do to open a folder.
    return open_video(path, (result.fps or ANY_FPS) if Path(path).is_dir() else None)


def _checked(video: Video, result: Result) -> Video:
    if result.size not in (None, video.size):
        raise InputError(
            f"{video.name} is {video.size.width}x{video.size.height}, which is not the size that "
            "this result was tracked at.\nName its own video."
        )
    return video
