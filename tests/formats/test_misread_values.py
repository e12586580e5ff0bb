"""Values that could be taken for others are read rightly, or refused with their cause."""

import json
import os
import random
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import stillthere
from stillthere import Box, InputError, Result, Row, State, TrackedFrame
from stillthere.core.boxes import Size
from stillthere.formats import box_records, json_lists
from stillthere.formats.box_files import read_boxes
from stillthere.formats.frame_numbers import Numbering
from stillthere.formats.numerals import value_of

HEADER = "frame,x1,y1,x2,y2,score"
RESULT = "frame,time,target,x1,y1,x2,y2,state,holder,confidence,visibility\n"
IDS = ["007", "7", "12E4", "120000", "12345678901234567", "12345678901234568"]


@pytest.fixture
def write(tmp_path):
    def written(*lines, name="d.csv"):
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return tmp_path / name

    return written


def steady(frames, tail="0.9"):
    return [f"{n},10,10,50,50,{tail}" for n in frames]


def follow(given, **options):
    return stillthere.track_detections(given, **{"fps": 30, **options})


def test_one_score_just_over_one_changes_no_other(write):
    faint = [f"{n},200,10,250,50,0.05" for n in range(3)]
    result = follow(write(HEADER, *steady([0, 1]), *steady([2], 1.02), *faint))
    assert {row.box.x1 for row in result.rows()} == {10}


@pytest.mark.parametrize(("scale", "sure", "faint"), [("percent", 90, 5), ("log-odds", 2.5, -3)])
def test_other_scores_need_their_scale(write, scale, sure, faint):
    path = write(HEADER, *steady(range(3), sure), *(f"{n},200,9,250,50,{faint}" for n in range(3)))
    with pytest.raises(InputError, match=r"(?s)line 2: the score .*--score-scale"):
        follow(path)
    assert {row.box.x1 for row in follow(path, score_scale=scale).rows()} == {10}


@pytest.mark.parametrize("form", ["csv", "mot", "coco"])
@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".json", ".xml"])
def test_ids_are_text_from_reading_to_export(write, tmp_path, form, suffix):
    rows = [(frame, key, 100 * n) for frame in (1, 2) for n, key in enumerate(IDS)]
    if form == "coco":
        boxes = [{"image_id": f, "track_id": key, "bbox": [x, 9, 40, 40]} for f, key, x in rows]
        path = write(json.dumps(boxes), name="d.json")
    else:
        header = ["frame,id,x,y,w,h"] * (form == "csv")
        path = write(*header, *(f"{f},{key},{x},9,40,40" for f, key, x in rows))
    follow(path, size=(640, 480)).save(out := tmp_path / f"out{suffix}")
    if suffix in (".csv", ".jsonl"):
        names = stillthere.read_result(out).targets
    else:
        table = read_boxes(out)
        names = {table.name_of(entry.id) for entry in table.entries}
    assert sorted(names) == sorted(IDS)


def test_ids_that_pandas_and_numpy_made_floats_of_are_whole(write):
    table = read_boxes(
        write("1,7.0,5,5,9,9", "2,7.000000000000000000e+00,5,5,9,9", "3,-1.0,5,5,9,9")
    )
    assert [entry.id for entry in table.entries] == [7, 7, None]


@pytest.mark.parametrize(
    ("cell", "value"),
    [("1,234.5", 1234.5), ("1.234,5", 1234.5), ("1 234,5", 1234.5), ("1'234", 1234),
     ("−0,125", -0.125), ("90%", 0.9), ("1,234,567", 1234567), ("1234,567", 1234.567)],
)  # fmt: skip
def test_numbers_that_can_mean_only_one_thing(cell, value):
    assert value_of(cell) == value


def test_a_result_with_grouped_thousands(write):
    path = write(RESULT + '"1,001",33.4,a,990.5,2,"1,001","1,040.5",visible,,0.9,1')
    (row,) = stillthere.read_result(path).rows()
    assert (row.frame, row.box) == (1001, (990.5, 2, 1001, 1040.5))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (["0,0,a,1,2,3,4,visible,,1,1", "1,1,a,1,2,3,4,visible,,1,1"] * 2, "line 4: line 2 has"),
        (["0,0,a,9,2,3,4,visible,,1,1"], "line 2: the box is inverted"),
        (['0,0,a,1,2,"1,001",4,visible,,1,1'], "line 2: .* decimals or thousands"),
        (["0,0,a,1,2,3,4,visible,,90,1"], "line 2: confidence is '90'"),
        ([",s,,px,px,px,px,,,,"], "line 2: .* row of units"),
    ],
)
def test_a_spoiled_result_is_refused_by_line(write, rows, cause):
    with pytest.raises(InputError, match=cause):
        stillthere.read_result(write(RESULT + "\n".join(rows)))


@pytest.mark.parametrize(
    ("lines", "options", "cause"),
    [
        (
            [f"{HEADER},video", *steady([0], "1,a.mp4"), *steady([1], "1,b.mp4")],
            {},
            "several videos",
        ),
        ([f"{HEADER},time", *steady([0], "1,0"), *steady([1], "1,33")], {"fps": None}, "millisec"),
        (
            [HEADER, *steady([0, 1])],
            {"size": (8, 8)},
            r"All the boxes .* outside the picture \(8x8",
        ),
        ([HEADER, "n,px,px,px,px,-", *steady([0])], {}, "line 2: .* row of units"),
        ([HEADER, ",,,,,%", *steady([0])], {}, "line 2: .* row of units"),
        ([HEADER, *steady([0, "#DIV/0!"])], {}, "line 3: frame is '#DIV/0!'"),
        (["#REF!,-1,5,5,9,9", "2,-1,5,5,9,9"], {}, "line 1: frame is '#REF!'"),
        ([HEADER, "[px]", *steady([0])], {}, "line 2: .* row of units"),
        ([HEADER, *steady([0]), HEADER, *steady([0])], {}, "line 3: the header stands here again"),
        ([f"{HEADER},label", *steady([0], '1,"a'), *steady([1], "1,a")], {}, "line 2: a quote"),
        ([f"{HEADER},x1", *steady([0], "1,5")], {}, "two columns called x1"),
    ],
)
def test_a_table_that_would_be_misread_names_the_cause(write, lines, options, cause):
    with pytest.raises(InputError, match=cause):
        follow(write(*lines), **options)


def test_a_table_of_two_videos_gives_the_named_ones_rows(write):
    path = write(f"{HEADER},video", *steady([0], "1,a.mp4"), *steady([4], "1,day/b.mp4"))
    assert [e.frame for e in read_boxes(path, numbering=Numbering("b.mp4")).entries] == [4]


def test_a_time_column_with_its_unit_and_one_that_is_overruled(write):
    path = write(f"{HEADER},Time (ms)", *steady([0], "1,0"), *steady([1], "1,40"))
    assert follow(path, fps=None).fps == pytest.approx(25)
    with pytest.warns(UserWarning, match="time column is ignored"):
        assert follow(path).fps == 30


def test_rows_pasted_twice_are_one_object(write):
    with pytest.warns(UserWarning, match="3 boxes stand in the file a second time"):
        assert len(follow(write(HEADER, *steady(range(3)) * 2)).targets) == 1


def cvat(write, tracks, meta=""):
    return write(f"<annotations><meta>{meta}</meta>{''.join(tracks)}</annotations>", name="a.xml")


def shape(frame, outside=0, occluded=0, x=10):
    flags = f'frame="{frame}" outside="{outside}" occluded="{occluded}"'
    return f'<box {flags} xtl="{x}" ytl="10" xbr="{x + 30}" ybr="40"/>'


def test_what_cvat_calls_occluded_is_hidden(write):
    path = cvat(write, [f'<track id="0" label="a">{shape(0)}{shape(1, occluded=1)}</track>'])
    assert [entry.state for entry in read_boxes(path).entries] == [None, State.OCCLUDED]
    with pytest.warns(UserWarning, match="occluded or hidden on every frame"):
        follow(cvat(write, [f'<track id="0">{shape(0, occluded=1)}{shape(1, occluded=1)}</track>']))


@pytest.mark.parametrize("others", [0, 1])
def test_a_shape_on_each_frame_is_one_object(write, others):
    tracks = [f'<track id="{n}" label="ball">{shape(n)}{shape(n + 1, 1)}</track>' for n in range(8)]
    tracks += [f'<track id="9" label="cup">{shape(0, x=99)}{shape(7, x=99)}</track>'] * others
    assert len(follow(cvat(write, tracks)).targets) == 1 + others


def test_a_cvat_jobs_export_gives_the_size(write):
    meta = "<job><stop_frame>9</stop_frame></job>"
    meta += "<original_size><width>64</width><height>48</height></original_size>"
    table = read_boxes(cvat(write, [f'<track id="0">{shape(0)}</track>'], meta))
    assert (table.size, table.frame_count) == ((64, 48), 10)


def test_coco_with_no_size_says_so(tmp_path):
    frame = TrackedFrame(0, 0.0, (Row(0, 0.0, "a", Box(1, 1, 9, 9), State.VISIBLE),))
    with pytest.warns(UserWarning, match="size is unknown"):
        Result([frame]).export(tmp_path / "a.json")


def test_a_data_frame_is_read_and_checked_as_a_file_is(write):
    pandas = pytest.importorskip("pandas")
    path = write(f"{HEADER},id", *steady(range(3), "0.875,4"), "3,,,,,,")
    data = pandas.read_csv(path)
    for given_data in (data, data.set_index("frame")):
        assert list(follow(given_data).rows()) == list(follow(path).rows())
    data.loc[1, "x2"] = 0
    with pytest.raises(InputError, match="row 1: the box is inverted"):
        follow(data)


def test_a_live_row_does_not_depend_on_a_later_box(write):
    lines = [HEADER, *steady(range(0, 16, 3))]
    early = list(follow(write(*lines), live=True).rows())
    assert list(follow(write(*lines, *steady([16])), live=True).rows())[: len(early)] == early


@pytest.mark.parametrize("live", [True, False])
def test_empty_stretches_are_not_gone_through(write, live):
    frames = [*range(1_000_000, 1_000_003), *range(2_000_000, 2_000_003)]
    result = follow(write(HEADER, *steady(frames)), live=live, fps=5)
    assert [row.frame for row in result.rows() if row.state == "visible"] == frames
    assert len(result.frames) < 300


def test_hindsight_has_rows_for_an_id_throughout_its_absence(write):
    result = follow(write(f"{HEADER},id", *steady([0, 1, 2, 150, 151], "0.9,5")), fps=2)
    assert [row.frame for row in result.rows()] == list(range(152))


def test_the_story_is_in_utf_8_whatever_the_console_says(write):
    path = write(f"{HEADER},id", *steady(range(3), "0.9,Zoë猫"))
    command = [sys.executable, "-m", "stillthere", "track", "--detections", path, "--fps", "9"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    told = subprocess.check_output(command, env=environment, cwd=path.parent)
    assert "Zoë猫" in told.decode("utf-8")


def test_a_shelter_keeps_its_rows_through_an_empty_stretch(write):
    path = write(
        HEADER, *(f"{n},{10 + 9 * n},10,{30 + 9 * n},30,0.9" for n in range(6)), "150,,,,,"
    )
    result = follow(path, fps=2, shelters={"nest": (60, 0, 120, 50)})
    assert [row.frame for row in result.rows()] == list(range(151))


def test_a_long_shuffled_file_reads_as_the_sorted_one(write, monkeypatch):
    lines = [f"{frame},{key},{key},5,9,9,1" for frame in range(1, 40) for key in range(7)]
    whole = list(read_boxes(write(*lines)).entries)
    random.Random(0).shuffle(lines)
    monkeypatch.setattr(box_records, "BLOCK", 16)
    assert list(read_boxes(write(*lines)).entries) == whole


@pytest.mark.parametrize("chunk", [1, 3, 7])
def test_json_is_the_same_wherever_its_window_ends(write, monkeypatch, chunk):
    boxes = [{"image_id": n, "bbox": [1.5, 2, 3e2, 4], "note": '],"'} for n in range(3)]
    path = write(json.dumps({"year": 12345.5e10, "annotations": boxes}, indent=1), name="a.json")
    monkeypatch.setattr(json_lists, "CHUNK", chunk)
    assert [entry[:2] for entry in read_boxes(path).entries] == [
        (n, (1.5, 2, 301.5, 6)) for n in range(3)
    ]


names = st.sampled_from([*IDS, "=1+1", "a<b&c", 'say "hi", ok', "Zoë", "猫", "x;y", "#3"])
states = st.sampled_from([State.VISIBLE, State.CARRIED])
shares = st.integers(0, 1000).map(lambda n: n / 1000)
quarters = st.integers(1, 8000).map(lambda n: n / 4)
boxes = st.builds(lambda x, y, w, h: Box(x, y, x + w, y + h), *[quarters] * 4)


@st.composite
def results(draw):
    keys = draw(st.sets(st.tuples(st.integers(998, 1003), names), min_size=1, max_size=8))
    rows = [
        Row(frame, frame / 8, name, draw(boxes), draw(states), (), draw(shares), 0.5)
        for frame, name in sorted(keys)
    ]
    frames = sorted({row.frame for row in rows})
    tracked = [TrackedFrame(n, n / 8, tuple(r for r in rows if r.frame == n)) for n in frames]
    return Result(tracked, Size(4000, 4000), 8.0)


@pytest.mark.parametrize("suffix", [".csv", ".txt", ".json", ".xml"])
@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(result=results())
def test_random_results_go_through_each_format_and_back(tmp_path_factory, suffix, result):
    result.export(path := tmp_path_factory.getbasetemp() / f"through{suffix}", force=True)
    table, is_full = read_boxes(path), suffix != ".txt"
    back = [
        (e.frame, e.box, e.score, is_full and (table.name_of(e.id), e.state)) for e in table.entries
    ]
    rows = [(r.frame, r.box, r.confidence, is_full and (r.target, r.state)) for r in result.rows()]
    assert sorted(back) == sorted(rows)


@pytest.mark.parametrize(("separator", "marks"), [(";", ",."), ("\t", ".,"), (",", ".,")])
@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(result=results())
def test_random_results_survive_a_spreadsheet(tmp_path_factory, separator, marks, result):
    def cell(value):
        text = (
            value if isinstance(value, str) else f"{value:,}".translate(str.maketrans(".,", marks))
        )
        return '"' + text.replace('"', '""') + '"'

    rows = [
        (r.frame, r.time, r.target, *r.box, r.state.upper(), "", r.confidence, r.visibility)
        for r in reversed(list(result.rows()))
    ]
    lines = [separator.join(map(cell, row)) for row in (RESULT.upper().strip().split(","), *rows)]
    path = tmp_path_factory.getbasetemp() / "saved.csv"
    path.write_bytes("\r\n".join(["\ufeffNight 3", *lines]).encode())
    assert set(stillthere.read_result(path).rows()) == set(result.rows())
