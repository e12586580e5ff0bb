from fractions import Fraction

import av
import numpy as np
import PIL.Image
import pytest
from support import stripes

from stillthere import Box, Result, Row, State, TrackedFrame, open_video, render
from stillthere.core.boxes import Size
from stillthere.core.frames import Frame
from stillthere.drawing import lettering
from stillthere.drawing.rendering import live_recorder

BLACK = np.zeros((12, 180, 240, 3), np.uint8)


def bare(indices, fps=25, **facts):
    return Result([TrackedFrame(index, index / fps) for index in indices], **facts)


def with_a_beep(path, rate=44_100):
    """Three seconds, with a tone from 1.4 to 1.6 s."""
    times = np.arange(3 * rate) / rate
    tone = (np.sin(2000 * times) * (np.abs(times - 1.5) < 0.1) * 20_000).astype(np.int16)
    with av.open(str(path), "w") as container:
        pictures, sound = container.add_stream("mpeg4", 25), container.add_stream("pcm_s16le", rate)
        pictures.width, pictures.height, sound.layout = 64, 48, "mono"
        for index, part in enumerate(np.split(tone, 75)):
            samples = av.AudioFrame.from_ndarray(part[None], "s16", "mono")
            samples.sample_rate, samples.pts = rate, index * len(part)
            picture = av.VideoFrame.from_ndarray(stripes.numbered(index), "rgb24")
            container.mux([*pictures.encode(picture), *sound.encode(samples)])
        container.mux([*pictures.encode(), *sound.encode()])
    return path


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".avi"])
def test_the_sound_of_the_rendered_stretch_is_kept_in_step(tmp_path, suffix):
    output = tmp_path / f"out{suffix}"
    render(bare(range(25, 50)), with_a_beep(tmp_path / "a.mkv"), output)
    start_s = open_video(output).frame(0).time
    with av.open(str(output)) as container:
        frames = list(container.decode(audio=0))
    loud = [f.time - start_s for f in frames if np.abs(f.to_ndarray()).max() > 0.2]
    assert (loud[0], loud[-1]) == pytest.approx((0.39, 0.58), abs=0.03)
    assert sum(f.samples / f.sample_rate for f in frames) == pytest.approx(1, abs=0.05)


def test_sound_that_would_be_out_of_step_is_left_out(tmp_path):
    with pytest.warns(UserWarning, match="no sound"):
        render(bare(range(20), fps=5), with_a_beep(tmp_path / "a.mkv"), tmp_path / "out.mp4")
    with av.open(str(tmp_path / "out.mp4")) as container:
        assert not container.streams.audio


@pytest.mark.parametrize(("fps", "kept"), [(25, 12), (100, 6)])
def test_a_gif_loops_at_the_true_speed_in_the_true_colours(tmp_path, fps, kept):
    images = BLACK.copy()
    images[:] = np.array([(20 * n, 200 - 15 * n, 90) for n in range(12)])[:, None, None]
    render(bare(range(12), fps), open_video(images, fps), tmp_path / "a.gif")
    with PIL.Image.open(tmp_path / "a.gif") as gif:
        assert (gif.n_frames, gif.info["loop"]) == (kept, 0)
        for index in range(kept):
            gif.seek(index)
            assert gif.info["duration"] == 12_000 / fps / kept
            expected = images[index * 12 // kept, 0, 0].tolist()
            assert gif.convert("RGB").getpixel((9, 9)) == pytest.approx(expected, abs=3)


@pytest.mark.parametrize("wrap", [np.array, list, iter])
def test_shelters_and_zones_are_outlined_and_the_images_are_left_alone(tmp_path, wrap):
    places = {"shelters": {"hut": [20, 20, 100, 100]}, "zones": {"pond": [180, 100, 40]}}
    render(bare(range(3), meta={"settings": places}), wrap(BLACK), tmp_path / "a.mp4")
    grey = open_video(tmp_path / "a.mp4").frame(1).image.mean(axis=2)
    edges = [x for x in range(240) if grey[85, x] > 60]
    assert all(min(abs(x - edge) for edge in (20, 100, 143, 217)) <= 2 for x in edges)
    assert 4 <= len(edges) <= 8
    assert grey[23:32, 24:40].max() > 150
    assert not BLACK.any()


def test_wide_pixels_are_shown_in_shape_with_the_box_on_its_object(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    row = Row(0, 0, "", Box(20, 2, 40, 14), State.VISIBLE)
    video = stripes.encode(tmp_path / "a.mp4", 1, prepare=widen)
    render(Result([TrackedFrame(0, 0, (row,))]), video, tmp_path / "out.mp4")
    shown = open_video(tmp_path / "out.mp4")
    assert (shown.size, shown.pixel_aspect) == ((128, 48), 1)
    assert np.all(shown.frame(0).image[8, [40, 79], 1] > 130)


@pytest.mark.parametrize("ending", [KeyboardInterrupt, SystemExit])
def test_a_recording_that_is_interrupted_still_plays(tmp_path, ending):
    with pytest.raises(ending), live_recorder(tmp_path / "a.mp4") as record:
        for index in range(7):
            frame = Frame(index, index / 10, stripes.numbered(index), Size(64, 48))
            record(frame, TrackedFrame(index, index / 10))
        raise ending
    assert list(map(stripes.number_on, open_video(tmp_path / "a.mp4").frames())) == list(range(7))
    with pytest.raises(ending), live_recorder(tmp_path / "empty.mp4"):
        raise ending
    assert [file.name for file in tmp_path.iterdir()] == ["a.mp4"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("letters", ["ëЖΩ", "猫鸟鼠", "貓雞蠅", "ねコ蝿", "고양쥐"])
def test_each_letter_has_a_glyph_of_its_own_in_the_fonts_that_are_shipped(letters):
    files = {lettering._file_with(letter).name for letter in letters}
    assert files <= {"DejaVuSans.ttf", lettering.EVERYDAY_CJK_FONT.name}
    assert len({lettering.coverage(letter, 20).tobytes() for letter in f"{letters}?"}) == 4


def test_a_character_that_no_font_has_is_spelt_out_with_a_warning():
    with pytest.warns(UserWarning, match=r"U\+10FFFE"):
        drawn = lettering.coverage("a\U0010fffe", 20)
    assert np.array_equal(drawn, lettering.coverage("a[U+10FFFE]", 20))
