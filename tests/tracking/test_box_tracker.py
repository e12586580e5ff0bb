import doctest
from types import SimpleNamespace

import numpy as np
import pytest
from support.boxes import FPS, SIZE, detect, oracle, shell_game

from stillthere import BoxTracker, InputError
from stillthere.core.frames import Frame
from stillthere.reasoning import make_reasoner
from stillthere.sources.given_boxes import FunctionDetector
from stillthere.tracking import box_tracker

BOX = [100, 100, 140, 200]
GAME = detect(90, shell_game())


def test_the_docstring_is_true():
    assert doctest.testmod(box_tracker) == (0, 3)


def test_detections_come_back_with_state_holder_and_their_own_data():
    supervision, tracker = oracle("supervision"), BoxTracker(FPS, SIZE)
    assert len(tracker.update(supervision.Detections.empty())) == 0
    for found in GAME:
        given = supervision.Detections(
            np.array(list(found.values())),
            confidence=np.full(len(found), 0.9),
            class_id=np.array([name != "ball" for name in found], int),
            data={"class_name": np.array(list(found))},
        )
        tracked = tracker.update(given)
    assert given.tracker_id is None
    assert isinstance(tracked, supervision.Detections)
    ball, cup = (tracked[tracked["class_name"] == name] for name in ("ball", "cup1"))
    assert (ball["state"][0], ball["holder"][0]) == ("carried", str(cup.tracker_id[0]))
    assert (ball.class_id[0], ball["detection"][0], cup["detection"][0]) == (0, -1, 0)
    assert cup.xyxy[0] == pytest.approx(GAME[-1]["cup1"])
    after_nothing = tracker.update(supervision.Detections.empty())
    assert "cup2" in after_nothing["class_name"]
    supervision.BoxAnnotator().annotate(np.zeros((480, 640, 3), np.uint8), after_nothing)


def test_two_trackers_share_no_state():
    alone, first, second = (BoxTracker(FPS, SIZE) for _ in range(3))
    for found in GAME:
        alone.update(list(found.values()))
    for found in GAME:
        assert second.update([BOX]).tracker_id.tolist() == [1]
        first.update(list(found.values()))
    assert first.frame == alone.frame
    first.reset()
    assert first.update([BOX]).tracker_id.tolist() == [1]


def test_any_reasoner_runs_on_its_sightings():
    tracker, reasoner = BoxTracker(FPS, SIZE), make_reasoner("belief", [1])
    for found in GAME:
        tracker.update(list(found.values()))
        estimate = reasoner.update(tracker.sightings)[1]
    assert (estimate.state, estimate.holders) == ("carried", (2,))


def test_given_ids_are_kept_and_get_permanence():
    tracker, ids = BoxTracker(FPS, SIZE), {"ball": 0, "cup1": 70, "cup2": 5}
    for found in GAME:
        tracker.update(list(found.values()), ids=[ids[name] for name in found])
    assert (tracker.frame["0"].state, tracker.frame["0"].holders) == ("carried", ("70",))


def test_a_doubtful_box_needs_repeating_and_a_weak_one_never_starts_an_object():
    tracker = BoxTracker(FPS)
    rows = np.array([[*BOX, 0.5, 3], [300, 100, 340, 200, 0.2, 3], [9, 9, 9, 20, 1, 3]])
    assert [len(tracker.update(rows)) for _ in range(30)] == [0] + [1] * 29
    assert tracker.update(rows).class_id.tolist() == [3]


def test_pictures_tell_that_it_was_the_camera_that_moved():
    random = np.random.default_rng(0)
    scene = random.integers(0, 255, (30, 70, 3), np.uint8).repeat(8, 0).repeat(8, 1)
    tracker = BoxTracker(FPS)
    for frame in range(50):
        left = 4 * max(frame - 40, 0)
        boxes = [[150, 100, 180, 160]] if frame < 40 else []
        tracked = tracker.update(boxes, image=scene[:, left : left + 320])
    assert tracked.xyxy[0] == pytest.approx([150 - 36, 100, 180 - 36, 160], abs=2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"detections": [BOX, [1, 2, np.nan, 4]]}, "Box 1 is not finite"),
        ({"detections": [[50, 50, 20, 80]]}, "Box 0 is inverted"),
        ({"detections": [[1, 2, 3]]}, "shape"),
        ({"detections": [BOX], "scores": [87]}, "from 0 to 1"),
        ({"detections": [BOX], "scores": [1, 1]}, "1 boxes and 2 scores"),
        ({"detections": [BOX], "class_ids": ["cat"]}, "not an array of numbers"),
        ({"detections": [BOX, BOX], "ids": [4, 4]}, "same id"),
        ({"detections": [BOX], "time": -1}, "does not follow"),
        ({"detections": [BOX], "image": np.zeros((9, 9))}, "uint8"),
    ],
)
def test_bad_input_is_refused_and_harms_nothing(arguments, message):
    tracker = BoxTracker(FPS)
    tracker.update([BOX])
    with pytest.raises(InputError, match=message):
        tracker.update(**arguments)
    assert tracker.update([BOX]).tracker_id.tolist() == [1]
    assert tracker.frame.index == 1


@pytest.mark.parametrize("seed", range(3))
def test_any_boxes_at_any_times_give_sound_answers(seed):
    random = np.random.default_rng(seed)
    tracker, time = BoxTracker(size=SIZE, shelters={"nest": (0, 0, 200, 200)}), 0.0
    for _ in range(40):
        corners = random.uniform(-50, 400, (random.integers(6), 2))
        boxes = np.hstack([corners, corners + random.lognormal(4, 1, corners.shape)])
        time += random.choice([0, 0.03, 0.03, 1, 500])
        for _ in range(random.integers(1, 5)):
            time += 0.03
            tracked = tracker.update(boxes, class_ids=np.arange(len(boxes)) % 2, time=time)
            assert (tracked.xyxy[:, 2:] > tracked.xyxy[:, :2]).all()
            assert ((tracked.confidence >= 0) & (tracked.confidence <= 1)).all()
            assert len(set(tracked.tracker_id)) == len(tracked)
            assert set(tracked.data["detection"]) >= set(range(len(boxes)))


def test_compact_masks_stay_compact_and_with_their_objects():
    supervision, tracker = oracle("supervision"), BoxTracker(FPS, SIZE)
    boxes = np.array([BOX, [300, 100, 340, 200]])
    masks = np.zeros((2, 480, 640), bool)
    masks[0, 110:120, 110:120] = masks[1, 110:130, 310:320] = True
    for rows in [[0, 1]] * 30 + [[1, 0], [1]]:
        compact = supervision.CompactMask.from_dense(masks[rows], boxes[rows], (480, 640))
        tracked = tracker.update(supervision.Detections(boxes[rows], mask=compact))
        assert isinstance(tracked.mask, supervision.CompactMask)
        assert tracked.mask.area.tolist() == [100 * (0 in rows), 200]
    assert (tracked.mask[1] == masks[1]).all()


def yolo_results(*rows):
    """The fields that ultralytics documents."""
    table, shape = np.array(rows, np.float32).reshape(-1, 6), (480, 640)
    boxes = SimpleNamespace(xyxy=table[:, :4], conf=table[:, 4], cls=table[:, 5], orig_shape=shape)
    return SimpleNamespace(boxes=boxes, names={0: "person", 16: "dog"}, orig_shape=shape)


@pytest.mark.parametrize("part", [lambda r: r, lambda r: [r], lambda r: r.boxes])
def test_ultralytics_results_give_scores_classes_and_the_size(part):
    tracker = BoxTracker(FPS)
    assert len(tracker.update(part(yolo_results()))) == 0
    tracked = tracker.update(part(yolo_results([*BOX, 0.9, 16], [300, 9, 340, 99, 0.2, 0])))
    assert (tracked.xyxy.tolist(), tracked.class_id.tolist()) == ([BOX], [16])
    assert tracker.sightings.size == SIZE


def test_ultralytics_class_names_are_kept():
    results = yolo_results([*BOX, 0.9, 16])
    assert BoxTracker(FPS).update(results).data["class_name"].tolist() == ["dog"]
    detector = FunctionDetector(lambda image: [results])
    detector.boxes(Frame(0, 0.0, np.zeros((480, 640, 3), np.uint8), SIZE))
    assert detector.classes == ["dog"]
    with pytest.raises(InputError, match="2 images"):
        BoxTracker(FPS).update([results, results])


@pytest.mark.parametrize("count", [1000, 3000])
def test_a_pile_of_boxes_is_refused_and_as_many_side_by_side_are_not(count):
    tracker, random = BoxTracker(FPS), np.random.default_rng(0)
    with pytest.raises(InputError, match="non-maximum suppression"):
        tracker.update(BOX + random.uniform(0, 20, (count, 4)))
    corners = np.column_stack(np.divmod(np.arange(count), 50)) * 30
    for _ in range(3):
        assert tracker.update(np.hstack([corners, corners + 40])).tracker_id.max() == count


@pytest.mark.parametrize("count", [0, -1, 1.5])
def test_a_count_is_a_whole_number_from_one(count):
    with pytest.raises(InputError, match="count"):
        BoxTracker(FPS, count=count)


def test_a_count_limits_the_ids_to_the_surest_boxes():
    tracker = BoxTracker(FPS, count=1)
    for _ in range(20):
        tracked = tracker.update([[300, 9, 340, 99, 0.7], [*BOX, 0.9]])
        assert (tracked.tracker_id.tolist(), tracked.xyxy.tolist()) == ([1], [BOX])
    with pytest.raises(InputError, match="more ids than"):
        tracker.update([BOX], ids=[7])
