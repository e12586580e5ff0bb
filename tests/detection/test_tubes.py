"""What adapting may learn from."""

import numpy as np
import pytest

from stillthere import Detections
from stillthere.core.boxes import Size
from stillthere.detection.equations import BACKGROUND
from stillthere.detection.tubes import Look, find_tubes


def thing(score=0.95, kind=0, x=100, side=40):
    return (x, 100, x + side, 100 + side), score, kind


def tubes(*frames):
    """As (class, the frames that it would learn from), at 8 frames a second."""
    looks = []
    for number, things in enumerate(frames):
        boxes = np.reshape([box for box, *_ in things], (-1, 4)).astype(float)
        scores = np.array([score for _, score, _ in things])
        kinds = np.array([kind for *_, kind in things], int)
        looks.append(Look(number, number / 8, Detections(boxes, scores, kinds, (), scores > 0.5)))
    found = find_tubes(looks, Size(320, 240))
    return [(tube.class_id, [member.look for member in tube.members]) for tube in found]


SURE, WEAK, GONE = [thing()], [thing(0.2)], []


def test_a_weak_or_misnamed_view_between_sure_ones_takes_their_class():
    assert tubes(SURE, SURE, WEAK, [thing(0.6, kind=1)], SURE, SURE) == [(0, [0, 1, 2, 3, 4])]


def test_nothing_is_learned_while_it_is_hidden_nor_as_it_goes_and_comes():
    frames = [SURE] * 4 + [WEAK] * 2 + [GONE] * 3 + [SURE] * 4
    assert tubes(*frames) == [(0, [0, 1, 2, 3]), (0, [10, 11])]


def test_a_long_weak_stretch_is_doubtful():
    ((_, learned),) = tubes(*[SURE] * 3, *[WEAK] * 20, *[SURE] * 3)
    assert learned == [0, 1, 2, 23, 24]


@pytest.mark.parametrize(
    "frames",
    [
        [WEAK] * 10,
        [SURE, SURE, GONE],
        [SURE] * 4 + [[thing(kind=1)]] * 4,
        [[thing(x=0)]] * 6,
        [[thing(), thing(kind=1, x=120)]] * 6,
    ],
    ids=["never sure", "a flash", "two classes", "cut by the edge", "half covered"],
)
def test_doubtful_tubes_are_left_out(frames):
    assert tubes(*frames) == []


def test_a_box_that_suddenly_shrinks_is_left_out_with_its_neighbours():
    assert tubes(*[SURE] * 3, [thing(side=28)], *[SURE] * 3) == [(0, [0, 1, 5])]


def test_two_alike_make_two_tubes():
    frames = [[thing(x=50 + 10 * n), thing(x=250 - 10 * n)][:: (-1) ** n] for n in range(4)]
    assert tubes(*frames) == [(0, [0, 1, 2])] * 2


def test_a_faint_view_carries_a_tube_on_but_only_for_a_moment():
    faint = [thing(0.001)]
    assert tubes(*[SURE] * 3, faint, faint, *[SURE] * 3) == [(0, [0, 1, 2, 3, 4, 5, 6])]
    assert tubes(*[SURE] * 3, *[faint] * 9, *[SURE] * 3) == [(0, [0, 1, 2, 12, 13])]


def test_one_object_is_not_in_two_places():
    rival = thing(0.6, x=200)
    frames = [[thing(), rival]] * 4 + [[rival]] * 2
    assert tubes(*frames) == [(0, [0, 1, 2]), (BACKGROUND, [0, 1, 2, 3])]


@pytest.mark.parametrize(
    "things",
    [[thing(x=20), thing(), thing(0.6, x=200)], [thing(), thing(0.6, kind=1, x=200)]],
    ids=["of a class that has several", "of another class"],
)
def test_a_weak_box_may_be_another_object(things):
    assert {class_id for class_id, _ in tubes(*[things] * 5)} == {0}
