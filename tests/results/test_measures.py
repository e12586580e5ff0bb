import csv
import io
import math
from collections import defaultdict
from itertools import pairwise

import numpy as np
import pytest
from pytest import approx
from support.boxes import shared
from support.command import run
from support.results import LOST, OUTSIDE, at, figures, result_of

from stillthere import Box, InputError
from stillthere.core.boxes import kept_within

ZONE = {"middle": (199, 50, 299, 150)}
WALK = [at(100 + 4 * n) for n in range(100)]
"""40 px a second for 10 s. It is in the zone from 2.5 to 5 s."""


def test_a_steady_walk_is_arithmetic():
    found = figures(result_of(mouse=WALK).measures(ZONE))
    assert (found["distance"], found["speed"], found["still"]) == approx((396, 40, 0))
    assert [found[name, "middle"] for name in ("time", "entries", "latency")] == approx(
        [2.5, 1, 2.5]
    )


def test_a_scale_gives_true_lengths():
    records = result_of(mouse=WALK).measures(scale="0,0,300,400=50cm")
    assert [each[-2:] for each in records[:2]] == [(approx(39.6), "cm"), (approx(4), "cm/s")]


def test_pixels_that_are_not_square_give_true_lengths():
    wide = result_of(mouse=WALK, meta={"pixel_aspect": 2})
    across, down = (wide.measures(scale=line)[0] for line in ("0,0,50,0=10cm", "0,0,0,100=10cm"))
    assert (across.value, down.value) == approx((79.2, 79.2))


def test_corners_stops_and_turning_back_are_kept():
    frames = np.arange(101)
    xs = np.interp(frames, [0, 20, 50, 70, 100], [100, 200, 200, 200, 200])
    ys = np.interp(frames, [0, 50, 70, 100], [100, 100, 180, 120])
    found = figures(result_of(mouse=list(map(at, xs, ys))).measures())
    assert (found["distance"], found["still"]) == approx((240, 3.0))


def test_a_circle_measures_its_circumference():
    turns = np.linspace(0, 6 * math.pi, 2501)  # Longer than the rows that are held at once.
    walk = list(map(at, 300 + 100 * np.cos(turns), 200 + 100 * np.sin(turns)))
    assert figures(result_of(mouse=walk).measures())["distance"] == approx(600 * math.pi, rel=0.005)


@pytest.mark.parametrize("side", [6, 30, 200])
@pytest.mark.parametrize("noise", ["normal", "uniform", "whole", "alternating"])
def test_jitter_adds_no_distance(noise, side):
    random, shape = np.random.default_rng(side), (1500, 2)
    points = (
        200
        + {
            "normal": random.normal(size=shape),
            "uniform": random.uniform(-1, 1, shape),
            "whole": random.integers(-1, 2, shape),
            "alternating": np.tile([[1, 1], [-1, -1]], (750, 1)),
        }[noise]
    )
    found = figures(result_of(fps=30, mouse=[at(x, y, side=side) for x, y in points]).measures())
    assert found["distance"] < 0.01 * sum(math.dist(*pair) for pair in pairwise(points))
    assert found["still"] == approx(50, rel=0.02)


def test_a_slow_walk_is_not_taken_for_its_jitter():
    noise = np.random.default_rng(0).normal(size=(600, 2))
    walk = [at(50 + n / 2 + dx, 100 + dy) for n, (dx, dy) in enumerate(noise)]
    assert figures(result_of(fps=30, mouse=walk).measures())["distance"] == approx(299.5, rel=0.02)


@pytest.mark.parametrize("begins_inside", [False, True])
def test_a_flicker_at_a_border_is_neither_an_entry_nor_an_exit(begins_inside):
    dithering = 199 + np.random.default_rng(1).normal(size=300)
    xs = [*np.linspace(250 if begins_inside else 150, 199, 20), *dithering]
    found = figures(result_of(fps=30, mouse=list(map(at, xs))).measures(ZONE))
    assert found["entries", "middle"] == begins_inside
    assert found["time", "middle"] == approx(begins_inside * len(xs) / 30, abs=0.2)


def test_a_dash_through_a_narrow_zone_is_an_entry_and_so_is_a_rest_just_inside():
    dash = [at(100 + 20 * n) for n in range(20)]
    rest = [at(min(150 + 2 * n, 200)) for n in range(60)]
    records = result_of(fps=30, dash=dash, rest=rest).measures({**ZONE, "gate": (292, 0, 306, 200)})
    assert figures(records, "dash")["entries", "gate"] == 1
    assert figures(records, "rest")["time", "middle"] == approx(35 / 30)


def test_circles_and_polygons_are_zones():
    zones = {"disc": (300, 100, 41), "wedge": (100, 0, 302, 200, 100, 200), "far": (9, 9, 5)}
    found = figures(result_of(mouse=WALK[1:]).measures(zones))
    assert (found["time", "disc"], found["time", "wedge"]) == approx((2.1, 2.5))
    assert (found["entries", "far"], found["latency", "far"]) == (0, None)


def test_bins_share_out_the_whole():
    result = result_of(start=12, mouse=WALK)
    records = result.measures(ZONE, bin_s=4.05)
    spans = [each[2:4] for each in records if each.measure == "distance"]
    assert spans == [(1.2, 4.05), (4.05, 8.1), (8.1, 11.2)]
    by_name = defaultdict(list)
    for each in records:
        by_name[each.measure].append(each.value)
    assert by_name["distance"] == approx([114, 162, 120])
    assert by_name["speed"] == approx([40, 40, 40])
    assert by_name["time"] == approx([0.35, 2.15, 0])
    assert (by_name["entries"], by_name["latency"]) == ([1, 0, 0], [approx(2.5), None, None])


def test_hidden_frames_count_where_it_is_believed_to_be_and_doubt_is_told():
    walk = list(WALK)
    walk[30:40] = [at(100 + 4 * n, state="carried", holder="cup", sure=0.5) for n in range(30, 40)]
    found = figures(result_of(mouse=walk).measures(ZONE))
    assert (found["distance"], found["time", "middle"], found["hidden"]) == approx((396, 2.5, 1))
    assert [found[name, "cup"] for name in ("time", "entries", "latency")] == approx([1, 1, 3])
    assert found["time_doubtful", "middle"] == approx(0.4)
    assert found["distance_doubtful"] == found["distance_hidden"] == approx(40 / 396, abs=1e-6)
    assert (found["entries_doubtful", "middle"], found["entries_doubtful", "cup"]) == (0, 1)


def test_lost_frames_count_nowhere_and_end_no_visit():
    stay = [at(220)] * 10 + [LOST] * 10 + [at(280)] * 10 + [OUTSIDE] * 10 + [at(250)] * 10
    found = figures(result_of(mouse=stay).measures(ZONE))
    assert (found["distance"], found["lost"], found["outside"]) == approx((0, 1, 1))
    assert (found["time", "middle"], found["entries", "middle"]) == approx((3, 2))


def test_a_target_is_measured_only_while_it_has_rows():
    records = result_of(a=WALK, b=[None] * 60 + WALK[:20]).measures(bin_s=5)
    distances = [
        (each.start_s, each.value) for each in records if each[1::3][:2] == ("b", "distance")
    ]
    assert distances == [(5, approx(76))]


def test_a_shelter_can_be_given_after_tracking():
    gone = [at(500, state="occluded", holder="7")] * 10 + [LOST] * 10
    result = result_of(mouse=[*WALK[:26], *gone, *WALK[49:70], *gone])
    found = figures(result.measures(shelters={"nest": ZONE["middle"]}))
    assert [found[name, "nest"] for name in ("time", "entries", "latency")] == approx([2, 1, 2.6])
    assert found["time", "7"] == approx(1)


def test_places_given_later_add_to_and_replace_those_of_the_project():
    settings = {"zones": {"middle": [0, 0, 9, 9], "all": [0, 0, 640, 480]}, "scale": "0,0,1,0=2mm"}
    found = figures(result_of(meta={"settings": settings}, mouse=WALK).measures(ZONE))
    assert (found["time", "middle"], found["time", "all"], found["distance"]) == approx(
        (2.5, 10, 792)
    )


@pytest.mark.parametrize("is_named_in_rows", [True, False])
def test_two_mice_from_their_true_boxes(is_named_in_rows):
    nest, hidden = (
        (200, 130, 300, 230),
        {"a": {*range(25, 54), *range(110, 120)}, "b": range(52, 79)},
    )
    centres = defaultdict(list)
    for row in csv.DictReader(shared("drawn/two-mice.csv").read_text().splitlines()):
        x1, y1, x2, y2 = (float(row[edge]) for edge in ("x1", "y1", "x2", "y2"))
        centres[row["target"]].append(((x1 + x2) / 2, (y1 + y2) / 2))
    mice = defaultdict(list)
    for name, own in centres.items():
        for frame, centre in enumerate(own):
            if frame not in hidden[name]:
                seen = centre
                mice[name].append(at(*seen, side=30))
            else:
                # As a live run has it: just inside the wall where it went in.
                inside = kept_within(Box.around(*seen, 30, 30), Box(*nest), 1.0).center
                mice[name].append(at(*inside, "contained", "nest") if is_named_in_rows else LOST)
    meta = {"settings": {"shelters": {"nest": nest}}} if is_named_in_rows else {}
    records = result_of(fps=5, meta=meta, **mice).measures(shelters={"nest": nest})
    for name, seconds, entries in (("a", 7.8, 2), ("b", 5.4, 1)):
        found, way = figures(records, name), sum(map(math.dist, centres[name], centres[name][1:]))
        assert (found["time", "nest"], found["entries", "nest"]) == (approx(seconds), entries)
        assert found["distance"] == approx(way, rel=0.1)


@pytest.mark.parametrize(
    "options",
    [
        {"bin_s": 0},
        {"bin_s": math.nan},
        {"bin_s": 0.01},
        {"bin_s": "60"},
        {"zones": [(0, 0, 9, 9)]},
        {"zones": {"flat": (0, 0, 9, 0)}},
        {"zones": ZONE, "shelters": ZONE},
        {"scale": "30cm"},
    ],
)
def test_bad_settings_are_refused(options):
    with pytest.raises(InputError):
        result_of(mouse=WALK).measures(**options)


def test_the_command_pools_results_in_one_tidy_table(tmp_path):
    paths = [tmp_path / f"{name}.csv" for name in ("one", "two", "again")]
    for path, source in zip(paths, ("one.mp4", "two.mp4", "two.mp4"), strict=True):
        result_of(meta={"source": source}, **{"=mouse": WALK}).save(path)
    table = tmp_path / "measures.csv"
    assert run("measure", *paths, "--zone", "middle=199,50,299,150", "-o", table).code == 0
    assert table.read_text().startswith("video,target,start_s,end_s,measure,place,value,unit\n")
    times = [row for row in csv.reader(io.StringIO(table.read_text())) if row[4] == "time"]
    assert [row[0] for row in times] == ["one.mp4", *map(str, paths[1:])]
    assert times[0][1:] == ["'=mouse", "0.0", "10.0", "time", "middle", "2.5", "s"]


def test_the_command_replaces_neither_a_result_nor_a_strangers_table(tmp_path):
    rows, table = tmp_path / "mouse.csv", tmp_path / "notes.csv"
    result_of(mouse=WALK).save(rows)
    table.write_text("mine")
    assert "overwrite an input" in run("measure", rows, "-o", rows, "--force").err
    assert "--force" in run("measure", rows, "-o", table).err
    assert run("measure", rows, tmp_path / "absent.csv")[:2] == (1, "")
    assert table.read_text() == "mine"
