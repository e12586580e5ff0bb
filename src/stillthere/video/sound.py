"""A stretch of a file's sound, to go with its rendered pictures."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import chain, repeat
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from stillthere.video.decoding import LONGEST_PAUSE_S, open_file

SAMPLE_RATE = 48_000
CHUNK_SAMPLES = 4096
SHORTEST_PAUSE_S = 0.05

Samples = NDArray[np.float32]
"""Two channels x samples."""


@dataclass(frozen=True)
class Sound:
    """The first sound track of a file, between two of the file's own times."""

    path: Path
    start_s: float
    end_s: float
    speed: float = 1.0

    def chunks(self) -> Generator[Samples, None, None]:
        """Stereo at `SAMPLE_RATE`, without end: silence stands in wherever the file has none."""
        rate = round(SAMPLE_RATE / self.speed)
        written, silence = 0, np.zeros((2, CHUNK_SAMPLES), np.float32)
        with closing(self._timed(rate)) as timed:
            for time, samples in timed:
                if time >= self.end_s:
                    break
                place = round((time - self.start_s) * rate)
                while written < place - 1:  # Rounding may be out by one.
                    yield (pause := silence[:, : place - written])
                    written += pause.shape[1]
                samples = samples[:, written - place :] if written > place + 1 else samples
                if samples.size:
                    yield samples
                    written += samples.shape[1]
        yield from repeat(silence)

    def _timed(self, rate: int) -> Generator[tuple[float, Samples], None, None]:
        """On the clock of the pictures, which runs on where recordings were joined."""
        time: float | None = None
        offset_s, form = 0.0, None
        for frame in self._frames():
            stated = (time or 0.0) if frame.pts is None else (frame.time or 0.0) + offset_s
            if time is None or SHORTEST_PAUSE_S < stated - time < LONGEST_PAUSE_S:
                time = stated
            elif abs(stated - time) > SHORTEST_PAUSE_S:
                offset_s += time - stated
            if form != (form := (frame.format.name, frame.layout.name, frame.sample_rate)):
                resampler = av.AudioResampler("fltp", "stereo", rate)
            frame.pts = None
            for converted in resampler.resample(frame):
                yield time, np.asarray(converted.to_ndarray(), np.float32)
                time += converted.samples / rate

    def _frames(self) -> Iterator[av.AudioFrame]:
        def decoded(packet: av.Packet) -> list[av.AudioFrame]:
            with suppress(av.FFmpegError):  # Damage becomes a pause.
                return stream.decode(packet)
            return []

        with open_file(self.path) as container, suppress(av.FFmpegError, IndexError):
            stream = container.streams.audio[0]
            yield from chain.from_iterable(map(decoded, container.demux(stream)))
