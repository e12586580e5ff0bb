"""A training set in Ultralytics' layout: data.yaml, images/train, labels/train, and for val."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import yaml

from stillthere.core.errors import InputError
from stillthere.formats.box_table import decimal
from stillthere.formats.segmentations import one_polygon
from stillthere.results.exports.training_set import TrainingSet

if TYPE_CHECKING:
    from stillthere.core.progress import Progress
    from stillthere.core.rows import Row
    from stillthere.results.exports.options import Options
    from stillthere.results.result import Result


def write_yolo(result: Result, folder: Path, options: Options, progress: Progress) -> None:
    """Boxes are always clipped, because YOLO's trainers drop an image whose labels reach out."""
    if options.segmentation == "masks":
        raise InputError("YOLO's labels cannot hold masks.\nUse --segmentation polygons.")
    has_polygons = options.segmentation_of(result) == "polygons"
    own = TrainingSet(result, replace(options, clip=True), has_polygons)
    own.write_images(folder, progress)

    def line(row: Row) -> str:
        assert row.box
        pairs = row.box.center, (row.box.width, row.box.height)
        mask = options.mask_of(row) if has_polygons else None
        islands = mask.polygons() if mask else []
        if has_polygons and not islands:
            return ""
        shares = np.divide(one_polygon(islands) if islands else pairs, own.video.size)
        kind = own.labels.index(own.classes[row.target])
        return " ".join([str(kind), *(decimal(share, 6) for share in shares.flat)]) + "\n"

    splits = own.splits()
    for split, frames in splits.items():
        (home := folder / "labels" / split).mkdir(parents=True)
        for frame in frames:
            path = (home / own.image_name(frame.index)).with_suffix(".txt")
            path.write_text("".join(map(line, frame.rows)), "utf-8")
    content = {**{split: f"images/{split}" for split in splits}, "nc": len(own.labels)}
    text = yaml.safe_dump({**content, "names": own.labels}, sort_keys=False)
    (folder / "data.yaml").write_text(text, "utf-8")
