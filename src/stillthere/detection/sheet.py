"""A contact sheet of what adapting learned from, so that a person can check it."""

from __future__ import annotations

import math
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from stillthere.detection.examples import Example
from stillthere.detection.harvest import Crop, Harvest

SUFFIXES = (".png", ".jpg", ".jpeg")
TILE_PX, CAPTION_PX, COLUMNS = 72, 14, 20
MOST_TILES = 2000


def write_sheet(harvest: Harvest, path: Path) -> None:
    """By class and by tube, with each box's frame. With too many, each tube shows a selection."""
    step = math.ceil(sum(len(crops) for _, crops in harvest.tubes) / MOST_TILES)
    places: dict[Example, list[tuple[Crop, int, int]]] = defaultdict(list)
    captions, top, column = [], 0, 0
    for label, crops in sorted(harvest.tubes, key=lambda tube: tube[0]):
        shown = crops[::step]
        if column and column + max(len(shown), 4) > COLUMNS:
            top, column = top + TILE_PX + CAPTION_PX, 0
        file = crops[0].example.file
        captions.append((column * TILE_PX, top, f"{label}, {file.name if file else ''}"))
        for crop in shown:
            if column == COLUMNS:
                top, column = top + TILE_PX + CAPTION_PX, 0
            places[crop.example].append((crop, column * TILE_PX, top + CAPTION_PX))
            column += 1
        column += max(4 - len(shown), 1)
    sheet = Image.new("RGB", (COLUMNS * TILE_PX, top + TILE_PX + CAPTION_PX), "white")
    for example, tiles in places.items():
        picture = Image.fromarray(example.load())
        for crop, x, y in tiles:
            sheet.paste(_tile(picture, crop), (x, y))
    pen = ImageDraw.Draw(sheet)
    for x, y, text in captions:
        pen.rectangle((x, y, sheet.width, y + CAPTION_PX - 1), "white")
        pen.text((x + 2, y + 1), text, "black")
    sheet.save(path)


def _tile(picture: Image.Image, crop: Crop) -> Image.Image:
    length = max(math.ceil(1.3 * max(crop.box.width, crop.box.height)), 4)
    left, top = (round(middle - length / 2) for middle in crop.box.center)
    side = TILE_PX - 2
    tile = picture.crop((left, top, left + length, top + length)).resize((side, side))
    pen = ImageDraw.Draw(tile)
    pen.rectangle((np.array(crop.box.moved(-left, -top)) * side / length).tolist(), outline="lime")
    pen.text((2, side - 12), str(crop.frame), "white", stroke_width=1, stroke_fill="black")
    return tile
