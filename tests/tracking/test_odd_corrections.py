"""Corrections on frames, and of things, that are not plainly there."""

import json
from dataclasses import replace

import pytest
from support import toy, two_cups

import stillthere
from stillthere import Correction, InputError, State
from stillthere.formats import spool
from stillthere.reasoning.solver import hindsight

BOTH = {"ball": toy.BALL, "die": toy.GREEN}
NEST = {"nest": (120, 60, 150, 90)}


def track(game, box=BOTH, **options):
    return stillthere.track(game, box, source=toy.ColorSource, **options)


def boxes_file(folder, stride=1):
    frames = range(0, toy.LENGTH, stride)
    rows = [",".join(map(str, (n, *row))) for n in frames for row in toy.colour_boxes(toy.image(n))]
    (folder / "d.csv").write_text("frame,x1,y1,x2,y2,score,label\n" + "\n".join(rows))
    return folder / "d.csv"


@pytest.mark.parametrize("said", ["die=24,84,36,96@2", "ball=swapped:die@2"])
def test_live_a_correction_before_the_first_box_is_left_out(game, said):
    options = {"frame": {"die": 10}, "live": True, "end": 15}
    with pytest.warns(UserWarning, match="before the first box of die"):
        result = track(game, corrections=[said], **options)
    assert result.frames == track(game, **options).frames


@pytest.mark.parametrize("frame", [39, 40, 41])
def test_a_correction_holds_on_a_frame_that_the_detector_skipped(tmp_path, frame):
    path = boxes_file(tmp_path, stride=3)
    plain = stillthere.track_detections(path, fps=toy.FPS, size=toy.SIZE)
    assert plain.frames[frame]["2"].state.is_hidden
    mended = stillthere.reason(plain, corrections=[f"2=gone@{frame}"])
    assert [mended.frames[at]["2"].box for at in (frame, 50)] == [None, None]


def test_a_number_means_what_the_rows_call_so_and_never_a_shelter(game, tmp_path):
    said = [Correction(1, 40, holder=2)]
    result = track(game, {"ball": toy.BALL}, shelters=NEST, corrections=said)
    assert result.frames[40]["ball"].holders == ("2",)
    result = stillthere.track_detections(
        boxes_file(tmp_path), fps=toy.FPS, shelters=NEST, corrections=[Correction(1, 40)]
    )
    assert result.frames[40]["1"].state is State.LOST


def test_reason_takes_the_ids_of_the_meta_file(game, tmp_path):
    objects = [{"id": 4, "name": "ball", "box": toy.BALL}]
    (tmp_path / "p.json").write_text(json.dumps({"video": str(game), "objects": objects}))
    result = stillthere.track_project(tmp_path / "p.json", source=toy.ColorSource)
    (ball,) = result.meta["settings"]["objects"]
    mended = stillthere.reason(result, corrections=[Correction(ball["id"], 40)])
    assert mended.frames[40]["ball"].state is State.LOST


def test_a_holder_that_was_never_seen_spoils_nothing(game):
    plain = track(game)
    with pytest.warns(UserWarning, match="99"):
        assert stillthere.reason(plain, corrections=["ball=in:99@40"]).frames == plain.frames


def test_reason_refuses_a_correction_past_the_last_frame(game):
    with pytest.raises(InputError, match="frame 400"):
        stillthere.reason(track(game), corrections=["ball=gone@400"])


def test_live_what_a_correction_had_followed_is_no_holder(tmp_path):
    video, eyes = two_cups.write_video(tmp_path / "v.mp4"), two_cups.Eyes(blind_on=range(66, 80))
    said = [Correction("ball", 76, toy.BALL_AT_THE_END)]
    result = stillthere.track(video, {"ball": toy.BALL}, corrections=said, source=eyes)
    assert set(stillthere.reason(result, live=True).frames[78].holders) == {"2", "3"}


def test_rows_do_not_depend_on_what_fits_in_memory(game, monkeypatch):
    boxes = {"ball": toy.BALL_AT_THE_END, "die": toy.GREEN}
    said = ["ball=in:cup@40", "die=gone@5", "ball=swapped:die@78"]
    options = {"frame": {"ball": 75, "die": 10}, "holders": {"cup": toy.CUP}, "shelters": NEST}
    whole = track(game, boxes, corrections=said, **options)
    monkeypatch.setattr(spool, "IN_MEMORY_ITEMS", 3)
    monkeypatch.setattr(hindsight, "WINDOW_FRAMES", 10)
    monkeypatch.setattr(hindsight, "MARGIN_FRAMES", 20)
    parts = track(game, boxes, corrections=said, **options)
    assert [replace(row, confidence=1, candidates=()) for row in parts.rows()] == [
        replace(row, confidence=1, candidates=()) for row in whole.rows()
    ]
