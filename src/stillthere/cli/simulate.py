"""`stillthere simulate`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from stillthere.cli.progress import progress_bars
from stillthere.cli.workers import Processes, Scheduler, choose_workers
from stillthere.core.errors import InputError


def simulate(
    folder: Annotated[
        Path, Argument(metavar="FOLDER", help="Where train_data, val_data and test_data go.")
    ],
    train: Annotated[int | None, Option(metavar="N", min=0, help="Training scenes.")] = None,
    val: Annotated[int | None, Option(metavar="N", min=0, help="Validation scenes.")] = None,
    test: Annotated[int | None, Option(metavar="N", min=0, help="Test scenes.")] = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="Another seed, other scenes.")] = 0,
    moving_camera: Annotated[
        bool, Option("--moving-camera", help="Move the camera to a new pose every 30 frames.")
    ] = False,
    all_moves: Annotated[
        bool, Option("--all-moves", help="Move all objects at once, rather than two at a time.")
    ] = False,
    videos: Annotated[bool, Option("--videos", help="Also render the scenes.")] = False,
    renderer: Annotated[
        str | None,
        Option(metavar="NAME", help="builtin, or blender (needs the extra). Implies --videos."),
    ] = None,
    workers: Processes = None,
    scheduler: Scheduler = None,
) -> None:
    """Make LA-CATER scenes with exact labels, by the paper's rules.

    LA-CATER is the data set of "Learning Object Permanence from Video" (Shamsian and others, 2020).
    With none of --train, --val and --test, it makes the paper's 9,300, 3,327 and 1,371.
    Run it again to go on after an interruption, or to add scenes or videos.

    \b
    stillthere simulate lacater --test 100 --videos
    """
    from stillthere.research import simulating
    from stillthere.simulation.cater import Part, WorldSettings

    where = choose_workers(workers, scheduler)
    asked = {Part.TRAIN: train, Part.VAL: val, Part.TEST: test}
    counts = {part: count for part, count in asked.items() if count}
    if all(count is None for count in asked.values()):
        counts = simulating.PAPER_COUNTS
    elif not counts:
        raise InputError("No scenes were asked for.\nGive --train, --val or --test 1 or more.")
    renderer = renderer or ("builtin" if videos else None)

    plans = {
        simulating.split_folder(folder, part): WorldSettings(part, seed, moving_camera, all_moves)
        for part in counts
    }
    for split, settings in plans.items():
        simulating.check_destination(split, settings, renderer)
    with progress_bars() as progress:
        for split, settings in plans.items():
            count = counts[settings.part]
            place = split.absolute() if scheduler else split
            simulating.simulate_split(
                place, settings, count, renderer=renderer, workers=where, progress=progress
            )
    print(*plans, sep="\n")
