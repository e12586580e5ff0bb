"""`stillthere train`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from stillthere.cli.progress import progress_bars
from stillthere.core.installation import require_torch

# fmt: off
Preset = Annotated[Literal["quick", "long", "paper"], Option(help=(
    "quick takes minutes on a CPU, and long makes the shipped OPNet. "
    "paper has the paper's sizes and schedule, and takes many hours without a GPU."))]
Steps = Annotated[int | None, Option(metavar="N", min=1, help=(
    "Train for this many batches, in place of the preset's."))]
Device = Annotated[str, Option(metavar="NAME", help="auto, cpu or cuda.")]
# fmt: on


def train(
    data: Annotated[Path, Argument(metavar="DATA", help="A folder with train_data and val_data.")],
    model: Annotated[
        str,
        Option(metavar="NAME", help="opnet, opnet-mlp, lstm, nonlinear-lstm or transformer-lstm."),
    ] = "opnet",
    setting: Annotated[
        Literal["perfect", "detector", "visible"],
        Option(
            help="Perfect perception, a detector's boxes, or those with labels on visible frames "
            "only. The last two need --perception or --errors."
        ),
    ] = "perfect",
    preset: Preset = "quick",
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FOLDER", help="[default: runs/MODEL-SETTING-PRESET]"),
    ] = None,
    perception: Annotated[
        str | None, Option(metavar="NAME", help="The boxes to train on: a folder in both splits.")
    ] = None,
    errors: Annotated[
        str | None,
        Option(
            metavar="FOLDER",
            help="A detector's perception of a few videos of val_data. Training then uses true "
            "boxes with errors drawn from those.",
        ),
    ] = None,
    is_cone: Annotated[
        bool, Option("--is-cone", help="Give an OPNet the authors' sixth number in each row.")
    ] = False,
    steps: Steps = None,
    limit: Annotated[
        int | None, Option(metavar="N", min=1, help="Use only the first N videos of each split.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", min=0, max=2**32, help="For another run.")] = 0,
    device: Device = "auto",
) -> None:
    """Train OPNet or one of its baselines on LA-CATER scenes.

    It writes weights.safetensors, learning curves and a checkpoint. Run the same command again to
    go on after an interruption.
    """
    require_torch("stillthere train")
    import shutil

    from stillthere.research.training import run
    from stillthere.research.training.lessons import open_lessons, prepare_lessons
    from stillthere.research.training.materials import choose_materials
    from stillthere.research.training.recipes import Setting, make_recipe

    recipe = make_recipe(preset, model, Setting(setting), is_cone=is_cone, seed=seed, steps=steps)
    folder = output or Path("runs") / f"{model}{'-is-cone' * is_cone}-{setting}-{preset}"
    run.check_folder(folder, recipe)
    where = run.training_device(device)
    materials = choose_materials(
        data, recipe.setting, perception=perception, errors=errors, limits=(limit, limit)
    )
    cache = folder / ".lessons"
    with progress_bars() as progress:
        files = [prepare_lessons(material, cache, progress=progress) for material in materials]
        training, validation = map(open_lessons, files)
        weights = run.train(recipe, training, validation, folder, where, progress)
    shutil.rmtree(cache, ignore_errors=True)
    print(weights)
