"""The examples in the pages on tracking, run on the toy game at 640x480."""

import re
import shlex
from pathlib import Path

import pytest
from support import toy
from support.command import run

import stillthere
from stillthere.core.boxes import Size
from stillthere.video import VideoWriter

DOCS = Path(__file__).parents[2] / "docs"


def examples(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
    assert found
    return found


@pytest.fixture(autouse=True)
def beside_the_game(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    toy.stand_in(monkeypatch.setattr)
    with VideoWriter("game.mp4", Size(640, 480), toy.FPS) as writer:
        for index in range(toy.LENGTH):
            writer.write(toy.image(index).repeat(4, axis=0).repeat(4, axis=1))


def test_the_commands_follow_the_ball():
    for example in examples("tracking.md", "sh") + examples("long-and-live.md", "sh"):
        _, *args = shlex.split(example)
        outcome = run(*args)
        assert outcome.code == 0, outcome.err
        result = stillthere.read_result(args[args.index("-o") + 1])
        assert result.frames[42].rows[0].state == "carried"


def test_the_python_examples_run_in_order():
    names = {}
    for example in examples("python.md", "python"):
        exec(example, names)
    assert names["mended"].frames[40]["ball"].holders == ("2",)
    assert names["ball"].state == "visible"
