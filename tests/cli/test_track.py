import csv
import json
import os
import subprocess
import sys
import wave
from contextlib import redirect_stdout, suppress
from pathlib import Path

import cv2
import pytest
from support import toy
from support.command import run

import stillthere
from stillthere import ModelError
from stillthere.cli import main
from stillthere.cli.app import COMMANDS

BOX = "24,84,36,96"


@pytest.fixture(scope="module")
def game(tmp_path_factory):
    return toy.write_video(tmp_path_factory.mktemp("game") / "le café.mp4")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    toy.stand_in(monkeypatch.setattr)


def files_here():
    return sorted(file.name for file in Path().iterdir())


def read(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def test_one_box_gives_rows_holders_sightings_a_video_and_the_story(game):
    outcome = run(
        *("track", game, "--box", "ball=24.0,84,36,96.5", "--holder", "cup=14,10,46,50"),
        *("-o", "out/ball.csv", "--render", "ball.mp4"),
        *("--holders", "cups.csv", "--sightings", "seen.jsonl"),
    )
    assert outcome.code == 0, outcome.err
    assert outcome.out.startswith("ball: 1.0 s covered by cup; carried ")
    assert "tracking: 80/80" in outcome.err
    rows = read("out/ball.csv")
    assert (len(rows), rows[42]["state"], rows[42]["holder"]) == (80, "carried", "cup")
    assert float(read("cups.csv")[42]["x1"]) == pytest.approx(toy.cup_box(42).x1, abs=1)
    assert stillthere.open_video("ball.mp4").count() == 80
    assert stillthere.reason("seen.jsonl").story() == outcome.out.strip()


def test_the_output_is_named_after_the_video_unless_given(game):
    assert run("track", game, "--point", "(30, 90)", "--end", 3).code == 0
    assert files_here() == ["le café.csv", "le café.meta.json"]


def test_rows_on_standard_output_are_all_that_goes_there(game):
    outcome = run("track", game, "--box", BOX, "--live", "--frame", 2, "--end", 5, "-o", "-")
    assert [row["frame"] for row in csv.DictReader(outcome.out.splitlines())] == ["2", "3", "4"]
    assert "in view throughout" in outcome.err
    assert not files_here()


@pytest.mark.parametrize(("format", "header"), [("csv", 1), ("jsonl", 0)])
def test_live_rows_of_a_file_reach_a_pipe_before_the_next_frame(game, monkeypatch, format, header):
    reading, writing = os.pipe()
    os.set_blocking(reading, False)
    lines_so_far, printed = [], bytearray()

    def collect():
        with suppress(BlockingIOError):
            printed.extend(os.read(reading, 2**16))

    class Listening(toy.ColorSource):
        def observe(self, frame, believed):
            collect()
            lines_so_far.append(printed.count(b"\n"))
            return super().observe(frame, believed)

    args = ["track", str(game), "--box", BOX, "--live", "--end", "30", "--format", format]
    assert run(*args, "-o", "whole").code == 0
    toy.stand_in(monkeypatch.setattr, Listening)
    with os.fdopen(writing, "w") as pipe, redirect_stdout(pipe), pytest.raises(SystemExit):
        main([*args, "-o", "-"])
    collect()
    os.close(reading)
    assert lines_so_far == [0, *range(header + 1, header + 30)]
    assert printed == Path("whole").read_bytes()


def test_what_needs_every_frame_is_printed_once_at_the_end(game):
    for options in (["--live", "--format", "mot"], []):
        args = "track", game, "--box", BOX, *options, "-o"
        assert run(*args, "whole").code == 0
        assert run(*args, "-").out == Path("whole").read_text()


def test_a_folder_of_images_gives_json_lines():
    Path("frames").mkdir()
    for index in range(12):
        cv2.imwrite(f"frames/{index}.png", toy.image(index)[..., ::-1])
    assert run("track", "frames", "--fps", 4, "--box", BOX, "-o", "ball.jsonl").code == 0
    assert json.loads(Path("ball.jsonl").read_text().splitlines()[-1])["time"] == 2.75
    outcome = run("track", "frames", "--fps", 4, "--box", BOX, "-o", "frames/3.png")
    assert "overwrite an input" in outcome.err


def test_a_truncated_video_gives_its_rows_and_a_warning(game):
    Path("cut.mp4").write_bytes(game.read_bytes()[:-600])
    outcome = run("track", "cut.mp4", "--box", BOX)
    last = read("cut.csv")[-1]["frame"]
    assert (outcome.code, 20 < int(last) < 79) == (0, True)
    assert f"warning: cut.mp4 is truncated: it ended at frame {last}" in outcome.err


def test_standard_input_is_tracked_and_rendered(tmp_path):
    recording = toy.write_video(tmp_path / "game.mkv")
    script = "from support import toy; toy.stand_in(setattr); import stillthere.__main__"
    done = subprocess.run(
        [sys.executable, "-c", script, "track", "-", "--box", BOX, "--render", tmp_path / "a.mp4"],
        input=recording.read_bytes(),
        capture_output=True,
        cwd=Path(__file__).parents[1],
        check=True,
    )
    assert len(done.stdout.splitlines()) == 1 + toy.LENGTH
    assert stillthere.open_video(tmp_path / "a.mp4").count() > 1


@pytest.fixture(scope="module")
def bad_files(tmp_path_factory, game):
    folder = tmp_path_factory.mktemp("bad")
    (folder / "empty.mp4").touch()
    (folder / "words.mp4").write_text("Not a video.\n" * 500)
    (folder / "words.txt").write_text("Not a video.\n" * 500)
    (folder / "header.mp4").write_bytes(game.read_bytes()[:300])
    (folder / "nothing").mkdir()
    with wave.open(str(folder / "sound.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(1600))
    return folder


def check_refusal(monkeypatch, cause, *args):
    toy.stand_in(monkeypatch.setattr, lambda *_: pytest.fail("the model was loaded"))
    outcome = run("track", *args)
    first, mend = outcome.err.splitlines()
    assert (outcome.code, outcome.out, files_here()) == (1, "", [])
    assert first.startswith("error: ") and cause in first and mend


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("missing.mp4", "does not exist"),
        ("empty.mp4", "is empty"),
        ("words.mp4", "not a video"),
        ("words.txt", "not a video"),
        ("sound.wav", "not a video"),
        ("header.mp4", "not a video"),
        ("nothing", "holds no images"),
    ],
)
def test_a_bad_file_is_refused_before_the_model_loads(bad_files, monkeypatch, name, cause):
    check_refusal(monkeypatch, cause, bad_files / name, "--box", BOX, "-o", "out/ball.csv")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "nothing to track"),
        ("--box 700,40,760,90", "--box 700,40,760,90 lies outside the picture (160x120)"),
        ("--box 10,10,10,40", "no size"),
        ("--box 50,60,20,20", "no size"),
        ("--box 0.1,0.1,0.3,0.3", "no size"),
        ("--box 1,2,3", "not 4 numbers"),
        ("--box 1,2,nan,9", "not 4 numbers"),
        ("--point 160,5", "outside the picture"),
        ("--point a=5,5 --point a=6,6", "Two objects are called 'a'"),
        ("--point 5,5 " * 101, "past the limit"),
        ("--point 5,5 --holder nest=500,0,600,9", "--holder 500,0,600,9 lies outside"),
        ("--point 5,5 --frame 80", "Frame 80 is past the end"),
        ("--point 5,5 --frame -1", "from 0 up"),
        ("--point 5,5 --frame 9 --end 9", "leaves nothing to track"),
        ("--point 5,5 --fps 0", "not a frame rate"),
        ("--point 5,5 --model oracle", "oracle"),
        ("--point 5,5 --render ball.doc", "kind of video"),
        ("--point 5,5 -o .", "is a folder"),
        ("--point 5,5 -o a.csv --holders a.csv", "two outputs"),
        ("--point 5,5 -o - --resume", "needs an output file"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_option_is_refused_before_the_model_loads(game, monkeypatch, options, cause):
    check_refusal(monkeypatch, cause, game, *options.split())


@pytest.mark.parametrize("flag", ["-o", "--render", "--holders", "--sightings"])
def test_the_input_is_never_overwritten(game, monkeypatch, flag):
    check_refusal(monkeypatch, "overwrite an input", game, "--box", BOX, flag, game)


def test_a_model_that_fails_leaves_no_output(game, monkeypatch):
    def unfetchable(*_):
        raise ModelError("The model cannot be fetched.\nCheck the network.")

    toy.stand_in(monkeypatch.setattr, unfetchable)
    for command in (["track", game, "--box", BOX, "--render", "ball.mp4"], ["demo"]):
        outcome = run(*command)
        assert (outcome.code, files_here()) == (1, [])
        assert outcome.err == "error: The model cannot be fetched.\nCheck the network.\n"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_an_error_with_a_mend(game):
    outcome = run("track", game, "--box", BOX, "--end", 3, "-o", "/dev/full")
    assert (outcome.code, "Free some space" in outcome.err) == (1, True)


def test_importing_and_asking_for_help_load_nothing_heavy():
    script = f"""
import contextlib, sys, stillthere.cli
for command in [[], *([name] for name in {COMMANDS})]:
    with contextlib.suppress(SystemExit):
        stillthere.cli.main([*command, "--help"])
assert not (heavy := {{"av", "cv2", "numba", "numpy", "scipy", "torch"}} & set(sys.modules)), heavy
for name in stillthere.__all__:
    getattr(stillthere, name)
assert "torch" not in sys.modules
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Usage:") == 1 + len(COMMANDS)
