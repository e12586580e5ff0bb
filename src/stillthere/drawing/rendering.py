"""Write the video with the result drawn on it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

from stillthere.core.boxes import Size
from stillthere.core.errors import InputError
from stillthere.core.frames import Frame
from stillthere.core.outputs import AnyPath
from stillthere.core.progress import Progress
from stillthere.core.rows import TrackedFrame
from stillthere.drawing.overlay import draw_overlay
from stillthere.drawing.pen import Pen
from stillthere.drawing.timeline import Timeline
from stillthere.formats.claims import Origin, claim
from stillthere.results.events import find_spells
from stillthere.results.result import Result
from stillthere.video import Video, VideoWriter, open_video

CRF = 20
NOMINAL_LIVE_FPS = 30.0


def render(
    result: Result,
    video: AnyPath | Video,
    path: AnyPath,
    *,
    progress: Progress | None = None,
    force: bool = False,
) -> None:
    """Draw a result on the frames of its video that it covers, and write them to `path`.

    Seen targets have solid boxes and hidden ones dashed; holders are outlined; a timeline runs
    along the foot. The suffix picks the codec: .mp4, .mov, .mkv or .avi.
    """
    if not isinstance(video, Video):
        # The rows have the true times, so any rate will do to open a folder.
        video = open_video(video, result.fps or NOMINAL_LIVE_FPS)
    with claim([path], Origin.of(result.meta), inputs=[video.path], force=force):
        _render(result, video, path, progress)


def _render(result: Result, video: Video, path: AnyPath, progress: Progress | None) -> None:
    if result.size not in (None, video.size):
        raise InputError(
            f"{video.path} is {video.size.width}x{video.size.height}, which is not the size that "
            "this result was tracked at.\nRender it on its own video."
        )
    if not result.frames:
        raise InputError("The result has no frames to draw.\nTrack the video first.")
    first, last = result.frames[0], result.frames[-1]
    pen = Pen(video.size)
    spells = find_spells(result.frames, result.fps)
    timeline = Timeline(spells, pen) if spells else None
    tracked_frames = iter(result.frames)
    tracked = next(tracked_frames)
    time = first.time
    with (
        VideoWriter(path, video.size, video.fps, crf=CRF) as writer,
        closing(video.frames(first.index, last.index + 1)) as frames,
    ):
        for done, frame in enumerate(frames, 1):
            # A frame with no rows is drawn bare.
            time = tracked.time if frame.index == tracked.index else time + 1 / video.fps
            if frame.index == tracked.index:
                draw_overlay(frame.image, tracked, pen, floor=timeline.top if timeline else None)
                tracked = next(tracked_frames, tracked)
            if timeline:
                timeline.draw(frame.image, time)
            writer.write(frame.image, time)
            if progress:
                progress("rendering", done, last.index + 1 - first.index)


@contextmanager
def live_recorder(path: AnyPath) -> Iterator[Callable[[Frame, TrackedFrame], None]]:
    """Records a stream's frames as they are tracked, at the working size, with no timeline."""
    with ExitStack() as stack:
        tools: tuple[VideoWriter, Pen] | None = None

        def record(frame: Frame, tracked: TrackedFrame) -> None:
            nonlocal tools
            image = frame.image.copy()  # The source may still hold this picture.
            size = Size(image.shape[1], image.shape[0])
            if tools is None:
                writer = VideoWriter(path, size, NOMINAL_LIVE_FPS, crf=CRF)
                tools = stack.enter_context(writer), Pen(size)
            writer, pen = tools
            draw_overlay(image, tracked, pen, scale=size.width / frame.size.width)
            writer.write(image, frame.time)

        yield record
