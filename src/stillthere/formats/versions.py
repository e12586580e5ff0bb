"""The stamp that every file of our own carries."""

from __future__ import annotations

from typing import Any

from stillthere.core.errors import InputError


def stamp(kind: str, version: int) -> dict[str, Any]:
    return {"format": f"stillthere-{kind}", "version": version}


def check_stamp(header: object, kind: str, version: int, name: object) -> dict[str, Any]:
    """The header, if it is of this kind and no newer than `version`."""
    if not isinstance(header, dict) or header.get("format") != f"stillthere-{kind}":
        raise InputError(
            f"{name} is not a stillthere {kind} file.\nName one that stillthere wrote."
        )
    found = header.get("version")
    if not isinstance(found, int) or not 1 <= found <= version:
        raise InputError(
            f"{name} is in version {found} of the {kind} format, and this release reads "
            f"up to version {version}.\nUpgrade stillthere."
        )
    return header
