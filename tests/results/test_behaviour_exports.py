import json
import subprocess
import sys
from collections import defaultdict
from importlib.util import find_spec

import numpy as np
import pytest
from support.results import LOST, SIZE, at, figures, result_of

from stillthere.video import VideoWriter

WALK = [at(100 + 4 * n, sure=0.9) for n in range(20)]
NESTING = [*WALK[:5], *[at(116, 100, "contained", "nest|1")] * 10, LOST, *WALK[16:]]

LOAD = """
import json, sys
from movement.io import load_poses
path, *names = sys.argv[1:]
data = load_poses.from_dlc_file(path, fps=10)
print(json.dumps({
    "time": data.time.values.tolist(),
    "position": {n: data.position.sel(individuals=n).squeeze().values.tolist() for n in names},
    "confidence": data.confidence.sel(individuals=names[0]).squeeze().values.tolist(),
}))
"""


def test_movement_loads_names_times_and_gaps(tmp_path, monkeypatch):
    if find_spec("movement") is None:
        pytest.skip("movement is not installed: see tests/oracles.txt")
    result = result_of(start=3, **{"Zoë, left": NESTING, "2": [None] * 10 + WALK[:5]})
    result.export(path := tmp_path / "poses.csv", "movement")
    # In its own process: importing it takes over warnings, and starts a log in the home folder.
    monkeypatch.setenv("HOME", str(tmp_path))
    command = [sys.executable, "-c", LOAD, path, *result.targets]
    loaded = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert loaded["time"] == pytest.approx(np.arange(23) / 10)
    for name in result.targets:
        expected = np.full((23, 2), np.nan)
        for row in result.rows(name):
            expected[row.frame] = row.box.center if row.box else np.nan
        np.testing.assert_allclose(loaded["position"][name], expected)
    assert loaded["confidence"][3] == pytest.approx(0.9)


def opened_as_boris_would(path):
    """The bouts by subject and behaviour, after the checks of BORIS's loader and importer."""
    project = json.loads(path.read_text("ascii"))  # It does not ask for UTF-8.
    assert project["project_format_version"] == "7.0"
    behaviours = {each["code"]: each for each in project["behaviors_conf"].values()}
    subjects = {each["name"] for each in project["subjects_conf"].values()}
    for behaviour in behaviours.values():
        assert behaviour["category"] in project["behavioral_categories"]
        assert (behaviour["type"], behaviour["modifiers"]) == ("State event", {})
        assert set(filter(None, behaviour["excluded"].split(","))) <= behaviours.keys()
    ((name, observation),) = project["observations"].items()
    assert name == name.strip() != ""
    assert observation["time offset"] == 0 and observation["type"] in ("MEDIA", "LIVE")
    if observation["type"] == "MEDIA":
        for video in (each for player in observation["file"].values() for each in player):
            assert (path.parent / video).is_file()
            assert observation["media_info"]["length"][video] > 0
    began, bouts = {}, defaultdict(list)
    for time, subject, code, modifier, *_ in sorted(observation["events"]):
        assert subject in subjects and code in behaviours and modifier == ""
        if (subject, code) in began:  # A state's events take turns to start it and to stop it.
            bouts[subject, code].append((began.pop((subject, code)), time))
        else:
            assert all(
                (subject, other) not in began for other in behaviours[code]["excluded"].split(",")
            )
            began[subject, code] = time
    assert not began
    return observation, bouts


def test_boris_gets_paired_states_and_the_visits_that_are_measured(tmp_path):
    with VideoWriter(video := tmp_path / "cage.avi", SIZE, 10) as writer:
        for _ in range(20):
            writer.write(np.zeros((SIZE.height, SIZE.width, 3), np.uint8))
    meta = {"source": str(video), "settings": {"zones": {"door": [130, 0, 300, 200]}}}
    result = result_of(meta=meta, **{"Zoë": NESTING, "b": [*WALK[:3], None, *WALK[4:]]})
    result.export(tmp_path / "cage.boris")
    observation, bouts = opened_as_boris_would(tmp_path / "cage.boris")
    assert list(observation["media_info"]["length"].values()) == [2.0]
    assert bouts["Zoë", "visible"] == [(0, 0.499), (1.6, 1.999)]
    assert bouts["Zoë", "contained"] == bouts["Zoë", "in nest¦1"] == [(0.5, 1.499)]
    assert bouts["b", "visible"] == [(0, 0.299), (0.4, 1.999)]
    ((start, stop),) = bouts["b", "in door"]
    assert stop - start == pytest.approx(figures(result.measures(), "b")["time", "door"], abs=0.002)


def test_boris_gets_a_live_observation_where_there_is_no_video(tmp_path):
    result_of(meta={"source": "moved.mp4"}, a=WALK).export(tmp_path / "cage.boris")
    observation, bouts = opened_as_boris_would(tmp_path / "cage.boris")
    assert (observation["type"], bouts) == ("LIVE", {("a", "visible"): [(0, 1.999)]})
