"""Input files as text, with failures that name the file."""

from __future__ import annotations

import codecs
import io
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import TextIO

from stillthere.core.errors import InputError

MAX_FILE_BYTES = 2**30

Opener = Callable[[], AbstractContextManager[TextIO]]


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.\nCheck the path.") from error


def check_length(path: Path) -> None:
    with reading(path):
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(
                f"{path} is past the limit of {MAX_FILE_BYTES >> 20} MB.\n"
                "Split it into shorter clips."
            )


def find_file(folder: Path, name: str) -> Path | None:
    """Also as it may be spelled where file names ignore case."""
    stem, _, suffix = name.rpartition(".")
    spellings = (name, name.capitalize(), f"{stem}.{suffix.upper()}", name.upper())
    return next((folder / each for each in spellings if (folder / each).is_file()), None)


def read_text(path: Path) -> str:
    check_length(path)
    with opener(path)() as file:
        return file.read().rstrip("\x1a")


def opener(path: Path) -> Opener:
    """Opens it as often as it is called. A pipe can be read only once, so its content is kept."""
    with reading(path):
        return partial(_opened, path, None if path.is_file() else path.read_bytes())


@contextmanager
def _opened(path: Path, content: bytes | None) -> Iterator[TextIO]:
    with reading(path), path.open("rb") if content is None else io.BytesIO(content) as raw:
        is_wide = raw.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        raw.seek(0)
        with io.TextIOWrapper(raw, "utf-16" if is_wide else "utf-8-sig") as text:
            try:
                yield text
            except UnicodeDecodeError as error:
                after = len(error.object) - error.start
                length = raw.tell() - after
                raw.seek(0)
                line = raw.read(max(length, 0)).count(b"\n") + 1
                raise InputError(
                    f"{path}, line {line}: not text in UTF-8.\nSave it as UTF-8."
                ) from error
