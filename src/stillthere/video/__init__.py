"""Decode and encode: files, folders of images and live streams."""

from stillthere.video.base import Video, VideoWarning
from stillthere.video.opening import open_video
from stillthere.video.writer import VideoWriter

__all__ = ["Video", "VideoWarning", "VideoWriter", "open_video"]
