"""The order of a picture's tokens, and the tables that tell the model where each one is.

Tokens go tile by tile, and within a tile in Z-order. Every attention window, and every group that
is pooled or split, is then a run of neighbours, and no tensor has to be rearranged for it.
"""

from __future__ import annotations

import numpy as np

from stillthere.pretrained.graphs import Floats

CELL_PX = 16
"""The stride of the features that the decoder and the memory work on."""
COARSEST_PX = 32
TILE_PX = 224
"""The encoder's widest attention window."""
TEMPERATURE = 10_000.0


def tiles_across(side: int) -> int:
    return side // TILE_PX if side % TILE_PX == 0 else 1


def order(side: int, stride: int) -> Floats:
    """For each token of this stride, its index in a picture that is read row by row."""
    halvings, tiles = (COARSEST_PX // stride).bit_length() - 1, tiles_across(side)
    levels = [tiles, side // tiles // COARSEST_PX, *[2] * halvings]
    by_turns = [axis for level in range(len(levels)) for axis in (level, len(levels) + level)]
    return np.arange((side // stride) ** 2).reshape(levels * 2).transpose(by_turns).ravel()


def cells(side: int) -> Floats:
    """Each cell's column and row, row by row."""
    grid = side // CELL_PX
    return np.stack(np.divmod(np.arange(grid * grid), grid)[::-1], axis=1)


def slowing(count: int) -> Floats:
    return TEMPERATURE ** (-np.arange(count) / count)


def sine_places(side: int, width: int) -> Floats:
    """Row by row."""
    turns = 2 * np.pi * (cells(side)[:, ::-1] + 1) / (side // CELL_PX)
    angles = turns[..., None] * slowing(width // 4)
    return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(len(turns), width)
