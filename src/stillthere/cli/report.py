"""`stillthere report`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from stillthere.cli.progress import progress_bars
from stillthere.cli.train import Device, Preset, Steps
from stillthere.cli.workers import Processes
from stillthere.core.errors import InputError
from stillthere.core.installation import require_torch


def report(
    folder: Annotated[
        Path, Argument(metavar="[FOLDER]", help="For the report and all that it needs.")
    ] = Path("report"),
    data: Annotated[
        Path | None,
        Option(
            metavar="FOLDER",
            help="With train_data, val_data and test_data. What is missing is simulated.  "
            "[default: FOLDER/data]",
        ),
    ] = None,
    preset: Preset = "quick",
    detector: Annotated[
        Path | None,
        Option(metavar="FILE", help="A detector of LA-CATER's classes. By default one is taught."),
    ] = None,
    perception: Annotated[
        str | None,
        Option(metavar="NAME", help="A folder in every split that has a detector's boxes already."),
    ] = None,
    videos: Annotated[
        int, Option(metavar="N", min=1, help="Test videos to render and to run the detector on.")
    ] = 200,
    limit: Annotated[
        int | None, Option(metavar="N", min=1, help="Use at most N scenes of each split.")
    ] = None,
    steps: Steps = None,
    device: Device = "auto",
    workers: Processes = None,
) -> None:
    """Redo the tables and figures of "Learning Object Permanence from Video".

    It simulates, teaches, trains and scores whatever is missing, which from nothing takes over an
    hour on two cores. Run it again to go on after an interruption.
    """
    from stillthere.detection.loading import detector_file

    if detector and perception:
        raise InputError("--detector does not go with --perception.\nLeave one out.")
    if detector and not detector_file(detector).is_file():
        raise InputError(f"{detector} is not a file.\nName what `stillthere teach` wrote.")
    require_torch("stillthere report")
    from stillthere.research.report.inputs import Plan
    from stillthere.research.report.making import make_report
    from stillthere.research.training.run import training_device

    data, device = data or folder / "data", training_device(device)
    plan = Plan(folder, data, preset, steps, videos, limit, detector, perception, device)
    with progress_bars() as progress:
        print(make_report(plan, workers, progress))
