"""Boxes land on the frames that their file means, from reading to export."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from support.command import run

import stillthere
from stillthere import InputError
from stillthere.core.boxes import Size
from stillthere.detection.teaching import read_examples
from stillthere.formats.box_files import read_boxes
from stillthere.formats.frame_names import as_runs, namer
from stillthere.formats.frame_numbers import Numbering
from stillthere.video import VideoWriter

SIZE = Size(64, 48)
CHOSEN = range(20, 70, 5)


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def folder_of(path, names, text=None):
    path.mkdir()
    for name in names:
        if text is None:
            Image.new("RGB", SIZE, "grey").save(path / name)
        else:
            (path / f"{name}.txt").write_text(text)
    return path


def yolo(tmp_path, stems):
    return folder_of(tmp_path / "labels", stems, "0 0.5 0.5 0.2 0.2\n")


def coco(tmp_path, images):
    images = [{"id": 100 - n, "width": 64, "height": 48, **own} for n, own in enumerate(images)]
    boxes = [{"image_id": image["id"], "bbox": [9, 9, 20, 20]} for image in images]
    (path := tmp_path / "boxes.json").write_text(
        json.dumps({"annotations": boxes, "images": images})
    )
    return path


def video_of(path, count):
    with VideoWriter(path, SIZE, 10) as writer:
        for frame in range(count):
            writer.write(np.full((48, 64, 3), 20 * frame % 256, np.uint8))
    return path


def frames_in(path, **known):
    return [entry.frame for entry in read_boxes(path, None, SIZE, Numbering(**known)).entries]


def exported_names(result):
    result.export("out.json")
    content = json.loads(Path("out.json").read_text())
    names = {image["id"]: image["file_name"] for image in content["images"]}
    return [names[own["image_id"]] for own in content["annotations"]]


def test_cvat_images_keep_their_ids(tmp_path):
    box = '<box label="a" xtl="1" ytl="1" xbr="9" ybr="9"/>'
    images = "".join(f'<image id="{n}" name="frame_{n:06d}">{box}</image>' for n in CHOSEN)
    (path := tmp_path / "a.xml").write_text(f"<annotations>{images}</annotations>")
    assert frames_in(path) == frames_in(path, count=75) == list(CHOSEN)


def test_coco_frame_ids_and_names_last_until_the_export(tmp_path):
    path = coco(tmp_path, [{"frame_id": n, "file_name": f"f{n + 1:04d}.png"} for n in CHOSEN])
    assert frames_in(path) == list(CHOSEN)
    stillthere.track_detections(path, fps=30, output="rows.csv")
    names = exported_names(stillthere.read_result("rows.csv"))
    assert names[-46:] == [f"f{n + 1:04d}.png" for n in range(20, 66)]


def test_coco_from_mot_counts_from_one_unless_told(tmp_path):
    path = coco(tmp_path, [{"frame_id": n} for n in (1, 2, 3)])
    assert (frames_in(path), frames_in(path, first=0)) == ([0, 1, 2], [1, 2, 3])


def test_some_of_a_videos_frames_are_known_by_their_names(tmp_path):
    path = coco(tmp_path, [{"file_name": f"frame_{n:06d}.jpg"} for n in CHOSEN])
    assert frames_in(path) == frames_in(path, count=75) == list(CHOSEN)
    assert frames_in(path, count=10) == list(range(10))
    path = coco(tmp_path, [{"file_name": f"{n:06d}.jpg"} for n in (1, 2, 3, 5)])
    assert frames_in(path) == [0, 1, 2, 4]
    with pytest.raises(InputError, match="do not say which frames"):
        frames_in(coco(tmp_path, [{"file_name": name} for name in ("x.jpg", "y.jpg")]), count=75)


@pytest.mark.parametrize(
    ("pattern", "start"), [("IMG_{}", 4100), ("frame_{:06d}", 0), ("{:06d}", 1)]
)
def test_labels_are_matched_to_a_folders_images_by_name(tmp_path, pattern, start):
    stems = [pattern.format(start + n) for n in range(4)]
    images = folder_of(tmp_path / "frames", [f"{stem}.jpg" for stem in stems])
    labels = yolo(tmp_path, stems[1:])
    result = stillthere.track_detections(labels, images, fps=10, live=True, output="rows.csv")
    assert [row.frame for row in result.rows() if row.state == "visible"] == [1, 2, 3]
    assert exported_names(stillthere.read_result("rows.csv")) == [f"{s}.jpg" for s in stems[1:]]
    assert result.score(labels).hota == pytest.approx(1)


def test_of_two_videos_labels_only_the_named_ones_are_read(tmp_path):
    labels = yolo(tmp_path, ["a_1", "a_2", "b_1", "b_3"])
    assert frames_in(labels, video="films/b.mp4", count=3) == [0, 2]
    for known in ({}, {"video": "c.mp4"}):
        with pytest.raises(InputError, match="several videos: a_1 and b_1"):
            frames_in(labels, **known)


def test_labels_of_every_third_frame_are_not_squeezed(tmp_path):
    labels = yolo(tmp_path, [f"a_{n}" for n in range(1, 26)])
    with pytest.raises(InputError, match="vid_stride=3, give --stride 3"):
        frames_in(labels, count=75)
    assert frames_in(labels, count=75, stride=3) == list(range(2, 75, 3))
    assert frames_in(labels, count=75, stride=1) == list(range(25))


def test_padded_numbers_with_no_zero_are_said_to_be_in_doubt(tmp_path):
    labels = yolo(tmp_path, ["frame_000001", "frame_000002"])
    with pytest.warns(UserWarning, match="--first-frame 0"):
        assert frames_in(labels) == [0, 1]
    assert frames_in(labels, first=0) == [1, 2]


@pytest.mark.filterwarnings("ignore:.*vid_stride=3")
@pytest.mark.parametrize(("missing", "length"), [(None, 10), (None, 30), (1, 10), (4, 30)])
def test_teaching_counts_ultralytics_files_from_one(tmp_path, missing, length):
    numbers = [n for n in range(1, 11) if n != missing]
    labels = yolo(tmp_path, [f"base_{n}" for n in numbers])
    examples = read_examples(video_of(tmp_path / "base.mp4", length), None, labels)
    assert [round(each.load().mean() / 20) for each in examples] == [n - 1 for n in numbers]


@pytest.mark.parametrize("name", ["q/r/mine.csv", "q/mine.csv", "mine.csv", "q/mine.txt"])
def test_a_seqinfo_is_for_its_sequences_own_files(tmp_path, name):
    (tmp_path / "q/r").mkdir(parents=True)
    (tmp_path / "seqinfo.ini").write_text("[Sequence]\nframeRate=14\nseqLength=837\n")
    (tmp_path / name).write_text("frame,id,x,y,w,h,score\n1,7,5,5,9,9,1\n2,7,5,5,9,9,1\n")
    table = read_boxes(tmp_path / name)
    assert (table.fps, table.frame_count) == (None, 3 if name.endswith("csv") else 2)


def test_boxes_that_begin_past_the_videos_end_are_refused(tmp_path):
    command = (
        "track",
        video_of("a.mp4", 3),
        "--detections",
        yolo(tmp_path, ["IMG_4100", "IMG_4101"]),
    )
    assert "begin at frame 4099" in run(*command).err
    assert run(*command, "--first-frame", 4100, "-o", "rows.csv").code == 0
    assert next(stillthere.read_result("rows.csv").rows()).frame == 0


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.dictionaries(st.integers(0, 9), st.from_regex(r"[ab]?0?[0-9]{0,2}(\.png)?", fullmatch=True))
)
def test_any_names_come_back_from_their_runs(names):
    names = {frame: name for frame, name in sorted(names.items()) if name}
    name_of = namer({"frame_names": as_runs(names.items())})
    assert {frame: name_of(frame) for frame in names} == names


def test_a_numbered_folder_takes_one_run():
    assert len(as_runs(enumerate(f"cam2_{n}.jp2" for n in range(5, 2000, 5)))) == 1
