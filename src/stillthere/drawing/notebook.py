"""A result as a notebook shows it: its story, its timeline and a small video."""

from __future__ import annotations

import tempfile
from base64 import b64encode
from contextlib import closing, suppress
from html import escape
from itertools import dropwhile
from pathlib import Path

from stillthere.core.errors import InputError
from stillthere.drawing.overlay import draw_overlay
from stillthere.drawing.pen import Pen
from stillthere.drawing.plots import plot
from stillthere.results.footage import find_video
from stillthere.results.result import Result
from stillthere.video import Video, VideoWriter
from stillthere.video.base import shrunk_size

LONGEST_SIDE_PX = 480
MOST_FRAMES = 450
"""The video is stored in the notebook, and made each time that the result is shown."""
CRF = 30


def as_html(result: Result) -> str:
    parts = [f"<p><b>{escape(repr(result).strip('<>'))}</b></p><pre>{escape(result.story())}</pre>"]
    if result.targets:
        timeline = _address("image/png", plot(result, kind="timeline")._repr_png_())
        parts.append(
            f'<img alt="Each target\'s state over time" style="max-width:100%" {timeline}>'
        )
        # The story and the timeline are still worth showing when the video has been cut short.
        with suppress(InputError):
            if video := find_video(result):
                parts.append(_player(result, video))
    return f"<div>{''.join(parts)}</div>"


def _player(result: Result, video: Video) -> str:
    """All of a short result. Of a long one, the part around the first thing that happens."""
    first, end = result.frames[0].index, result.frames[-1].index + 1
    events = result.events()
    start = (
        max(min(events[0].first_frame - MOST_FRAMES // 5, end - MOST_FRAMES), first)
        if events
        else first
    )
    stop = min(start + MOST_FRAMES, end)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "preview.mp4"
        _write_preview(result, video, start, stop, path)
        player = f"<video controls muted loop {_address('video/mp4', path.read_bytes())}></video>"
    note = f"Frames {start} to {stop - 1}. <code>stillthere.render</code> writes them all."
    return f"<p>{player}</p>" + (f"<p>{note}</p>" if stop - start < end - first else "")


def _write_preview(result: Result, video: Video, start: int, stop: int, path: Path) -> None:
    size = shrunk_size(video.size, LONGEST_SIDE_PX)
    pen, tracked_frames = Pen(size), dropwhile(lambda each: each.index < start, result.frames)
    tracked = next(tracked_frames)
    scale = size.width / video.size.width, size.height / video.size.height
    with (
        VideoWriter(path, size, video.fps, crf=CRF) as writer,
        closing(video.frames(start, stop, longest_side=LONGEST_SIDE_PX)) as frames,
    ):
        for frame in frames:
            image = frame.image.copy()
            if frame.index == tracked.index:
                draw_overlay(image, tracked, pen, scale=scale)
                tracked = next(tracked_frames, tracked)
            writer.write(image, frame.time)


def _address(media_type: str, content: bytes) -> str:
    return f'src="data:{media_type};base64,{b64encode(content).decode()}"'
