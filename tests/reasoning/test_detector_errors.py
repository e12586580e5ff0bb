"""The shell game as a detector tells it: with classes that flicker, cut boxes and false ones."""

from dataclasses import replace

import pytest
from support.table import BALL, BOWL, CUP, TWIN, covered_ball

from stillthere.core.boxes import Box
from stillthere.core.estimates import State
from stillthere.core.prompts import Correction
from stillthere.core.sightings import Sighting
from stillthere.reasoning import BeliefReasoner

both_modes = pytest.mark.parametrize("is_live", [True, False], ids=["live", "hindsight"])
ELSEWHERE = Box(700, 100, 740, 140)


def told(frames, is_live=True, corrections=()):
    reasoner = BeliefReasoner([BALL])
    if not is_live:
        return [row[BALL] for row in reasoner.hindsight(frames, corrections)]
    return [
        reasoner.update(frame, [c for c in corrections if c.frame == frame.index])[BALL]
        for frame in frames
    ]


def changed(frames, thing, when, **fields):
    """With a detector's scores, and other fields for one thing on some frames."""
    return [
        replace(
            frame,
            sightings=tuple(
                replace(
                    seen, score=0.9, **fields if seen.id == thing and frame.index in when else {}
                )
                for seen in frame.sightings
            ),
        )
        for frame in frames
    ]


def with_ball(frames, box, when):
    false = (Sighting(BALL, box, 0.8),)
    return [replace(f, sightings=f.sightings + false * (f.index in when)) for f in frames]


@both_modes
def test_a_cup_whose_class_flickers_keeps_the_ball(is_live):
    table = covered_ball().slide(CUP, 200).wait(0.3)
    frames = changed(table.frames, CUP, {n for n in range(999) if n // 7 % 2}, id=TWIN)
    for estimate, frame, box in list(zip(told(frames, is_live), frames, table.truth, strict=True))[
        -45:
    ]:
        assert estimate.box == pytest.approx(box, abs=4)
        assert estimate.holders == (frame.sightings[0].id,)


def test_a_correction_names_the_cup_as_the_rows_do():
    table = covered_ball().slide(CUP, 200)
    frames = changed(table.frames, CUP, range(55, 999), id=TWIN)
    last = told(frames, corrections=[Correction(BALL, 60, holder=TWIN)])[-1]
    assert last.holders == (TWIN,)
    assert last.box == pytest.approx(table.truth[-1], abs=4)


def test_a_cup_that_comes_out_of_a_bowl_as_another_class_still_has_the_ball():
    table = covered_ball().cover(CUP, BOWL).slide(BOWL, 200)
    nested = table.now
    frames = table.wait(0.3).lift(BOWL).slide(CUP, 200).frames
    last = told(changed(frames, CUP, range(nested, 999), id=TWIN))[-1]
    assert last.holders == (TWIN,)
    assert last.box == pytest.approx(table.truth[-1], abs=4)


def test_a_last_box_that_the_cup_cut_does_not_shrink_the_hidden_ball():
    table = covered_ball().slide(CUP, 200)
    gone = next(frame.index for frame in table.frames if not frame.find(BALL))
    cut = Box(184, 376, 219, 402)
    last = told(changed(table.frames, BALL, {gone - 2, gone - 1}, box=cut))[-1]
    assert last.box == pytest.approx(table.truth[-1], abs=2)


def test_a_cup_that_is_cut_for_a_while_does_not_move_the_ball():
    table = covered_ball().put(TWIN, 250, above=60)
    cut = table.boxes[CUP]._replace(y1=table.boxes[CUP].y1 + 45)
    frames = changed(table.wait(1).frames, CUP, range(table.now - 20, 999), box=cut)
    assert told(frames)[-1].box == pytest.approx(table.truth[-1], abs=2)


@both_modes
def test_a_thing_that_is_called_the_ball_for_a_moment_is_not_the_ball(is_live):
    table = covered_ball()
    table.boxes[TWIN] = ELSEWHERE
    frames = table.wait(1).slide(CUP, 200).frames
    estimates = told(changed(frames, TWIN, range(table.now - 25, table.now - 15), id=BALL), is_live)
    assert all(estimate.holders == (CUP,) for estimate in estimates[-40:])


@both_modes
def test_a_false_ball_from_nowhere_costs_only_its_own_frames(is_live):
    table = covered_ball().slide(CUP, 200)
    frames = with_ball(changed(table.frames, CUP, ()), ELSEWHERE, range(60, 65))
    estimates = told(frames, is_live)
    assert (estimates[62].state is State.VISIBLE) == is_live
    assert all(estimate.holders == (CUP,) for estimate in estimates[65:])


@both_modes
def test_a_ball_that_stays_in_view_elsewhere_is_believed_from_its_first_frame(is_live):
    table = covered_ball().wait(2)
    frames = with_ball(changed(table.frames, CUP, ()), ELSEWHERE, range(60, 90))
    estimates = told(frames, is_live)
    assert {estimate.box for estimate in estimates[60:90]} == {ELSEWHERE}
    assert CUP not in estimates[-1].holders


def test_a_cup_that_slides_straight_away_has_not_been_lifted():
    table = covered_ball().move({CUP: (0, -120)}, 2).wait(0.3)
    assert told(changed(table.frames, CUP, ()))[-1].box == pytest.approx(table.truth[-1], abs=4)


def test_a_restored_reasoner_remembers_who_is_who():
    frames = changed(covered_ball().slide(CUP, 200).frames, CUP, range(55, 999), id=TWIN)
    first, second = BeliefReasoner([BALL]), BeliefReasoner([BALL])
    for frame in frames[:60]:
        first.update(frame)
    second.restore(first.snapshot())
    assert [second.update(frame) for frame in frames[60:]] == list(map(first.update, frames[60:]))


def test_a_part_of_a_neighbour_that_is_named_the_ball_is_not_the_ball():
    table = covered_ball().wait(0.5)
    cup, when = table.boxes[CUP], table.now - 5
    beside = Box(cup.x2 + 2, cup.y1, cup.x2 + 42, cup.y1 + 40)
    whole, part = Sighting(TWIN, beside, 0.9), Sighting(BALL, beside._replace(y1=cup.y1 + 14), 0.8)
    frames = [
        replace(f, sightings=(*f.sightings, part if f.index == when else whole))
        for f in changed(table.frames, CUP, ())
    ]
    assert {estimate.holders for estimate in told(frames)[when:]} == {(CUP,)}
