"""Stories told as outlined sightings, which say nothing of who holds what."""

from dataclasses import replace

import pytest

from stillthere import Box, Correction, State
from stillthere.core.boxes import Size
from stillthere.core.camera import CameraMotion
from stillthere.core.estimates import Estimate
from stillthere.core.polygons import area_of, corners_of, share_covered
from stillthere.core.sightings import FrameSightings, Sighting
from stillthere.formats.sightings import frame_from_json, frame_to_json
from stillthere.reasoning import make_reasoner
from stillthere.reasoning.belief.outlined.retrospect import steadied

FPS, SIZE = 20, Size(800, 600)
BALL, HAND, POT, CUP = 1, 2, 3, 4
SIDES = {BALL: (40, 40), HAND: (110, 90), POT: (160, 120), CUP: (90, 130)}


class Story:
    def __init__(self):
        self.frames, self.boxes, self.evidence = [], {}, {}

    def show(self, thing, x, y, **evidence):
        self.boxes[thing] = Box.around(x, y, *SIDES[thing])
        usual = {} if thing == BALL else {"agency": float(thing == HAND), "arrived": 1.0}
        self.evidence[thing] = usual | evidence
        return self

    def hide(self, thing):
        del self.boxes[thing]
        return self

    def wait(self, seconds):
        return self.move({}, seconds)

    def move(self, shifts, seconds, shrink=1.0):
        count = round(seconds * FPS)
        for _ in range(count):
            seen = []
            for thing, box in self.boxes.items():
                dx, dy = shifts.get(thing, (0, 0))
                box = box.moved(dx / count, dy / count).grown(shrink ** (1 / count))
                self.boxes[thing], speed = box, (dx * dx + dy * dy) ** 0.5 / seconds
                measured = {"visibility": 1.0, "outline": corners_of(box), "speed": speed}
                seen.append(Sighting(thing, box, **measured, **self.evidence[thing]))
            index = len(self.frames)
            self.frames.append(FrameSightings(index, index / FPS, SIZE, tuple(seen)))
        return self

    def live(self, corrections=()):
        reasoner = make_reasoner("belief", [BALL])
        return [
            reasoner.update(frame, [c for c in corrections if c.frame == frame.index])[BALL]
            for frame in self.frames
        ]

    def hindsight(self):
        return [row[BALL] for row in make_reasoner("belief", [BALL]).hindsight(self.frames)]


def resting_ball():
    return Story().show(BALL, 300, 400).wait(0.5).hide(BALL)


def covered_ball():
    return resting_ball().show(CUP, 300, 360).wait(0.5)


def test_a_polygon_covers_what_arithmetic_says():
    square = corners_of(Box(0, 0, 100, 100))
    assert area_of(square) == 10000
    assert share_covered(Box(80, 20, 120, 60), square) == pytest.approx(0.5)
    assert share_covered(Box(70, 70, 90, 90), ((0, 0), (100, 0), (0, 100))) == 0


def test_the_hand_that_moves_a_cup_is_not_the_holder():
    story = covered_ball().show(HAND, 300, 380).wait(0.3)
    story.move({CUP: (150, 0), HAND: (150, 0)}, 0.6).wait(0.2)
    rows = story.move({HAND: (200, -250)}, 0.6).wait(0.5).live()
    assert State.CARRIED in [row.state for row in rows]
    assert (rows[-1].holders, rows[-1].state) == ((CUP,), State.CONTAINED)
    assert rows[-1].box.center_x == pytest.approx(450, abs=10)
    assert rows[-1].confidence > 0.9


def test_a_cup_that_shows_only_when_the_hand_leaves_has_the_ball():
    story = resting_ball().show(HAND, 300, 390).wait(0.5).move({HAND: (200, 0)}, 0.6).wait(0.4)
    last = story.move({HAND: (0, -250)}, 0.3).show(CUP, 500, 360).wait(0.5).live()[-1]
    assert last.holders == (CUP,)
    assert last.box.share_within(story.boxes[CUP]) > 0.8


def test_a_hand_carries_what_it_closed_on_when_the_place_is_left_empty():
    story = resting_ball().show(HAND, 300, 390).wait(0.5).move({HAND: (250, -100)}, 1.0)
    last = story.live()[-1]
    assert (last.holders, last.state) == ((HAND,), State.CARRIED)
    assert story.boxes[HAND].contains(*last.box.center)


def dropped_ball():
    story = Story().show(BALL, 150, 250).move({BALL: (250, 0)}, 1.0).wait(0.2).hide(BALL)
    return story.show(HAND, 400, 230).show(POT, 400, 380, arrived=0.0).wait(0.4)


def test_what_a_hand_lets_go_over_a_pot_is_in_the_pot():
    story = dropped_ball().move({HAND: (-250, -100)}, 0.6).wait(0.3)
    last = story.live()[-1]
    assert last.holders == (POT,)
    assert last.box.share_within(story.boxes[POT]) > 0.8
    assert [holder for holder, _ in last.candidates][:2] == [POT, HAND]
    assert sum(chance for _, chance in last.candidates) <= 1 + 1e-9


def test_a_pot_keeps_the_ball_when_lifted_and_a_cup_does_not():
    in_pot = dropped_ball().move({HAND: (-250, -100)}, 0.6).move({POT: (0, -200)}, 0.6).wait(1.0)
    assert in_pot.boxes[POT].contains(*in_pot.live()[-1].box.center)
    assert covered_ball().move({CUP: (0, -200)}, 0.6).wait(1.5).live()[-1].state is State.LOST


def test_a_cup_that_slides_away_from_the_camera_is_not_lifted():
    story = covered_ball().move({CUP: (0, -200)}, 0.6, shrink=0.75).wait(1.5)
    assert story.live()[-1].holders == (CUP,)


def test_an_outline_that_is_drawn_anew_carries_nothing():
    story = covered_ball()
    before = story.live()[-1].box
    story.boxes[CUP] = story.boxes[CUP]._replace(x1=100, y1=150)
    last = story.wait(0.3).live()[-1]
    assert (last.box, last.state) == (before, State.CONTAINED)


def test_a_place_in_plain_view_holds_nothing():
    assert resting_ball().show(POT, 650, 150).wait(2.5).live()[-1].state is State.LOST


def test_nothing_carries_over_a_cut():
    story = covered_ball().hide(CUP).show(POT, 300, 380).wait(0.5)
    story.frames[20] = replace(story.frames[20], is_cut=True)
    for rows in (story.live(), story.hindsight()):
        assert rows[19].holders == (CUP,)
        assert {(row.state, row.box) for row in rows[20:]} == {(State.LOST, None)}


def test_outside_has_a_probability_too():
    last = covered_ball().move({CUP: (700, 0)}, 1.5).live()[-1]
    assert last.state is State.OUTSIDE
    assert 0.8 < last.confidence <= 1


def glimpsed():
    return covered_ball().show(BALL, 600, 400, score=0.7, is_tentative=True).wait(0.3)


def test_a_weak_glimpse_lowers_confidence_but_does_not_take_the_ball_from_its_cup():
    rows = glimpsed().hide(BALL).wait(0.2).live()
    assert all(row.holders == (CUP,) for row in rows[12:])
    assert rows[22].confidence < 0.8 < rows[-1].confidence


def test_with_hindsight_a_glimpse_that_was_confirmed_counts_from_its_start():
    story = glimpsed().show(BALL, 600, 400).wait(0.2)
    assert story.live()[21].state is State.CONTAINED
    assert story.hindsight()[21].state is State.VISIBLE


def test_a_second_look_serves_hindsight_alone():
    story = covered_ball()
    found = Sighting(BALL, Box(280, 380, 320, 420), outline=corners_of(Box(280, 380, 320, 420)))
    story.frames[15] = replace(story.frames[15], revisited=(found,))
    assert story.live()[15].state is State.CONTAINED
    assert story.hindsight()[15].state is State.VISIBLE


def test_a_correction_moves_the_ball_to_another_thing_for_good():
    story = covered_ball().show(POT, 600, 380).wait(1.0)
    assert story.live([Correction(BALL, 25, holder=POT)])[-1].holders == (POT,)


def test_all_the_evidence_is_stored():
    frame = glimpsed().frames[-1]
    frame = replace(frame, is_cut=True, revisited=frame.sightings[:1])
    assert frame_from_json(frame_to_json(frame)) == frame


def test_hindsight_does_not_flicker_between_carried_and_contained():
    cup = Sighting(2, Box(0, 0, 50, 50), outline=((0, 0), (50, 0), (50, 50), (0, 50)))
    frames = [FrameSightings(n, n / 30, Size(100, 100), (cup,)) for n in range(40)]
    moving = [(n < 20 and n not in (8, 9)) or n in (30, 31) for n in range(40)]
    states = [State.CARRIED if moves else State.CONTAINED for moves in moving]
    rows = steadied([{1: Estimate(cup.box, state, (2,))} for state in states], frames)
    assert [row[1].state for row in rows] == [State.CARRIED] * 20 + [State.CONTAINED] * 20


def test_a_cup_of_which_the_hand_showed_only_the_top_still_gets_the_ball():
    story = resting_ball().show(HAND, 300, 390).wait(0.5).move({HAND: (200, 0)}, 0.6)
    story.show(CUP, 500, 360).boxes[CUP] = Box(470, 295, 530, 330)
    story.wait(0.4).move({HAND: (0, -250)}, 0.15).show(CUP, 500, 360).wait(0.2)
    assert story.show(POT, 300, 370).wait(0.5).live()[-1].holders == (CUP,)


def test_a_slow_holder_is_carried_throughout():
    story = covered_ball()
    for pixels_a_second in (30, 12, 30, 12):
        story.move({CUP: (0.3 * pixels_a_second, 0)}, 0.3)
    assert {row.state for row in story.live()[-21:]} == {State.CARRIED}


def dropped_into_a_pot_that_is_outlined_late():
    story = resting_ball().show(HAND, 300, 400).wait(0.4)
    story.move({HAND: (200, -100)}, 1).wait(0.5)
    over_the_pot = len(story.frames)
    story.move({HAND: (-100, -150)}, 0.6)
    return story.show(POT, 500, 390, arrived=0.6).move({HAND: (-150, -50)}, 0.5), over_the_pot


def test_with_hindsight_a_pot_that_is_outlined_late_has_the_ball_from_when_the_hand_left_it():
    story, over_the_pot = dropped_into_a_pot_that_is_outlined_late()
    assert story.live()[over_the_pot + 8].holders == (HAND,)
    rows = story.hindsight()
    assert rows[over_the_pot - 15].holders == (HAND,)
    for row in rows[over_the_pot:]:
        assert (row.state, row.holders) == (State.CONTAINED, (POT,))
        assert story.boxes[POT].contains(*row.box.center)


def test_a_hand_over_is_not_backdated_past_a_correction():
    story, over_the_pot = dropped_into_a_pot_that_is_outlined_late()
    told = Correction(BALL, over_the_pot + 4, holder=HAND)
    rows = make_reasoner("belief", [BALL]).hindsight(story.frames, [told])
    assert rows[told.frame][BALL].holders == (HAND,)


def test_a_cup_that_is_still_coming_down_carries_nothing():
    story = resting_ball().show(CUP, 300, 355).move({CUP: (0, 3)}, 0.1).move({CUP: (0, 12)}, 0.1)
    story.wait(0.5)
    assert State.CARRIED not in {row.state for row in story.live()}
    assert story.live()[-1].holders == (CUP,)


def test_a_doubtful_hand_off_stays_in_doubt_until_a_person_settles_it():
    story = dropped_into_a_pot_that_is_outlined_late()[0].hide(HAND).wait(8)
    last = story.live()[-1]
    assert last.holders == (POT,)
    assert 0.5 < last.confidence < 0.9
    told = Correction(BALL, len(story.frames) - 20, holder=POT)
    assert story.live([told])[-1].confidence > 0.95


def test_a_slow_holder_is_carried_under_a_camera_that_has_shown_no_parallax():
    story = covered_ball().wait(2).move({CUP: (30, 0)}, 1)
    pan, shaken = 0.0, []
    for frame in story.frames:
        step = 5.0 if frame.index // 10 % 2 else -5.0
        pan += step
        boxes = ((each, each.box.moved(pan, 0)) for each in frame.sightings)
        seen = tuple(replace(each, box=box, outline=corners_of(box)) for each, box in boxes)
        shaken.append(replace(frame, sightings=seen, camera=CameraMotion(dx=step)))
    story.frames = shaken
    rows = story.live()
    assert (rows[-25].state, rows[-10].state) == (State.CONTAINED, State.CARRIED)


@pytest.mark.parametrize(("weak_s", "least", "most"), [(0.05, 0.9, 1.0), (1.0, 0.5, 0.65)])
def test_it_is_no_surer_in_hiding_than_it_lately_was_in_view(weak_s, least, most):
    story = Story().show(BALL, 300, 400).wait(0.5).show(BALL, 300, 400, score=0.6).wait(weak_s)
    last = story.hide(BALL).show(CUP, 300, 360).wait(1).live()[-1]
    assert last.holders == (CUP,)
    assert least < last.confidence < most
