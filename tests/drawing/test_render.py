from itertools import combinations

import numpy as np
import pytest
from support import toy

from stillthere import Box, InputError, Result, Row, State, TrackedFrame, open_video, render
from stillthere.core.boxes import Size
from stillthere.drawing.overlay import caption, draw_overlay
from stillthere.drawing.pen import Pen
from stillthere.drawing.style import COLORS, WHITE, texture
from stillthere.drawing.timeline import Timeline
from stillthere.results.events import find_spells

SIZE = Size(640, 360)
BOX = Box(200, 100, 300, 200)


def frame_of(state, index=0, box=BOX, targets=1):
    holders = ("cup",) if state.is_hidden else ()
    rows = tuple(Row(index, index / 10, f"t{n}", box, state, holders, 0.9) for n in range(targets))
    return TrackedFrame(index, index / 10, rows, {"cup": Box(150, 50, 350, 260)})


def drawn(frame, size=SIZE):
    image = np.zeros((size.height, size.width, 3), np.uint8)
    draw_overlay(image, frame, Pen(size))
    return image


def share_in(color, pixels):
    return (np.abs(pixels.astype(int) - color).max(axis=-1) < 30).mean()


def test_a_seen_box_is_solid_and_a_hidden_one_is_dashed_with_its_holder_outlined():
    seen, hidden = drawn(frame_of(State.VISIBLE)), drawn(frame_of(State.CARRIED))
    assert share_in(COLORS[State.VISIBLE], seen[100:200, 200]) == 1
    assert 0.3 < share_in(COLORS[State.CARRIED], hidden[100:200, 200]) < 0.8
    assert (share_in(WHITE, seen[50:260, 150]), share_in(WHITE, hidden[50:260, 150])) == (0, 1)


def test_the_tag_says_the_state_in_words():
    assert caption(frame_of(State.CARRIED)["t0"]) == "t0 · carried by cup · 90%"
    assert caption(frame_of(State.LOST)["t0"]) == "t0 · lost"


def test_textures_tell_the_states_apart_without_colour():
    strips = {state: texture(state, 90, 12, 9).max(axis=-1) for state in State}
    marks = [strip < 0.7 * max(COLORS[state]) for state, strip in strips.items()]
    assert min((one != two).mean() for one, two in combinations(marks, 2)) > 0.05


def test_the_timeline_gives_each_state_its_share_of_the_width():
    frames = [frame_of(State.VISIBLE if n < 30 else State.CARRIED, n) for n in range(40)]
    image = np.zeros((SIZE.height, SIZE.width, 3), np.uint8)
    timeline = Timeline(find_spells(frames, 10), Pen(SIZE))
    timeline.draw(image, 0.0)
    lane = image[timeline.top + 8]
    assert share_in(COLORS[State.VISIBLE], lane) == pytest.approx(0.75, abs=0.04)
    assert share_in(COLORS[State.CARRIED], lane[490:630]) > 0.4
    assert not image[: timeline.top].any()


@pytest.mark.parametrize("size", [Size(2, 2), Size(40, 900), Size(900, 40), Size(321, 241)])
@pytest.mark.parametrize("targets", [1, 4, 20])
def test_any_picture_can_be_drawn_on(size, targets):
    frames = [frame_of(s, n, Box(-1e9, 1, 1e9, 20), targets) for n, s in enumerate(State)]
    image = drawn(frames[3], size)
    Timeline(find_spells(frames, 10), Pen(size)).draw(image, 0.2)
    assert image.any()


def test_the_video_has_the_frames_of_the_result_at_their_times(tmp_path):
    video = toy.write_video(tmp_path / "game.mp4", 20)
    result = Result([frame_of(State.VISIBLE, n, Box(60, 30, 100, 70)) for n in range(5, 15)])
    render(result, video, tmp_path / "out.mp4")
    frames = list(open_video(tmp_path / "out.mp4").frames())
    assert [frame.time for frame in frames] == pytest.approx([n / 10 for n in range(10)])
    assert frames[0].image[50, 60, 1] > 150
    with pytest.raises(InputError, match="overwrite an input"):
        render(result, video, video)
