from types import SimpleNamespace

import pytest
from support.command import run
from support.shapes import box_of, hurry, write_video

FIRST = ("ball", 30, 100), ("cone", 80, 50), ("cone", 150, 90), ("bar", 150, 25)


def shell_game():
    """A cone slides over the ball, carries it to the right, and leaves it there."""
    for step in range(8):
        yield ("ball", 50, 105), ("cone", 50, 35 + 8 * step)
    for x in [50] * 4 + list(range(50, 140, 9)) + [140] * 4:
        yield (("cone", x, 95),)
    for step in range(1, 9):
        yield ("ball", 140, 105), ("cone", 140, 95 - 8 * step)


@pytest.fixture(scope="package")
def taught(tmp_path_factory):
    """A detector of balls and cones, taught by the command on a frame where a bar lay unmarked."""
    folder = tmp_path_factory.mktemp("taught")
    video = write_video(folder / "first.mp4", [FIRST] * 2)
    path = folder / "shapes.safetensors"
    marks = [f"--box={thing[0]}={','.join(map(str, box_of(*thing)))}" for thing in FIRST[:3]]
    with pytest.MonkeyPatch.context() as patch:
        hurry(patch)
        outcome = run("teach", video, "--frame", 1, *marks, "-o", path)
    assert outcome.code == 0, outcome.err
    game = write_video(folder / "game.mp4", shell_game())
    return SimpleNamespace(path=path, video=video, game=game, outcome=outcome, things=FIRST)
