"""Whole stories, live and with hindsight."""

import numpy as np
import pytest
from support.boxes import MODES, SIZE, course, detect, follow, ids_of, shell_game, target_at

import stillthere
from stillthere import Box


def crossing():
    return {
        "far": course(40, 110, (0, 150, 230), (120, 450, 230)),
        "near": course(70, 190, (0, 330, 260), (120, 280, 260)),
    }


@MODES
@pytest.mark.parametrize("jitter", [0, 1])
def test_a_walker_keeps_her_id_and_her_box_behind_another(tmp_path, live, jitter):
    people = crossing()
    frames = detect(120, people, lost_at=0.5, jitter=jitter)
    result = follow(tmp_path, frames, live=live)
    far, near = (target_at(result, 5, people[name](5)) for name in ("far", "near"))
    hidden = [frame for frame, found in enumerate(frames) if "far" not in found]
    assert len(hidden) > 20
    assert len(result.targets) == 2
    for frame in hidden:
        row = result.frames[frame][far]
        assert (row.state, row.holders) == ("occluded", (near,))
        assert row.box.iou(people["far"](frame)) > 0.6
    assert target_at(result, 119, people["far"](119)) == far


@MODES
@pytest.mark.parametrize("labelled", [True, False], ids=["classes", "no-classes"])
@pytest.mark.parametrize("noise", [{}, {"jitter": 0.7, "drop": 0.03}], ids=["exact", "noisy"])
def test_a_ball_travels_with_the_cup_that_covered_it(tmp_path, live, labelled, noise):
    game = shell_game()
    result = follow(tmp_path, detect(190, game, **noise), labelled, live=live)
    ball, cup = (target_at(result, 10, game[name](10)) for name in ("ball", "cup1"))
    for frame, state in ((55, "contained"), (85, "carried"), (140, "contained")):
        row = result.frames[frame][ball]
        assert (row.state, row.holders) == (state, (cup,))
        assert game["ball"](frame).contains(*row.box.center)
    assert target_at(result, 185, game["ball"](185)) == ball
    assert len(result.targets) == 3


@MODES
def test_a_cup_in_a_larger_one_takes_the_ball_along(tmp_path, live):
    things = {
        "ball": course(24, 24, (100, 200, 335), (140, 400, 335)),
        "cup": course(60, 80, (10, 200, 190), (30, 200, 315), (100, 200, 315), (140, 400, 315)),
        "tub": course(110, 130, (50, 200, 70), (80, 200, 300), (100, 200, 300), (140, 400, 300)),
    }
    result = follow(tmp_path, detect(160, things), live=live)
    ball, cup, tub = (target_at(result, 2, thing(2)) for thing in things.values())
    assert result.frames[125][ball].holders == (cup, tub)
    assert result.frames[125][cup].holders == (tub,)
    assert result.frames[159][ball].box.center_x == pytest.approx(400, abs=10)


def test_hindsight_finds_where_a_ball_was_before_it_first_showed(tmp_path):
    game = shell_game()
    result = follow(tmp_path, detect(190, game)[50:], labelled=True)
    ball = target_at(result, 135, game["ball"](185))
    assert result.frames[30][ball].state == "carried"
    assert game["ball"](50).contains(*result.frames[0][ball].box.center)


@MODES
def test_the_only_ball_is_known_again_wherever_it_shows(tmp_path, live):
    frames = detect(140, shell_game())
    frames += [{**frames[-1], "ball": Box.around(80, 100, 30, 30)}] * 10
    result = follow(tmp_path, frames, labelled=True, live=live)
    assert len(result.targets) == 3


@MODES
def test_a_box_that_shrinks_at_a_screen_stays_whole(tmp_path, live):
    ball, screen = course(30, 30, (0, 100, 300), (130, 490, 300)), Box(250, 180, 370, 320)
    frames = []
    for box in map(ball, range(130)):
        left, right = box._replace(x2=min(box.x2, 250)), box._replace(x1=max(box.x1, 370))
        seen = max(left, right, key=lambda part: part.width)
        frames.append({"screen": screen, **({"ball": seen} if seen.width > 5 else {})})
    result = follow(tmp_path, frames, labelled=True, live=live)
    assert len(result.targets) == 2
    for row in result.rows(target_at(result, 0, ball(0))):
        assert row.box.iou(ball(row.frame)) > 0.6


@MODES
def test_what_walks_out_is_outside_and_what_vanishes_is_lost(tmp_path, live):
    things = {"leaver": course(40, 100, (0, 500, 100), (60, 800, 100))}
    frames = detect(260, things)
    for found in frames[:30]:
        found["ghost"] = Box(100, 300, 140, 400)
    result = follow(tmp_path, frames, live=live, sparse=False)
    leaver, ghost = (target_at(result, 0, frames[0][name]) for name in ("leaver", "ghost"))
    for frame in (90, 259):
        rows = result.frames[frame]
        assert (rows[leaver].state, rows[leaver].box) == ("outside", None)
        assert (rows[ghost].state, rows[ghost].box) == ("lost", None)
    assert len(list(result.rows())) == 2 * 260


@MODES
@pytest.mark.parametrize("others", [0, 2])
def test_a_table_does_not_hold_what_was_seen_on_it(tmp_path, live, others):
    still = {f"cup{n}": Box.around(400 + 80 * n, 300, 40, 60) for n in range(others)}
    frames = [{"table": Box(50, 200, 600, 450), **still} for _ in range(200)]
    for found in frames[:40]:
        found["ball"] = Box.around(150, 300, 30, 30)
    result = follow(tmp_path, frames, labelled=True, live=live, sparse=False)
    ball = target_at(result, 0, frames[0]["ball"])
    assert {row.state for row in result.rows(ball)} == {"visible", "occluded", "lost"}


@MODES
@pytest.mark.parametrize("speed", [8, 30])
def test_a_fast_ball_that_bounces_stays_one_object(tmp_path, live, speed):
    keys = [(turn * 480 // speed, 80 + 480 * (turn % 2), 200) for turn in range(10)]
    result = follow(tmp_path, detect(140, {"ball": course(20, 20, *keys)}), live=live)
    assert len(result.targets) == 1


@MODES
def test_a_hidden_walker_moves_with_a_camera_that_starts_to_pan(tmp_path, live):
    def panned(thing):
        return lambda frame: thing(frame).moved(-6 * np.clip(frame - 55, 0, 12), 0)

    still = {f"p{n}": course(30, 70, (0, 130 + 90 * n, 60)) for n in range(5)}
    people = {name: panned(thing) for name, thing in {**still, **crossing()}.items()}
    result = follow(tmp_path, detect(120, people, lost_at=0.5), live=live)
    far = target_at(result, 5, people["far"](5))
    assert len(result.targets) == 7
    assert result.frames[70][far].box.iou(people["far"](70)) > 0.5


@MODES
@pytest.mark.parametrize("stride", [3, 10])
def test_a_detector_that_skips_frames_loses_nobody(tmp_path, live, stride):
    walker = course(40, 100, (0, 100, 200), (120, 340, 200))
    frames = [{} if frame % stride else {"walker": walker(frame)} for frame in range(121)]
    result = follow(tmp_path, frames, live=live)
    assert len(result.targets) == 1
    assert {row.state for row in result.rows() if row.frame >= 30} == {"visible"}
    assert result.frames[95].rows[0].box.iou(walker(95)) > 0.8


def test_live_rows_do_not_change_when_the_clip_is_cut_short(tmp_path):
    frames = detect(190, shell_game(), jitter=1, drop=0.05)
    whole = follow(tmp_path, frames, live=True)
    assert list(follow(tmp_path, frames[:90], live=True).frames) == whole.frames[:90]


@MODES
def test_the_answer_does_not_depend_on_the_pictures_size(tmp_path, live):
    frames = detect(120, crossing(), lost_at=0.5, jitter=1)
    large = [{name: box.scaled(4, 4) for name, box in found.items()} for found in frames]
    results = (
        follow(tmp_path, frames, live=live),
        follow(tmp_path, large, live=live, size=(4 * SIZE[0], 4 * SIZE[1])),
    )
    for small, big in zip(*(result.rows() for result in results), strict=True):
        assert (small.state, small.holders) == (big.state, big.holders)
        assert small.box.scaled(4, 4) == pytest.approx(big.box, abs=0.5)


def test_hindsight_has_one_row_before_an_arrival_to_say_that_it_was_outside(tmp_path):
    frames = detect(150, {"walker": course(40, 100, (60, -200, 200), (150, 340, 200))})
    before = [row.state for row in follow(tmp_path, frames).rows() if row.box is None]
    assert before == ["outside"]
    assert follow(tmp_path, frames, sparse=False).frames[0]["1"].state == "outside"


@MODES
@pytest.mark.parametrize(("fps", "step", "length"), [(30, 3, 180), (10, -12, 260), (25, 7, 300)])
def test_a_passing_lorry_leaves_a_parked_car_where_it_is(tmp_path, live, fps, step, length):
    count = (length + 240) // abs(step)
    things = {
        "car": course(50, 30, (0, 320, 240)),
        "lorry": course(
            length, 90, (0, 320 - step * count / 2, 236), (count, 320 + step * count / 2, 236)
        ),
    }
    frames = detect(count, things, jitter=0.5)
    result = follow(tmp_path, frames, labelled=True, live=live, fps=fps)
    (car,), _ = ids_of(result, frames, "car")
    assert {row.state for row in result.rows(car)} == {"visible", "occluded"}
    assert all(things["car"](0).contains(*row.box.center) for row in result.rows(car))


@MODES
def test_a_car_that_enters_where_another_left_is_another(tmp_path, live):
    cars = {
        "car1": course(70, 40, (0, 420, 200), (45, 700, 200)),
        "car2": course(70, 40, (65, 700, 200), (110, 420, 200)),
    }
    frames = detect(110, cars, jitter=0.5)
    result = follow(tmp_path, frames, labelled=True, live=live)
    assert [ids_of(result, frames, name)[0] for name in cars] == [{"1"}, {"2"}]


@MODES
def test_a_walker_is_not_inside_a_larger_one(tmp_path, live):
    child = course(30, 80, (0, 200, 300), (40, 300, 300))
    adult = course(60, 150, (0, 420, 268), (40, 300, 268), (60, 300, 268), (200, 40, 268))
    result = follow(tmp_path, detect(200, {"child": child, "adult": adult}), live=live)
    assert not {row.state for row in result.rows()} & {"contained", "carried"}


@MODES
def test_a_hidden_walker_moves_with_a_zoom(tmp_path, live):
    def zoomed(thing):
        def box(frame):
            zoom = 1.012 ** np.clip(frame - 55, 0, 20)
            return thing(frame).moved(-150, -100).scaled(zoom, zoom).moved(150, 100)

        return box

    still = {f"p{n}": course(30, 70, (0, 60 + 80 * n, 60)) for n in range(6)}
    people = {name: zoomed(thing) for name, thing in {**still, **crossing()}.items()}
    frames = detect(110, people, lost_at=0.5)
    result = follow(tmp_path, frames, live=live)
    (far,), _ = ids_of(result, frames, "far")
    assert "far" not in frames[72]
    assert result.frames[72][far].box.iou(people["far"](72)) > 0.4


@MODES
@pytest.mark.parametrize("count", [None, 2])
@pytest.mark.parametrize("frames", [[0], [0, 1], [0, 1, 2, 400, 401, 402]])
@pytest.mark.parametrize("score", [0.1, 0.9])
def test_a_clip_with_next_to_nothing_in_it_is_answered(tmp_path, live, count, frames, score):
    path = tmp_path / "boxes.csv"
    path.write_text(
        "frame,x1,y1,x2,y2,score\n" + "".join(f"{n},9,9,50,50,{score}\n" for n in frames)
    )
    settings = {"fps": 5, "count": count, "shelters": {"nest": (200, 200, 300, 300)}}
    result = stillthere.track_detections(path, live=live, size=SIZE, **settings)
    seen = [row.frame for row in result.rows() if row.state == "visible"]
    assert seen == (frames if score > 0.5 else [])
