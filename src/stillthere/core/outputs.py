"""Output files that are either whole or absent."""

from __future__ import annotations

import io
import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from stillthere.core.errors import InputError

AnyPath = str | os.PathLike[str]
STANDARD_OUTPUT = ("-", "/dev/stdout")


def cache_folder() -> Path:
    """For what can be made again."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "stillthere"


def is_special(path: Path) -> bool:
    """True for a pipe or a device such as /dev/null, which is written to and never replaced."""
    return path.exists() and not path.is_file() and not path.is_dir()


def is_file_name(path: AnyPath) -> bool:
    """False for standard output, pipes and devices, beside which nothing can be kept."""
    text = os.fspath(path)
    is_descriptor = text.startswith(("/dev/std", "/dev/fd/"))
    return text not in STANDARD_OUTPUT and not is_descriptor and not is_special(Path(path))


def check_outputs(
    outputs: Iterable[AnyPath | None],
    inputs: Iterable[AnyPath | None] = (),
    folders: Iterable[AnyPath] = (),
) -> None:
    """Refuse outputs that cannot be written, or that would replace an input or each other."""
    sources = [Path(path).resolve() for path in inputs if path is not None]
    wanted = [(Path(path), False) for path in outputs if path is not None]
    taken: set[Path] = set()
    for path, is_folder in (*wanted, *((Path(path), True) for path in folders)):
        if is_special(path):
            continue
        place = path.resolve()
        if place.exists() and place.is_dir() != is_folder:
            kind, other = ("file", "folder") if is_folder else ("folder", "file")
            raise InputError(f"{path} is a {kind}.\nName a {other} to write.")
        if place.exists() and any(_is_or_holds(place, source) for source in sources):
            raise InputError(f"Writing {path} would overwrite an input.\nChoose another name.")
        if is_folder and place.exists() and _is_or_holds(place, Path.cwd()):
            raise InputError(f"Writing {path} would replace the working folder.\nName a new one.")
        if place in taken or any(is_folder and place in other.parents for other in taken):
            raise InputError(f"{path} is named for two outputs.\nGive each a name of its own.")
        taken.add(place)
        folder = next(parent for parent in place.parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
            raise InputError(
                f"{path} cannot be written: {folder} is not a folder that you may write to.\n"
                "Choose another place."
            )


def _is_or_holds(place: Path, source: Path) -> bool:
    return source.exists() and (place.samefile(source) or place in source.parents)


def flush_to_disk(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def scratch_name(final: Path, token: str) -> str:
    """Hidden, and short enough for any file system."""
    stem = final.stem if len(final.stem) <= 50 else f"{final.stem[:25]}~{final.stem[-25:]}"
    return f".{stem}.{token}.partial{final.suffix}"


@contextmanager
def atomic_path(path: AnyPath, *, flush: bool = True) -> Iterator[Path]:
    """A scratch file with the same suffix, which becomes `path` if the block ends well.

    Without `flush` it does not wait for the disk, and a power cut may leave the file short.
    """
    if is_special(Path(path)):
        yield Path(path)
        return
    final = Path(path).resolve()
    final.parent.mkdir(parents=True, exist_ok=True)
    scratch = final.with_name(scratch_name(final, secrets.token_hex(4)))
    try:
        yield scratch
        if flush:
            flush_to_disk(scratch)
        scratch.replace(final)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: AnyPath) -> Iterator[Path]:
    """An empty scratch folder, which takes the place of `path` if the block ends well."""
    final = Path(path).resolve()
    scratch, earlier = (final.with_name(scratch_name(final, secrets.token_hex(4))) for _ in "12")
    scratch.mkdir(parents=True)
    try:
        yield scratch
        if final.exists():
            final.rename(earlier)
        scratch.rename(final)
    finally:
        for leftover in (scratch, earlier):
            shutil.rmtree(leftover, ignore_errors=True)


@contextmanager
def atomic_text(path: AnyPath) -> Iterator[TextIO]:
    """`atomic_path`, opened for UTF-8 with line ends left as written. `-` is standard output."""
    if os.fspath(path) in STANDARD_OUTPUT:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        yield sys.stdout
        return
    with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        yield file
