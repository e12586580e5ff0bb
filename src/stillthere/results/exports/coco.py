"""A training set in COCO's layout: images/train, annotations/instances_train.json, and for val."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from stillthere.formats.coco import coco_content
from stillthere.formats.segmentations import add_to_coco
from stillthere.results.exports.boxes import as_box_table
from stillthere.results.exports.training_set import TrainingSet

if TYPE_CHECKING:
    from stillthere.core.progress import Progress
    from stillthere.results.exports.options import Options
    from stillthere.results.result import Result


def write_coco(result: Result, folder: Path, options: Options, progress: Progress) -> None:
    kind = options.segmentation_of(result, "masks")
    own = TrainingSet(result, options, kind != "none")
    own.write_images(folder, progress)
    chosen = replace(result, frames=own.frames, size=own.video.size, meta={"classes": own.classes})
    content = coco_content(replace(as_box_table(chosen), labels=own.labels))
    if kind != "none":
        add_to_coco(content, options.masks_of(chosen), own.video.size, kind)
    (folder / "annotations").mkdir()
    for split, frames in own.splits().items():
        images = [
            {**content["images"][f.index], "file_name": own.image_name(f.index)} for f in frames
        ]
        ids = {image["id"] for image in images}
        annotations = [each for each in content["annotations"] if each["image_id"] in ids]
        text = json.dumps({**content, "images": images, "annotations": annotations})
        (folder / "annotations" / f"instances_{split}.json").write_text(text + "\n", "utf-8")
