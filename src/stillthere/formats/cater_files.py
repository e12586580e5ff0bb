"""Opening the files of a CATER or LA-CATER split, with errors that name the file."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from stillthere.core.errors import InputError


def require_file(path: Path) -> None:
    if not path.exists():
        raise InputError(f"{path} is missing. Copy or make it again.")


def read_bytes(path: Path) -> bytes:
    require_file(path)
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def read_json(path: Path) -> Any:
    content = read_bytes(path)
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is cut short or is not JSON ({error}). Copy or make it again."
        ) from None


def read_text(path: Path) -> str:
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def read_lines(path: Path) -> list[tuple[int, str]]:
    """The lines that are not blank, each with its number."""
    lines = enumerate(read_text(path).splitlines(), 1)
    return [(number, line) for number, line in lines if line.strip()]
