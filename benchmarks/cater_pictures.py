"""Rendered LA-CATER frames to score detectors on, without writing whole videos."""

import contextlib
import io
from functools import lru_cache

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from stillthere.formats.cater_classes import KINDS
from stillthere.research.rendered_examples import picture, still
from stillthere.research.split_examples import spread_frames
from stillthere.simulation.cater import Part, WorldSettings, draw_world
from stillthere.simulation.outlines import whole_boxes
from stillthere.simulation.raytracer import visible_shares

IN_VIEW = 0.3
CLASS_IDS = {kind.name: number for number, kind in enumerate(KINDS)}


@lru_cache
def scored_frames(count, part=Part.TEST, change=None):
    """A frame from each of `count` scenes: picture, boxes, class ids, and exact shares in view."""
    frames = []
    for number in range(count):
        world = draw_world(WorldSettings(part), number)
        scene = still(world.scene, spread_frames(number, 1)[0])
        scene = change(scene) if change else scene
        classes = [thing.kind.class_id for thing in world.record.objects]
        frames.append((picture(scene), whole_boxes(scene)[0], classes, visible_shares(scene)[0]))
    return frames


def mean_average_precision(detector, frames):
    """By pycocotools at IoU 0.5, in points. Objects under 30 % in view are neither hit nor miss."""
    truths, found = [], []
    for number, (image, boxes, classes, shares) in enumerate(frames):
        for box, class_id, share in zip(boxes, classes, shares, strict=True):
            # COCO ignores what lies outside the range of areas, which here stands for "in view".
            area = 1 if share >= IN_VIEW else -1
            truths.append(_record(number, box, class_id, area=area, id=len(truths) + 1))
        seen = detector.detect(image, min_score=0.01)
        for box, label, score in zip(seen.boxes, seen.labels, seen.scores, strict=True):
            found.append(_record(number, box, CLASS_IDS[label], score=score))
    if not found:
        return 0.0
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO()
        truth.dataset = {
            "info": {},
            "images": [{"id": number} for number in range(len(frames))],
            "categories": [{"id": number} for number in CLASS_IDS.values()],
            "annotations": truths,
        }
        truth.createIndex()
        scoring = COCOeval(truth, truth.loadRes(found), "bbox")
        scoring.params.iouThrs = np.array([0.5])
        scoring.params.areaRng, scoring.params.areaRngLbl = [[0, 1e10]], ["all"]
        scoring.params.maxDets = [100]
        scoring.evaluate()
        scoring.accumulate()
    precision = scoring.eval["precision"]
    return 100 * float(precision[precision >= 0].mean())


def _record(image, box, class_id, **more):
    x1, y1, x2, y2 = map(float, box)
    bbox = [x1, y1, x2 - x1, y2 - y1]
    return {"image_id": image, "category_id": class_id, "bbox": bbox, "iscrowd": 0, **more}
