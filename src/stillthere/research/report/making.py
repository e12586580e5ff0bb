"""Trains and scores whatever a report's folder lacks, and then writes the report."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

from stillthere.batch.executor import run_jobs
from stillthere.core.errors import InputError
from stillthere.core.outputs import atomic_text
from stillthere.core.progress import Progress, no_progress
from stillthere.formats.cater_files import read_json
from stillthere.formats.versions import check_stamp, stamp
from stillthere.reasoning.learned.architectures import TITLES
from stillthere.research.evaluation import Trial, evaluate
from stillthere.research.models import Model
from stillthere.research.report import comparison, figures
from stillthere.research.report.entries import Entry, all_entries
from stillthere.research.report.inputs import Plan, make_inputs
from stillthere.research.report.tables import report_text
from stillthere.research.splits import PERFECT_PERCEPTION
from stillthere.research.summaries import Summary, summarize
from stillthere.research.training import run
from stillthere.research.training.lessons import open_lessons, prepare_lessons
from stillthere.research.training.recipes import Recipe, Setting, make_recipe
from stillthere.simulation.cater import Part

Result = TypeVar("Result")
_KIND, _VERSION = "report", 1
_COMPARED = ("belief", "opnet", "opnet-mlp", "transformer-lstm", "lstm", "heuristic")


def make_report(plan: Plan, workers: int | None = None, progress: Progress = no_progress) -> Path:
    """Gives the page with the tables."""
    entries = all_entries()
    learners = [entry for entry in entries if entry.is_trained_here]
    for entry in learners:
        run.check_folder(_run_folder(plan, entry), _recipe(plan, entry))
    _claim(plan.folder)
    make_inputs(plan, workers, progress)

    lessons = {
        setting: [
            prepare_lessons(material, plan.folder / "lessons", workers, progress)
            for material in plan.materials(setting)
        ]
        for setting in Setting
    }
    trainers = workers if plan.device == "cpu" else 1
    _for_each(partial(_train, plan, lessons), learners, "models trained", trainers, progress)
    summaries = _for_each(partial(_score, plan), entries, "models scored", workers, progress)
    scores = dict(zip(entries, summaries, strict=True))

    figures.map_curves(scores, plan.folder / "map.png")
    figures.scatter_plots(scores, plan.folder / "videos.png")
    opnet = Entry(Setting.PERFECT, "opnet")
    figures.attention(
        _trial(plan, opnet), _most_carried(scores[opnet]), plan.folder / "attention.png"
    )
    compared = [Entry(Setting.DETECTOR, model) for model in _COMPARED]
    comparison.side_by_side(
        {entry.model: _trial(plan, entry) for entry in compared},
        _most_carried(scores[compared[0]])[0],
        plan.folder / "side-by-side.mp4",
    )
    detector = f"`{plan.detector.name}`" if plan.detector else "taught on the training split"
    with atomic_text(plan.folder / "report.md") as file:
        file.write(report_text(scores, None if plan.perception else detector))
    return plan.folder / "report.md"


def _claim(folder: Path) -> None:
    path = folder / "report.json"
    if path.exists():
        check_stamp(read_json(path), _KIND, _VERSION, path)
    elif folder.is_file() or any(folder.glob("[!.]*")):
        raise InputError(f"{folder} holds something other than a report.\nChoose another folder.")
    with atomic_text(path) as file:
        file.write(json.dumps(stamp(_KIND, _VERSION)) + "\n")


def _for_each(
    job: Callable[[Entry], Result],
    entries: Sequence[Entry],
    stage: str,
    workers: int | None,
    progress: Progress,
) -> list[Result]:
    results: list[Result] = []
    progress(stage, 0, len(entries))
    with closing(run_jobs(job, entries, workers=workers)) as finished:
        for result in finished:
            results.append(result)
            progress(stage, len(results), len(entries))
    return results


def _recipe(plan: Plan, entry: Entry) -> Recipe:
    is_cone = entry.variant == "is-cone"
    return make_recipe(plan.preset, entry.model, entry.setting, is_cone=is_cone, steps=plan.steps)


def _run_folder(plan: Plan, entry: Entry) -> Path:
    return plan.folder / "runs" / f"{entry.name}-{plan.preset}"


def _train(plan: Plan, lessons: dict[Setting, list[Path]], entry: Entry) -> Path:
    training, validation = map(open_lessons, lessons[entry.setting])
    folder = _run_folder(plan, entry)
    return run.train(_recipe(plan, entry), training, validation, folder, plan.device)


def _trial(plan: Plan, entry: Entry) -> Trial:
    split = plan.split(Part.TEST)
    weights = _run_folder(plan, entry) / run.WEIGHTS if entry.is_trained_here else None
    # A network only looks back, and is faster when it is given the whole video at once.
    live = entry.variant != "hindsight" and entry.model not in TITLES
    model = Model(entry.model, live, weights)
    if entry.setting is Setting.PERFECT:
        return Trial(split, split.perception_folder(PERFECT_PERCEPTION), model)
    has_cells = entry.setting is Setting.DETECTOR and split.has_scenes and not split.camera_moves
    return Trial(split, plan.detected(Part.TEST), model, snitch_task=has_cells)


def _score(plan: Plan, entry: Entry) -> Summary:
    trial, path = _trial(plan, entry), plan.folder / "scores" / f"{entry.name}.json"
    has_all = entry.setting is Setting.PERFECT or plan.perception
    is_whole = has_all and not trial.model.needs_pixels
    count = plan.scene_count(Part.TEST) if is_whole else plan.video_count(Part.TEST)
    trained = trial.model.trained
    newest = max((file.stat().st_mtime_ns for file in trial.perception.glob("*.pkl")), default=0)
    revision = trained.revision if trained else version("stillthere")
    source = [revision, str(trial.perception.resolve()), newest, count]
    if path.exists() and isinstance(kept := read_json(path), dict) and kept.get("of") == source:
        return kept
    summary = summarize(trial, evaluate(trial, limit=count, workers=1))
    summary |= {"of": source, "training": trained and trained.training}
    with atomic_text(path) as file:
        file.write(json.dumps(summary, allow_nan=False))
    return summary


def _most_carried(summary: Summary) -> list[str]:
    """The videos to show are chosen by their labels, not by how well any model does on them."""
    return [row["video"] for row in sorted(summary["videos"], key=lambda r: -r["carried_frames"])]
