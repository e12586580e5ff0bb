"""Every example in README.md and docs/ is run, a page at a time and in order, in an empty folder.

What cannot run here has its reason in `NOT_RUN`, and must still pass its program's parser.
"""

import argparse
import ast
import csv
import doctest
import json
import os
import re
import runpy
import shlex
import subprocess
import tomllib
from contextlib import ExitStack
from functools import cached_property
from importlib import import_module
from itertools import pairwise
from pathlib import Path

import av
import pytest
import typer
from support.command import run
from support.examples import CHECKOUT, PAGES, Props, blocks, commands

import stillthere
from stillthere.cli import app
from stillthere.core.boxes import Size
from stillthere.tracking import project_file
from stillthere.tracking.project import Project

NOT_RUN = {
    r"stillthere (train|report)\b": "it takes hours, or reads what does",
    r"stillthere demo\b": "`make check-install` runs it, with the real model",
    r"stillthere .*--method rcnn": "it trains for many minutes, and needs an extra",
    r"stillthere .*--renderer blender": "it needs Blender",
    r"stillthere .*(camera:|/dev/video|rtsp://|--device (cuda|mps))": "it needs that hardware",
    r"python[\d.]* (benchmarks|examples|scripts)/": "it takes minutes, or needs others' data",
    r"(pip|make|export|python[\d.]* -m venv) ": "it changes the environment, or runs these tests",
    r"dask ": "it never ends, so a cluster in this process stands in",
}
WRITING = ("-o", "--output", "--render", "--holders", "--sightings", "--masks")
COUNTS = ("--train", "--val", "--test")
JOBS = ("pointing.md", "detections.md", "animals.md", "labelling.md", "papers.md")
OUTCOMES = {
    "pointing.md": lambda _: is_carried("ball.csv") and is_carried("mended.csv", by="cup"),
    "detections.md": lambda _: stillthere.read_result("tracks.csv").score("gt.txt").idf1 == 1,
    "animals.md": lambda _: measured("a", "entries", "nest") == 1,
    "labelling.md": lambda _: all(
        any(Path().glob(each)) for each in ("masks/*.png", "set/labels/val/*.txt")
    ),
    "python.md": lambda names: names["mended"].frames[40]["ball"].holders == ("cup",),
    "running.md": lambda _: is_carried("ball.csv") and is_carried("piped.csv"),
    "batch.md": lambda _: is_carried("results/cam1/night.csv", by="cup"),
}


def is_carried(path, by="2"):
    row = stillthere.read_result(path).frames[42].rows[0]
    return (row.state, row.holders) == ("carried", (by,))


def measured(*key):
    lines = csv.DictReader(Path("measures.csv").read_text().splitlines())
    (line,) = (own for own in lines if (own["target"], own["measure"], own["place"]) == key)
    return float(line["value"])


def test_every_page_with_an_outcome_is_there():
    assert set(OUTCOMES) <= {page.name for page in PAGES}


@pytest.mark.parametrize("name", JOBS)
def test_a_job_takes_at_most_five_commands(name):
    found = blocks((CHECKOUT / "docs" / name).read_text("utf-8"))
    shell = "".join(block.text for block in found if block.language == "sh")
    assert 1 <= len(list(commands(shell))) <= 5


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_work(page, small_world, monkeypatch):
    names = follow(page.read_text("utf-8"), page.name, monkeypatch)
    assert page.name not in OUTCOMES or OUTCOMES[page.name](names)


@pytest.mark.parametrize(
    "example",
    [
        "\nstillthere track game.mp4 --box 700,40,760,90",
        "sh\nstillthere simulate scenes --renderer blender --tests 1",
        "sh\nstillthere train --no-such-option",
        "sh\npython benchmarks/long_video.py --no-such-option",
        'sh\npip install ".[nothing]"',
        "sh\nmake nothing",
        "sh\nunheard-of --help",
        "python\nstillthere.Tracker(colour='red')",
        "pycon\n>>> stillthere.Box(0, 0, 2, 2).area\n5",
    ],
)
def test_a_broken_example_is_caught(example, small_world, monkeypatch):
    with pytest.raises(AssertionError, match=r"new\.md, line 2"):
        follow(f"```{example}\n```", "new.md", monkeypatch)


@pytest.mark.parametrize("command", app.COMMANDS)
def test_the_examples_in_a_commands_help_parse(command):
    text = getattr(import_module(f"stillthere.cli.{command}"), command).__doc__
    for words in commands("\n".join(re.findall(r"^ *(stillthere .*)", text, re.MULTILINE))):
        parse_stillthere(words[1:])
    assert run(command, "--help").code == 0


def follow(text, page_name, monkeypatch):
    """Do as the page says. Returns the names that its Python has made."""
    with ExitStack() as stack:
        reader = Reader(Props(text), monkeypatch, stack)
        ways = {"sh": reader.shell, "python": reader.python, "pycon": reader.prompt}
        for block in blocks(text):
            try:
                if block.language == "json":
                    check_json(block.text)
                elif block.language in ways:
                    ways[block.language](block.text)
            except (Exception, SystemExit) as error:
                raise AssertionError(f"{page_name}, line {block.line}: {error!r}") from error
        return reader.names


class Reader:
    def __init__(self, props, monkeypatch, stack):
        self.props, self.monkeypatch, self.stack = props, monkeypatch, stack
        self.never_written = {"runs"}  # Where `train` writes by default.
        # What the examples take as given.
        self.names = {"stillthere": stillthere, "BoxTracker": stillthere.BoxTracker}

    @cached_property
    def cluster(self):
        distributed = pytest.importorskip("distributed")
        places = {"host": "127.0.0.1", "protocol": "tcp", "local_directory": "dask"}
        quiet = {
            "dashboard_address": None,
            "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
        }
        started = distributed.LocalCluster(
            n_workers=1, threads_per_worker=1, processes=False, **places, **quiet
        )
        return self.stack.enter_context(started)

    def shell(self, text):
        for program, *args in commands(text):
            program = Path(program).name
            is_skipped = any(re.match(each, shlex.join([program, *args])) for each in NOT_RUN)
            if is_skipped or any(
                Path(arg).is_relative_to(p) for arg in args for p in self.never_written
            ):
                self.never_written |= {path for flag, path in pairwise(args) if flag in WRITING}
                with self.monkeypatch.context() as patch:
                    parse(program, args, patch)
            elif program == "ffmpeg":
                self.pipe_in(args[args.index("-i") + 1], args[args.index("-f") + 1])
            else:
                assert program == "stillthere", f"{program} is neither run nor in NOT_RUN"
                self.command(args)

    def command(self, args):
        parse_stillthere(args)
        pairs = list(pairwise(["stillthere", *args]))
        self.props.provide(word for flag, word in pairs if flag not in WRITING)
        args = [
            self.cluster.scheduler_address
            if flag == "--scheduler"
            else 1
            if flag in COUNTS
            else word
            for flag, word in pairs
        ]
        if "--scheduler" in args:  # Or an earlier example's videos would all be skipped.
            for rows in Path("results").rglob("*.csv"):
                rows.unlink()
        outcome = run(*args)
        assert outcome.code == 0, outcome.err

    def pipe_in(self, video, format):
        """What ffmpeg would send is on standard input."""
        self.props.provide([video])
        with av.open(video) as source, av.open("piped", "w", format=format) as piped:
            stream = piped.add_stream_from_template(source.streams.video[0])
            for packet in (packet for packet in source.demux(video=0) if packet.size):
                packet.stream = stream
                piped.mux(packet)
        before = os.dup(0)
        self.stack.callback(os.close, before)
        self.stack.callback(os.dup2, before, 0)
        with Path("piped").open("rb") as file:
            os.dup2(file.fileno(), 0)

    def python(self, text):
        tree = ast.parse(text)
        texts = [str(node.value) for node in ast.walk(tree) if isinstance(node, ast.Constant)]
        self.props.provide(each for each in texts if each.endswith(".mp4"))
        exec(compile(tree, "the example", "exec"), self.names)

    def prompt(self, text):
        test = doctest.DocTestParser().get_doctest(text, self.names, "the example", None, 0)
        assert doctest.DocTestRunner().run(test).failed == 0


def check_json(text):
    if '"objects"' in text:
        document = project_file.parse_document(text.encode(), Path("the example"))
        project_file.with_inputs(Project(), document, "the example").within(Size(640, 480))
    else:
        json.loads(text)


def parse(program, args, patch):
    if program == "stillthere":
        parse_stillthere(args)
    elif program == "make":
        subprocess.run(["make", "--dry-run", *args], cwd=CHECKOUT, check=True, capture_output=True)
    elif program == "pip":
        import_module("pip._internal.commands").create_command(args[0]).parse_args(args[1:])
        extras = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
        for named in re.findall(r"\.\[(.*?)\]", " ".join(args)):
            assert set(named.split(",")) <= set(extras["optional-dependencies"])
        assert all((CHECKOUT / path).is_file() for flag, path in pairwise(args) if flag == "-r")
    elif program == "dask":
        pytest.importorskip("distributed")
        import_module(f"distributed.cli.dask_{args[0]}").main.make_context(args[0], args[1:])
    elif program.startswith("python") and args[0] != "-m":
        parse_script(CHECKOUT / args[0], args[1:], patch)


def parse_stillthere(args):
    group = typer.main.get_command(app._build_app())
    group.commands[args[0]].make_context(args[0], list(args[1:]))


class Parsed(Exception):
    pass


def parse_script(path, args, patch):
    """Run a script for as long as it takes to read its arguments."""

    def parse_and_stop(parser, *_):
        _, unknown = parser.parse_known_args(args)
        assert not unknown
        raise Parsed

    if "parse_args(" not in path.read_text("utf-8"):
        assert not args, f"{path.name} has no parser"
        return
    patch.syspath_prepend(path.parent)
    patch.setattr(argparse.ArgumentParser, "parse_args", parse_and_stop)
    with pytest.raises(Parsed):
        runpy.run_path(str(path), run_name="__main__")
