"""Stories with known answers, live."""

import json
import math
from dataclasses import replace

import pytest
from support.table import (
    BALL,
    BOWL,
    CUP,
    SCREEN,
    SIZE,
    TWIN,
    Table,
    covered_ball,
    filmed,
    jittered,
    without,
)

from stillthere.core.boxes import Box
from stillthere.core.errors import InputError
from stillthere.core.estimates import State
from stillthere.core.sightings import FrameSightings, Sighting
from stillthere.reasoning import BeliefReasoner
from stillthere.reasoning.belief.mixups import MOST_SWAP

both_sources = pytest.mark.parametrize("claims", [False, True], ids=["boxes", "pixels"])


def live(frames):
    reasoner = BeliefReasoner([BALL])
    return [reasoner.update(frame)[BALL] for frame in frames]


def states(estimates):
    return {estimate.state for estimate in estimates}


def extended(frames, change, count):
    """The last frame's cup goes on, as `change(box, step)` says."""
    last = frames[-1]
    cup = last.find(CUP)
    return frames + [
        replace(
            last,
            index=last.index + step,
            time=last.time + step / 30,
            sightings=(replace(cup, box=change(cup.box, step)),),
        )
        for step in range(1, count + 1)
    ]


@both_sources
@pytest.mark.parametrize("fps", [10, 30, 120])
def test_ball_travels_with_the_cup_that_covered_it(claims, fps):
    table = covered_ball(fps=fps, claims=claims)
    rested = table.now
    told = live(table.slide(CUP, 200).frames)
    assert (told[rested].state, told[rested].holders) == (State.CONTAINED, (CUP,))
    assert State.CARRIED not in states(told[:rested])
    assert states(told[rested + 3 :]) == {State.CARRIED}
    assert told[-1].box == pytest.approx(table.truth[-1], abs=4)
    assert told[-1].confidence > 0.9


@both_sources
def test_carrying_ends_when_the_cup_stops(claims):
    table = covered_ball(claims=claims).slide(CUP, 200)
    stopped = table.now
    assert states(live(table.wait(1).frames)[stopped + 4 :]) == {State.CONTAINED}


def test_a_creeping_cup_takes_the_ball_along_without_carrying_it():
    table = covered_ball(claims=True).slide(CUP, 60, seconds=5)
    last = live(table.frames)[-1]
    assert last.state is State.CONTAINED
    assert last.box.center_x == pytest.approx(260, abs=4)


def test_repeated_frames_do_not_interrupt_carrying():
    frames = extended(covered_ball(claims=True).frames, lambda b, n: b.moved(n // 2 * 12, 0), 30)
    assert states(live(frames)[-26:]) == {State.CARRIED}


def test_jitter_and_camera_shake_are_not_carrying():
    frames = jittered(covered_ball(claims=True).wait(3).frames, 2.0)
    frames = filmed(frames, lambda t: (40 * math.sin(3 * t), 30 * math.sin(2 * t)), told=0.85)
    assert states(live(frames)[-80:]) == {State.CONTAINED}


def test_a_holder_that_changes_shape_neither_carries_nor_swells_the_ball():
    frames = covered_ball(claims=True).frames
    told = live(extended(frames, lambda box, n: box._replace(x2=box.x2 + 4 * n), 30))
    assert states(told[-30:]) == {State.CONTAINED}
    assert told[-1].box.width == pytest.approx(40, abs=2)


def test_the_ball_grows_as_its_cup_nears():
    frames = covered_ball().frames
    told = live(extended(frames, lambda box, n: box.grown(1 + n / 60).moved(0, 4 * n), 30))
    assert told[-1].box.width == pytest.approx(60, abs=2)


@both_sources
def test_holders_nest(claims):
    table = covered_ball(claims=claims).cover(CUP, BOWL).slide(BOWL, 200)
    nested = table.now
    told = live(table.wait(0.3).lift(BOWL).slide(CUP, 100).frames)
    assert (told[nested].state, told[nested].holders) == (State.CARRIED, (CUP, BOWL))
    assert told[-1].holders == (CUP,)
    assert told[-1].box.center_x == pytest.approx(500, abs=4)


@both_sources
def test_a_cover_that_passes_does_not_take_the_ball_along(claims):
    table = Table(claims=claims).put(BALL, 400).put(SCREEN, 140).wait(0.5).slide(SCREEN, 520, 1.5)
    told = live(table.frames)
    assert states(told) == {State.VISIBLE, State.OCCLUDED}
    assert all(estimate.box.center_x == pytest.approx(400, abs=4) for estimate in told)


@both_sources
def test_a_ball_rolls_on_behind_a_screen(claims):
    table = Table(claims=claims).put(BALL, 100).put(SCREEN, 400).slide(BALL, 600, 3)
    hidden = [(e, box) for e, box in zip(live(table.frames), table.truth, strict=True) if e.holders]
    assert len(hidden) > 25
    for estimate, box in hidden:
        assert (estimate.state, estimate.holders) == (State.OCCLUDED, (SCREEN,))
        assert estimate.box.width == pytest.approx(40)
        assert estimate.box.center_x == pytest.approx(box.center_x, abs=70)


@both_sources
def test_a_ball_that_does_not_come_out_is_still_behind_the_screen(claims):
    table = Table(claims=claims).put(BALL, 100).put(SCREEN, 400).slide(BALL, 300, 1.5).wait(10)
    last = live(table.frames)[-1]
    assert (last.state, last.holders) == (State.OCCLUDED, (SCREEN,))
    assert last.box.share_within(table.boxes[SCREEN]) > 0.69


def test_a_screen_that_moves_off_and_shows_nothing_has_the_ball():
    table = Table(claims=True).put(BALL, 100).put(SCREEN, 300).slide(BALL, 150).wait(2)
    table.inside[BALL] = SCREEN
    last = live(table.slide(SCREEN, 330).frames)[-1]
    assert (last.state, last.holders) == (State.CARRIED, (SCREEN,))
    assert table.boxes[SCREEN].contains(*last.box.center)


@pytest.mark.parametrize("late", [0, 4, 25])
def test_the_cover_may_be_found_only_after_the_ball_vanished(late):
    table = covered_ball(claims=True).wait(1).slide(CUP, 200)
    vanished = next(frame.index for frame in table.frames if not frame.find(BALL))
    last = live(without(table.frames, CUP, 0, vanished + late))[-1]
    assert (last.state, last.holders) == (State.CARRIED, (CUP,))
    assert last.box.center_x == pytest.approx(400, abs=5)
    assert last.confidence > 0.8


def test_a_cover_that_is_found_again_under_a_new_id_keeps_the_ball():
    table = covered_ball(claims=True).wait(2).slide(CUP, 200)
    frames = without(table.frames, CUP, 55, 80)
    frames[80:] = [replace(f, sightings=(replace(f.find(CUP), id=TWIN),)) for f in frames[80:]]
    last = live(frames)[-1]
    assert last.holders == (TWIN,)
    assert last.box.center_x == pytest.approx(400, abs=5)


def test_a_hand_that_only_screened_the_place_gives_the_ball_up_to_the_cup_there():
    table = Table(claims=True).put(BALL, 200).wait(0.5).cover(BALL, BOWL)
    table.inside[BALL] = table.covers[BALL] = CUP
    frames = table.put(CUP, 200, above=-5).slide(BOWL, 300).wait(0.5).frames
    assert live(frames)[-1].holders == (CUP,)
    assert live(frames)[-1].box == pytest.approx(table.truth[-1], abs=4)


def test_a_holder_that_is_outlined_anew_leaves_the_ball_where_it_was():
    table = covered_ball(claims=True)
    told = live(extended(table.frames, lambda box, n: box._replace(x2=box.x2 + 90), 10))
    assert told[-1].box == pytest.approx(table.truth[-1], abs=4)


def test_a_total_overlap_of_two_cups_lowers_confidence_though_the_source_has_no_doubt():
    table = covered_ball(claims=True).put(TWIN, 400).wait(0.3)
    before = table.now
    told = live(table.move({CUP: (200, 0), TWIN: (-200, 0)}, 1).frames)
    assert told[-1].holders == (CUP,)
    lowered = told[before].confidence * (1 - MOST_SWAP)
    assert told[-1].confidence == pytest.approx(lowered, abs=0.005)


def test_a_shrinking_sliver_does_not_shrink_the_hidden_box():
    table = Table(claims=True).put(BALL, 100).put(SCREEN, 400).slide(BALL, 260, 2)
    frames = [
        replace(frame, sightings=(replace(ball, box=ball.box._replace(x2=270)), frame.find(SCREEN)))
        if (ball := frame.find(BALL)) and ball.visibility < 1
        else frame
        for frame in table.frames
    ]
    assert live(frames)[-1].box.width == pytest.approx(40, abs=8)


@both_sources
def test_a_lift_that_shows_nothing_is_not_a_confident_box(claims):
    last = live(covered_ball(claims=claims).remove(BALL).lift(CUP).frames)[-1]
    assert last.state is State.LOST or last.confidence < 0.3


def test_a_cup_that_still_claims_the_ball_may_carry_it_straight_up():
    table = covered_ball(claims=True).move({CUP: (0, -200)}, 1)
    last = live(table.frames)[-1]
    assert last.state is State.CARRIED
    assert last.box == pytest.approx(table.truth[-1], abs=4)


def test_a_lift_behind_a_screen_leaves_the_ball_there():
    table = covered_ball(x=400).put(SCREEN, 130).slide(SCREEN, 150).wait(1)
    table.boxes[SCREEN] = Box(280, 345, 540, 545)
    last = live(table.wait(1).lift(CUP).slide(CUP, 200).frames)[-1]
    assert (last.state, last.holders) == (State.OCCLUDED, (SCREEN,))
    assert last.box.center_x == pytest.approx(400, abs=4)


@both_sources
def test_a_ball_that_rolls_out_of_the_picture_is_outside(claims):
    told = live(Table(claims=claims).put(BALL, 600).slide(BALL, 300).wait(3).frames)
    assert states(told) == {State.VISIBLE, State.OUTSIDE}


@both_sources
def test_a_ball_whose_cup_leaves_is_outside_until_the_cup_returns(claims):
    table = covered_ball(x=600, claims=claims).slide(CUP, 400).wait(8)
    away = table.now
    told = live(table.slide(CUP, -400).frames)
    assert told[away].state is State.OUTSIDE
    assert told[-1].holders == (CUP,)
    assert told[-1].box.center_x == pytest.approx(600, abs=5)


def test_a_ball_missed_in_plain_view_fades_before_it_is_lost():
    table = Table().put(BALL, 100).slide(BALL, 300, 3)
    told = live(without(table.frames, BALL, 30, 90))
    assert told[31].box == pytest.approx(table.truth[31], abs=2)
    assert 0.9 > told[32].confidence > told[35].confidence > told[38].confidence > 0
    assert told[-1].state is State.LOST


def test_a_mix_up_moves_probability_between_look_alikes():
    for chance, holder, confidence in [(0.3, CUP, 0.7), (0.8, TWIN, 0.8)]:
        table = covered_ball(claims=True).put(TWIN, 500).slide(CUP, 100)
        last = live(table.mix_up(CUP, TWIN, chance).wait(1).frames)[-1]
        assert last.holders == (holder,)
        assert last.confidence == pytest.approx(confidence, abs=0.03)


def test_the_ball_keeps_to_its_cup_through_jitter_and_dropped_boxes():
    table = covered_ball().slide(CUP, 200).wait(1).slide(CUP, -100)
    for seed in range(5):
        told = live(jittered(table.frames, 1.0, drop=0.05, seed=seed))
        overlaps = [e.box.iou(box) for e, box in zip(told, table.truth, strict=True) if e.box]
        assert sum(overlaps) / len(told) > 0.85


def test_a_camera_that_is_not_told_is_worked_out_from_the_boxes():
    table = Table().put(BALL, 300).put(TWIN, 100).put(BOWL, 480, above=200).put(SCREEN, 560)
    table.boxes[9] = Box(60, 60, 120, 120)
    frames = filmed(table.wait(0.5).cover(BALL, CUP).wait(1).frames, lambda t: (35 * t, 40 * t), 0)
    assert states(live(frames)[-30:]) == {State.CONTAINED}


def test_a_ball_that_starts_out_hidden_is_only_a_guess():
    table = Table().put(TWIN, 100).put(CUP, 700).put(SCREEN, 400).wait(0.5)
    last = live(table.frames)[-1]
    assert last.holders == (SCREEN,)
    assert last.confidence < 0.65


def test_boxes_without_size_or_number_count_as_unseen():
    broken = [Box(5, 5, 5, 50), Box(math.nan, 0, 9, 9), Box(0, 0, math.inf, 9)]
    frames = [FrameSightings(i, i, SIZE, (Sighting(BALL, box),)) for i, box in enumerate(broken)]
    assert states(live(frames)) == {State.LOST}


def test_live_state_does_not_grow_while_things_come_and_go():
    reasoner, frames, sizes = BeliefReasoner([BALL]), covered_ball().frames, []
    for frame in frames:
        reasoner.update(frame)
    for index in range(len(frames), 3001):
        passer = Sighting(100 + index // 30, Box.around(index % 30 * 20, 350, 100, 150))
        reasoner.update(FrameSightings(index, index / 30, SIZE, (*frames[-1].sightings, passer)))
        if index in (300, 3000):
            sizes.append(json.dumps(reasoner.snapshot()).count(","))
    assert sizes[1] <= 1.1 * sizes[0]


@pytest.mark.parametrize("damage", [{"version": 0}, {"state": ["Track"]}, {"state": 3}])
def test_a_foreign_or_damaged_snapshot_is_refused(damage):
    reasoner = BeliefReasoner([BALL])
    with pytest.raises(InputError, match="saved state"):
        reasoner.restore(reasoner.snapshot() | damage)
