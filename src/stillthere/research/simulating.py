"""Writes simulated scenes as a split in the LA-CATER layout, and completes an unfinished one."""

from __future__ import annotations

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stillthere.batch.executor import Workers, run_jobs
from stillthere.core.errors import InputError
from stillthere.core.outputs import atomic_path, flush_to_disk
from stillthere.core.progress import Progress, no_progress
from stillthere.formats import lacater
from stillthere.formats.cater_scenes import scene_text
from stillthere.formats.versions import stamp
from stillthere.research.splits import MANIFEST_KIND, MANIFEST_VERSION, PERFECT_PERCEPTION, Split
from stillthere.simulation.cater import RULES_VERSION, Part, WorldSettings, draw_world
from stillthere.simulation.cater_labels import label_world
from stillthere.simulation.rendering import render

PAPER_COUNTS = {Part.TRAIN: 9300, Part.VAL: 3327, Part.TEST: 1371}
_FLUSHES_AT_ONCE = 32


def split_folder(root: Path, part: Part) -> Path:
    return root / f"{part}_data"


def simulate_split(
    folder: Path,
    settings: WorldSettings,
    count: int,
    *,
    renderer: str | None = None,
    workers: Workers = None,
    progress: Progress = no_progress,
) -> Split:
    """Make sure that a folder has the first `count` scenes, and with a `renderer` their videos.

    Files that exist are kept, so a second call finishes, extends or mends the split.
    """
    split = Split(folder)
    manifest = check_destination(folder, settings, renderer)
    numbers = [name.rpartition("_")[2] for name in split.labelled_names()]
    total = max([count, *(int(number) + 1 for number in numbers if number.isdecimal())])
    if not _has_every_scene(split, settings, total):
        _remove_leftovers(folder, ".json", ".pkl", ".txt")
        _write_manifest(split, manifest | {"scenes": total, "complete": False})
        _write_scenes(split, settings, total, workers, progress)
    _write_manifest(split, manifest | {"scenes": total, "complete": True})

    if renderer is not None:
        missing = [i for i in range(count) if not split.video_path(_name(settings, i)).exists()]
        _remove_leftovers(folder, ".avi")
        job = partial(_write_video, split, settings, renderer)
        with closing(run_jobs(job, missing, workers=workers)) as videos:
            for done, _ in enumerate(videos, count - len(missing) + 1):
                progress(f"{settings.part} videos", done, count)
    return split


def check_destination(
    folder: Path, settings: WorldSettings, renderer: str | None = None
) -> dict[str, Any]:
    """Refuse a folder that holds anything but these scenes. Gives the manifest that it is due."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file.\nChoose another place.")
    if renderer is not None:
        # No frames, but an unknown or uninstalled renderer fails before any scene is written.
        list(render(draw_world(settings, 0).scene, renderer, frames=()))
    found = Split(folder).manifest()
    if not found and any(folder.glob("[!.]*")):
        raise InputError(
            f"{folder} holds files that `stillthere simulate` did not make.\nChoose another folder."
        )
    wanted = stamp(MANIFEST_KIND, MANIFEST_VERSION) | {"rules": RULES_VERSION} | asdict(settings)
    wanted["renderer"] = renderer or found.get("renderer")
    has_videos = any(folder.glob("videos/[!.]*.avi"))
    for key, value in wanted.items() if found else ():
        if found.get(key) != value and (key != "renderer" or has_videos):
            raise InputError(
                f"{folder} was simulated with {key.replace('_', ' ')} = {found.get(key)}, "
                f"not {value}.\nUse the same settings to go on, or choose another folder."
            )
    return wanted


def _remove_leftovers(folder: Path, *suffixes: str) -> None:
    """The scratch files of a run that was killed."""
    for suffix in suffixes:
        for leftover in list(folder.rglob(f".*.partial{suffix}")):
            leftover.unlink()


def _name(settings: WorldSettings, index: int) -> str:
    return f"simulated_{settings.part}_{index:06d}"


def _scene_paths(split: Split, name: str) -> tuple[Path, Path, Path]:
    perception = split.folder / PERFECT_PERCEPTION / f"{name}.pkl"
    return split.scene_path(name), perception, split.labels_path(name)


def _has_every_scene(split: Split, settings: WorldSettings, total: int) -> bool:
    manifest = split.manifest()
    paths = [path for i in range(total) for path in _scene_paths(split, _name(settings, i))]
    paths += map(split.annotations_path, lacater.ANNOTATION_FILES)
    finished = manifest.get("complete") and manifest.get("scenes") == total
    return bool(finished) and all(path.exists() for path in paths)


def _write_scenes(
    split: Split, settings: WorldSettings, total: int, workers: Workers, progress: Progress
) -> None:
    listed: dict[str, dict[str, NDArray[np.bool_]]] = {f: {} for f in lacater.ANNOTATION_FILES}
    job = partial(_write_scene, split, settings)
    with closing(run_jobs(job, range(total), workers=workers)) as scenes:
        for index, masks in enumerate(scenes):
            for file, mask in masks.items():
                listed[file][_name(settings, index)] = mask
            progress(f"{settings.part} scenes", index + 1, total)
    # Waiting for the disk after each file takes longer than making it. Many at once share a wait.
    with ThreadPoolExecutor(_FLUSHES_AT_ONCE) as threads:
        paths = (path for i in range(total) for path in _scene_paths(split, _name(settings, i)))
        list(threads.map(flush_to_disk, paths))
    for file, masks in listed.items():
        _write(split.annotations_path(file), lacater.annotations_text(masks).encode())


def _write_scene(split: Split, settings: WorldSettings, index: int) -> dict[str, NDArray[np.bool_]]:
    world = draw_world(settings, index)
    labelled = label_world(world)
    contents = (
        scene_text(world.record).encode(),
        lacater.perception_bytes(labelled.perception),
        lacater.labels_text(labelled.labels).encode(),
    )
    for path, content in zip(_scene_paths(split, _name(settings, index)), contents, strict=True):
        # A power cut before the split was flushed may have left a file short.
        if not path.exists() or path.stat().st_size < len(content):
            _write(path, content, flush=False)
    return labelled.annotations


def _write_video(split: Split, settings: WorldSettings, renderer: str, index: int) -> None:
    from stillthere.video import VideoWriter

    path = split.video_path(_name(settings, index))
    images = render(draw_world(settings, index).scene, renderer)
    with VideoWriter(path, lacater.FRAME_SIZE, lacater.FPS) as writer:
        for image in images:
            writer.write(image)


def _write_manifest(split: Split, manifest: dict[str, Any]) -> None:
    if manifest != split.manifest():
        _write(split.manifest_path, (json.dumps(manifest, indent=2) + "\n").encode())


def _write(path: Path, content: bytes, *, flush: bool = True) -> None:
    with atomic_path(path, flush=flush) as scratch:
        scratch.write_bytes(content)
