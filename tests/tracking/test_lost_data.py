"""No run destroys what it cannot make again."""

import json
import os
import signal
import threading
from pathlib import Path

import av
import pytest
from support import toy
from support.command import run

import stillthere
from stillthere import InputError
from stillthere.batch import running
from stillthere.core.outputs import scratch_name

BALL = ("--box", ",".join(map(str, toy.BALL)))
BOXES = "frame,x1,y1,x2,y2,score\n" + "".join(f"{n},10,10,50,50,0.9\n" for n in range(3))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    toy.stand_in(monkeypatch.setattr)
    toy.write_video("x.mp4", 6)
    Path("d.csv").write_text(BOXES)


def refused(*args, kept):
    before = Path(kept).read_bytes()
    outcome = run(*args)
    assert outcome.code == 1 and Path(kept).read_bytes() == before
    return outcome.err


def pipe(length=20):
    data = toy.write_video(Path("sent.mkv"), length).read_bytes()
    if not Path("pipe").exists():
        os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_bytes, args=[data], daemon=True).start()
    return "pipe"


def test_a_users_own_table_beside_the_video_takes_force():
    Path("x.csv").write_text("timestamps\n0.1\n")
    assert "--force" in refused("track", "x.mp4", *BALL, kept="x.csv")
    assert run("track", "x.mp4", *BALL, "--force").code == 0
    assert run("track", "x.mp4", *BALL, "--end", 2).code == 0  # Now it is this video's own.
    assert len(stillthere.read_result("x.csv").frames) == 2


def test_a_users_own_meta_file_is_kept():
    Path("x.meta.json").write_text('{"rig": 4}')
    assert run("track", "x.mp4", *BALL).code == 0
    assert Path("x.meta.json").read_text() == '{"rig": 4}'
    assert stillthere.read_result("x.csv").size == toy.SIZE


@pytest.mark.parametrize("flag", ["--render", "--holders", "--sightings"])
def test_side_outputs_replace_only_their_own(flag):
    name = "side.mp4" if flag == "--render" else "side.jsonl"
    for _ in range(2):
        assert run("track", "x.mp4", *BALL, flag, name).code == 0
    Path(name).write_text("mine")
    assert "--force" in refused("track", "x.mp4", *BALL, flag, name, kept=name)


def test_an_export_replaces_neither_the_video_nor_the_project():
    run("track", "x.mp4", *BALL)
    Path("x.mp4.stillthere.json").write_text('{"objects": []}')
    refused("export", "x.csv", "-o", "x.mp4", kept="x.mp4")
    refused("export", "x.csv", "-o", "x.mp4", "--format", "csv", kept="x.mp4")
    refused("export", "x.csv", "-o", "x.mp4.stillthere.json", kept="x.mp4.stillthere.json")
    assert [run("export", "x.csv", "-o", "x.xml").code for _ in range(2)] == [0, 0]


def test_inputs_of_one_name_do_not_replace_each_others_results():
    for number in (1, 2):
        Path(f"s{number}/det").mkdir(parents=True)
        Path(f"s{number}/det/det.txt").write_text(f"1,-1,{number},5,20,20,0.9\n")
        toy.write_video(f"s{number}/night.mp4", 4 + number)
    assert run("track", "--detections", "s1/det/det.txt", "--fps", 30).code == 0
    refused("track", "--detections", "s2/det/det.txt", "--fps", 30, kept="det-tracks.csv")
    assert run("track", "s1/night.mp4", *BALL).code == 0
    refused("track", "s2/night.mp4", *BALL, kept="night.csv")


@pytest.mark.parametrize("force", [[], ["--force"]])
def test_an_input_is_known_by_any_path(force):
    args = "--detections", "d.csv", "--fps", 30, "-o", "nosuch/../d.csv"
    assert "overwrite an input" in refused("track", *args, *force, kept="d.csv")


def test_each_result_keeps_its_own_facts():
    run("track", "--detections", "d.csv", "-o", "x.csv", "--fps", 30, "--size", "640x480")
    run("track", "--detections", "d.csv", "-o", "x.txt", "--fps", 5, "--size", "100x100")
    result = stillthere.read_result("x.csv")
    assert (result.size, result.fps) == ((640, 480), 30)
    assert json.loads(Path("x.txt.meta.json").read_text())["size"] == [100, 100]


def test_an_export_as_rows_keeps_the_size():
    run("track", "x.mp4", *BALL)
    run("export", "x.csv", "-o", "y.jsonl")
    assert stillthere.read_result("y.jsonl").size == toy.SIZE


@pytest.mark.parametrize("name", ["ball.csv", "ball.jsonl"])
def test_a_stream_that_is_started_again_keeps_its_rows_and_can_add_to_them(name):
    assert run("track", pipe(), *BALL, "-o", name).code == 0
    assert "--resume" in refused("track", "pipe", *BALL, "-o", name, kept=name)
    earlier = Path(name).read_text()
    Path(name).write_text(earlier + "20,1.0,1,2")  # As a kill leaves it.
    assert run("track", pipe(10), *BALL, "-o", name, "--resume").code == 0
    assert Path(name).read_text().startswith(earlier)
    frames = stillthere.read_result(name).frames
    assert [(frame.index, frame.time) for frame in frames] == [(n, n / toy.FPS) for n in range(30)]


@pytest.mark.parametrize("is_stream", [True, False])
def test_a_second_run_on_one_output_is_refused(is_stream):
    def track(**options):
        if is_stream:
            return stillthere.track(source, toy.BALL, output="out.csv", force=True, **options)
        return stillthere.track_detections("d.csv", fps=30, output="out.csv", **options)

    def start_another(*_):
        with pytest.raises(InputError, match="Another run"):
            track()
        tries.append(True)

    tries, source = [], is_stream and pipe()
    assert len(track(progress=start_another).frames) == len(
        stillthere.read_result("out.csv").frames
    )
    assert tries


def test_a_polite_kill_ends_a_stream_with_all_its_outputs(monkeypatch):
    class Killed(toy.ColorSource):
        def observe(self, frame, believed):
            if frame.index == 8:
                signal.raise_signal(signal.SIGTERM)
            return super().observe(frame, believed)

    toy.stand_in(monkeypatch.setattr, Killed)
    more = "--render", "out.mp4", "--holders", "cups.csv", "--sightings", "seen.jsonl"
    assert run("track", pipe(), *BALL, "-o", "out.csv", *more).code == 0
    assert stillthere.read_result("out.csv").meta["complete"]
    assert stillthere.open_video("out.mp4").count() == 8
    assert len(stillthere.reason("seen.jsonl").frames) == 8
    assert len(Path("cups.csv").read_text().splitlines()) == 9


def test_a_batch_tracks_another_days_video_of_the_same_name_and_keeps_the_first(monkeypatch):
    monkeypatch.setattr(
        running, "run_isolated", lambda job, own, workers: (((o, job(o))) for o in own)
    )
    for day, first in (("day1", 0), ("day2", 8)):
        Path(day).mkdir()
        with av.open(f"{day}/cam.avi", "w") as file:
            stream = file.add_stream("rawvideo", rate=toy.FPS)
            (stream.width, stream.height), stream.pix_fmt = toy.SIZE, "bgr24"
            for index in range(first, first + 15):
                file.mux(stream.encode(av.VideoFrame.from_ndarray(toy.image(index), "rgb24")))
        assert run("batch", day, *BALL).out.startswith("1 done, 0 skipped")
    ends = [stillthere.read_result(f"results/{own}.csv").frames[-1] for own in ("cam", "cam-2")]
    assert [frame["1"].state == "visible" for frame in ends] == [True, False]
    assert run("batch", "day2", *BALL).out.startswith("0 done, 1 skipped")


@pytest.mark.parametrize("name", ["v.xlsx", "v.parquet", "yolo/"])
def test_a_name_never_gets_another_formats_contents(name):
    assert run("track", "x.mp4", *BALL, "-o", name).code == 1
    assert not Path(name).exists()


@pytest.mark.parametrize(("name", "start"), [("v.json", "{"), ("v.txt", "1,1,"), ("v.xml", "<")])
def test_a_suffix_means_the_same_in_python_as_in_the_command(name, start):
    run("track", "x.mp4", *BALL, "-o", name)
    written = Path(name).read_text()
    stillthere.track("x.mp4", toy.BALL, output=name)
    assert Path(name).read_text() == written and written.startswith(start)


def test_the_next_run_removes_what_a_kill_left():
    left = [Path(scratch_name(Path(name), "0badc0de")) for name in ("x.csv", "x.meta.json")]
    other = Path(scratch_name(Path("y.csv"), "0badc0de"))
    for path in (*left, other):
        path.write_text("half")
    assert run("track", "x.mp4", *BALL).code == 0
    assert [file.name for file in Path().glob(".*")] == [other.name]


@pytest.mark.parametrize("args", [["track", "--detections"], ["batch"], ["open"]])
def test_an_address_is_never_printed_with_its_password(args):
    outcome = run(*args, "http://admin:SECRET@camera.invalid/SECRET.csv")
    assert outcome.code == 1 and "camera.invalid" in outcome.err
    assert "SECRET" not in outcome.err + "".join(map(str, Path().rglob("*")))


@pytest.mark.parametrize("name", ["x.csv", "x.txt"])
def test_a_meta_file_that_was_left_behind_gives_no_right_to_a_users_file(name):
    assert run("track", "x.mp4", *BALL, "-o", name).code == 0
    Path(name).write_text("timestamps\n0.1\n")
    assert "--force" in refused("track", "x.mp4", *BALL, "-o", name, kept=name)


def test_resuming_a_stream_cuts_no_file_but_its_own():
    assert run("track", pipe(), *BALL, "-o", "s.csv").code == 0
    Path("s.csv").write_text("timestamps\n0.1")
    assert "--force" in refused("track", "pipe", *BALL, "-o", "s.csv", "--resume", kept="s.csv")
    assert run("track", pipe(), *BALL, "-o", "s.csv", "--resume", "--force").code == 0
    assert len(stillthere.read_result("s.csv").frames) == 20


def test_a_stream_whose_last_frame_was_cut_short_goes_on_from_the_one_before():
    both = (*BALL, "--box", "die=140,20,152,32", "-o", "s.csv")
    assert run("track", pipe(), *both).code == 0
    Path("s.csv").write_bytes(Path("s.csv").read_bytes()[:-9])
    assert run("track", pipe(), *both, "--resume").code == 0
    frames = stillthere.read_result("s.csv").frames
    assert [(frame.index, len(frame.rows)) for frame in frames] == [(n, 2) for n in range(39)]
