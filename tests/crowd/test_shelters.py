import numpy as np
import pytest
from support.boxes import FPS, SIZE, course, detect, follow, target_at

import stillthere

NEST = (280, 180, 400, 300)
TUNNEL = (200, 200, 440, 280)
MODES = pytest.mark.parametrize("live", [True, False], ids=["live", "hindsight"])


def two_mice(second_size=(30, 24)):
    """Both go into the nest. After more than five seconds the second comes out, then the first."""
    return {
        "first": course(30, 24, (0, 180, 240), (50, 330, 240), (270, 330, 240), (310, 340, 380)),
        "second": course(
            *second_size, (30, 520, 240), (80, 350, 240), (230, 350, 240), (270, 340, 100)
        ),
    }


def in_the_nest(tmp_path, mice, live):
    frames = detect(320, mice, hidden_by=[NEST])
    result = follow(tmp_path, frames, live=live, shelters={"nest": NEST})
    return result, {name: target_at(result, 5, mouse(5)) for name, mouse in mice.items()}


@MODES
def test_two_are_inside_at_once_and_size_tells_who_comes_out(tmp_path, live):
    mice = two_mice(second_size=(50, 40))
    result, ids = in_the_nest(tmp_path, mice, live)
    for row in result.frames[200].rows:
        assert (row.state, row.holders) == ("contained", ("nest",))
        assert row.box.share_within(stillthere.Box(*NEST)) == pytest.approx(1)
        assert row.confidence > 0.9
    for name, mouse in mice.items():
        assert target_at(result, 315, mouse(315)) == ids[name]
        assert result.frames[315][ids[name]].confidence > 0.8
    assert result.time_in_holders()[ids["first"]]["nest"] == pytest.approx(252 / FPS, abs=0.1)


@MODES
def test_where_nothing_tells_them_apart_the_confidence_is_low(tmp_path, live):
    result, _ = in_the_nest(tmp_path, two_mice(), live)
    assert len(result.targets) == 2
    assert all(row.confidence > 0.9 for row in result.frames[200].rows)
    for frame in (265, 315):
        assert all(0.35 < row.confidence < 0.6 for row in result.frames[frame].rows)
    assert any(seen.might_be for frame in result.sightings.frames for seen in frame.sightings) or (
        not live
    )


@MODES
def test_two_that_pass_in_a_tunnel_come_out_as_themselves(tmp_path, live):
    mice = {
        "east": course(30, 24, (0, 100, 240), (110, 540, 240)),
        "west": course(30, 24, (10, 540, 240), (120, 100, 240)),
    }
    frames = detect(120, mice, hidden_by=[TUNNEL], jitter=0.5)
    result = follow(tmp_path, frames, live=live, shelters={"tunnel": TUNNEL})
    assert {row.holders for row in result.frames[60].rows} == {("tunnel",)}
    for mouse in mice.values():
        target = target_at(result, 5, mouse(5))
        assert target_at(result, 115, mouse(115)) == target
        assert result.frames[115][target].confidence > 0.8


@pytest.mark.parametrize("first_out", ["first", "second"])
def test_looks_tell_who_comes_out(first_out):
    mice, coats = two_mice(), {"first": (240, 240, 240), "second": (110, 60, 20)}
    tracker = stillthere.BoxTracker(FPS, shelters={"nest": NEST})
    for frame, found in enumerate(detect(266, mice, hidden_by=[NEST])):
        image = np.full((SIZE[1], SIZE[0], 3), 128, np.uint8)
        for name, box in found.items():
            x1, y1, x2, y2 = map(round, box)
            image[y1:y2, x1:x2] = coats[name if frame < 200 else first_out]
        tracked = tracker.update(list(found.values()), image=image)
    (out,) = np.flatnonzero(tracked.data["state"] == "visible")
    assert tracked.tracker_id[out] == {"first": 1, "second": 2}[first_out]
    assert tracked.confidence[out] > 0.9


def test_with_hindsight_what_first_shows_at_the_door_was_inside(tmp_path):
    mouse = course(30, 24, (200, 340, 240), (250, 500, 240))
    frames = detect(250, {"mouse": mouse}, hidden_by=[NEST])
    result = follow(tmp_path, frames, shelters={"nest": NEST})
    assert result.frames[0]["1"].holders == ("nest",)


@MODES
def test_a_passer_by_who_is_missed_now_and_then_stays_out(tmp_path, live):
    mice = {**two_mice(), "second": course(30, 24, (60, 200, 166), (200, 480, 166))}
    frames = detect(220, mice, hidden_by=[NEST], drop=0.1)
    result = follow(tmp_path, frames, live=live, shelters={"nest": NEST})
    passer = target_at(result, 100, mice["second"](100))
    assert "nest" not in result.time_in_holders()[passer]
    assert len(result.targets) == 2
