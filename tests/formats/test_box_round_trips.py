"""What is written is read back the same, by our readers and by the field's own."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.boxes import oracle

from stillthere import Box, InputError, State
from stillthere.core.boxes import Size
from stillthere.formats.box_files import WRITERS, read_boxes
from stillthere.formats.box_table import BoxTable, Entry

SUFFIXES = {"mot": "txt", "csv": "csv", "coco": "json", "cvat": "xml"}
seeded = settings(max_examples=30, derandomize=True, deadline=None, database=None)
places, lengths = st.integers(-4000, 8000), st.integers(1, 4000)
boxes = st.builds(
    lambda x, y, w, h: Box(x / 4, y / 4, (x + w) / 4, (y + h) / 4), places, places, lengths, lengths
)
labels = st.sampled_from(["cat", "=1+1", "a<b&c", 'say "hi", ok', "żółw", "x;y", "big cat"])

TABLE = BoxTable(
    [
        Entry(0, Box(10, 20, 40.5, 60), 0.9, "a<b", 1, State.VISIBLE),
        Entry(1, Box(12, 20, 42.5, 60), 0.5, "a<b", 1, State.CARRIED, "cup<1>"),
        Entry(1, Box(-5, 0, 80, 90), 1, "cup", 2, State.VISIBLE),
        Entry(4, Box(14, 20, 44.5, 60), 0.7, "a<b", 1, State.VISIBLE),
    ],
    frame_count=5,
    size=Size(320, 240),
    names={1: "=ball"},
)
ON_FRAMES = sorted((entry.frame, *entry.box) for entry in TABLE.entries)


def written(folder, table, format, name="boxes"):
    path = folder / f"{name}.{SUFFIXES[format]}"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        WRITERS[format](table, file)
    return path


@st.composite
def tables(draw):
    kinds = draw(st.lists(labels, min_size=4, max_size=4))
    keys = draw(st.sets(st.tuples(st.integers(0, 9), st.integers(0, 3)), max_size=10))
    entries = [
        Entry(frame, draw(boxes), draw(st.integers(0, 1000)) / 1000, kinds[key], key)
        for frame, key in sorted(keys)
    ]
    return BoxTable(entries, 10, Size(640, 480))


@pytest.mark.parametrize("format", WRITERS)
@seeded
@given(table=tables())
def test_round_trip(tmp_path_factory, format, table):
    def facts(entry):
        return entry.frame, entry.id, entry.box, entry.score, format != "mot" and entry.label

    back = read_boxes(written(tmp_path_factory.getbasetemp(), table, format))
    assert sorted(map(facts, back.entries)) == sorted(map(facts, table.entries))


@pytest.mark.filterwarnings("ignore:.*no width or no height")
@pytest.mark.parametrize("format", WRITERS)
@seeded
@given(data=st.data())
def test_a_damaged_file_is_read_or_refused_but_never_crashes(tmp_path_factory, format, data):
    path = written(tmp_path_factory.getbasetemp(), TABLE, format)
    content = path.read_bytes()
    start = data.draw(st.integers(0, len(content)))
    junk = st.sampled_from([b"", b"-", b"nan", b"1e999", b'"', b",", b"\n", b"\0", b"[]", b"null"])
    path.write_bytes(
        content[:start] + data.draw(junk) + content[start + data.draw(st.integers(0, 9)) :]
    )
    try:
        table = read_boxes(path)
    except InputError as error:
        assert path.name in str(error)
    else:
        assert all(
            entry.box.area > 0 and entry.frame < table.frame_count for entry in table.entries
        )


@pytest.mark.parametrize("format", ["coco", "cvat"])
def test_states_holders_and_names_come_back(tmp_path, format):
    back = read_boxes(written(tmp_path, TABLE, format))
    assert (back.name_of(1), back.frame_count, back.size) == ("=ball", 5, (320, 240))
    assert sorted(back.entries) == sorted(TABLE.entries)


def test_trackeval_reads_mot(tmp_path):
    trackeval = oracle("trackeval")
    written(tmp_path / "gt/clip/gt", TABLE, "mot", "gt")
    written(tmp_path / "runs/ours/data", TABLE, "mot", "clip")
    folders = {"GT_FOLDER": str(tmp_path / "gt"), "TRACKERS_FOLDER": str(tmp_path / "runs")}
    options = {"SKIP_SPLIT_FOL": True, "SEQ_INFO": {"clip": 5}}
    raw = trackeval.datasets.MotChallenge2DBox(folders | options).get_raw_seq_data("ours", "clip")
    found = [
        (frame, x - 1, y - 1, x - 1 + w, y - 1 + h)
        for frame, rows in enumerate(raw["tracker_dets"])
        for x, y, w, h in rows
    ]
    assert sorted(found) == ON_FRAMES
    assert [ids.tolist() for ids in raw["tracker_ids"]] == [[1], [1, 2], [], [], [1]]


def test_pycocotools_reads_coco(tmp_path):
    coco = oracle("pycocotools.coco").COCO(str(written(tmp_path, TABLE, "coco")))
    found = [
        (coco.imgs[each["image_id"]]["frame_id"], x, y, x + w, y + h)
        for each in coco.loadAnns(coco.getAnnIds())
        for x, y, w, h in [each["bbox"]]
    ]
    assert sorted(found) == ON_FRAMES
    assert len(coco.imgs) == 5
    assert len(coco.getAnnIds(catIds=coco.getCatIds(catNms=["a<b"]))) == 3


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(("format", "name"), [("cvat", "cvat"), ("coco", "coco_instances")])
def test_datumaro_reads(tmp_path, format, name):
    # Datumaro insists on the folders of a whole COCO data set.
    path = written(tmp_path / "annotations", TABLE, format, "instances_default")
    (tmp_path / "images" / "default").mkdir(parents=True)
    found, holders = [], set()
    for item in oracle("datumaro").Dataset.import_from(str(path), name):
        for shape in item.annotations:
            if not shape.attributes.get("outside"):
                found.append((int(item.id.removeprefix("frame_")), *shape.points))
                holders |= {shape.attributes["holder"]} if shape.attributes["occluded"] else set()
    assert sorted(found) == ON_FRAMES
    assert holders == {"cup<1>"}
