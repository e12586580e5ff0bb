"""One true correction mends the whole wrong stretch, and spoils no right one."""

import csv
import random
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
from support import toy
from support.table import BALL, CUP, TWIN, Table

import stillthere
from stillthere import Box, Correction, Result, State, Tracker
from stillthere.core.boxes import Size
from stillthere.core.estimates import Estimate
from stillthere.core.questions import Question, StoredSightings
from stillthere.core.sightings import FrameSightings, Sighting
from stillthere.simulation.games import shell_game
from stillthere.simulation.scoring import score_game
from stillthere.simulation.truth import BALL as BALL_NAME

DRAWN = Path(__file__).resolve().parents[3] / "shared" / "data" / "drawn"


def solved(frames, *corrections, names=None, live=False):
    names = names or {1: "ball"}
    seen = StoredSightings(list(frames), (), Question(tuple(names), names))
    return stillthere.reason(Result([], sightings=seen), corrections=corrections, live=live)


def walking(*paths, length=60):
    """Things of 20 px, by id from 1. A path gives a centre for a frame, or None while unseen."""
    return [
        FrameSightings(
            n,
            n / 10,
            Size(800, 400),
            tuple(
                Sighting(key, Box.around(*place, 20, 20))
                for key, path in enumerate(paths, 1)
                if (place := path(n))
            ),
        )
        for n in range(length)
    ]


def exchanged(frames, first, last=10**9, ids=(1, 2)):
    swap = dict(zip(ids, ids[::-1], strict=True))
    return [own.renumbered(swap) if first <= own.index <= last else own for own in frames]


def boxes(result, name):
    return [row.box for row in result.rows(name)]


PAIR = {1: "a", 2: "b"}
CROSSING = walking(lambda n: (100 + 5 * n, 100), lambda n: (400 - 5 * n, 104))


@pytest.mark.parametrize(
    "said",
    [
        Correction("a", 50, CROSSING[50].find(1).box),
        Correction("a", 50, swapped_with="b"),
        Correction("b", 50, not_this=True),
        "b=swapped:a@40",
    ],
)
def test_two_that_were_swapped_where_they_crossed_are_mended_from_there_on(said):
    mended = solved(exchanged(CROSSING, 30), said, names=PAIR)
    for key, name in PAIR.items():
        true = [frame.find(key).box for frame in CROSSING]
        assert sum(own != box for own, box in zip(boxes(mended, name), true, strict=True)) <= 1


def test_a_swap_that_undid_itself_is_mended_only_while_it_lasted():
    apart = walking(lambda n: (100 + 5 * n, 100), lambda n: (100 + 5 * n, 300))
    mended = solved(exchanged(apart, 20, 35), Correction("a", 25, swapped_with="b"), names=PAIR)
    assert boxes(mended, "a") == [frame.find(1).box for frame in apart]


def test_live_a_swap_holds_from_its_frame_on():
    mended = solved(exchanged(CROSSING, 30), "a=swapped:b@45", names=PAIR, live=True)
    assert boxes(mended, "a")[45:] == [frame.find(1).box for frame in CROSSING[45:]]
    assert boxes(mended, "a")[44] == CROSSING[44].find(2).box


def test_objects_of_a_crowd_are_corrected_by_name_too(tmp_path):
    lines = [
        ",".join(map(str, (frame.index, PAIR[seen.id], *seen.box)))
        for frame in exchanged(CROSSING, 30)
        for seen in frame.sightings
    ]
    (tmp_path / "d.csv").write_text("frame,id,x1,y1,x2,y2\n" + "\n".join(lines))
    mended = stillthere.track_detections(tmp_path / "d.csv", fps=10, corrections="a=swapped:b@50")
    assert boxes(mended, "a")[32:] == [frame.find(1).box for frame in CROSSING[32:]]


def test_a_stranger_that_was_taken_for_it_goes_for_as_long_as_it_was_followed():
    def path(n):
        return (100 + 5 * n, 100) if n < 15 or n >= 50 else (700, 300 - n) if 25 < n < 42 else None

    for said in ("ball=not@35", "ball=gone@35"):
        states = [row.state for row in solved(walking(path), said).rows()]
        assert [n for n, state in enumerate(states) if state == "visible"] == [
            *range(15),
            *range(50, 60),
        ]


def shell_table():
    table = Table().put(BALL, 200).put(CUP, 200, above=150).put(TWIN, 600).wait(0.5)
    return table.cover(BALL, CUP).wait(0.5).slide(CUP, 200).wait(0.5).lift(CUP).wait(0.5)


@pytest.mark.parametrize("kind", ["here", "in"])
def test_a_track_that_slid_onto_the_cup_is_mended_until_the_reveal(kind):
    table = shell_table()
    hidden = [frame.index for frame in table.frames if frame.find(BALL) is None]
    wrong = [
        frame
        if frame.find(BALL)
        else replace(frame, sightings=(*frame.sightings, Sighting(BALL, on_cup(frame))))
        for frame in table.frames
    ]
    at = hidden[len(hidden) // 2]
    true = solved(table.frames).frames[at]["ball"].box
    said = Correction("ball", at, true) if kind == "here" else Correction("ball", at, holder=CUP)
    rows = list(solved(wrong, said).rows())
    assert {rows[n].holders for n in hidden} == {(str(CUP),)}
    assert rows[0].state is rows[-1].state is State.VISIBLE


def on_cup(frame):
    return Box.around(*frame.find(CUP).box.center, 40, 40)


def test_not_in_that_one_gives_it_to_the_look_alike():
    table = Table().put(BALL, 200).put(CUP, 200, above=150).put(TWIN, 600).wait(0.5)
    frames = table.cover(BALL, CUP).wait(2).frames
    for live in (False, True):
        last = solved(frames, Correction("ball", len(frames) - 9, not_this=True), live=live)
        assert last.frames[-1]["ball"].holders == (str(TWIN),)


@pytest.mark.parametrize("live", [False, True])
def test_the_balls_box_under_a_cup_does_not_make_it_visible_there(game, live):
    said = Correction("ball", 42, toy.ball_box(42))
    options = {"live": live, "source": toy.ColorSource}
    rows = list(stillthere.track(game, {"ball": toy.BALL}, corrections=[said], **options).rows())
    assert {row.holders for row in rows[25:58]} == {("2",)}
    assert (rows[42].box, rows[79].box) == (said.box, pytest.approx(toy.BALL_AT_THE_END, abs=1))


def test_a_tracker_is_told_by_name_that_two_are_swapped():
    own = Tracker({"ball": toy.BALL, "die": toy.GREEN}, source=toy.ColorSource)
    own.update(toy.image(0))
    own.correct("ball", swapped_with="die")
    own.update(toy.image(1))
    restored = Tracker(source=toy.ColorSource)
    restored.restore(own.snapshot())
    assert restored.update(toy.image(2))["ball"].box == toy.GREEN


@pytest.mark.parametrize("start", [0, 75])
def test_gone_runs_forwards_in_time_whichever_way_it_was_tracked(game, start):
    box = toy.ball_box(start)
    result = stillthere.track(
        game, box, frame=start, corrections="1=gone@40", source=toy.ColorSource
    )
    lost = [row.frame for row in result.rows() if row.box is None]
    assert lost[0] == 40 and 59 <= lost[-1] < 66 and len(lost) == lost[-1] - 39


def test_no_correction_contradicts_the_first_box(game):
    with pytest.warns(UserWarning, match="contradicts its first box"):
        result = stillthere.track(game, toy.BALL, corrections="1=gone@0", source=toy.ColorSource)
    assert result.frames[0]["1"].box == pytest.approx(toy.BALL, abs=1)


@cache
def truth_of(seed):
    return shell_game(seed, size=Size(320, 180)).truth


def erring(truth, rng):
    """A game's sightings, with the cups perhaps mixed up once, and the ball seen on a cup."""
    ids = {name: key for key, name in enumerate([BALL_NAME, *truth[0].cups], 1)}
    frames = [
        FrameSightings(
            n,
            n / 30,
            Size(320, 180),
            tuple(
                Sighting(key, true.boxes[name], 0.95, visibility=true.shares[name])
                for name, key in ids.items()
                if true.shares[name] > 0.1
            ),
        )
        for n, true in enumerate(truth)
    ]
    hidden = [n for n, true in enumerate(truth) if true.state.is_hidden]
    one, other = rng.sample(truth[0].cups, 2)
    met = max(hidden, key=lambda n: truth[n].boxes[one].iou(truth[n].boxes[other]))
    if rng.random() < 0.6 and truth[met].boxes[one].iou(truth[met].boxes[other]) > 0.2:
        frames = exchanged(frames, met, ids=(ids[one], ids[other]))
    if rng.random() < 0.3:
        first, size = rng.choice(hidden), truth[0].box
        for n in (n for n in range(first, first + 25) if n in hidden and not frames[n].find(1)):
            false = Sighting(1, Box.around(*truth[n].boxes[one].center, size.width, size.height))
            frames[n] = replace(frames[n], sightings=(*frames[n].sightings, false))
    # Half the games end before the reveal, which would settle much.
    return frames[: hidden[-1] if rng.random() < 0.5 else None]


def share_right(result, truth):
    rows = list(result.rows())
    estimates = [Estimate(r.box, r.state, tuple(map(int, r.holders))) for r in rows]
    holders = [{int(name): box for name, box in own.holders.items()} for own in result.frames]
    right = score_game(truth[: len(rows)], estimates, holders).right
    seen = (
        row.state is State.VISIBLE and row.box.iou(true.box) > 0.5
        for row, true in zip(rows, truth, strict=False)
        if true.state is State.VISIBLE
    )
    return (sum(right.values()) + sum(seen)) / len(rows)


def true_correction(truth, frames, rng):
    at = rng.randrange(1, len(frames))
    true = truth[at]
    if true.state.is_hidden and true.holders[0] in true.cups and rng.random() < 0.5:
        return Correction("ball", at, holder_box=true.boxes[true.holders[0]])
    return Correction("ball", at, true.box)


def test_a_true_correction_hardly_ever_makes_a_game_worse():
    rng, changes = random.Random(7), []
    for seed in range(12):
        for _ in range(5):
            frames = erring(truth_of(seed), rng)
            said, before = [], share_right(solved(frames), truth_of(seed))
            for _ in range(2):
                said.append(true_correction(truth_of(seed), frames, rng))
                after = share_right(solved(frames, *said), truth_of(seed))
                changes.append(after - before)
                before = after
    assert sum(change < 0 for change in changes) < 0.02 * len(changes)
    assert sum(change > 0.05 for change in changes) > 0.1 * len(changes)


@cache
def two_mice():
    with (DRAWN / "two-mice.csv").open(newline="") as file:
        truth = {
            (int(row["frame"]), row["target"]): Box(*(float(row[key]) for key in Box._fields))
            for row in csv.DictReader(file)
        }
    mice, nest = {name: truth[0, name] for name in "ab"}, {"nest": (200, 130, 300, 230)}
    return truth, stillthere.track(DRAWN / "two-mice.mp4", mice, shelters=nest)


def assert_true_times(result):
    times = [result.time_in_holders()[name]["nest"] for name in "ab"]
    assert times == pytest.approx([7.8, 5.4], abs=0.401)


needs_mice = pytest.mark.skipif(not DRAWN.exists(), reason="the footage is not beside the checkout")


@needs_mice
def test_two_mice_are_measured_from_two_boxes_and_their_shelter():
    truth, result = two_mice()
    assert_true_times(result)
    values = {(own.target, own.measure): own.value for own in result.measures()}
    assert (values["a", "entries"], values["b", "entries"]) == (2, 1)
    assert (values["a", "distance"], values["b", "distance"]) == pytest.approx((618, 456), rel=0.1)
    for row in (row for row in result.rows() if row.state is State.VISIBLE):
        assert row.box.iou(truth[row.frame, row.target]) > 0.4


@needs_mice
@pytest.mark.parametrize(
    ("swapped_from", "said_on"),
    [
        (first, at)
        for first in (10, 40, 54, 65, 90)
        for at in (20, 45, 60, 75, 100, 115)
        if at > first
    ],
)
@pytest.mark.parametrize("name", "ab")
def test_one_true_box_mends_two_mice_that_were_swapped(swapped_from, said_on, name):
    truth, result = two_mice()
    seen = replace(result.sightings, frames=exchanged(result.sightings.frames, swapped_from))
    said = Correction(name, said_on, truth[said_on, name])
    assert_true_times(stillthere.reason(replace(result, sightings=seen), corrections=[said]))
