import json
import pickle

import pytest
from support.command import run

from stillthere.research import simulating


def simulate(folder, *options, workers=1):
    outcome = run("simulate", folder, "--workers", workers, *options)
    assert outcome.code == 0, outcome.err
    return outcome


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    simulate(folder, "--test", 5)
    return contents(folder)


def test_it_writes_the_layout_for_any_reader(tmp_path):
    outcome = simulate(tmp_path, "--train", 2, "--val", 1)
    assert outcome.out.split() == [str(tmp_path / "train_data"), str(tmp_path / "val_data")]
    split, name = tmp_path / "train_data", "simulated_train_000001"
    labels = json.loads((split / "labels" / f"{name}_bb.json").read_text())
    assert len(labels["small_gold_spl_metal_Spl_0"]) == 300
    perception = pickle.loads((split / "perfect_perception" / f"{name}.pkl").read_bytes())
    assert len(perception["bb"]) == len(perception["labels"]) == 300
    assert perception["bb"][0].dtype.kind == "i"
    scene = json.loads((split / "scenes" / f"{name}.json").read_text())
    assert list(scene["objects"][0]["locations"]) == [str(frame) for frame in range(301)]
    lists = [path.read_text() for path in (split / "containment_and_occlusions").iterdir()]
    assert [text.count("\n") for text in lists] == [2] * 5


def test_the_number_of_workers_changes_no_byte(tmp_path, whole):
    simulate(tmp_path, "--test", 5, workers=2)
    assert contents(tmp_path) == whole


def test_an_interrupted_split_is_not_scored_and_a_second_run_finishes_it(
    tmp_path, whole, monkeypatch
):
    draw_world = simulating.draw_world

    def interrupted(settings, index):
        if index == 3:
            raise KeyboardInterrupt
        return draw_world(settings, index)

    with monkeypatch.context() as patch:
        patch.setattr(simulating, "draw_world", interrupted)
        assert run("simulate", tmp_path, "--test", 5, "--workers", 1).code != 0
    split = tmp_path / "test_data"
    assert "is unfinished" in run("evaluate", split).err

    kept = split / "labels/simulated_test_000002_bb.json"
    inode = kept.stat().st_ino
    (split / "labels/.simulated_test_000003_bb.0a1b2c3d.partial.json").write_text("{")
    (split / "scenes/simulated_test_000001.json").write_text("")  # As after a power cut.
    simulate(tmp_path, "--test", 5)
    assert contents(tmp_path) == whole
    assert kept.stat().st_ino == inode


def test_a_split_grows_is_mended_and_never_shrinks(tmp_path, whole):
    simulate(tmp_path, "--test", 2)
    simulate(tmp_path, "--test", 5)
    (tmp_path / "test_data/scenes/simulated_test_000003.json").unlink()
    simulate(tmp_path, "--test", 1)
    assert contents(tmp_path) == whole


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--seed", 1], "seed = 0, not 1"),
        (["--moving-camera"], "moving camera = False"),
        (["--all-moves"], "all moves = False"),
        (["--renderer", "crayon"], "no renderer 'crayon'"),
    ],
)
def test_other_settings_are_refused_before_anything_is_written(tmp_path, options, message):
    simulate(tmp_path, "--test", 1)
    before = contents(tmp_path)
    outcome = run("simulate", tmp_path, "--train", 1, "--test", 2, *options)
    assert outcome.code == 1 and message in outcome.err
    assert contents(tmp_path) == before


def test_someone_elses_split_is_left_alone(tmp_path):
    (tmp_path / "test_data/labels").mkdir(parents=True)
    outcome = run("simulate", tmp_path, "--test", 1)
    assert outcome.code == 1 and "did not make" in outcome.err
    assert contents(tmp_path) == {}


def test_videos_are_added_later_and_show_the_snitch_where_it_is_labelled(tmp_path):
    from stillthere.video import open_video

    simulate(tmp_path, "--val", 2)
    simulate(tmp_path, "--val", 1, "--videos")
    split = tmp_path / "val_data"
    (path,) = (split / "videos").iterdir()
    video = open_video(path)
    assert (video.count(), video.size, video.fps) == (301, (320, 240), 24)
    seen = pickle.loads((split / "perfect_perception" / f"{path.stem}.pkl").read_bytes())
    ((x1, y1, x2, y2),) = seen["bb"][0][seen["labels"][0] == 140]
    red, _, blue = video.frame(0).image[y1:y2, x1:x2].reshape(-1, 3).T.astype(int)
    assert (red > blue + 50).mean() > 0.25
