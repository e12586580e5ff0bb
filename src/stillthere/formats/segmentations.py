"""Masks in the field's formats. They are added to what the writers of boxes make."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from copy import deepcopy
from itertools import zip_longest
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from stillthere.core.boxes import Size
from stillthere.core.masks import Mask
from stillthere.core.polygons import Polygon
from stillthere.core.run_lengths import counts_of, encode
from stillthere.formats.box_table import decimal

MaskTable = Mapping[tuple[int, str], Mask]
"""By frame and name."""
_BOX_EDGES = ("xtl", "ytl", "xbr", "ybr")


def add_to_coco(content: dict[str, Any], masks: MaskTable, size: Size, kind: str) -> None:
    """With `kind` "masks", what is hidden gets an empty one: pycocotools cannot decode `[]`."""
    empty = {"size": [int(size.height), int(size.width)], "counts": encode([size[0] * size[1]])}
    for annotation in content["annotations"]:
        mask = masks.get((annotation["image_id"] - 1, annotation["attributes"]["name"]))
        annotation["area"] = mask.area if mask else 0
        if kind == "masks":
            annotation["segmentation"] = mask.to_rle() if mask else empty
        elif mask:
            annotation["segmentation"] = [np.ravel(own).tolist() for own in mask.polygons()]


def add_polygons_to_cvat(root: Element, masks: MaskTable) -> None:
    """A track of polygons for each island, in one group with the target's track of boxes."""
    tracks = root.findall("track")
    count = len(tracks)
    for group, track in enumerate(tracks, 1):
        track.set("group_id", str(group))
        boxes = track.findall("box")
        outlines = [mask.polygons() if (mask := _mask_of(box, masks)) else [] for box in boxes]
        for island in zip_longest(*outlines):
            own = SubElement(root, "track", {**track.attrib, "id": str(count)})
            count += 1
            for box, polygon, before in zip(boxes, island, (None, *island), strict=False):
                if corners := polygon or before:
                    points = ";".join(f"{decimal(x)},{decimal(y)}" for x, y in corners)
                    own.append(_like(box, "polygon", points=points, outside=str(int(not polygon))))


def add_masks_to_cvat(root: Element, masks: MaskTable, size: Size) -> None:
    """CVAT has no tracks of masks, so every shape becomes one of its frame's own."""
    shapes: dict[int, list[Element]] = defaultdict(list)
    for group, track in enumerate(root.findall("track"), 1):
        root.remove(track)
        for box in track.findall("box[@outside='0']"):
            mask, own = _mask_of(box, masks), shapes[int(box.attrib.pop("frame"))]
            del box.attrib["keyframe"], box.attrib["outside"]
            box.attrib.update(label=track.attrib["label"], source="auto", group_id=str(group))
            own.append(box)
            if mask and (patch := mask.patch()).pixels.size:
                (height, width), runs = patch.pixels.shape, counts_of(patch.pixels)
                place = {"left": patch.x, "top": patch.y, "width": width, "height": height}
                texts = {key: str(number) for key, number in place.items()}
                own.append(_like(box, "mask", rle=", ".join(map(str, runs)), **texts))
    sides = {"width": str(size.width), "height": str(size.height)}
    for frame in range(int(root.findtext("meta/task/size", "0"))):
        image = SubElement(
            root, "image", {"id": str(frame), "name": f"frame_{frame:06d}.png", **sides}
        )
        image.extend(shapes[frame])


def one_polygon(islands: Sequence[Polygon]) -> Polygon:
    """For YOLO, which has one for each object: bridges of no width lead to the other islands."""
    whole = islands[0]
    for island in islands[1:]:
        gaps = np.linalg.norm(np.array(whole)[:, None] - np.array(island), axis=2)
        start, end = divmod(int(gaps.argmin()), len(island))
        whole = (*whole[: start + 1], *island[end:], *island[: end + 1], *whole[start:])
    return whole


def _mask_of(box: Element, masks: MaskTable) -> Mask | None:
    return masks.get((int(box.attrib["frame"]), box.findtext("attribute[@name='name']", "")))


def _like(box: Element, tag: str, **attributes: str) -> Element:
    shape = deepcopy(box)
    kept = {key: value for key, value in box.attrib.items() if key not in _BOX_EDGES}
    shape.tag, shape.attrib = tag, kept | attributes
    return shape
