"""Digests of a video's content that read all of a small one, and a bounded share of a huge one."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

BUDGET_BYTES = 256 * 2**20
BLOCK_BYTES = 2**19
GOLDEN_RATIO = 0.6180339887498949


def spread(count: int, most: int) -> Sequence[int]:
    """All the numbers below `count`, or about `most` of them with the first and the last.

    The steps are uneven: even ones could land on the same part of every frame of a raw video.
    """
    if count <= most:
        return range(count)
    inner = (int((n + n * GOLDEN_RATIO % 1) * count / most) for n in range(most - 1))
    return sorted({*inner, count - 1})


def digest_of_parts(
    facts: object, count: int, total_bytes: int, read: Callable[[int], bytes]
) -> str:
    """Of the facts and of as many of the `count` parts as the budget allows."""
    digest = hashlib.sha256(ascii(facts).encode())
    for index in spread(count, max(count * BUDGET_BYTES // max(total_bytes, 1), 3)):
        digest.update(read(index))
    return digest.hexdigest()


def digest_of_file(path: Path) -> str:
    size = path.stat().st_size
    with path.open("rb") as file:

        def block(index: int) -> bytes:
            file.seek(index * BLOCK_BYTES)
            return file.read(BLOCK_BYTES)

        return digest_of_parts(size, -(-size // BLOCK_BYTES), size, block)
