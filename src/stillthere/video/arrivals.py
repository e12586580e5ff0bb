"""A camera that sends bare JPEGs, which only the clock can time."""

from __future__ import annotations

import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from itertools import chain
from typing import cast

import av
from av.container import InputContainer

from stillthere.video.base import ahead
from stillthere.video.decoding import DECODER_LIMITS, usual_fps

PACKETS_AHEAD = 512
MEASURING_S = 0.25
BURST_S = 0.01
SHORTEST_STEP_S = 1e-4


def has_no_times(container: InputContainer) -> bool:
    """FFmpeg makes up 25 frames a second for these."""
    name = container.format.name
    return name in ("mpjpeg", "mjpeg", "image2pipe") or name.endswith("_pipe")


class Arrivals:
    """Its own thread notes when each picture comes, however busy the tracker is.

    It takes the container over, and waits for a few pictures to measure their rate.
    """

    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        self.failure: str | None = None
        self.fps = usual_fps(stream)
        self._codec = stream.codec_context.name
        self._packets = ahead(self._receive(container, stream), PACKETS_AHEAD)
        self._first = self._measure()

    def __iter__(self) -> Iterator[tuple[float, av.VideoFrame]]:
        decoder = cast(av.VideoCodecContext, av.CodecContext.create(self._codec, "r"))
        decoder.options, decoder.thread_count = dict(DECODER_LIMITS), 1
        last = 0.0
        for seconds, data in chain(self._first, self._packets):
            pictures = []
            with suppress(av.FFmpegError):
                pictures = decoder.decode(av.Packet(data))
            for picture in pictures:
                last = max(seconds, last + SHORTEST_STEP_S)
                yield last, picture

    def close(self) -> None:
        self._packets.close()

    def _receive(
        self, container: InputContainer, stream: av.VideoStream
    ) -> Generator[tuple[float, bytes], None, None]:
        with closing(container):
            try:
                for packet in container.demux(stream):
                    if packet.size:
                        yield time.perf_counter(), bytes(packet)
            except av.FFmpegError as error:
                self.failure = error.strerror

    def _measure(self) -> list[tuple[float, bytes]]:
        times, packets = [], []
        for seconds, data in self._packets:
            times.append(seconds)
            packets.append(data)
            if len(times) > 2 and seconds - times[0] >= MEASURING_S:
                break
        # What FFmpeg read while it opened the stream comes all at once, and late.
        held = sum(seconds - times[0] < BURST_S for seconds in times) - 1
        if held < len(times) - 1:
            self.fps = (len(times) - 1 - held) / (times[-1] - times[held])
        times[:held] = [times[held] - (held - index) / self.fps for index in range(held)]
        return list(zip(times, packets, strict=True))
