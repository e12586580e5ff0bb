"""Write the video with the result drawn on it."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

from stillthere.core.boxes import Size
from stillthere.core.errors import InputError
from stillthere.core.frames import Frame, Image
from stillthere.core.outputs import AnyPath
from stillthere.core.progress import Progress
from stillthere.core.regions import Region
from stillthere.core.rows import TrackedFrame
from stillthere.drawing.overlay import draw_masks, draw_overlay, draw_regions
from stillthere.drawing.pen import Pen
from stillthere.drawing.timeline import Timeline
from stillthere.formats.claims import Origin, claim
from stillthere.results.events import find_spells
from stillthere.results.exports.options import require_masks
from stillthere.results.result import Result
from stillthere.video import Video, VideoSource, VideoWriter, open_video
from stillthere.video.base import resized, shrunk_size
from stillthere.video.file import VideoFile
from stillthere.video.sound import Sound
from stillthere.video.writer import encoding_for

CRF = 20
NOMINAL_LIVE_FPS = 30.0
LONGEST_GIF_SIDE = 800
MOST_SOUND_STRETCH = 0.02


def render(
    result: Result,
    video: VideoSource,
    path: AnyPath,
    *,
    masks: bool = False,
    progress: Progress | None = None,
    force: bool = False,
) -> None:
    """Draw a result on the frames of its video that it covers, and write them to `path`.

    Seen targets have solid boxes and hidden ones dashed; holders, shelters and zones are outlined;
    a timeline runs along the foot. The suffix picks the codec: .mp4, .mov, .mkv, .avi or .gif.
    All but .gif keep the sound. `masks` tints the pixels in view, and outlines the hidden ones.
    """
    if masks:
        require_masks(result)
    # The rows have the true times, so any rate will do to open a folder.
    is_folder = isinstance(video, str | os.PathLike) and Path(video).is_dir()
    video = open_video(video, result.fps or (NOMINAL_LIVE_FPS if is_folder else None))
    with claim([path], Origin.of(result.meta), inputs=video.files, force=force):
        _render(result, video, path, masks, progress)


def _render(
    result: Result, video: Video, path: AnyPath, masks: bool, progress: Progress | None
) -> None:
    if result.size not in (None, video.size):
        raise InputError(
            f"The size of {video.name}, {video.size.width}x{video.size.height}, is not the size "
            "that this result was tracked at.\nRender it on its own video."
        )
    if not result.frames:
        raise InputError("The result has no frames to draw.\nTrack the video first.")
    first, last = result.frames[0], result.frames[-1]
    pen = Pen(_shown_size(video.size, video.pixel_aspect, path))
    scale = pen.size.width / video.size.width, pen.size.height / video.size.height
    shelters, zones = result.shelters, result.zones
    spells = find_spells(result.frames, result.fps)
    timeline = Timeline(spells, pen) if spells else None
    floor = timeline.top if timeline else None
    tracked_frames = iter(result.frames)
    tracked = next(tracked_frames)
    time = first.time
    sound, fps = _sound(video, first, last, path), _mean_fps(first, last, video.fps)
    with (
        VideoWriter(path, pen.size, fps, crf=CRF, sound=sound) as writer,
        closing(video.frames(first.index, last.index + 1)) as frames,
    ):
        for done, frame in enumerate(frames, 1):
            image = resized(frame.image, pen.size)
            draw_regions(image, shelters, zones, pen, scale=scale, floor=floor)
            # A frame with no rows is drawn bare.
            time = tracked.time if frame.index == tracked.index else time + 1 / fps
            if frame.index == tracked.index:
                if masks:
                    draw_masks(image, tracked, pen)
                draw_overlay(image, tracked, pen, scale=scale, floor=floor)
                tracked = next(tracked_frames, tracked)
            if timeline:
                timeline.draw(image, time)
            writer.write(image, time)
            if progress:
                progress("rendering", done, last.index + 1 - first.index)


def _mean_fps(first: TrackedFrame, last: TrackedFrame, usual: float) -> float:
    """What gives the video its true length in a format that has one rate throughout."""
    steps, length_s = last.index - first.index, last.time - first.time
    return steps / length_s if length_s > 0 and abs(steps - length_s * usual) > 0.5 else usual


def _shown_size(size: Size, pixel_aspect: float, path: AnyPath) -> Size:
    """In square pixels, so that the drawing is in shape too."""
    shown = Size(max(round(size.width * pixel_aspect), 1), size.height)
    if shown != size:
        shown = Size(shown.width + shown.width % 2, shown.height)
    return shrunk_size(shown, LONGEST_GIF_SIDE if encoding_for(path).codec == "gif" else None)


def _sound(video: Video, first: TrackedFrame, last: TrackedFrame, path: AnyPath) -> Sound | None:
    if not (isinstance(video, VideoFile) and video.has_sound and encoding_for(path).sound_codec):
        return None
    start_s, last_s = video.stored_time(first.index), video.stored_time(last.index)
    sound = Sound(video.path, start_s, last_s + 1 / video.fps)
    stored_s, shown_s = last_s - start_s, last.time - first.time
    if abs(stored_s - shown_s) <= 1 / video.fps:
        return sound
    if abs(stored_s - shown_s) <= MOST_SOUND_STRETCH * shown_s:  # As from 29.97 to 30.
        return replace(sound, speed=stored_s / shown_s)
    warnings.warn(
        f"{path} has no sound: the result runs at another rate than {video.name}.", stacklevel=4
    )
    return None


@contextmanager
def live_recorder(
    path: AnyPath,
    *,
    pixel_aspect: float = 1.0,
    masks: bool = False,
    shelters: Mapping[str, Region] | None = None,
    zones: Mapping[str, Region] | None = None,
) -> Iterator[Callable[[Frame, TrackedFrame], None]]:
    """Records a stream's frames as they are tracked, at the working size, with no timeline.

    Ctrl-C and `SystemExit` are how a live run ends, so they too leave a finished file.
    """
    files = ExitStack()
    tools: tuple[VideoWriter, Pen] | None = None

    def write(image: Image, frame: Frame, tracked: TrackedFrame) -> None:
        nonlocal tools
        if tools is None:
            size = _shown_size(Size(image.shape[1], image.shape[0]), pixel_aspect, path)
            writer = VideoWriter(path, size, NOMINAL_LIVE_FPS, crf=CRF)
            tools = files.enter_context(writer), Pen(size)
        writer, pen = tools
        image = resized(image, pen.size)
        scale = pen.size.width / frame.size.width, pen.size.height / frame.size.height
        draw_regions(image, shelters or {}, zones or {}, pen, scale=scale)
        if masks:
            draw_masks(image, tracked, pen)
        draw_overlay(image, tracked, pen, scale=scale)
        writer.write(image, frame.time)

    def record(frame: Frame, tracked: TrackedFrame) -> None:
        # The source may still hold this picture.
        encoder.submit(write, frame.image.copy(), frame, tracked).result()

    with files:
        try:
            # Signals reach the main thread only, so none can cut a frame off half written.
            with ThreadPoolExecutor(1, "recorder") as encoder:
                yield record
        except (KeyboardInterrupt, SystemExit):
            files.close()
            raise
