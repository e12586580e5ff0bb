"""The .meta.json beside a result: what it was made from, and how."""

from __future__ import annotations

import json
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from stillthere.core.errors import InputError
from stillthere.core.outputs import AnyPath
from stillthere.formats.versions import check_stamp, stamp

VERSION = 1
SUFFIX = ".meta.json"


def find_meta(result: AnyPath) -> Path:
    """`ball.meta.json`, or `ball.txt.meta.json` where the first belongs to `ball.csv`."""
    short, long = Path(result).with_suffix(SUFFIX), Path(f"{result}{SUFFIX}")
    is_free = not long.exists() and (not short.exists() or _owner(short) in (None, Path(result)))
    return short if is_free else long


def meta_path(result: AnyPath) -> Path:
    """Where to write it: as `find_meta`, but never over somebody else's file of that name."""
    try:
        return find_meta(result)
    except (InputError, OSError):
        return Path(f"{result}{SUFFIX}")


def read_meta(path: Path) -> dict[str, Any]:
    """Empty where there is no such file."""
    if not path.is_file():
        return {}
    try:
        meta = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON ({error}).\nMend or remove it.") from error
    return check_stamp(meta, "result", VERSION, path)


def meta_text(facts: Mapping[str, Any]) -> str:
    head = {**stamp("result", VERSION), "stillthere": version("stillthere"), "complete": True}
    return json.dumps({**head, **facts}, indent=2, default=str) + "\n"


def _owner(meta: Path) -> Path | None:
    """The result that it describes, if that is still there."""
    suffix = read_meta(meta).get("suffix", ".csv")
    owner = meta.with_name(meta.name.removesuffix(SUFFIX) + str(suffix))
    return owner if owner.exists() else None
