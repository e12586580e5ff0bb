"""What is taught from, and what is refused before anything is learned."""

import json
import shutil

import cv2
import numpy as np
import pytest
from support.command import run
from support.shapes import draw, hurry, write_video

import stillthere
from stillthere.detection.teaching import read_examples
from stillthere.detection.views import Views, choose_side

BALL = [18, 88, 42, 112]


@pytest.fixture
def video(tmp_path):
    return write_video(tmp_path / "clip.mp4", [[("ball", 30 + 40 * n, 100)] for n in range(3)])


def save_image(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), draw(("ball", 30, 100))[..., ::-1])


def write_coco(path, bbox=(18, 88, 24, 24), names=("a.png",)):
    content = {
        "images": [
            {"id": 7 + n, "file_name": name, "width": 192, "height": 144}
            for n, name in enumerate(names)
        ],
        "categories": [{"id": 3, "name": "ball"}],
        "annotations": [{"image_id": 7, "category_id": 3, "bbox": list(bbox)}] if bbox else [],
    }
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))
    return path


def assert_is_the_ball(example, box=BALL):
    assert example.labels == ("ball",)
    assert example.boxes[0] == pytest.approx(box, abs=0.01)
    assert example.load()[100, box[0] + 12].tolist() == pytest.approx([240, 200, 20], abs=12)


@pytest.mark.parametrize("folder", ["annotations", "images", "train", "images/train"])
def test_coco_images_are_found_where_tools_put_them(tmp_path, folder):
    save_image(tmp_path / folder / "a.png")
    labels = write_coco(tmp_path / "annotations" / "instances_train.json")
    assert_is_the_ball(*read_examples(labels, None, None))


def test_a_coco_image_with_no_boxes_is_background(tmp_path):
    for name in ("a.png", "b.png"):
        save_image(tmp_path / "far" / name)
    labels = write_coco(tmp_path / "coco.json", names=("a.png", "b.png"))
    ball, empty = read_examples(tmp_path / "far", None, labels)
    assert_is_the_ball(ball)
    assert empty.labels == ()


@pytest.mark.parametrize("part", ["", "train"])
def test_yolo_by_its_root_folder(tmp_path, part):
    for name in {part, part and "val"}:
        save_image(tmp_path / "images" / name / "a.png")
        (tmp_path / "labels" / name).mkdir(parents=True)
        row = f"1 {30 / 192} {100 / 144} {24 / 192} {24 / 144}\n"
        (tmp_path / "labels" / name / "a.txt").write_text(row)
    (tmp_path / "data.yaml").write_text("names: [cone, ball]\n")
    assert_is_the_ball(*read_examples(tmp_path, None, None))


def test_cvat_tracks_are_read_on_their_own_frames(tmp_path, video):
    (labels := tmp_path / "cvat.xml").write_text(
        '<annotations><version>1.1</version><track id="0" label="ball">'
        '<box frame="2" outside="0" keyframe="1" xtl="98" ytl="88" xbr="122" ybr="112"/>'
        "</track></annotations>"
    )
    assert_is_the_ball(*read_examples(video, None, labels), box=[98, 88, 122, 112])
    assert "Give the video" in run("teach", labels, "-o", tmp_path / "new").err


def test_made_up_views_keep_each_box_on_its_object(video, monkeypatch):
    hurry(monkeypatch, views=60)
    examples = read_examples(video, {0: {"ball": BALL}}, None)
    yellowness = []
    for image, truth in Views(examples, ["ball"], choose_side(examples)):
        for x1, y1, x2, y2 in np.rint(truth.boxes).astype(int):
            red, _, blue = np.moveaxis(image[y1:y2, x1:x2].astype(int), 2, 0)
            yellowness.append(np.mean(red - blue > 60))
    assert len(yellowness) > 60
    assert min(yellowness) > 0.15  # Under a hand, 30 % of it is left, and that is blurred.
    assert np.median(yellowness) > 0.65  # A disc fills 79 % of its box.


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ((), "no examples"),
        (("--box", "cup=700,40,760,90"), "cup=700,40,760,90 lies outside the picture (192x144)"),
        (("--box", "cup=50,50,20,20"), "has no size"),
        (("--box", "cup=1,2,3"), "is not 4 numbers"),
        (("--box", "cup=1,2,nan,40"), "is not 4 numbers"),
        (("--box", "=1,2,30,40"), "cannot name a class"),
        (("--box", "cup=1,2,30,40@x"), "no frame after"),
        (("--box", "cup=1,2,30,40@3"), "past the end"),
        (("--box", "cup=1,2,30,40", "--frame", -1), "before the start"),
        (("--box", "cup=1,2,30,40", "--minutes", 5), "is for --method rcnn"),
        (("--box", "cup=1,2,30,40", "--method", "rcnn"), "method is embedding"),
        (("--box", "cup=1,2,30,40", "--backbone", "./nowhere"), "does not exist"),
        (("--labels", "nowhere.json"), "does not exist"),
    ],
)
def test_bad_examples_leave_the_old_detector_alone(taught, tmp_path, video, args, words):
    path = shutil.copy(taught.path, tmp_path)
    outcome = run("teach", video, *args, "--detector", path, "-o", path)
    assert outcome.code == 1
    assert words in outcome.err
    assert (tmp_path / taught.path.name).read_bytes() == taught.path.read_bytes()


@pytest.mark.parametrize(
    ("bbox", "image", "words"),
    [
        ((18, 88, 24, 24), None, "the image a.png, which is missing"),
        ((18, 88, 24, 24), b"not a picture", "is not an image"),
        ((500, 88, 24, 24), True, "a.png: the box 500,88,524,112 lies outside"),
        (None, True, "no examples"),
    ],
)
def test_bad_labels_write_nothing(tmp_path, bbox, image, words):
    if image is True:
        save_image(tmp_path / "a.png")
    elif image:
        (tmp_path / "a.png").write_bytes(image)
    outcome = run("teach", write_coco(tmp_path / "c.json", bbox), "-o", tmp_path / "new")
    assert (outcome.code, (tmp_path / "new").exists()) == (1, False)
    assert words in outcome.err


def test_a_yolo_label_with_no_image_is_named(tmp_path):
    save_image(tmp_path / "a.png")
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text("0 0.5 0.5 0.2 0.2\n")
    assert "the image b, which is missing" in run("teach", tmp_path, "-o", tmp_path / "new").err


def test_cancelled_teaching_leaves_the_old_detector_alone(taught, tmp_path, video):
    def cancel(*_):
        raise KeyboardInterrupt

    path = shutil.copy(taught.path, tmp_path)
    with pytest.raises(KeyboardInterrupt):
        stillthere.teach(video, {0: {"duck": BALL}}, base=path, output=path, progress=cancel)
    assert (tmp_path / taught.path.name).read_bytes() == taught.path.read_bytes()
