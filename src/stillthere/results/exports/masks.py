"""An indexed PNG for each frame, as DAVIS has them."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from stillthere.core.errors import InputError
from stillthere.core.estimates import State
from stillthere.formats.box_table import MAX_FRAMES, number_names
from stillthere.results.exports.options import Options, require_masks, require_size

if TYPE_CHECKING:
    from stillthere.core.progress import Progress
    from stillthere.results.result import Result

LAST_NUMBER = 254
"""255 is for pixels that nobody labelled."""
# The palette of PASCAL VOC deals a number's bits out to red, green and blue, from the top down.
PALETTE = bytes(
    sum((number >> (3 * rank + channel) & 1) << (7 - rank) for rank in range(3))
    for number in range(256)
    for channel in range(3)
)


def write_masks(result: Result, folder: Path, options: Options, progress: Progress) -> None:
    """0 is the background. Each file's text `targets` says whose the other numbers are."""
    require_masks(result)
    size, numbers = require_size(result.size), _numbers(result.targets)
    indexes = range(result.frames[0].index, result.frames[-1].index + 1)
    if indexes.start < 0 or indexes.stop > MAX_FRAMES:
        raise InputError(f"The result's frames are not from 0 to {MAX_FRAMES}.\nMend its rows.")
    legend = PngInfo()
    legend.add_text("targets", json.dumps(numbers))
    frames = iter(result.frames)
    frame = next(frames)
    for done, index in enumerate(indexes, 1):
        frame = frame if frame.index >= index else next(frames)
        rows = options.rows_of(frame, size) if frame.index == index else ()
        patches = [(row, mask.patch()) for row in rows if (mask := options.mask_of(row))]
        # A pixel that two targets claim goes to the one in view, and then to the smaller.
        patches.sort(key=lambda own: (own[0].state is State.VISIBLE, -own[1].pixels.sum()))
        pixels = np.zeros((size.height, size.width), np.uint8)
        for row, patch in patches:
            pixels[patch.window][patch.pixels] = numbers[row.target]
        image = Image.fromarray(pixels)
        image.putpalette(PALETTE)
        image.save(folder / f"{index:05d}.png", pnginfo=legend)
        progress("writing masks", done, len(indexes))


def _numbers(targets: tuple[str, ...]) -> dict[str, int]:
    """Those of the other exports where they fit, and otherwise the targets' places."""
    if len(targets) > LAST_NUMBER:
        raise InputError(
            f"An indexed PNG holds {LAST_NUMBER} targets, and there are {len(targets)}.\n"
            "Export them as coco."
        )
    numbers = number_names(targets)
    if all(1 <= number <= LAST_NUMBER for number in numbers.values()):
        return numbers
    return {name: number for number, name in enumerate(targets, 1)}
