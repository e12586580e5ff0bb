"""Saved state: a NumPy .npz of JSON and arrays. There is no pickle, so reading runs no code."""

from __future__ import annotations

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from stillthere.core.errors import InputError
from stillthere.core.outputs import AnyPath, atomic_path
from stillthere.core.seam import Snapshot
from stillthere.formats.versions import check_stamp, stamp

VERSION = 1
ARRAY_KEY = "$array"


def write_snapshot(path: AnyPath, snapshot: Snapshot, kind: str) -> None:
    arrays: dict[str, Any] = {}

    def set_aside(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise TypeError(f"a snapshot cannot hold a {type(value).__name__}")
        name = f"array{len(arrays)}"
        arrays[name] = value
        return {ARRAY_KEY: name}

    text = json.dumps({**stamp(kind, VERSION), "state": snapshot}, default=set_aside)
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        np.savez(file, json=np.frombuffer(text.encode(), np.uint8), allow_pickle=False, **arrays)


def read_snapshot(path: AnyPath, kind: str) -> Snapshot:
    try:
        with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            header = json.loads(
                arrays["json"].tobytes(),
                object_hook=lambda entry: arrays[entry[ARRAY_KEY]] if ARRAY_KEY in entry else entry,
            )
        return dict(check_stamp(header, kind, VERSION, path)["state"])
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.\nCheck the path.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, ValueError) as error:
        raise InputError(
            f"{path} is damaged, or is not a stillthere {kind} file.\n"
            "Name one that stillthere wrote."
        ) from error
