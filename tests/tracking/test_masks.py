import gzip
import pickle
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from support import outlined, toy
from support.command import run

import stillthere
from stillthere import Correction, InputError, State, read_result
from stillthere.core.masks import Masks
from stillthere.formats import spool


@pytest.fixture(scope="module")
def result():
    return outlined.track()


def masks_of(result):
    return [(row.mask, row.whole_mask) for row in result.rows()]


def test_a_row_has_the_pixels_in_view_and_the_whole_outline(result):
    rows = list(result.rows("ball"))
    for row in rows:
        if row.state is State.VISIBLE:
            assert np.array_equal(row.mask.to_array(), outlined.pixels_of(row.frame, 0))
        else:
            assert row.mask is None
        assert row.whole_mask.box.iou(row.box) > 0.9
    assert {State.VISIBLE, State.CARRIED} <= {row.state for row in rows}
    partly = [row for row in rows if row.mask and row.visibility < 0.6]
    assert partly and all(row.whole_mask.area == 144 > row.mask.area for row in partly)


@pytest.mark.parametrize("live", [False, True])
def test_stored_sightings_give_the_same_masks(tmp_path, monkeypatch, live):
    expected = masks_of(outlined.track(live=live))
    monkeypatch.setattr(spool, "IN_MEMORY_ITEMS", 5)
    outlined.track(live=live).save_sightings(tmp_path / "seen.jsonl")
    assert masks_of(stillthere.reason(tmp_path / "seen.jsonl", live=live)) == expected


@pytest.mark.parametrize("live", [False, True])
def test_masks_follow_a_swap(result, live):
    swap = Correction("ball", 76, swapped_with="leaf")
    last = stillthere.reason(result, live=live, corrections=[swap]).frames[-1]
    assert np.array_equal(last["ball"].mask.to_array(), outlined.pixels_of(79, toy.GREEN_CHANNEL))
    assert np.array_equal(last["leaf"].whole_mask.to_array(), outlined.pixels_of(79, 0))


def test_hindsight_gives_an_outline_to_hidden_frames_before_the_first_view():
    frames = np.stack([outlined.image(index) for index in range(40, 80)])
    found = stillthere.track(
        frames, toy.BALL_AT_THE_END, frame=39, fps=toy.FPS, source=outlined.MaskSource
    )
    (first,) = found.frames[0].rows
    assert first.mask is None and first.whole_mask.area == pytest.approx(144, abs=25)


def test_a_restored_tracker_remembers_the_outline():
    tracker = stillthere.Tracker(toy.BALL, fps=toy.FPS, source=outlined.MaskSource)
    for index in range(30):
        tracker.update(outlined.image(index))
    later = stillthere.Tracker(source=outlined.MaskSource)
    later.restore(tracker.snapshot())
    (own,), (theirs,) = (each.update(outlined.image(30)).rows for each in (tracker, later))
    assert own.mask is None and own.whole_mask and own.whole_mask == theirs.whole_mask


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_saved_masks_are_read_back(result, tmp_path, name):
    result.save(tmp_path / name)
    read_result(tmp_path / name).save(tmp_path / name)
    again = read_result(tmp_path / name)
    assert masks_of(again) == masks_of(result)
    assert pickle.loads(pickle.dumps(again.frames[0]))["ball"].mask == result.frames[0]["ball"].mask
    assert (tmp_path / f"{name}.masks.gz").stat().st_size < 20 * len(masks_of(result))


def test_masks_are_not_read_until_one_is_asked_for(result, tmp_path, recwarn):
    result.save(tmp_path / "a.csv")
    (tmp_path / "a.csv.masks.gz").unlink()
    again = read_result(tmp_path / "a.csv")
    assert again.story() and again.measures() and not recwarn
    with pytest.warns(UserWarning, match="masks in .* are left out: No such file"):
        assert not again.has_masks


def test_another_runs_masks_are_not_taken(result, tmp_path):
    result.save(tmp_path / "a.csv")
    outlined.track(length=9).save(tmp_path / "b.csv")
    shutil.copy(tmp_path / "b.csv.masks.gz", tmp_path / "a.csv.masks.gz")
    with pytest.warns(UserWarning, match="not written with these rows"):
        assert not read_result(tmp_path / "a.csv").has_masks


def test_a_row_that_was_moved_by_hand_loses_its_masks(result, tmp_path):
    result.save(path := tmp_path / "a.csv")
    path.write_text(path.read_text().replace("ball,24", "ball,20", 1))
    first, second = read_result(path).frames[:2]
    assert first["ball"].mask is None and first["leaf"].mask and second["ball"].mask


def test_rows_without_masks_take_the_earlier_masks_away(result, tmp_path):
    result.save(tmp_path / "a.csv")
    frames = [toy.image(index) for index in range(3)]
    bare = stillthere.track(frames, toy.BALL, fps=toy.FPS, source=toy.ColorSource)
    bare.save(tmp_path / "a.csv", force=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "a.meta.json"]


def test_somebody_elses_file_of_that_name_is_kept(result, tmp_path):
    (theirs := tmp_path / "a.csv.masks.gz").write_bytes(gzip.compress(b"mine"))
    with pytest.raises(InputError, match=r"a\.csv\.masks\.gz is there already"):
        result.save(tmp_path / "a.csv")
    assert gzip.decompress(theirs.read_bytes()) == b"mine"


def left_half(frame, row):
    pixels = row.mask.to_array()
    pixels[:, round(row.box.center_x) :] = False
    return stillthere.Mask.from_array(pixels)


@pytest.fixture
def halving(monkeypatch):
    """The command follows colours, and its closer look keeps the left half of each mask."""
    toy.stand_in(monkeypatch.setattr, outlined.MaskSource)
    monkeypatch.setattr(toy.ColorSetup, "refiner", lambda _: left_half)


@pytest.mark.parametrize("options", [{"live": True}, {"frame": 3}])
def test_refining_changes_only_the_masks_and_stays_in_the_sightings(game, halving, options):
    plain, finer = (
        stillthere.track(game, toy.BALL, end=30, refine=refine, **options)
        for refine in (False, True)
    )
    assert list(finer.rows()) == list(plain.rows())
    assert [finer.frames[n].rows[0].whole_mask.area for n in (0, -1)] == [72, 72]
    assert masks_of(stillthere.reason(finer, live="live" in options)) == masks_of(finer)
    assert masks_of(stillthere.refine_masks(plain)) == masks_of(finer)


def test_the_commands_write_refined_masks_and_say_when_they_are_not(game, halving, tmp_path):
    def area(*command):
        outcome = run(*command, folder := tmp_path / "masks")
        assert outcome.code == 0, outcome.err
        assert len(list(folder.iterdir())) == 4
        with Image.open(folder / "00003.png") as image:
            return np.count_nonzero(image), "--refine" in outcome.err

    track = "track", game, "--box", ",".join(map(str, toy.BALL)), "--end", 4
    export = "export", tmp_path / "a.csv", "--format", "masks"
    assert area(*track, "-o", tmp_path / "a.csv", "--masks") == area(*export, "-o") == (72, False)
    assert area(*track, "-o", tmp_path / "a.csv", "--no-refine", "--masks") == (144, False)
    assert area(*export, "-o") == (144, True)
    assert area(*export, "--refine", "-o") == (72, False)


def test_masks_that_cannot_be_written_are_refused_before_any_work(game, halving, tmp_path):
    (tmp_path / "det.txt").write_text("1,-1,10,10,20,20,1\n")
    track = "track", game, "-o", tmp_path / "a.csv"
    for flags, words in (
        (["--point", "30,90", "--masks", tmp_path / "det.txt"], "is a file"),
        (["--point", "30,90", "--masks", tmp_path], "two outputs"),
        (["--point", "30,90", "--draw-masks"], "--render"),
        (["--point", "30,90", "--format", "yolo"], "stillthere export"),
        (["--detections", tmp_path / "det.txt", "--masks", tmp_path / "masks"], "no masks"),
    ):
        assert words in run(*track, *flags).err
    assert [path.name for path in tmp_path.iterdir()] == ["det.txt"]


def test_a_render_tints_the_pixels_of_a_mask_and_no_others(tmp_path):
    pixels = np.zeros((240, 320), bool)
    pixels[100:160, 100:130] = True
    row = stillthere.Row(0, 0, "a", stillthere.Box(80, 80, 200, 180), State.VISIBLE)
    row = replace(row, masks=Masks(stillthere.Mask.from_array(pixels)))
    result = stillthere.Result([stillthere.TrackedFrame(0, 0, (row,))], fps=10)
    for masks in (False, True):
        path = tmp_path / f"{masks}.mp4"
        stillthere.render(result, np.zeros((1, 240, 320, 3), np.uint8), path, masks=masks)
        green = stillthere.open_video(path).frame(0).image[..., 1]
        assert (green[130, 115] > 80) == masks and green[130, 160] < 20
