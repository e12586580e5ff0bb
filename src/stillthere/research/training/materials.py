"""Which boxes each of the paper's three settings trains on."""

from __future__ import annotations

from pathlib import Path

from stillthere.core.errors import InputError
from stillthere.research.simulating import split_folder
from stillthere.research.splits import PERFECT_PERCEPTION, Split
from stillthere.research.training.detector_errors import DetectorErrors
from stillthere.research.training.lessons import Material
from stillthere.research.training.recipes import Setting
from stillthere.simulation.cater import Part


def choose_materials(
    data: Path,
    setting: Setting,
    *,
    perception: str | None = None,
    errors: str | Path | None = None,
    limits: tuple[int | None, int | None] = (None, None),
) -> tuple[Material, Material]:
    """For training and for validation. `errors` is a detector's perception of some of val_data."""
    folders = [split_folder(data, part) for part in (Part.TRAIN, Part.VAL)]
    if absent := [folder for folder in folders if not folder.is_dir()]:
        raise InputError(
            f"{data} has no {absent[0].name}.\n"
            f"Make both splits with: stillthere simulate {data} --train 9300 --val 300"
        )
    if perception and errors:
        raise InputError("--perception does not go with --errors.\nLeave one out.")
    if setting is Setting.PERFECT and errors:
        raise InputError("Perfect perception has no errors.\nGive --setting detector or visible.")
    if setting is not Setting.PERFECT and not (perception or errors):
        raise InputError(
            f"The setting {setting} trains on a detector's boxes.\nName them with --perception, or "
            "draw their errors with --errors from what it found in a few videos of val_data."
        )
    splits = [Split.open(folder) for folder in folders]
    drawn = None
    if errors:
        drawn = DetectorErrors.measure(splits[1], splits[1].perception_folder(errors))
    training, validation = (
        Material(split, split.perception_folder(perception or PERFECT_PERCEPTION), drawn, limit)
        for split, limit in zip(splits, limits, strict=True)
    )
    return training, validation
