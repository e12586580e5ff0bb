"""What a file's packets say, where its header cannot be trusted."""

from __future__ import annotations

import statistics
from contextlib import suppress
from itertools import islice, pairwise
from pathlib import Path

import av
from av.container import InputContainer

from stillthere.video.decoding import open_file, pick_stream, usual_fps


def is_whole_riff(path: Path) -> bool:
    """Whether its parts end where the file does, as they do once the index is written."""
    end = 0
    with path.open("rb") as file:
        while (header := file.read(8)).startswith(b"RIFF"):
            end = file.seek(end + 8 + int.from_bytes(header[4:], "little"))
    return end == path.stat().st_size


def packet_stamps(path: Path) -> list[int]:
    """The timestamps of all the pictures, in order. It reads the file, and decodes nothing."""
    stamps: list[int] = []
    with open_file(path) as container, suppress(av.FFmpegError, IndexError):
        for packet in container.demux(pick_stream(container, path)):
            if packet.size and packet.pts is not None and not packet.is_discard:
                stamps.append(packet.pts)
    return sorted(stamps)


def measured_fps(container: InputContainer, stream: av.VideoStream) -> float:
    """The header's rate, unless the next packets' timestamps plainly say otherwise."""
    stated = usual_fps(stream)
    stamps: set[int] = set()
    with suppress(av.FFmpegError, IndexError):
        stamps.update(p.pts for p in islice(container.demux(stream), 24) if p.pts is not None)
    if len(stamps) < 8 or not stream.time_base:
        return stated
    step = statistics.median(later - earlier for earlier, later in pairwise(sorted(stamps)))
    measured = 1 / (step * float(stream.time_base))
    return stated if 0.75 < measured / stated < 1.33 else measured
