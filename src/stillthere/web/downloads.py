"""The files that the page offers. Each is made in the session's own scratch folder."""

from __future__ import annotations

import secrets
from collections.abc import Callable
from pathlib import Path

from stillthere.core.errors import InputError
from stillthere.results.exports import FORMATS
from stillthere.results.result import Result
from stillthere.web.session import Session
from stillthere.web.teaching import examples
from stillthere.web.worker import Job

SLOW_FILES = {"video": "-tracked.mp4", "detector": ".safetensors"}
"""Those that a job of the same name makes first."""


def make_download(session: Session, kind: str) -> tuple[Path, str]:
    """The file, and the name to save it under."""
    stem = session.video.path.absolute().stem
    if kind in SLOW_FILES:
        if not (path := _slow_path(session, kind)).exists():
            raise InputError(f"The {kind} has not been made yet.\nAsk for it on the page.")
        return path, stem + SLOW_FILES[kind]
    if kind not in (*FORMATS, "holders", "meta"):
        raise InputError(f"There is no format {kind!r}.\nChoose from {', '.join(FORMATS)}.")
    result = _result(session)
    path = session.scratch / f"{secrets.token_hex(8)}.csv"
    if kind == "holders":
        result.save_holders(path)
        return path, f"{stem}-holders.csv"
    if kind == "meta":
        path.write_text(result.meta_text(), "utf-8")
        return path, f"{stem}.meta.json"
    result.export(path, kind)
    return path, FORMATS[kind].file_name(stem)


def _render(session: Session, job: Job) -> None:
    from stillthere.drawing.rendering import render

    render(_result(session), session.video, _slow_path(session, "video"), progress=job.report)


def _teach(session: Session, job: Job) -> None:
    from stillthere.detection.teaching import teach

    video, output = session.video.path, _slow_path(session, "detector")
    teach(video, examples(session), output=output, force=True, progress=job.report)


def _result(session: Session) -> Result:
    result = session.solution().result
    if not result.frames:
        raise InputError("Nothing has been tracked yet.\nPoint at a target, and press Track.")
    return result


def _slow_path(session: Session, kind: str) -> Path:
    return session.scratch / f"{kind}{SLOW_FILES[kind]}"


JOBS: dict[str, Callable[[Session, Job], None]] = {
    "track": Session.track,
    "video": _render,
    "detector": _teach,
}
