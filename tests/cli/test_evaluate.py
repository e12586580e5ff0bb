import csv
import json
import pickle
import shutil

import cv2
import numpy as np
import pytest
from support.command import run
from support.lacater import write_split

COLUMNS = ("visible", "occluded", "contained", "carried", "overall")
VISIBLE_LIST = "containment_and_occlusions/visibility_rate_gt_0.txt"


@pytest.fixture
def split(tmp_path):
    return write_split(tmp_path / "test_data")


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated")
    run("simulate", folder, "--val", 6, "--workers", 1)
    return folder / "val_data"


def evaluate(split, *options, model="last-seen", workers=1):
    outcome = run("evaluate", split, "--model", model, "--json", "--workers", workers, *options)
    assert outcome.code == 0, outcome.err
    return json.loads(outcome.out)


def failure(split, *options):
    outcome = run("evaluate", split, "--workers", 1, *options)
    assert (outcome.code, outcome.out) == (1, "")
    return outcome.err


def test_a_bare_split_from_elsewhere_gets_the_scores_that_arithmetic_gives(split):
    summary = evaluate(split, "--perception", "seen", "--live")
    ious = [100, 100, 100, 100 / 3, (250 + 50 / 3) / 3]
    for column, iou in zip(COLUMNS, ious, strict=True):
        assert summary[column] == {"iou": pytest.approx(iou, abs=1e-3), "sem": 0}
    assert list(summary["state_accuracy"].values()) == [100, 100, 0, 0, 50]
    assert summary["holder_accuracy"]["overall"] is None
    assert summary["frame_shares"]["carried"] == pytest.approx(100 / 6, abs=1e-3)
    carried = dict(zip(summary["map"]["thresholds"], summary["map"]["carried"], strict=True))
    assert (carried[0.3], carried[0.35]) == (100, 0)
    assert (summary["mode"], [row["video"] for row in summary["videos"]]) == ("live", ["a", "b"])


def test_the_table_and_the_rows(split, tmp_path):
    rows = tmp_path / "rows.csv"
    outcome = run("evaluate", split, "--model", "last-seen", "--limit", 1, "-o", rows)
    assert "mean IoU 100.00 100.00 100.00 33.33 88.89" in " ".join(outcome.out.split())
    (row,) = csv.DictReader(rows.read_text().splitlines())
    assert (row["video"], row["carried_frames"], row["carried_iou"]) == ("a", "50", "33.3333")


def test_the_perception_may_be_a_path_anywhere(split, tmp_path):
    elsewhere = shutil.move(split / "seen", tmp_path / "my boxes")
    assert evaluate(split, "--perception", elsewhere)["visible"]["iou"] == 100


def test_labels_never_reach_the_model(split):
    before = evaluate(split, model="belief")
    for path in (split / "labels").iterdir():
        path.write_text(path.read_text().replace(", 100, 19, 19]", ", 200, 19, 19]"))
    after = evaluate(split, model="belief")
    assert before["visible"]["iou"] > 90 and after["overall"]["iou"] == 0
    assert after["state_accuracy"] == before["state_accuracy"]


@pytest.mark.parametrize("file", ["labels/b_bb.json", "seen/b.pkl", VISIBLE_LIST])
def test_a_missing_or_short_file_is_named(split, file):
    path = split / file
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert str(path) in failure(split) and "short" in failure(split)
    path.unlink()
    assert f"{path} is missing" in failure(split)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model", "oracle"], "belief, last-seen, heuristic"),
        (["--perception", "unseen"], "Choose with --perception: seen"),
        (["--model", "tracker"], "a.avi is missing"),
        (["--snitch"], "--cells"),
        (["--drop", 3], "0.03 for 3 %"),
        (["--jitter", "nan"], "--jitter nan"),
        (["--limit", 0], "--limit 0"),
        (["--weights", "."], "takes no weights"),
    ],
)
def test_bad_options_say_what_to_do(split, options, message):
    assert message in failure(split, *options)


def test_the_folder_above_a_split_points_to_the_split(split):
    assert f"such as {split}" in failure(split.parent)


def test_rows_never_replace_an_input(split):
    assert "overwrite an input" in failure(split, "-o", split / VISIBLE_LIST)


def test_the_tracker_reads_the_moving_camera_releases_frames_and_says_it_is_csrt(split):
    folder = split / "frames/a"
    folder.mkdir(parents=True)
    # Seen on all but the last frames, so that the tracker has little to do.
    perception = {
        "bb": [[[100, 100, 119, 119]]] * 297 + [[]] * 3,
        "labels": [[140]] * 297 + [[]] * 3,
    }
    (split / "seen/a.pkl").write_bytes(pickle.dumps(perception))
    image = np.random.default_rng(0).integers(0, 255, (240, 320, 3), "uint8")
    _, jpeg = cv2.imencode(".jpg", cv2.blur(image, (3, 3)))
    for frame in range(300):
        (folder / f"{frame:03d}.jpg").write_bytes(jpeg.tobytes())
    summary = evaluate(split, "--limit", 1, model="tracker")
    assert "CSRT" in summary["model"]
    assert summary["carried"]["iou"] == pytest.approx(100 / 3, abs=1)

    assert "needs a still one" in failure(split, "--snitch")
    (folder / "299.jpg").unlink()
    assert f"{folder} is short" in failure(split, "--model", "tracker", "--limit", 1)


def test_workers_change_nothing_and_noise_does(simulated):
    noise = ("--jitter", 0.7, "--drop", 0.03)
    noisy = evaluate(simulated, *noise)
    assert evaluate(simulated, *noise, workers=2) == noisy
    assert noisy["visible"]["iou"] < evaluate(simulated)["visible"]["iou"] - 3


def test_the_holder_is_scored_where_there_are_scenes(simulated):
    assert evaluate(simulated)["holder_accuracy"]["overall"] == 0
    assert evaluate(simulated, model="heuristic")["holder_accuracy"]["overall"] > 70


def test_a_task_list_and_a_perception_are_enough_for_the_snitch_task(simulated, tmp_path):
    full = evaluate(simulated, "--snitch", "--limit", 3, model="heuristic")
    lines = [f"{row['video']}.avi {row['true_cell']}\n" for row in full["videos"]]
    (tmp_path / "val.txt").write_text("".join(lines))
    shutil.copytree(simulated / "perfect_perception", tmp_path / "boxes")
    bare = evaluate(tmp_path, "--cells", tmp_path / "val.txt", model="heuristic")
    assert bare["snitch"] == full["snitch"]
    assert bare["snitch"]["estimated_camera"]["accuracy"] > 60
    assert bare["overall"] == {"iou": None, "sem": None}
