"""The scenes, videos and detector's boxes that a report needs. What exists is kept."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from stillthere.core.progress import Progress
from stillthere.research.detecting import write_perception
from stillthere.research.simulating import PAPER_COUNTS, simulate_split, split_folder
from stillthere.research.splits import Split
from stillthere.research.training.lessons import Material
from stillthere.research.training.materials import choose_materials
from stillthere.research.training.recipes import Setting
from stillthere.simulation.cater import Part, WorldSettings

_VALIDATION_SCENES = 300
_VIDEOS_FOR_ERRORS = 20


@dataclass(frozen=True, slots=True)
class Plan:
    """What a report is asked for."""

    folder: Path
    data: Path
    preset: str = "quick"
    steps: int | None = None
    videos: int = 200
    """Of the test split, for whatever needs pixels."""
    limit: int | None = None
    """On the scenes of every split."""
    detector: Path | None = None
    perception: str | None = None
    """A folder in every split with a detector's boxes, which then takes the detector's place."""
    device: str = "cpu"

    def split(self, part: Part) -> Split:
        return Split.open(split_folder(self.data, part))

    def scene_count(self, part: Part) -> int:
        is_cut = part is Part.VAL and self.preset != "paper"
        usual = _VALIDATION_SCENES if is_cut else PAPER_COUNTS[part]
        return min(usual, self.limit or usual)

    def video_count(self, part: Part) -> int:
        wanted = {Part.TEST: self.videos, Part.VAL: 0 if self.perception else _VIDEOS_FOR_ERRORS}
        return min(wanted.get(part, 0), self.scene_count(part))

    def detected(self, part: Part) -> Path:
        if self.perception:
            return self.split(part).perception_folder(self.perception)
        return (self.folder / "perception" / part).absolute()

    def materials(self, setting: Setting) -> tuple[Material, Material]:
        limits = self.scene_count(Part.TRAIN), self.scene_count(Part.VAL)
        if setting is Setting.PERFECT:
            return choose_materials(self.data, setting, limits=limits)
        errors = None if self.perception else self.detected(Part.VAL)
        return choose_materials(
            self.data, setting, perception=self.perception, errors=errors, limits=limits
        )


def make_inputs(plan: Plan, workers: int | None, progress: Progress) -> None:
    for part in Part:
        _make_split(plan, part, workers, progress)
    if plan.perception:
        for part in Part:
            plan.detected(part)
        return
    detector = plan.detector or _taught(plan, progress)
    for part in (Part.VAL, Part.TEST):
        split, folder, count = plan.split(part), plan.detected(part), plan.video_count(part)
        write_perception(split, detector, folder, limit=count, workers=workers, progress=progress)


def _make_split(plan: Plan, part: Part, workers: int | None, progress: Progress) -> None:
    """A split from elsewhere is used as it is, and one of ours goes on with its own settings."""
    folder = split_folder(plan.data, part)
    made = Split(folder).manifest()
    if folder.exists() and not made:
        return
    own = {key: made[key] for key in ("seed", "moving_camera", "all_moves") if key in made}
    settings, renderer = WorldSettings(part, **own), made.get("renderer") or "builtin"
    simulate_split(folder, settings, plan.scene_count(part), workers=workers, progress=progress)
    if count := plan.video_count(part):
        simulate_split(
            folder, settings, count, renderer=renderer, workers=workers, progress=progress
        )


def _taught(plan: Plan, progress: Progress) -> Path:
    from stillthere.detection.teaching import teach_from
    from stillthere.research.rendered_examples import TRAINING_SCENES, training_examples
    from stillthere.research.split_examples import split_examples

    path, split = plan.folder / "detector.safetensors", plan.split(Part.TRAIN)
    if path.exists():
        return path
    if split.manifest():
        examples = training_examples(min(TRAINING_SCENES, plan.scene_count(Part.TRAIN)))
    else:
        examples = split_examples(split, plan.limit, progress)
    teach_from(examples, output=path, progress=progress)
    return path
