"""The field's formats as they are really saved, and as they go wrong."""

import json

import pytest
from PIL import Image
from support.boxes import shared

from stillthere import InputError
from stillthere.formats.box_files import read_boxes

MOT = [
    "1,-1,11.5,21,30,40.25,0.9,-1,-1,-1",
    "1,-1,101,21,30,40,0.5,-1,-1,-1",
    "4,-1,13.5,21,30,40,0.75,-1,-1,-1",
]
CLEAN = "\n".join(MOT) + "\n"
MOT_HEADER = "frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n"
EXPECTED = [
    (0, (10.5, 20, 40.5, 60.25), 0.9),
    (0, (100, 20, 130, 60), 0.5),
    (3, (12.5, 20, 42.5, 60), 0.75),
]


def read(tmp_path, content, name="det.txt", **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_boxes(tmp_path / name, **options)


SAME_BOXES = {
    "clean": CLEAN,
    "unsorted": "\n".join(MOT[::-1]),
    "header": MOT_HEADER + CLEAN,
    "short header": "Frame,ID,X,Y,W,H,Score,a,b,c\n" + CLEAN,
    "commented header": "# " + MOT_HEADER + CLEAN,
    "title and blank lines": "Camera 2\n\n" + CLEAN.replace("\n", "\n\n") + ",,,,\n",
    "padded": CLEAN.replace(",", ", "),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "  "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": (MOT_HEADER + CLEAN).replace(",", ";").replace(".", ","),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "quoted decimal commas": '"'
    + "\n".join(MOT).replace(",", '","').replace(".", ",").replace("\n", '"\n"')
    + '"',
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "UTF-16": CLEAN.encode("utf-16"),
    "seven columns": CLEAN.replace(",-1,-1,-1", ""),
    "plain corners": "score,frame,x1,y1,x2,y2\n.9,0,10.5,20,40.5,60.25\n.5,0,100,20,130,60\n"
    "1,1,,,,\n.75,3.0,12.5,20,42.5,60\n",
    "plain centres": "Frame;cx;cy;Width;Height;conf\n0;25,5;40,125;30;40,25;0,9\n"
    "0;115;40;30;40;0,5\n3;27,5;40;30;40;0,75\n",
}


@pytest.mark.parametrize("form", SAME_BOXES)
@pytest.mark.parametrize("name", ["det.txt", "det.csv"])
def test_every_spelling_gives_the_clean_files_boxes(tmp_path, form, name):
    table = read(tmp_path, SAME_BOXES[form], name)
    assert [entry[:3] for entry in table.entries] == EXPECTED
    assert {entry.id for entry in table.entries} == {None}
    assert table.frame_count == 4


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("101", "nan"), "line 2: left is 'nan'"),
        (CLEAN.replace("101,21,30", "101,21,-30"), "line 2: the box is inverted"),
        (CLEAN.replace("101", ""), "line 2: left is ''"),
        (CLEAN.replace(".", ","), r"line \d: \d+ columns"),
        (CLEAN + "5,-1,13.5", "line 4: 3 columns"),
        ("1,-1,13.5\n" + CLEAN, "line 1: 3 columns"),
        (CLEAN.replace("4,-1", "0,-1"), "line 3: frame 0, but MOT counts frames from 1"),
        (CLEAN.replace("4,-1", "4.5,-1"), "line 3: frame is '4.5'"),
        (CLEAN.replace("4,-1", "1700000000,-1"), "line 3: the frame is not one of the first"),
        (CLEAN.replace("101", "1e30"), "line 2: .* limit"),
        (CLEAN.replace("1,-1,1", "1,7,1"), "line 2: line 1 has the same id"),
        ("1;-1;1,234;20;30;40;1\n", "line 1: in '1,234' the comma may mark decimals or thousands"),
        ("frame,x1,y1,x2,y2\n0,50,50,20,80\n", "line 2: the box is inverted"),
        ("a,b,c,d,e\n1,2,3,4,5\n", "needs the columns"),
        ("Dear diary\n", "no rows of boxes"),
        (CLEAN.encode() + b"\xff\xfe", "line 4: not text"),
    ],
)
def test_a_fault_is_reported_with_its_line_and_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_a_box_with_no_area_is_left_out_with_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="line 2"):
        assert len(read(tmp_path, CLEAN.replace("101,21,30", "101,21,0")).entries) == 2


def test_a_seqinfo_above_the_file_gives_rate_size_and_length(tmp_path):
    (tmp_path / "det").mkdir()
    (tmp_path / "seqinfo.ini").write_text(
        "[Sequence]\nframeRate=14\nseqLength=9\nimWidth=640\nimHeight=480\n"
    )
    table = read(tmp_path / "det", CLEAN)
    assert (table.fps, table.size, table.frame_count) == (14, (640, 480), 9)
    assert read_boxes(tmp_path) == table


def test_ground_truth_keeps_its_ids_and_drops_what_it_says_to_ignore(tmp_path):
    (entry,) = read(tmp_path, "1,4,1,1,5,5,1,1,0.5\n1,5,1,1,5,5,0,7,1\n").entries
    assert (entry.id, entry.label) == (4, "1")


def test_a_bare_coco_list_numbers_frames_by_image_id(tmp_path):
    found = [{"image_id": n, "category_id": 3, "bbox": [1, 2, 3, 4], "score": 0.5} for n in (5, 1)]
    table = read(tmp_path, json.dumps(found), "found.json")
    assert [entry[:4] for entry in table.entries] == [(n, (1, 2, 4, 6), 0.5, "3") for n in (0, 4)]
    found[1]["bbox"][0] = float("nan")
    with pytest.raises(InputError, match=r"annotation 2: .* finite"):
        read(tmp_path, json.dumps(found), "found.json")


@pytest.mark.parametrize("content", ["{", "3", "[3]", '{"annotations": [{}]}', "[" * 100_000])
def test_json_that_is_not_coco_is_refused(tmp_path, content):
    with pytest.raises(InputError, match=r"found\.json"):
        read(tmp_path, content, "found.json")


def test_yolo_frames_with_no_file_are_empty(tmp_path):
    (tmp_path / "clip_2.txt").write_text("0 0.5 0.5 0.2 0.4 0.8\n")
    (tmp_path / "clip_10.txt").write_text("1 0.5 0.5 0.2 0.4 0.7 12\n")
    (tmp_path / "clip_11.txt").write_text("")
    (tmp_path / "data.yaml").write_text("names: {0: ball, 1: cup}")
    table = read_boxes(tmp_path, size=(100, 50))
    assert [entry[:5] for entry in table.entries] == [
        (1, (40, 15, 60, 35), 0.8, "ball", None),
        (9, (40, 15, 60, 35), 0.7, "cup", 12),
    ]
    assert table.frame_count == 11
    with pytest.raises(InputError, match="--size"):
        read_boxes(tmp_path)


def test_yolo_takes_frames_and_sizes_from_its_images(tmp_path):
    for folder in ("images", "labels"):
        (tmp_path / folder).mkdir()
    for name in ("a2", "a10"):
        Image.new("RGB", (20, 10)).save(tmp_path / "images" / f"{name}.png")
    (tmp_path / "labels" / "a10.txt").write_text("0 0.5 0.5 1 1")
    table = read_boxes(tmp_path)
    assert [entry[:2] for entry in table.entries] == [(1, (0, 0, 20, 10))]


def test_cvat_interpolates_between_keyframes(tmp_path):
    box = '<box frame="{}" outside="{}" xtl="{}" ytl="0" xbr="50" ybr="9"/>'
    boxes = box.format(0, 0, 0) + box.format(4, 1, 40) + box.format(8, 0, 1)
    xml = f'<annotations><track id="3" label="cat">{boxes}</track></annotations>'
    table = read(tmp_path, xml, "cat.xml")
    found = [(entry.frame, entry.box.x1) for entry in table.entries]
    assert found == [(0, 0), (1, 10), (2, 20), (3, 30), (8, 1)]


def test_xml_entities_are_not_expanded(tmp_path):
    xml = '<!DOCTYPE annotations [<!ENTITY a "aaaa">]><annotations>&a;</annotations>'
    with pytest.raises(InputError, match="entities"):
        read(tmp_path, xml, "cat.xml")


def test_real_cvat_files():
    stepped = read_boxes(shared("files/labels/cvat_step3.xml"))
    assert [entry[:5] for entry in stepped.entries] == [(10, (3, 4, 10, 5), 1, "II", 0)]
    assert (stepped.frame_count, stepped.size) == (20, (25, 20))
    path = shared("files/labels/cvat_jaad.xml")
    jaad = read_boxes(path)
    assert len(jaad.entries) == path.read_text().count('outside="0"')
    assert (jaad.frame_count, jaad.size) == (180, (1920, 1080))
    assert (0, (839, 695, 863, 753), 1, "ped", 0) in [entry[:5] for entry in jaad.entries]


def test_real_coco_and_yolo_files_agree():
    coco = read_boxes(shared("files/labels/instances_default.json"))
    yolo = read_boxes(shared("files/labels/yolo"), size=(1000, 1000))
    assert (len(coco.entries), len(yolo.entries), yolo.frame_count) == (273, 273, 100)
    for entry in coco.entries:
        width, height = coco.pictures[entry.frame].size
        box = entry.box.scaled(1000 / width, 1000 / height)
        alike = (e for e in yolo.entries if (e.frame, e.label) == (entry.frame, entry.label))
        assert max(other.box.iou(box) for other in alike) > 0.99
    found = read_boxes(shared("files/labels/coco_dets.json"))
    assert found.entries[0][:4] == (0, (162, 96, 351, 341), pytest.approx(0.4314, 1e-3), "person")
