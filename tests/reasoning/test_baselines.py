from stillthere.core.boxes import Box, Size
from stillthere.core.estimates import LOST, State
from stillthere.core.sightings import FrameSightings, Sighting
from stillthere.reasoning import make_reasoner

BALL, SMALL, LARGE, FAR = range(4)
LABELS = {SMALL: "medium_red_cone_metal", LARGE: "large_red_cone_metal"}


def reason(name, *frames):
    """Each frame has the x of each object that is seen. The ball is 10 px wide, the rest 40."""
    reasoner = make_reasoner(name, [BALL])
    estimates = []
    for index, places in enumerate(frames):
        sightings = tuple(
            Sighting(who, Box.around(x, 100, *[10 if who == BALL else 40] * 2), 1, LABELS.get(who))
            for who, x in places.items()
        )
        frame = FrameSightings(index, index / 24, Size(320, 240), sightings)
        estimates.append(reasoner.update(frame)[BALL])
    return estimates


def test_last_seen_holds_the_box_wherever_the_cover_goes():
    unseen, seen, hidden = reason("last-seen", {}, {BALL: 50}, {SMALL: 200})
    assert unseen == LOST
    assert (hidden.box, hidden.state) == (seen.box, State.OCCLUDED)


def test_the_heuristic_goes_up_and_down_its_stack():
    estimates = reason(
        "heuristic",
        {BALL: 50, FAR: 300},
        {SMALL: 52, FAR: 300},
        {SMALL: 80, FAR: 300},
        {LARGE: 82, FAR: 300},
        {LARGE: 120, FAR: 300},
        {LARGE: 200, SMALL: 120},
        {SMALL: 10, BALL: 121},
    )
    assert [(e.box.center, e.holders, e.state) for e in estimates] == [
        ((50, 100), (), State.VISIBLE),
        ((52, 100), (SMALL,), State.CONTAINED),
        ((80, 100), (SMALL,), State.CARRIED),
        ((82, 115), (SMALL, LARGE), State.CONTAINED),
        ((120, 115), (SMALL, LARGE), State.CARRIED),
        ((120, 100), (SMALL,), State.CONTAINED),
        ((121, 100), (), State.VISIBLE),
    ]
    assert {estimate.box.width for estimate in estimates} == {10}


def test_the_heuristic_stays_put_when_nothing_is_seen():
    *_, held, blind = reason("heuristic", {BALL: 50}, {LARGE: 60}, {})
    assert (blind.box, blind.holders) == (held.box, (LARGE,))


def test_no_object_is_inside_itself():
    estimates = reason("heuristic", {BALL: 50}, {SMALL: 50}, {FAR: 60}, {SMALL: 50})
    assert estimates[-1].holders == (SMALL,)
