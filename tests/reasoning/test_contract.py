"""What every reasoner in the registry promises."""

import json
import math
from dataclasses import replace

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from support.table import BALL, BOWL, CUP, SIZE, covered_ball, jittered

from stillthere.core.boxes import Box
from stillthere.core.camera import CameraMotion
from stillthere.core.errors import InputError
from stillthere.core.estimates import State
from stillthere.core.prompts import Correction
from stillthere.core.sightings import FrameSightings, Sighting
from stillthere.reasoning import make_reasoner, reasoner_names

NEVER_SEEN = 99
TARGETS = [BALL, CUP, NEVER_SEEN]
GAME = covered_ball().slide(CUP, 200).cover(CUP, BOWL).slide(BOWL, 100).lift(BOWL).lift(CUP)
FRAMES = jittered(GAME.frames, 0.7, drop=0.03)
every_reasoner = pytest.mark.parametrize("name", reasoner_names())
both_modes = pytest.mark.parametrize("hindsight", [False, True], ids=["live", "hindsight"])


def run(name, frames, hindsight=False, corrections=()):
    reasoner = make_reasoner(name, TARGETS)
    if hindsight:
        return reasoner.hindsight(frames, corrections)
    return [reasoner.update(f, [c for c in corrections if c.frame == f.index]) for f in frames]


def assert_well_formed(rows, count):
    assert len(rows) == count
    for row in rows:
        assert list(row) == TARGETS
        for target, estimate in row.items():
            assert (estimate.box is None) == (estimate.state in (State.OUTSIDE, State.LOST))
            assert estimate.box is None or 0 < estimate.box.area < math.inf
            assert 0 <= estimate.confidence <= 1
            assert target not in estimate.holders
            assert estimate.holders or estimate.state not in (State.CONTAINED, State.CARRIED)


@every_reasoner
@both_modes
def test_every_target_has_a_row_on_every_frame(name, hindsight):
    assert_well_formed(run(name, FRAMES, hindsight), len(FRAMES))


@every_reasoner
@both_modes
def test_empty_frames_give_no_boxes(name, hindsight):
    rows = run(name, [FrameSightings(i, i / 30, SIZE) for i in range(5)], hindsight)
    assert [row[BALL].state for row in rows] == [State.LOST] * 5
    assert run(name, [], hindsight) == []


@every_reasoner
@both_modes
def test_a_target_in_view_is_visible_at_its_box(name, hindsight):
    for frame, row in zip(GAME.frames, run(name, GAME.frames, hindsight), strict=True):
        if seen := frame.find(BALL):
            assert (row[BALL].state, row[BALL].box) == (State.VISIBLE, seen.box)


@every_reasoner
def test_cutting_the_video_changes_no_live_row(name):
    assert run(name, FRAMES[:70]) == run(name, FRAMES)[:70]


@every_reasoner
@both_modes
def test_the_same_answer_twice(name, hindsight):
    assert run(name, FRAMES, hindsight) == run(name, FRAMES, hindsight)


@every_reasoner
def test_time_may_run_backwards(name):
    falling = [replace(frame, time=-frame.time) for frame in FRAMES]
    assert run(name, falling) == run(name, FRAMES)


@every_reasoner
def test_hindsight_neither_uses_nor_changes_the_live_state(name):
    reasoner = make_reasoner(name, TARGETS)
    rows = [reasoner.update(frame) for frame in FRAMES[:60]]
    assert reasoner.hindsight(FRAMES) == run(name, FRAMES, hindsight=True)
    assert rows + [reasoner.update(frame) for frame in FRAMES[60:]] == run(name, FRAMES)


@every_reasoner
@pytest.mark.parametrize("cut", [0, 10, 34, 65, 130])
def test_a_restored_reasoner_goes_on_as_if_never_stopped(name, cut):
    first, second = make_reasoner(name, TARGETS), make_reasoner(name, TARGETS)
    rows = [first.update(frame) for frame in FRAMES[:cut]]
    snapshot = first.snapshot()
    first.update(FRAMES[-1])
    second.restore(json.loads(json.dumps(snapshot)))
    assert rows + [second.update(frame) for frame in FRAMES[cut:]] == run(name, FRAMES)


@every_reasoner
@both_modes
@pytest.mark.parametrize("frame", [5, 70], ids=["seen", "hidden"])
def test_a_correction_holds_on_its_frame(name, hindsight, frame):
    here = Box(600.5, 100, 640, 140)
    assert run(name, FRAMES, hindsight, [Correction(BALL, frame, here)])[frame][BALL].box == here
    assert run(name, FRAMES, hindsight, [Correction(BALL, frame)])[frame][BALL].box is None


ids = st.sampled_from([BALL, CUP, 3, 4])
places, sides = st.integers(-2, 20).map(lambda n: n * 40), st.sampled_from([0.5, 30, 90, 900])
boxes = st.builds(Box.around, places, places, sides, sides)
shares = st.sampled_from([0.0, 0.3, 1.0])
sightings = st.builds(
    Sighting,
    ids,
    boxes,
    shares,
    visibility=st.none() | shares,
    in_front_of=st.tuples() | st.tuples(ids),
    might_be=st.tuples() | st.tuples(st.tuples(ids, shares)),
)
moments = st.tuples(
    st.sampled_from([0.0, 0.03, 0.2, 30.0]),
    st.lists(sightings, unique_by=lambda seen: seen.id).map(tuple),
    st.none() | st.builds(lambda zoom, dx: CameraMotion(zoom, 0, dx), shares, places),
)
corrections = st.builds(
    Correction,
    st.just(BALL),
    st.integers(0, 8),
    st.none() | boxes,
    st.sampled_from([None, CUP, 3]),
)


@every_reasoner
@settings(max_examples=60, deadline=None, derandomize=True, phases=[Phase.generate])
@given(st.lists(moments, max_size=12), st.lists(corrections, max_size=2))
def test_any_sightings_give_well_formed_rows(name, story, told):
    frames, time = [], 0.0
    for index, (step, seen, camera) in enumerate(story):
        time += step
        frames.append(FrameSightings(index, time, SIZE, seen, camera))
    for hindsight in (False, True):
        assert_well_formed(run(name, frames, hindsight, told), len(frames))


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match=r"(?s)'oracle'.*belief"):
        make_reasoner("oracle", [BALL])
