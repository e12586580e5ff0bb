"""Decode and encode: files, folders of images, arrays and live streams."""

from stillthere.video.base import Video, VideoWarning
from stillthere.video.opening import VideoSource, open_video
from stillthere.video.writer import VideoWriter

__all__ = ["Video", "VideoSource", "VideoWarning", "VideoWriter", "open_video"]
