"""Files as people save them, and damaged ones that a fuzzer once made a reader crash on."""

import re

import pytest

import stillthere
from stillthere import InputError
from stillthere.core.boxes import Size
from stillthere.formats.box_files import read_boxes
from stillthere.formats.cater_scenes import read_scene, scene_text
from stillthere.simulation.cater import WorldSettings, draw_world


def yolo_beside(folder, name, text, size=None):
    (folder / "labels").mkdir()
    (folder / "labels/1.txt").write_text("0 0.2 0.5 0.1 0.1\n1 0.7 0.5 0.1 0.1\n")
    (folder / name).write_text(text)
    return read_boxes(folder / "labels", size=size)


@pytest.mark.parametrize(
    ("name", "text", "labels"),
    [
        ("classes.TXT", "ball\ncup\n", ["ball", "cup"]),
        ("Classes.txt", "ball\n\ncup\n", ["ball", "1"]),
        ("data.YAML", "names: [ball, cup]", ["ball", "cup"]),
        ("data.yaml", "names:\n  0: ball\n  1:\n", ["ball", "1"]),
        ("data.yaml", "names: [no, 007]", ["no", "007"]),
    ],
)
def test_yolo_classes_keep_their_names(tmp_path, name, text, labels):
    table = yolo_beside(tmp_path, name, text, Size(100, 100))
    assert [entry.label for entry in table.entries] == labels


def test_a_seqinfo_may_have_quotes_and_capitals(tmp_path):
    text = "[Sequence]\nframeRate=\"29.97\"\nimWidth='1920'\nimHeight=1080\n"
    (tmp_path / "seqinfo.INI").write_text(text)
    (tmp_path / "det.txt").write_text("1,-1,5,5,9,9,1\n")
    table = read_boxes(tmp_path / "det.txt")
    assert (table.fps, table.size) == (29.97, (1920, 1080))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("data.yaml", "names:\n  0: ball\n\t1: cup\n", "data.yaml, line 3"),
        ("data.yaml", "names: ball", "no list of names"),
    ],
)
def test_what_would_be_misread_is_refused(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=cause):
        yolo_beside(tmp_path, name, text, Size(100, 100))


@pytest.mark.parametrize("line", ["imWidth=1,920\nimHeight=1080", "seqLength=1.000"])
def test_a_seqinfo_with_grouped_numbers_is_refused(tmp_path, line):
    (tmp_path / "seqinfo.ini").write_text(f"[Sequence]\n{line}")
    (tmp_path / "det.txt").write_text("1,-1,5,5,9,9,1\n")
    with pytest.raises(InputError, match="no grouping"):
        read_boxes(tmp_path / "det.txt")


def test_an_enormous_time_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("frame,time,x1,y1,x2,y2\n0,0,1,2,30,40\n1,1e300,2,2,31,40\n")
    with pytest.raises(InputError, match="times in seconds"):
        stillthere.track_detections(tmp_path / "a.csv", live=True)


@pytest.mark.parametrize(
    ("before", "number"), [('"rotation":', "9" * 400), ('"_slide",null,', "1e999")]
)
def test_an_enormous_number_in_a_scene_is_refused(tmp_path, before, number):
    text = scene_text(draw_world(WorldSettings(), 0).record)
    (tmp_path / "a.json").write_text(re.sub(rf"(?<={before})[-\d.]+", number, text))
    with pytest.raises(InputError, match="not a CATER scene"):
        read_scene(tmp_path / "a.json")
