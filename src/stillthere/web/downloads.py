"""The files that the page offers. Each is made in the session's own scratch folder."""

from __future__ import annotations

import secrets
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from stillthere.core.errors import InputError
from stillthere.core.outputs import atomic_text
from stillthere.results.exports import FOLDER_FORMATS, FORMATS
from stillthere.results.exports.tables import write_table
from stillthere.results.measures import Measure
from stillthere.results.result import Result
from stillthere.web.changes import Json
from stillthere.web.session import Session
from stillthere.web.teaching import examples
from stillthere.web.worker import Job

RESULTS, OTHER_TOOLS, OTHER_VIDEOS = "Results", "For other tools", "For the study's other videos"
FORMAT_WORDS = {
    "csv": (RESULTS, "A row for each frame"),
    "jsonl": (RESULTS, "The same, as JSON Lines"),
    "events": (RESULTS, "Events"),
    "time-spent": (RESULTS, "Time in each state and holder"),
    "movement": (OTHER_TOOLS, "movement (DeepLabCut's layout)"),
}
"""Any other is for another tool, and is called by its name in capitals."""

FOLDER_WORDS = {
    "masks": "Masks, an image for each frame",
    "yolo": "YOLO training set",
    "coco": "COCO training set",
}


class Download(NamedTuple):
    group: str
    words: str
    ending: str
    """What follows the video's name in the file's."""
    write: Callable[[Session, Path, Job], None]
    is_slow: bool = False
    """A job of the same name makes it first, and it is kept until the next such job."""


def menu(session: Session) -> list[Json]:
    return [
        {
            "kind": kind,
            "group": own.group,
            "words": own.words,
            "name": _stem(session) + own.ending,
            "isSlow": own.is_slow,
        }
        for kind, own in DOWNLOADS.items()
    ]


def job_for(session: Session, kind: str) -> Callable[[Job], None]:
    download = _download(kind)

    def work(job: Job) -> None:
        session.pictures.check()
        path = _kept_path(session, kind)
        path.unlink(missing_ok=True)
        download.write(session, path, job)

    return work


def find_download(session: Session, kind: str) -> tuple[Path, str, bool]:
    """The file, the name to save it under, and whether it is to be kept."""
    download, job = _download(kind), session.worker.job
    if not download.is_slow:
        path = session.scratch / (secrets.token_hex(8) + download.ending)
        download.write(session, path, Job(kind))
    elif not (path := _kept_path(session, kind)).exists():
        raise InputError(f"The {kind} has not been made yet.\nAsk for it on the page.")
    elif job and job.kind == kind:
        job.is_fetched = True
    return path, _stem(session) + download.ending, download.is_slow


def _export(format: str, session: Session, path: Path, _: Job) -> None:
    _result(session).export(path, format)


def _export_zipped(format: str, session: Session, path: Path, job: Job) -> None:
    video = session.video if "video" in FOLDER_FORMATS[format].options else None
    with TemporaryDirectory(dir=session.scratch) as scratch:
        (folder := Path(scratch, f"{_stem(session)}-{format}")).mkdir()
        _result(session).export(folder, format, progress=job.report, video=video)
        job.report("packing", 0, None)
        Path(shutil.make_archive(f"{scratch}/packed", "zip", scratch, folder.name)).replace(path)


def _measures(session: Session, path: Path, _: Job) -> None:
    figures = _result(session).measures()
    with atomic_text(path) as file:
        write_table(file, Measure._fields, figures)


def _holders(session: Session, path: Path, _: Job) -> None:
    _result(session).save_holders(path)


def _meta(session: Session, path: Path, _: Job) -> None:
    path.write_text(_result(session).meta_text(), "utf-8")


def _plot(session: Session, path: Path, _: Job) -> None:
    _result(session).plot(path, video=session.video)


def _render(session: Session, path: Path, job: Job) -> None:
    from stillthere.drawing.rendering import render

    render(_result(session), session.video, path, progress=job.report)


def _teach(session: Session, path: Path, job: Job) -> None:
    from stillthere.detection.teaching import teach

    assert session.video.path
    teach(session.video.path, examples(session), output=path, force=True, progress=job.report)


def _result(session: Session) -> Result:
    result = session.solution().result
    if not result.frames:
        raise InputError("Nothing has been tracked yet.\nPoint at a target, and press Track.")
    return result


def _download(kind: str) -> Download:
    if kind not in DOWNLOADS:
        raise InputError(f"There is no download {kind!r}.\nChoose from {', '.join(DOWNLOADS)}.")
    return DOWNLOADS[kind]


def _stem(session: Session) -> str:
    return Path(session.video.name).absolute().stem


def _kept_path(session: Session, kind: str) -> Path:
    return session.scratch / (kind + DOWNLOADS[kind].ending)


def _of_format(name: str) -> Download:
    group, words = FORMAT_WORDS.get(name, (OTHER_TOOLS, name.upper()))
    return Download(group, words, FORMATS[name].file_name(""), partial(_export, name))


def _of_folder(name: str) -> Download:
    words = FOLDER_WORDS.get(name, name.upper())
    return Download(OTHER_TOOLS, words, f"-{name}.zip", partial(_export_zipped, name), True)


DOWNLOADS = {
    **{name: _of_format(name) for name in FORMATS},
    **{f"{name}-folder": _of_folder(name) for name in FOLDER_FORMATS},
    "measures": Download(RESULTS, "Measures", "-measures.csv", _measures),
    "holders": Download(RESULTS, "The holders' boxes", "-holders.csv", _holders),
    "meta": Download(RESULTS, "Settings and source", ".meta.json", _meta),
    "plot": Download(RESULTS, "Path, heat map and timeline", "-plot.png", _plot, True),
    "video": Download(RESULTS, "Video with the result drawn on it", "-tracked.mp4", _render, True),
    "detector": Download(OTHER_VIDEOS, "Teach a detector from these", ".safetensors", _teach, True),
}
