import numpy as np
import pytest
from support.boxes import FPS, MODES, SIZE, course, detect, follow, ids_of, shared, target_at

import stillthere

NEST = (280, 180, 400, 300)
TUNNEL = (200, 200, 440, 280)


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


def test_a_mix_up_in_the_nest_is_told_to_any_reasoner():
    tracker, mix_ups = stillthere.BoxTracker(FPS, SIZE, shelters={"nest": NEST}), []
    for found in detect(270, two_mice(), hidden_by=[NEST]):
        tracker.update(list(found.values()))
        mix_ups += [
            (seen.id, *other) for seen in tracker.sightings.sightings for other in seen.might_be
        ]
    ((one, other, chance),) = mix_ups
    assert ({one, other}, chance) == ({1, 2}, pytest.approx(0.5, abs=0.1))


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


@MODES
@pytest.mark.parametrize(("fps", "after_s"), [(5, 0.4), (15, 0.2), (30, 0.8)])
def test_one_that_has_only_just_gone_in_is_not_the_one_that_comes_out(tmp_path, live, fps, after_s):
    def keys(*timed):
        return [(seconds * fps, x, y) for seconds, x, y in timed]

    mice = {
        "rested": course(
            30, 24, *keys((0, 200, 215), (2, 310, 215), (8 + after_s, 310, 215), (11, 170, 215))
        ),
        "late": course(30, 24, *keys((4, 520, 265), (9, 360, 265))),
    }
    frames = detect(11 * fps, mice, hidden_by=[NEST], lost_at=1)
    result = follow(tmp_path, frames, live=live, fps=fps, shelters={"nest": NEST})
    (rested,), (late,) = (ids_of(result, frames, name)[0] for name in mice)
    assert result.frames[-1][rested].state == "visible"
    assert result.frames[-1][late].holders == ("nest",)


@MODES
def test_the_drawn_mice_keep_their_names_through_the_nest(tmp_path, live):
    nest, frames = stillthere.Box(200, 130, 300, 230), [{} for _ in range(120)]
    for line in shared("drawn/two-mice.csv").read_text().splitlines()[1:]:
        frame, name, *edges = line.split(",")
        if (box := stillthere.Box(*map(float, edges))).share_within(nest) < 1:
            frames[int(frame)][name] = box
    result = follow(tmp_path, frames, live=live, fps=5, size=(480, 360), shelters={"nest": nest})
    assert [ids_of(result, frames, name) for name in "ab"] == [({"1"}, 0), ({"2"}, 0)]
    for name, target in ("a1", "b2"):
        inside = [row.frame for row in result.rows(target) if row.holders == ("nest",)]
        assert inside == [frame for frame, found in enumerate(frames) if name not in found]


@MODES
@pytest.mark.parametrize("count", [None, 1])
def test_a_stay_of_minutes_is_one_stay(tmp_path, live, count):
    mouse = course(30, 24, (0, 200, 240), (10, 330, 240), (600, 330, 240), (610, 200, 240))
    frames = detect(610, {"mouse": mouse}, hidden_by=[NEST])
    result = follow(tmp_path, frames, live=live, fps=5, count=count, shelters={"nest": NEST})
    assert ids_of(result, frames, "mouse") == ({"1"}, 0)
    assert {row.holders for row in result.rows() if 10 < row.frame < 600} == {("nest",)}
    assert result.frames[500]["1"].box.center == pytest.approx((340, 240), abs=50 - 45 * live)
