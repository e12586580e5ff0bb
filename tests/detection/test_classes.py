"""Which of a detector's objects is the target, where classes and scores are often wrong."""

import numpy as np
import pytest

from stillthere.core.boxes import Size
from stillthere.core.frames import Frame
from stillthere.core.prompts import Prompt
from stillthere.sources import setup_for
from stillthere.sources.settings import Settings

BALL, CUP, TARGET = 0, 1, 1
pytestmark = pytest.mark.filterwarnings("error:There is more than one")


def places(*frames):
    """Each frame is a list of (left edge, score, class). Gives each frame's left edges by id."""
    script = iter(frames)

    def detector(image):
        x, scores, classes = np.array(next(script), float).reshape(-1, 3).T
        return np.stack([x, 0 * x + 40, x + 20, 0 * x + 60, scores, classes], axis=1)

    source = setup_for(Settings(detector=detector, classes=(str(BALL),))).make([Prompt(TARGET)], 2)
    image, size = np.zeros((100, 400, 3), np.uint8), Size(400, 100)
    seen = [source.observe(Frame(n, n / 10, image, size), {}) for n in range(len(frames))]
    return [{each.id: round(each.box.x1) for each in frame.sightings} for frame in seen]


def test_a_mark_that_weak_boxes_keep_going_is_no_second_ball_and_never_the_target():
    ball, mark = (10, 0.9, BALL), (300, 0.2, BALL)
    seen = places([ball, (300, 0.7, BALL)], *[[ball, mark]] * 12, *[[mark]] * 3)
    assert [frame.get(TARGET) for frame in seen] == [10] * 13 + [None] * 3


def test_a_mark_that_was_taken_for_the_ball_gives_way_to_the_ball():
    mark = (300, 0.2, BALL)
    seen = places([(300, 0.7, BALL)], *[[mark]] * 8, *[[mark, (10, 0.9, BALL)]] * 8)
    assert (seen[0][TARGET], seen[-1][TARGET]) == (300, 10)


def test_a_cup_that_was_first_called_a_ball_is_let_go():
    seen = places([(300, 0.8, BALL)], *[[(300, 0.9, CUP)]] * 6)
    assert TARGET in seen[0] and TARGET not in seen[-1] and len(seen[-1]) == 1


def test_the_only_cup_has_its_id_wherever_it_comes_back_and_one_of_two_has_not():
    away = [[]] * 50
    lone = places(*[[(10, 0.9, CUP)]] * 8, *away, [(300, 0.9, CUP)])
    assert lone[-1].keys() == lone[0].keys()
    pair = places(
        [(10, 0.9, CUP)], *[[(10, 0.9, CUP), (99, 0.9, CUP)]] * 8, *away, [(300, 0.9, CUP)]
    )
    assert len(pair[-1]) == 1 and not pair[-1].keys() & pair[8].keys()
