import math
from dataclasses import replace

import pytest

from stillthere.core.boxes import Box
from stillthere.core.errors import InputError
from stillthere.core.estimates import LOST, Estimate, State
from stillthere.simulation.scoring import calibration_error, last_seen_share, score_game
from stillthere.simulation.truth import Truth

BALL = Box(110, 140, 130, 160)
THINGS = {
    "right": Box(100, 100, 140, 160),
    "in front": Box(105, 105, 147, 168),
    "far": Box(300, 100, 340, 160),
    "big": Box(90, 80, 150, 165),
    "hand": Box(80, 0, 170, 170),
}
CUPS = ("right", "in front", "far", "big")
HIDDEN = Truth(BALL, State.CARRIED, ("right",), "in front", THINGS, {}, CUPS)
SEEN = replace(HIDDEN, state=State.VISIBLE, holders=(), cover=None)


def guess(box=BALL, confidence=1.0, holders=(7,)):
    return Estimate(box, State.CARRIED, holders, confidence)


def is_right(named, box=BALL, true=HIDDEN):
    return score_game([true], [guess(box)], [{7: named}]).right[0]


def test_the_right_cup_needs_the_centre_in_it_too():
    assert is_right(THINGS["right"])
    assert not is_right(THINGS["right"], box=BALL.moved(200, 0))


def test_the_cup_in_front_is_wrong_though_the_centre_is_right():
    assert not is_right(THINGS["in front"])


def test_a_box_that_fits_nothing_names_no_cup():
    assert not is_right(Box(100, 100, 104, 104), true=replace(HIDDEN, cups=("right",)))


def test_a_cup_over_the_cup_or_a_hand_before_it_counts_only_while_it_is_there():
    assert is_right(THINGS["big"], true=replace(HIDDEN, holders=("right", "big")))
    assert is_right(THINGS["hand"], true=replace(HIDDEN, cover="hand"))
    assert not is_right(THINGS["big"])
    assert not is_right(THINGS["hand"])


def test_the_innermost_holder_with_a_box_is_the_one_judged():
    chain = [guess(holders=(1, 2, 3))]
    assert score_game([HIDDEN], chain, [{2: THINGS["right"], 3: THINGS["far"]}]).right_at_end
    assert not score_game([HIDDEN], chain, [{2: THINGS["far"], 3: THINGS["right"]}]).right_at_end


def test_only_hidden_frames_count_and_lost_is_wrong():
    truth, estimates = [SEEN, HIDDEN, HIDDEN, SEEN], [LOST, guess(), LOST, LOST]
    score = score_game(truth, estimates, [{7: THINGS["right"]}] * 4)
    assert (score.hidden_frames, score.share_right, score.right_at_end) == (2, 0.5, False)
    assert score.hits.tolist() == [True]


def test_overconfidence_and_underconfidence_do_not_cancel():
    def score(confidence, hits, misses):
        estimates = [guess(BALL, confidence)] * hits + [guess(THINGS["far"], confidence)] * misses
        return score_game([HIDDEN] * len(estimates), estimates, [{}] * len(estimates))

    assert calibration_error([score(0.75, 3, 1)]) == pytest.approx(0)
    assert calibration_error([score(1.0, 3, 1), score(0.25, 2, 2)]) == pytest.approx(0.25)
    assert math.isnan(calibration_error([]))


def test_the_last_seen_box_is_right_until_the_cup_leaves_it():
    moved = replace(HIDDEN, holders=("far",))
    assert last_seen_share([SEEN, HIDDEN, moved, moved, moved]) == 0.25


def test_estimates_for_too_few_frames_are_refused():
    with pytest.raises(InputError, match="2 frames"):
        score_game([SEEN, HIDDEN], [LOST], [{}])
