import io
import re
from base64 import b64decode

import av
import numpy as np
import pytest
from PIL import Image
from support.command import run
from support.results import LOST, SIZE, at, result_of

from stillthere import InputError, Result
from stillthere.video import VideoWriter

NAME = "<b>$\\mouse$"
WALK = [
    *(at(100 + 10 * n) for n in range(5)),
    *[at(150, 100, "contained", "nest")] * 10,
    *[LOST] * 2,
    *(at(400, 300 + 10 * n) for n in range(3)),
]


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """Red all over."""
    with VideoWriter(path := tmp_path_factory.mktemp("video") / "cage.mp4", SIZE, 10) as writer:
        for _ in WALK:
            writer.write(np.full((SIZE.height, SIZE.width, 3), (200, 0, 0), np.uint8))
    return path


def share_red(path):
    red, green, blue = np.moveaxis(np.asarray(Image.open(path).convert("RGB"), int), 2, 0)
    return np.mean((red > green + 80) & (abs(green - blue) < 10))


def test_the_path_is_dashed_where_hidden_and_broken_where_lost():
    lines = result_of(mouse=WALK).plot(kind="path").axes[0].lines
    xs = {line.get_linestyle(): np.nan_to_num(line.get_xdata()).tolist() for line in lines}
    assert set(xs["--"]) - {0} == {140, 150}
    assert [x for x in xs["-"] if x] == [100, 110, 120, 130, 140, 400, 400, 400]
    assert xs["-"][5] == 0


def test_the_heat_map_holds_every_second_and_peaks_where_it_stayed():
    (image,) = result_of(mouse=WALK).plot(kind="heatmap").axes[0].images
    heat = np.asarray(image.get_array())
    cell = image.get_extent()[1] / heat.shape[1]
    y, x = np.unravel_index(heat.argmax(), heat.shape)
    assert (heat.sum(), x * cell, y * cell) == (
        pytest.approx(1.8),
        150,
        pytest.approx(100, abs=cell),
    )


def test_the_timeline_has_a_bar_for_each_spell():
    axes = result_of(a=WALK, b=WALK).plot(kind="timeline", targets=["b"]).axes[0]
    bars = [path.get_extents() for bars in axes.collections for path in bars.get_paths()]
    spans = sorted((round(bar.x0, 3), round(bar.x1, 3)) for bar in bars)
    assert spans == [(0, 0.5), (0.5, 1.5), (1.5, 1.7), (1.7, 2)]
    assert [text.get_text() for text in axes.get_legend().texts] == ["visible", "contained", "lost"]


@pytest.mark.parametrize("options", [{"kind": "pie"}, {"targets": ["rat"]}, {"path": "plot.doc"}])
def test_a_plot_that_cannot_be_made_is_refused(options):
    with pytest.raises(InputError):
        result_of(mouse=WALK).plot(**options)


def test_the_commands_draw_on_the_video_wherever_it_is_now(tmp_path, video):
    result_of(meta={"source": "moved.mp4"}, **{NAME: WALK}).save(rows := tmp_path / "rows.csv")
    outcome = run("plot", rows, "--kind", "path", "--zone", f"{NAME}=300,300,50")
    assert (outcome.code, "--video" in outcome.err) == (0, True)
    assert share_red(tmp_path / "rows-path.png") == 0
    assert run("plot", rows, "--video", video).code == 0
    assert run("review", rows, "--video", video).code == 0
    assert min(share_red(tmp_path / f"rows-{name}.png") for name in ("plot", "review")) > 0.3


def test_a_notebook_shows_the_story_a_timeline_and_a_small_video(video):
    html = result_of(meta={"source": str(video)}, **{NAME: WALK})._repr_html_()
    assert "&lt;b&gt;$\\mouse$: 0.5 s covered by nest" in html
    picture, film = (io.BytesIO(b64decode(text)) for text in re.findall(r'base64,([^"]+)', html))
    assert Image.open(picture).format == "PNG"
    with av.open(film) as container:
        assert [frame.width for frame in container.decode(video=0)] == [480] * len(WALK)


def test_a_notebook_does_without_the_video_and_without_rows():
    html = result_of(meta={"source": "https://example.invalid/cage"}, mouse=WALK)._repr_html_()
    assert "<img" in html and "<video" not in html
    assert "Nothing was tracked" in Result([])._repr_html_()
