"""Reading and spelling the files of a CATER or LA-CATER split. Errors name the file."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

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


def rows_as_json(rows: NDArray[Any]) -> list[str]:
    """Each row as a JSON list. Objects mostly stand still, so a run of rows is spelled once."""
    # By their bits, since 0.0 and -0.0 are spelled differently.
    bits = rows.view(f"u{rows.itemsize}")
    is_new = np.concatenate([[True], (bits[1:] != bits[:-1]).any(axis=1)])
    texts = compact_json(rows[is_new].tolist())[1:-1].replace("],[", "] [").split()
    return [texts[run] for run in (np.cumsum(is_new) - 1).tolist()]


def compact_json(document: Any) -> str:
    return json.dumps(document, separators=(",", ":"))


def read_lines(path: Path) -> list[tuple[int, str]]:
    """The lines that are not blank, each with its number."""
    lines = enumerate(read_text(path).splitlines(), 1)
    return [(number, line) for number, line in lines if line.strip()]
