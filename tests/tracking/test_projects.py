import json
import shutil

import pytest
from support import toy, two_cups
from support.command import run
from support.two_cups import BALL, HIDDEN, Eyes, green_cup_box, said, write_project

import stillthere
from stillthere import InputError, track_project
from stillthere.reasoning.solver import hindsight

BLUE, GREEN = ("2",), ("3",)


@pytest.fixture
def video(tmp_path):
    return two_cups.write_video(tmp_path / "game.mp4")


def ball_rows(video, eyes, objects=(BALL,), corrections=()):
    result = track_project(write_project(video, objects, corrections), source=eyes)
    assert result.meta["complete"]
    return list(result.rows("ball"))


def thing(number, name, role, frame, box):
    return {"id": number, "name": name, "role": role, "frame": frame, "box": list(box)}


@pytest.mark.parametrize(("frame", "box"), [(0, toy.BALL), (75, toy.BALL_AT_THE_END)])
def test_a_project_gives_the_rows_that_track_gives(video, frame, box):
    tracked = stillthere.track(video, {"ball": box}, frame=frame, source=Eyes())
    rows = ball_rows(video, Eyes(), [thing(1, "ball", "target", frame, box)])
    assert [(r.frame, r.time, r.box, r.state) for r in rows] == [
        (r.frame, r.time, r.box, r.state) for r in tracked.rows()
    ]


def test_naming_the_other_cup_moves_the_whole_hidden_stretch_without_the_pictures(video):
    before = ball_rows(video, Eyes())
    assert {before[at].holders for at in HIDDEN} == {BLUE}
    eyes = Eyes()
    after = ball_rows(video, eyes, corrections=[said(40, "in", green_cup_box(40))])
    assert eyes.looked_at == []
    assert {row.holders for row in after if row.state != "visible"} == {GREEN}
    assert all(green_cup_box(at).contains(*after[at].box.center) for at in HIDDEN)
    assert [after[at].state for at in (26, 36, 40, 58)] == [
        "contained",
        "carried",
        "carried",
        "contained",
    ]
    assert after[40].confidence == 1 > after[36].confidence
    assert after[:15] == before[:15]


def test_two_corrections_that_differ_both_hold(video):
    corrections = [said(28, "in", toy.cup_box(28)), said(52, "in", green_cup_box(52))]
    rows = ball_rows(video, Eyes(), corrections=corrections)
    assert [rows[at].holders for at in (24, 28, 52, 58)] == [BLUE, BLUE, GREEN, GREEN]


def test_a_holder_that_was_never_followed_is_followed_when_it_is_named(video):
    eyes = Eyes(finds_green_cup=False)
    rows = ball_rows(video, eyes, corrections=[said(40, "in", green_cup_box(40))])
    assert eyes.looked_at[toy.LENGTH] == 40
    assert all(green_cup_box(at).contains(*rows[at].box.center) for at in HIDDEN)


def test_it_is_here_looks_again_in_both_directions_until_the_old_track_is_met(video):
    blind_on = range(3, 9)
    assert ball_rows(video, Eyes(blind_on=blind_on))[5].state != "visible"
    eyes = Eyes(blind_on=blind_on)
    rows = ball_rows(video, eyes, corrections=[said(5, "here", toy.BALL)])
    assert {rows[at].state for at in blind_on} == {"visible"}
    assert min(eyes.looked_at) == 1
    assert rows[42].holders == BLUE


def test_following_from_a_correction_stops_once_it_agrees(video):
    eyes = Eyes(blind_on=range(66, 68))
    ball_rows(video, eyes, corrections=[said(66, "here", toy.BALL_AT_THE_END)])
    assert max(eyes.looked_at[toy.LENGTH :]) == 68 + toy.FPS // 2


def test_taking_a_correction_back_restores_the_rows_without_the_pictures(video):
    eyes = Eyes(blind_on=range(3, 9))
    before = ball_rows(video, eyes)
    corrected = ball_rows(video, eyes, corrections=[said(5, "here", toy.BALL)])
    eyes.looked_at.clear()
    assert ball_rows(video, eyes) == before != corrected
    assert ball_rows(video, eyes, corrections=[said(5, "here", toy.BALL)]) == corrected
    assert eyes.looked_at == []


def test_every_correction_holds_on_its_frame_after_tracking_afresh(video):
    box = (25.0, 83.0, 37.5, 97.0)
    corrections = [said(4, "here", box), said(40, "in", green_cup_box(40)), said(55, "gone")]
    rows = ball_rows(video, Eyes(), corrections=corrections)
    assert (rows[4].box, rows[40].holders, rows[55].box) == (box, GREEN, None)
    shutil.rmtree(video.with_name("game.mp4.stillthere.sightings"))
    assert ball_rows(video, Eyes(), corrections=corrections) == rows


def test_naming_a_followed_holder_needs_no_pictures_and_renumbers_no_other(video):
    ball_rows(video, Eyes())
    eyes = Eyes()
    objects = [BALL, thing(2, "blue cup", "holder", 45, toy.cup_box(45))]
    result = track_project(write_project(video, objects), source=eyes)
    assert eyes.looked_at == []
    assert result.frames[25]["ball"].holders == ("blue cup",)
    assert set(result.frames[25].holders) == {"blue cup", "3"}


def test_a_target_from_another_frame_is_added_without_tracking_the_first_again(video):
    before = ball_rows(video, Eyes(finds_green_cup=False))
    eyes = Eyes(finds_green_cup=False)
    objects = [BALL, thing(2, "green", "target", 50, green_cup_box(50))]
    result = track_project(write_project(video, objects), source=eyes)
    assert sorted(set(eyes.looked_at)) == list(range(toy.LENGTH))
    assert len(eyes.looked_at) == toy.LENGTH + 1
    assert [row.box for row in result.rows("ball")] == [row.box for row in before]
    assert result.frames[0]["green"].box == pytest.approx(green_cup_box(0), abs=1)
    assert len(result.frames[60].holders) == 1  # Both saw the blue cup.


def test_what_vanishes_at_a_shelter_stays_in_it_until_a_person_says_otherwise(video):
    objects = [BALL, thing(2, "nest", "shelter", 0, (10, 70, 50, 110))]
    rows = ball_rows(video, Eyes(), objects)
    assert {(rows[at].state, rows[at].holders) for at in HIDDEN} == {("contained", ("nest",))}
    assert rows[50].box.center == pytest.approx((30, 90), abs=1)
    rows = ball_rows(video, Eyes(), objects, [said(40, "in", toy.cup_box(40))])
    assert {rows[at].holders for at in HIDDEN} == {BLUE}


def test_a_correction_can_name_a_shelter(video):
    walls = (110, 10, 150, 50)
    objects = [BALL, thing(2, "nest", "shelter", 0, walls)]
    rows = ball_rows(video, Eyes(), objects, [said(40, "in", walls)])
    assert {rows[at].holders for at in HIDDEN} == {("nest",)}


def test_solving_in_windows_keeps_a_correction(video, monkeypatch):
    monkeypatch.setattr(hindsight, "WINDOW_FRAMES", 10)
    rows = ball_rows(video, Eyes(), corrections=[said(40, "in", green_cup_box(40))])
    assert [row.frame for row in rows] == list(range(toy.LENGTH))
    assert {rows[at].holders for at in HIDDEN} == {GREEN}


def test_the_command_runs_a_moved_project_with_its_corrections(video, tmp_path, monkeypatch):
    toy.stand_in(monkeypatch.setattr, Eyes())
    path = write_project(video, corrections=[said(40, "in", green_cup_box(40))])
    (moved := tmp_path / "moved").mkdir()
    for file in (video, path):
        file.rename(moved / file.name)
    monkeypatch.chdir(tmp_path)
    outcome = run("track", moved / path.name, "--render", "drawn.mp4")
    assert outcome.code == 0, outcome.err
    assert stillthere.read_result("game.csv").frames[30]["ball"].holders == GREEN
    assert stillthere.open_video("drawn.mp4").count() == toy.LENGTH
    assert "overwrite an input" in run("track", moved / path.name, "-o", moved / path.name).err
    assert run("track", moved / path.name, "--live", "--end", 50).code == 0
    assert stillthere.read_result("game.csv").frames[-1]["ball"].holders == GREEN


def test_damaged_sightings_are_made_again(video):
    before = ball_rows(video, Eyes())
    (stored,) = video.with_name("game.mp4.stillthere.sightings").iterdir()
    stored.write_text(stored.read_text()[:-40])
    with pytest.warns(UserWarning, match="tracked again"):
        assert ball_rows(video, Eyes()) == before


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 3}, "version 3 of the project format"),
        ({"format": "coco"}, "not a stillthere project"),
        ({"video": {"path": "game.mp4", "fingerprint": "0"}}, "another video"),
        ({"video": {"path": "lost.mp4", "fingerprint": "0"}}, "lost.mp4, which is not there"),
        ({"video": {"path": "a" * 300, "fingerprint": "0"}}, "which is not there"),
        ({"video": 5}, "cannot be used"),
        ({"video": None}, "No video"),
        ({"objcts": []}, "nearest is 'objects'"),
        ({"settings": {"model": "oracle"}}, "oracle"),
        ({"objects": []}, "nothing to track"),
        ({"objects": [BALL, {**BALL, "id": 2}]}, "Two objects are called 'ball'"),
        ({"objects": [BALL, {**BALL, "name": "twin"}]}, "same id"),
        ({"objects": [{**BALL, "box": [200, 0, 300, 50]}]}, "outside the picture"),
        ({"objects": [{**BALL, "frame": 80}]}, "past the end"),
        ({"objects": [{**BALL, "frame": 1.5}]}, "1.5 is not a whole number"),
        ({"objects": [{**BALL, "role": "cup"}]}, "none of target, holder, shelter"),
        ({"corrections": [{**said(4, "gone"), "target": 9}]}, "target 9, and there is none"),
        ({"corrections": [said(4, "here")]}, "has no 'box'"),
        ({"corrections": [said(4, "gone"), said(4, "gone")]}, "twice"),
        ({"corrections": [said(400, "gone")]}, "past the end"),
    ],
)
def test_a_bad_project_is_refused_with_its_cause(video, change, cause):
    path = write_project(video)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=cause):
        track_project(path, source=Eyes())
