import numpy as np
import pytest
from support import toy

import stillthere
from stillthere import InputError, State, Tracker


def tracker():
    return Tracker({"ball": toy.BALL}, fps=toy.FPS, source=toy.ColorSource)


def feed(own, indexes):
    return [own.update(toy.image(index)) for index in indexes]


def test_updates_give_the_rows_of_a_live_run(game):
    own = tracker()
    live = stillthere.track(game, {"ball": toy.BALL}, live=True, source=toy.ColorSource)
    assert live.frames == [own.update(frame) for frame in stillthere.open_video(game).frames()]


def test_arrays_are_timed_by_the_frame_rate_and_may_be_bgr():
    own = tracker()
    frames = [own.update(toy.image(index)[..., ::-1], bgr=True) for index in range(43)]
    assert frames == feed(tracker(), range(43))
    assert (frames[42].time, frames[42]["ball"].state) == (pytest.approx(2.1), State.CARRIED)


@pytest.mark.parametrize("saved_at", [0, 15, 40])
def test_a_loaded_tracker_goes_on_as_the_saved_one(tmp_path, saved_at):
    own = tracker()
    feed(own, range(saved_at))
    own.save(tmp_path / "state.npz")
    loaded = Tracker.load(tmp_path / "state.npz", source=toy.ColorSource)
    assert feed(loaded, range(saved_at, 70)) == feed(own, range(saved_at, 70))


def test_restoring_goes_back_in_time():
    own = tracker()
    feed(own, range(25))
    snapshot = own.snapshot()
    first_try = feed(own, range(25, 45))
    own.restore(snapshot)
    assert feed(own, range(25, 45)) == first_try


def test_a_correction_holds_on_the_next_frame():
    own = tracker()
    feed(own, range(25))
    own.correct("ball")
    assert own.update(toy.image(25))["ball"].box is None
    own.correct("ball", holder="2")
    assert own.update(toy.image(26))["ball"].holders == ("2",)
    with pytest.raises(InputError, match="Nothing is called 'bell'"):
        own.correct("bell")


@pytest.mark.parametrize(
    ("image", "time", "cause"),
    [
        (None, None, "shape"),
        (np.zeros((120, 160, 3), float), None, "uint8"),
        (np.zeros((60, 80, 3), np.uint8), None, "not the size"),
        (toy.image(1), -1.0, "rising times"),
    ],
)
def test_a_bad_frame_is_refused_and_changes_nothing(image, time, cause):
    own = tracker()
    feed(own, [0])
    with pytest.raises(InputError, match=cause):
        own.update(image, time)
    assert feed(own, [1]) == feed(tracker(), [0, 1])[1:]


def test_a_saved_state_cannot_run_code(tmp_path):
    np.savez(tmp_path / "state.npz", json=np.array([{"an": "object"}], object))
    with pytest.raises(InputError, match="not a stillthere tracker file"):
        Tracker.load(tmp_path / "state.npz")


@pytest.mark.parametrize("saved_at", [0, 40])
@pytest.mark.parametrize("target", [None, ["0", "1"]])
def test_a_tracker_with_a_detector_is_saved_and_loaded(tmp_path, target, saved_at):
    options = {"detector": toy.colour_boxes, "target": target}
    own = Tracker(fps=toy.FPS, **options)
    feed(own, range(saved_at // 2))
    own.remove("1")
    feed(own, range(saved_at // 2, saved_at))
    own.save(tmp_path / "state.npz")
    loaded = Tracker.load(tmp_path / "state.npz", **options)
    assert feed(loaded, range(saved_at, 70)) == feed(own, range(saved_at, 70))
    for result in (own.result(), stillthere.reason(own.result())):
        removed = [row.frame for row in result.rows() if row.target == "1"]
        assert removed == list(range(saved_at // 2))


def test_a_target_that_was_on_no_frame_has_no_rows():
    own = tracker()
    feed(own, range(3))
    own.add("die", box=toy.GREEN)
    own.remove("die")
    feed(own, range(3, 6))
    own.add("die", box=toy.GREEN)
    assert stillthere.reason(own.result()).targets == ("ball",)
    assert feed(own, [6])[0]["die"].box == toy.GREEN


def test_a_target_may_be_swapped_on_its_first_frame():
    own = tracker()
    feed(own, range(3))
    own.add("die", box=toy.GREEN)
    own.correct("ball", swapped_with="die")
    (last,) = feed(own, [3])
    assert (last["ball"].box, last["die"].box) == (toy.GREEN, toy.BALL)


def test_a_correction_holds_on_frames_that_are_given_backwards(game):
    own = Tracker({"ball": toy.BALL_AT_THE_END}, source=toy.ColorSource)
    for frame in stillthere.open_video(game).frames_backwards(79, 50):
        if frame.index == 50:
            own.correct("ball")
        last = own.update(frame)
    assert last["ball"].state is State.LOST


def test_a_refused_frame_loses_no_correction():
    own = tracker()
    own.add("far", box=(400, 400, 420, 420))
    own.correct("ball", box=toy.BALL)
    with pytest.raises(InputError, match="outside"):
        feed(own, [0])
    own.remove("far")
    feed(own, [0])
    assert len(own.result().meta["settings"]["corrections"]) == 1
