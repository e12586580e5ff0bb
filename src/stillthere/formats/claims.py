"""The one place where outputs are claimed, locked and allowed to replace a file."""

from __future__ import annotations

import glob
import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from stillthere.core.errors import InputError
from stillthere.core.outputs import AnyPath, cache_folder, check_outputs, is_file_name, scratch_name
from stillthere.formats.masks import is_masks_file, masks_path
from stillthere.formats.meta import meta_path, read_meta
from stillthere.formats.versions import stamp

RECEIPT_VERSION = 1
_START_OF_ROWS = re.compile(rb'frame,time,target,|\{"frame": \d+, "time": [^,]+, "target"')

_held: ContextVar[frozenset[Path]] = ContextVar("held", default=frozenset())


@dataclass(frozen=True, slots=True)
class Origin:
    """What an output is made from. A run replaces only what came from the same."""

    digest: str
    """One or more, between spaces, of which one must be the same."""
    source: Any = None
    """As a meta file names it. Those of release 0.1 have this alone."""

    @classmethod
    def of(cls, meta: dict[str, Any]) -> Origin:
        """That of the result which has this meta."""
        return cls(str(meta.get("input") or digest_of(meta.get("source"))), meta.get("source"))

    def matches(self, digest: object) -> bool:
        return not set(self.digest.split()).isdisjoint(str(digest).split())


def digest_of(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, default=str).encode()).hexdigest()[:24]


@contextmanager
def claim(
    outputs: Iterable[AnyPath | None],
    origin: Origin,
    *,
    inputs: Iterable[AnyPath | None] = (),
    folders: Iterable[AnyPath | None] = (),
    force: bool = False,
    own: Iterable[AnyPath | None] = (),
) -> Iterator[None]:
    """Refuse at once what may not be written, and keep other runs off it until the block ends.

    Standard output, pipes and devices need no claim, nor does what an outer block has claimed.
    The caller has its own grounds to write to those of the outputs that are `own`.
    """
    files, places = _unclaimed(outputs), _unclaimed(folders)
    check_outputs(files, inputs, places)
    paths = [*files, *places]
    with ExitStack() as stack:
        for path in paths:
            stack.enter_context(locked(path))
            if not force and path not in own:
                _refuse_foreign(path, origin)
            _remove_leftovers(path.resolve())
        before = {path: _condition(path) for path in paths}
        token = _held.set(_held.get() | {path.resolve() for path in paths})
        try:
            yield
        finally:
            _held.reset(token)
            for path in paths:
                if _condition(path) != before[path]:
                    _write_receipt(path, origin)


@contextmanager
def apart_from_outer_claims() -> Iterator[None]:
    """A run that is started from within another, as by a callback, is a second run."""
    token = _held.set(frozenset())
    try:
        yield
    finally:
        _held.reset(token)


def may_replace(path: Path, origin: Origin) -> bool:
    """Whether it is absent or empty, or was written from the same input."""
    condition = _condition(path)
    if condition is None or condition[0] == 0:
        return True
    with suppress(OSError, ValueError, LookupError, TypeError):
        receipt = json.loads(_receipt_path(path).read_bytes())
        if receipt["file"] == condition and origin.matches(receipt["input"]):
            return True
    meta = meta_of_rows(path)
    if "input" in meta:
        return origin.matches(meta["input"])
    return bool(meta) and meta.get("source", "") == origin.source


def meta_of_rows(path: Path) -> dict[str, Any]:
    """Empty unless the file holds a result's rows: a meta file may outlive what it described."""
    try:
        with path.open("rb") as file:
            is_rows = _START_OF_ROWS.match(file.read(200))
        meta = read_meta(meta_path(path)) if is_rows else {}
    except (InputError, OSError):
        return {}
    return meta if meta.get("suffix", path.suffix) == path.suffix else {}


def _unclaimed(paths: Iterable[AnyPath | None]) -> list[Path]:
    named = (Path(path) for path in paths if path is not None and is_file_name(path))
    return [path for path in named if path.resolve() not in _held.get()]


def _refuse_foreign(path: Path, origin: Origin) -> None:
    masks = masks_path(path)
    is_blocked = os.path.exists(masks) and not is_masks_file(masks)  # noqa: PTH110
    if is_blocked or not may_replace(path, origin):
        raise InputError(
            f"{masks if is_blocked else path} is there already, and was not made from this input.\n"
            "Choose another name, or replace it with --force (force=True in Python)."
        )


@contextmanager
def locked(path: Path) -> Iterator[None]:
    place = path.resolve()
    made = [folder for folder in place.parents if not folder.exists()]
    place.parent.mkdir(parents=True, exist_ok=True)
    lock_path = place.with_name(f".{place.name[:80]}.{digest_of(place.name)[:8]}.lock")
    lock = FileLock(lock_path)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"Another run is writing {path}.\nWait for it, or choose another output."
        ) from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows keeps an open file, and removes it on release.
            lock_path.unlink()
        lock.release()
        with suppress(OSError):  # A run that wrote nothing leaves no empty folders.
            for folder in made:
                folder.rmdir()


def _remove_leftovers(place: Path) -> None:
    """A kill -9 leaves scratch files. Whoever holds the lock knows that nobody is writing them."""
    for own in (place, meta_path(place), masks_path(place)):
        pattern = glob.escape(scratch_name(own, "\0")).replace("\0", "[0-9a-f]" * 8)
        for leftover in place.parent.glob(pattern):
            if leftover.is_dir():
                shutil.rmtree(leftover, ignore_errors=True)
            else:
                leftover.unlink(missing_ok=True)


def _condition(path: Path) -> list[int] | None:
    """Its size and when it last changed. For a folder, those of all its files together."""
    if not path.exists():
        return None
    files = [file for file in path.rglob("*") if file.is_file()] if path.is_dir() else [path]
    facts = [file.stat() for file in files]
    changed_at = max((fact.st_mtime_ns for fact in facts), default=0)
    return [sum(fact.st_size + path.is_dir() for fact in facts), changed_at]


def _receipt_path(path: Path) -> Path:
    """A video or an export has no room to say where it came from, so the cache remembers."""
    return cache_folder() / "written" / digest_of(os.fspath(path.resolve()))


def _write_receipt(path: Path, origin: Origin) -> None:
    with suppress(OSError):  # Without one, replacing the file takes --force.
        receipt = _receipt_path(path)
        receipt.parent.mkdir(parents=True, exist_ok=True)
        facts = {"input": origin.digest, "file": _condition(path)}
        receipt.write_text(json.dumps(stamp("receipt", RECEIPT_VERSION) | facts), "utf-8")
