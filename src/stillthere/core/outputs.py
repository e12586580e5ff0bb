"""Output files that are either whole or absent."""

from __future__ import annotations

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from stillthere.core.errors import InputError

AnyPath = str | os.PathLike[str]


def is_special(path: Path) -> bool:
    """True for a pipe or a device such as /dev/null, which is written to and never replaced."""
    return path.exists() and not path.is_file() and not path.is_dir()


def check_outputs(outputs: Iterable[AnyPath | None], inputs: Iterable[AnyPath | None] = ()) -> None:
    """Refuse outputs that cannot be written, or that would replace an input or each other."""
    sources = [Path(path) for path in inputs if path is not None]
    taken: set[Path] = set()
    for path in (Path(path) for path in outputs if path is not None):
        if is_special(path):
            continue
        if path.is_dir():
            raise InputError(f"{path} is a folder.\nName a file to write.")
        place = path.resolve()
        if path.exists() and any(source.exists() and path.samefile(source) for source in sources):
            raise InputError(f"Writing {path} would overwrite an input.\nChoose another name.")
        if place in taken:
            raise InputError(f"{path} is named for two outputs.\nGive each a name of its own.")
        taken.add(place)
        folder = next(parent for parent in place.parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
            raise InputError(
                f"{path} cannot be written: {folder} is not a folder that you may write to.\n"
                "Choose another place."
            )


def flush_to_disk(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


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
    scratch = final.with_name(f".{final.stem[:40]}.{secrets.token_hex(4)}.partial{final.suffix}")
    try:
        yield scratch
        if flush:
            flush_to_disk(scratch)
        scratch.replace(final)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def atomic_text(path: AnyPath) -> Iterator[TextIO]:
    """`atomic_path`, opened for UTF-8 text with line ends left as they are written."""
    with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        yield file
