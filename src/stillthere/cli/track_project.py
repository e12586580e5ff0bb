"""`stillthere track PROJECT`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from stillthere.cli.progress import progress_bars

if TYPE_CHECKING:
    from stillthere.results.result import Result


def run_project(
    path: str, output: str | None, format: str, others: list[Path | None], device: str
) -> tuple[Result, str, str]:
    """The result, the video's path, and the output, which is by default named after the video."""
    from stillthere.core.outputs import check_outputs
    from stillthere.results.exports import FORMATS
    from stillthere.tracking.projects.file import read_project
    from stillthere.tracking.projects.running import track_project
    from stillthere.tracking.run import check_run

    video = read_project(Path(path))[0].video
    output = output or FORMATS[format].file_name(video.stem)
    check_run(video, output, False, others)
    check_outputs([None if output == "-" else output, *others], [path])
    with progress_bars() as report:
        return track_project(path, device=device, progress=report), str(video), output
