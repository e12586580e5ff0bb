"""The result, sightings and snapshot files."""

import csv
import json

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from stillthere import Box, InputError, Result, Row, State, TrackedFrame, read_result
from stillthere.core.boxes import Size
from stillthere.core.camera import CameraMotion
from stillthere.core.questions import Question, StoredSightings
from stillthere.core.sightings import FrameSightings, Sighting
from stillthere.formats.sightings import read_sightings, write_sightings
from stillthere.formats.snapshots import read_snapshot, write_snapshot

quick = settings(max_examples=40, deadline=None, derandomize=True, database=None)

HEADER = "frame,time,target,x1,y1,x2,y2,state,holder,confidence,visibility"
names = st.text("ab=+-@'\",;>\\ é7", min_size=1, max_size=5).filter(lambda n: n == n.strip())
pixels = st.integers(-9999, 9999).map(lambda n: n / 4)
sides = st.integers(0, 9999).map(lambda n: n / 4)
boxes = st.builds(lambda x, y, w, h: Box(x, y, x + w, y + h), pixels, pixels, sides, sides)
shares = st.integers(0, 1000).map(lambda n: n / 1000)
chains = st.lists(names, max_size=3).map(tuple)
rows = st.builds(
    Row,
    st.just(3),
    st.just(0.1),
    names,
    st.none() | boxes,
    st.from_type(State),
    chains,
    shares,
    shares,
)
numbers = st.floats(allow_nan=False, allow_infinity=False)
ids = st.integers(0, 99)
sightings = st.builds(
    Sighting,
    ids,
    st.builds(Box, *[numbers] * 4),
    numbers,
    st.none() | names,
    st.none() | numbers,
    st.lists(ids, max_size=2).map(tuple),
    st.lists(st.tuples(ids, numbers), max_size=2).map(tuple),
)
seen_frames = st.builds(
    FrameSightings,
    ids,
    numbers,
    st.just(Size(64, 48)),
    st.lists(sightings, max_size=2).map(tuple),
    st.none() | st.builds(CameraMotion, *[numbers] * 6),
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("native")


@quick
@given(
    rows=st.lists(rows, max_size=3, unique_by=lambda row: row.target),
    suffix=st.sampled_from([".csv", ".jsonl"]),
)
@example(rows=[], suffix=".jsonl")
def test_rows_come_back_as_they_were_saved(folder, rows, suffix):
    Result([TrackedFrame(3, 0.1, tuple(rows))], Size(64, 48), 30.0).save(folder / f"a{suffix}")
    back = read_result(folder / f"a{suffix}")
    assert (list(back.rows()), back.size, back.fps) == (rows, (64, 48), 30.0)


def test_the_files_look_as_documented(tmp_path):
    carried = Row(0, 0.0, "=1+1", Box(1, 2, 3.456, 4), State.CARRIED, ("3", "7"), 0.9, 0)
    lost = Row(0, 0.0, "b", None, State.LOST)
    result = Result([TrackedFrame(0, 0.0, (carried, lost), {"7": Box(0, 0, 9, 9)})])
    result.save(tmp_path / "a.csv")
    result.save(tmp_path / "a.jsonl")
    result.save_holders(tmp_path / "holders.csv")
    assert (tmp_path / "a.csv").read_text().splitlines() == [
        HEADER,
        "0,0.0,'=1+1,1.0,2.0,3.46,4.0,carried,3>7,0.9,0.0",
        "0,0.0,b,,,,,lost,,0.0,0.0",
    ]
    first, second = map(json.loads, (tmp_path / "a.jsonl").read_text().splitlines())
    assert (list(first), first["target"], second["x1"]) == (HEADER.split(","), "=1+1", None)
    holders = list(csv.DictReader((tmp_path / "holders.csv").read_text().splitlines()))
    assert [(row["holder"], row["x2"]) for row in holders] == [("7", "9.0")]


def test_a_result_that_a_spreadsheet_saved_again_reads_the_same(tmp_path):
    text = f"\ufeff{HEADER.replace(',', ';')}\r\n0;0,5;a;1,5;2;3;4;visible;;1;1\r\n;;;\r\n"
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert list(read_result(tmp_path / "a.csv").rows()) == [
        Row(0, 0.5, "a", Box(1.5, 2, 3, 4), State.VISIBLE, (), 1, 1)
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2,3\n", "no header"),
        (f"{HEADER}\n0,0,a,1,2,nan,4,visible,,1,1\n", "line 2: x2 is 'nan'"),
        (f"{HEADER}\n0,0,a,1,2,3,4,shown,,1,1\n", "line 2: the state 'shown'"),
        (f"{HEADER}\n0,0,a,1,2", "line 2: 5 columns"),
        ('{"frame": 0, "ti', "line 1: not one whole JSON object"),
    ],
)
def test_a_bad_result_names_the_line_and_the_cause(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_result(tmp_path / "a.csv")


@quick
@given(forwards=st.lists(seen_frames, max_size=2), backwards=st.lists(seen_frames, max_size=1))
def test_sightings_come_back_to_the_last_digit(folder, forwards, backwards):
    write_sightings(
        folder / "s.jsonl", StoredSightings(forwards, backwards, Question((1,), {1: "é"}))
    )
    back = read_sightings(folder / "s.jsonl")
    assert (back.frames, back.backwards) == (forwards, backwards)
    assert (back.question.targets, back.question.names) == ((1,), {1: "é"})


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version":3', '"version":4', "Upgrade"),
        ("stillthere-sightings", "other", "not a stillthere sightings file"),
        ('"time":0.0', '"time":null', "line 2"),
    ],
)
def test_bad_sightings_are_refused(tmp_path, old, new, cause):
    path = tmp_path / "s.jsonl"
    write_sightings(path, StoredSightings([FrameSightings(0, 0.0, Size(64, 48))]))
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_sightings(path)


def test_a_snapshot_keeps_nested_arrays_and_their_types(tmp_path):
    memory = np.arange(6, dtype=np.float16).reshape(2, 3)
    write_snapshot(tmp_path / "s", {"objects": [{"memory": memory, "n": np.int64(4)}]}, "tracker")
    (back,) = read_snapshot(tmp_path / "s", "tracker")["objects"]
    assert (back["n"], back["memory"].dtype, back["memory"].tolist()) == (4, "f2", memory.tolist())
    with pytest.raises(InputError, match="not a stillthere checkpoint file"):
        read_snapshot(tmp_path / "s", "checkpoint")
