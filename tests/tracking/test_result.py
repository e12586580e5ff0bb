import pytest

from stillthere import Box, Event, Result, Row, State, TrackedFrame


def result_of(*stretches, start=0):
    """At 10 frames a second. A stretch is a number of frames, a state, and any holders."""
    states = [(State(state), holders) for n, state, *holders in stretches for _ in range(n)]
    frames = [
        TrackedFrame(n, n / 10, (Row(n, n / 10, "ball", Box(0, 0, 9, 9), state, tuple(holders)),))
        for n, (state, holders) in enumerate(states, start)
    ]
    return Result(frames, fps=10)


SHELL_GAME = result_of(
    (9, "visible"),
    (22, "contained", "2"),
    (30, "carried", "2"),
    (1, "contained", "2", "7"),
    (30, "carried", "2", "7"),
    (3, "contained", "2"),
    (5, "visible"),
)


def test_the_story_of_a_shell_game_is_one_line():
    assert SHELL_GAME.story() == "ball: 0.9 s covered by 2; carried 3.1 to 9.2 s; seen again 9.5 s"


def test_events_follow_the_chain_of_holders():
    assert [(e.kind, e.holders, e.first_frame, e.last_frame) for e in SHELL_GAME.events()] == [
        ("covered", ("2",), 9, 60),
        ("carried", ("2",), 31, 60),
        ("covered", ("2", "7"), 61, 91),
        ("carried", ("2", "7"), 62, 91),
        ("covered", ("2",), 92, 94),
        ("revealed", ("2",), 95, 95),
    ]


def test_time_is_counted_by_state_and_by_every_holder_of_a_chain():
    states = SHELL_GAME.time_in_states()["ball"]
    assert (states["visible"], states["carried"], states["lost"]) == pytest.approx((1.4, 6.0, 0))
    assert SHELL_GAME.time_in_holders() == {"ball": pytest.approx({"2": 8.6, "7": 3.1})}


def test_a_target_that_leaves_is_told_as_not_seen_again():
    result = result_of((10, "visible"), (10, "outside"))
    assert result.events() == [Event("left", "ball", (), 10, 19, 1.0, pytest.approx(2.0))]
    assert result.story() == "ball: out of the picture from 1.0 s; not seen again by 2.0 s"


def test_a_long_story_keeps_its_longest_absences():
    blinks = [(5, "visible"), (1, "occluded", "3")] * 20
    lines = result_of(*blinks, (1, "visible"), (50, "lost")).story().splitlines()
    assert len(lines) == 6
    assert "lost from 12.1 s" in lines[-2]
    assert "16 more" in lines[-1]


def test_frames_without_a_row_count_for_no_state():
    frames = [*result_of((5, "visible")).frames, *result_of((5, "visible"), start=50).frames]
    assert Result(frames).time_in_states()["ball"]["visible"] == pytest.approx(1.0)
