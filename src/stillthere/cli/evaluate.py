"""`stillthere evaluate`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from stillthere.cli.progress import progress_bars
from stillthere.cli.workers import Processes, Scheduler, choose_workers


def evaluate(
    split: Annotated[
        Path, Argument(metavar="SPLIT", help="A folder in the LA-CATER layout, such as test_data.")
    ],
    model: Annotated[
        str,
        Option(
            metavar="NAME",
            help="belief, last-seen, heuristic, tracker (needs videos), opnet, opnet-mlp, lstm, "
            "nonlinear-lstm or transformer-lstm.",
        ),
    ] = "belief",
    perception: Annotated[
        str | None,
        Option(
            metavar="FOLDER",
            help="The boxes that the model sees: a folder in SPLIT, or a path. "
            "Not needed if SPLIT has only one.",
        ),
    ] = None,
    live: Annotated[bool, Option("--live", help="Let no frame use later ones.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print everything as one JSON object.")] = False,
    rows: Annotated[
        Path | None, Option("--rows", "-o", metavar="FILE", help="Write a CSV row for each video.")
    ] = None,
    jitter: Annotated[
        float, Option(metavar="PX", help="Add Gaussian noise to each coordinate of each box.")
    ] = 0.0,
    drop: Annotated[
        float, Option(metavar="SHARE", help="Drop this share of the boxes, such as 0.03.")
    ] = 0.0,
    seed: Annotated[int, Option(metavar="N", help="The seed of --jitter and --drop.")] = 0,
    snitch: Annotated[
        bool, Option("--snitch", help="Also score CATER's task: the snitch's last floor cell.")
    ] = False,
    cells: Annotated[
        Path | None,
        Option(metavar="FILE", help="Take the videos and true cells from a CATER task list."),
    ] = None,
    weights: Annotated[
        Path | None,
        Option(
            metavar="PATH",
            help="For a learned model, a file in place of the shipped one. For tracker, a folder "
            "of DaSiamRPN's ONNX files, without which it is CSRT.",
        ),
    ] = None,
    limit: Annotated[int | None, Option(metavar="N", help="Score only the first N videos.")] = None,
    workers: Processes = None,
    scheduler: Scheduler = None,
) -> None:
    """Score where a model puts the snitch on LA-CATER scenes, by the paper's measures.

    A split is a folder of labelled scenes, such as one that `stillthere simulate` makes. The model
    sees only its perception: the boxes of the objects in view on each frame.

    \b
    stillthere evaluate lacater/test_data --model opnet --perception perfect_perception --live
    """
    from stillthere.core.outputs import atomic_text, check_outputs
    from stillthere.research import evaluation, summaries
    from stillthere.research.models import Model
    from stillthere.research.perceptions import Noise
    from stillthere.research.splits import Split

    where = choose_workers(workers, scheduler)
    # A cluster's workers run in other folders.
    place = Path.absolute if scheduler else Path
    opened = Split.open(place(split))
    trial = evaluation.Trial(
        opened,
        place(opened.perception_folder(perception)),
        Model(model, live, weights and place(weights)),
        Noise(jitter, drop, seed),
        snitch_task=snitch,
        task_list=cells and place(cells),
    )
    if rows is not None:
        check_outputs([rows], trial.input_files())
    with progress_bars() as progress:
        scores = evaluation.evaluate(trial, limit=limit, workers=where, progress=progress)
    summary = summaries.summarize(trial, scores)
    if rows is not None:
        with atomic_text(rows) as file:
            summaries.write_rows(summary, file)
    print(json.dumps(summary, allow_nan=False) if as_json else summaries.as_text(summary))
