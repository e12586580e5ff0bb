"""A tiny LA-CATER split, written without the product's writers, whose scores are arithmetic."""

import json
import pickle

import numpy as np

SNITCH, SNITCH_CLASS = "small_gold_spl_metal_Spl_0", 140
CONE, CONE_CLASS = "medium_blue_cone_metal_Cone_0", 64


def write_split(folder, names=("a", "b")):
    """Each video has 100 visible frames, 50 occluded, 100 contained and 50 carried.

    The snitch's box is 20 x 20 pixels, counting both edges. It is 10 px further right when carried.
    """
    for part in ("labels", "seen", "containment_and_occlusions"):
        (folder / part).mkdir(parents=True)
    for name in names:
        shifts = [0] * 250 + [10] * 50
        labels = {
            CONE: [[90 + shift, 80, 39, 45] for shift in shifts],
            SNITCH: [[100 + shift, 100, 19, 19] for shift in shifts],
        }
        (folder / "labels" / f"{name}_bb.json").write_text(json.dumps(labels))
        boxes = [[[100, 100, 119, 119]]] * 100 + [[]] * 50
        boxes += [np.array([[90 + shift, 80, 129 + shift, 125]]) for shift in shifts[150:]]
        classes = [[SNITCH_CLASS]] * 100 + [[]] * 50 + [[CONE_CLASS]] * 150
        perception = {"bb": boxes, "labels": [np.array(ids) for ids in classes]}
        (folder / "seen" / f"{name}.pkl").write_bytes(pickle.dumps(perception))
    for file, frames in {
        "visibility_rate_gt_0.txt": range(100),
        "containment_annotations.txt": range(150, 300),
        "containment_with_move_annotations.txt": range(250, 300),
    }.items():
        lines = [f"{name}\t{','.join(map(str, frames))}\n" for name in names]
        (folder / "containment_and_occlusions" / file).write_text("".join(lines))
    return folder
