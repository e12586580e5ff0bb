"""Stories that a reveal or a person's word puts right."""

from dataclasses import replace

import pytest
from support.table import BALL, CUP, SCREEN, TWIN, Table, covered_ball

from stillthere.core.boxes import Box
from stillthere.core.errors import InputError
from stillthere.core.estimates import State
from stillthere.core.prompts import Correction
from stillthere.reasoning import BeliefReasoner


def hindsight(frames, *corrections):
    return [row[BALL] for row in BeliefReasoner([BALL]).hindsight(frames, corrections)]


def live(frames, *corrections):
    reasoner = BeliefReasoner([BALL])
    return [
        reasoner.update(f, [c for c in corrections if c.frame == f.index])[BALL] for f in frames
    ]


def worst_error(told, table):
    return max(abs(e.box.center_x - box.center_x) for e, box in zip(told, table.truth, strict=True))


def swapped_cups(chance):
    """Two cups cross, and the source has them the wrong way round from then on."""
    table = covered_ball().put(TWIN, 500, above=-5).wait(0.3)
    table.move({CUP: (150, 0), TWIN: (-150, 0)}, 0.5).mix_up(CUP, TWIN, chance, swapped=True)
    return table.move({TWIN: (150, 0), CUP: (-150, 0)}, 0.5).wait(0.5)


@pytest.mark.parametrize("chance", [0.3, 0.0], ids=["doubted", "unnoticed"])
def test_a_reveal_mends_a_swap(chance):
    table = swapped_cups(chance)
    before_reveal = table.now
    table.lift(TWIN)
    assert live(table.frames)[before_reveal].holders == (CUP,)
    told = hindsight(table.frames)
    assert told[before_reveal].holders == (TWIN,)
    assert told[before_reveal].confidence > 0.7
    assert worst_error(told, table) < 15


def test_hindsight_weighs_every_holder_that_no_reveal_has_ruled_out():
    table = swapped_cups(0.3)
    last = table.now
    unrevealed = dict(hindsight(table.frames)[last].candidates)
    assert unrevealed == pytest.approx({CUP: 0.7, TWIN: 0.3}, abs=0.1)
    revealed = hindsight(table.lift(TWIN).frames)[last]
    holder, chance = revealed.candidates[0]
    assert holder == TWIN and 0.7 < chance <= revealed.confidence + 1e-9


def test_a_reveal_shows_that_the_ball_went_on_behind_the_screen():
    table = Table().put(BALL, 100).put(SCREEN, 400).slide(BALL, 600, 3)
    assert worst_error(hindsight(table.frames), table) < 3


def test_a_ball_that_comes_back_out_waited_behind_the_screen():
    table = Table().put(BALL, 100).put(SCREEN, 400).slide(BALL, 220).wait(3).slide(BALL, -220)
    told = hindsight(table.frames)
    assert {estimate.state for estimate in told} == {State.VISIBLE, State.OCCLUDED}
    assert worst_error(told, table) < 30


def test_a_ball_that_starts_out_in_a_cup_is_traced_back_from_the_reveal():
    table = Table().put(BALL, 200).put(CUP, 200, above=-5)
    table.inside[BALL] = CUP
    told = hindsight(table.wait(0.5).slide(CUP, 300).wait(0.5).lift(CUP).frames)
    assert told[0].holders == (CUP,)
    assert worst_error(told, table) < 3


def test_naming_the_other_cup_mends_the_stretch_from_where_they_crossed():
    table = swapped_cups(0.0)
    told = hindsight(table.frames, Correction(BALL, table.now - 5, holder=TWIN))
    holders = [own.holders for own in told if own.holders]
    assert (holders[0], holders[-1]) == ((CUP,), (TWIN,))
    assert worst_error(told, table) < 15


def test_naming_each_cup_in_turn_changes_over_where_they_crossed():
    table = swapped_cups(0.0)
    covered = next(at for at, e in enumerate(hindsight(table.frames)) if e.state is State.CONTAINED)
    before = Correction(BALL, covered, holder=CUP)
    told = hindsight(table.frames, before, Correction(BALL, table.now - 5, holder=TWIN))
    assert told[-1].holders == (TWIN,)
    assert worst_error(told, table) < 15


def test_naming_a_cup_that_never_came_near_moves_the_whole_stretch():
    table = Table().put(BALL, 200).put(TWIN, 600).wait(0.5).cover(BALL, CUP).slide(CUP, 100)
    told = hindsight(table.frames, Correction(BALL, table.now - 10, holder=TWIN))
    assert {estimate.holders for estimate in told if estimate.state.is_hidden} == {(TWIN,)}


def test_live_a_named_holder_has_the_ball_from_then_on():
    table = covered_ball(claims=True).put(TWIN, 500).wait(0.5)
    said = Correction(BALL, table.now, holder=TWIN)
    told = live(table.slide(TWIN, 100).frames, said)
    assert told[said.frame - 1].holders == (CUP,)
    assert {estimate.holders for estimate in told[said.frame :]} == {(TWIN,)}
    assert told[-1].box.center_x == pytest.approx(600, abs=3)


@pytest.mark.parametrize("solve", [live, hindsight])
def test_a_moving_cup_that_is_named_on_every_frame_carries(solve):
    table = covered_ball().put(TWIN, 500).wait(0.5)
    start = table.now
    table.slide(TWIN, 200)
    told = solve(
        table.frames, *(Correction(BALL, f.index, holder=TWIN) for f in table.frames[start:])
    )
    assert {estimate.state for estimate in told[start + 3 :]} == {State.CARRIED}


def test_a_holder_that_is_named_before_it_is_seen_gets_the_ball_when_it_shows():
    table = covered_ball()
    said = Correction(BALL, table.now, holder=TWIN)
    assert live(table.wait(0.5).put(TWIN, 500).wait(0.2).frames, said)[-1].holders == (TWIN,)


@pytest.mark.parametrize("solve", [live, hindsight])
@pytest.mark.parametrize("claims", [False, True])
def test_gone_stays_gone_until_it_is_seen(solve, claims):
    table = covered_ball(claims=claims)
    said = Correction(BALL, table.now)
    hidden = table.slide(CUP, 100).now
    told = solve(table.lift(CUP).frames, said)
    assert {estimate.state for estimate in told[said.frame : hidden]} == {State.LOST}
    assert told[-1].state is State.VISIBLE


def test_a_box_behind_a_cover_is_hidden_and_the_false_sighting_is_not_believed_again():
    table = Table().put(BALL, 100).put(SCREEN, 500).wait(1)
    here = Box(480, 300, 520, 340)
    for estimate in live(table.frames, Correction(BALL, 10, here))[10:]:
        assert (estimate.box, estimate.holders) == (here, (SCREEN,))


def test_corrections_match_frames_by_index_not_by_position():
    frames = [replace(frame, index=frame.index + 100) for frame in covered_ball().frames]
    assert hindsight(frames, Correction(BALL, 103))[3].state is State.LOST


@pytest.mark.parametrize(
    ("said", "cause"),
    [(Correction(BALL, 0, holder=BALL), "itself"), (Correction(BALL, 0, Box(5, 5, 5, 9)), "size")],
)
@pytest.mark.parametrize("solve", [live, hindsight])
def test_an_impossible_correction_is_refused(solve, said, cause):
    with pytest.raises(InputError, match=cause):
        solve(covered_ball().frames, said)
