import json

import numpy as np
import pytest
from pytest import approx
from support.boxes import oracle
from support.command import run
from support.results import LOST, at, result_of

from stillthere import InputError

TRUTH = [at(100 + n) for n in range(10)]
TRACKED = [*TRUTH[:4], *(at(104 + n, 110, "occluded") for n in range(4)), LOST, LOST]
"""Right, then half a box off, which is an IoU of a third, then lost."""


@pytest.mark.parametrize("suffix", [".txt", ".json", ".xml", ".csv", ".jsonl"])
def test_labels_are_read_in_every_format(tmp_path, suffix):
    result_of(ball=TRUTH).export(labels := tmp_path / f"labels{suffix}")
    overall = result_of(ball=TRACKED).score(labels).overall
    assert (overall.boxes, overall.iou, overall.right) == approx((10, (4 + 4 / 3) / 10, 0.4))


def test_otb_lines_count_pixels_from_one_and_may_leave_frames_out(tmp_path):
    lines = [f"{91 + n},91,20,20" for n in range(9)]
    (labels := tmp_path / "groundtruth_rect.txt").write_text("\n".join([*lines, "0,0,0,0"]))
    found = result_of(ball=TRACKED).score(labels)
    assert {name: (each.boxes, each.iou) for name, each in found.by_state.items()} == {
        "visible": (4, approx(1)),
        "occluded": (4, approx(1 / 3)),
        "lost": (1, 0),
    }


def test_the_labels_own_states_sort_the_figures():
    truth = result_of(ball=[*TRUTH[:2], *(at(100 + n, 100, "carried") for n in range(2, 10))])
    found = result_of(ball=TRACKED).score(truth).by_state
    assert (found["visible"].right, found["carried"].right, len(found)) == (1, 0.25, 2)


def test_words_pair_by_name_and_numbers_by_overlap():
    far = [at(400)] * 10
    assert result_of(a=far, b=TRUTH).score(result_of(a=TRUTH, b=far)).overall.right == 0
    tracked, truth = {"1": far, "2": TRUTH}, {"1": TRUTH, "2": far}
    assert result_of(**tracked).score(result_of(**truth)).overall.right == 1


def test_key_frames_and_boxes_with_no_identities(tmp_path):
    labels = tmp_path / "labels.csv"
    labels.write_text("frame,x1,y1,x2,y2\n0,90,90,110,110\n0,1,1,9,9\n9,99,90,119,110\n")
    found = result_of(ball=TRUTH).score(labels)
    assert (found.frames, found.overall.right, found.hota) == (2, approx(2 / 3), None)
    labels.write_text("frame,x1,y1,x2,y2\n0,90,90,110,110\n9,99,90,119,110\n")
    assert result_of(ball=TRUTH).score(labels).hota == approx(1)


def test_labels_with_no_boxes_are_refused():
    with pytest.raises(InputError, match="no boxes"):
        result_of(ball=TRUTH).score(result_of(ball=[LOST]))


@pytest.mark.parametrize("seed", range(3))
def test_hota_and_idf1_equal_trackevals(tmp_path, seed):
    trackeval, random, count = oracle("trackeval"), np.random.default_rng(seed), 60
    ways = 100 + random.uniform(0, 60, (8, 1, 2)) + random.normal(0, 2, (8, count, 2)).cumsum(1)
    # Six people, then a reflection that is forgiven and a car that is not.
    marks = ["1,1"] * 6 + ["0,12", "0,3"]
    lines = [
        f"{n + 1},{who + 1},{x - 9:.2f},{y - 9:.2f},20,20,{marks[who]},1"
        for who, way in enumerate(ways)
        for n, (x, y) in enumerate(way)
        if n >= 4 * who + 1
    ]
    (truth := tmp_path / "gt" / "clip" / "gt" / "gt.txt").parent.mkdir(parents=True)
    truth.write_text("\n".join(lines))
    ways += random.normal(0, 2, ways.shape)
    ways[[0, 1], 30:] = ways[[1, 0], 30:]
    tracks = {
        str(who + 1): [at(x, y) if random.random() < 0.85 else None for x, y in way.round(2)]
        for who, way in enumerate(ways)
    }
    result = result_of(**tracks)
    result.save(tmp_path / "rows.csv")
    result.export(tmp_path / "trackers" / "ours" / "data" / "clip.txt")
    dataset = trackeval.datasets.MotChallenge2DBox(
        {
            "GT_FOLDER": str(tmp_path / "gt"),
            "TRACKERS_FOLDER": str(tmp_path / "trackers"),
            "SEQ_INFO": {"clip": count},
            "SKIP_SPLIT_FOL": True,
            "PRINT_CONFIG": False,
        }
    )
    data = dataset.get_preprocessed_seq_data(dataset.get_raw_seq_data("ours", "clip"), "pedestrian")
    theirs = trackeval.metrics.HOTA().eval_sequence(data)
    theirs |= trackeval.metrics.Identity({"PRINT_CONFIG": False}).eval_sequence(data)
    ours = json.loads(run("score", tmp_path / "rows.csv", "--labels", truth, "--json").out)
    for own, name in (("hota", "HOTA"), ("det_a", "DetA"), ("ass_a", "AssA"), ("idf1", "IDF1")):
        assert 0.2 < ours[own] == approx(np.mean(theirs[name]), abs=1e-9)
    assert (
        f"HOTA {100 * ours['hota']:.2f}"
        in run("score", tmp_path / "rows.csv", "--labels", truth).out
    )
