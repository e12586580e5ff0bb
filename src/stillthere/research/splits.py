"""A folder in the LA-CATER layout, whoever made it.

labels/NAME_bb.json            every object's [x, y, w, h] on 300 frames
    containment_and_occlusions/    text files, with a line for each video: its name, a tab, frames
    perfect_perception/NAME.pkl    or any such folder: `bb[t]` has x1, y1, x2, y2, and `labels[t]`
                                   the class ids, of which the snitch's is 140
    scenes/NAME.json               objects, paths and moves; for the true holder and the last cell
    videos/NAME.avi                or frames/NAME/000.jpg and on; for models that need pixels
    simulation.json                in a simulated split: the settings, and the rules' version

The box measures need visibility_rate_gt_0.txt, containment_annotations.txt and
containment_with_move_annotations.txt. A pickle can run code, so only numbers and plain containers
are read from one. The readers follow the authors' code, and have not been checked against released
LA-CATER files. The scene reader has been checked against one real CATER scene.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from stillthere.core.errors import InputError
from stillthere.core.estimates import State
from stillthere.formats import lacater
from stillthere.formats.cater_files import read_json
from stillthere.formats.versions import check_stamp

if TYPE_CHECKING:
    from stillthere.video import Video

SUBTASKS = (State.VISIBLE, State.OCCLUDED, State.CONTAINED, State.CARRIED)
Subtasks = NDArray[np.int8]
"""For each frame, an index into `SUBTASKS`."""

PERFECT_PERCEPTION = "perfect_perception"
MANIFEST_KIND, MANIFEST_VERSION = "simulation", 1

_LABELS_SUFFIX = "_bb.json"


@dataclass(frozen=True, slots=True)
class Split:
    """Where a split keeps each of its files."""

    folder: Path

    @classmethod
    def open(cls, folder: Path) -> Split:
        """The split in a folder, unless it is plainly no split or an unfinished one."""
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder.\nName a split, such as test_data.")
        split = cls(folder)
        inner = sorted(path.parent for path in folder.glob("*/labels"))
        if inner and not (folder / "labels").is_dir():
            raise InputError(
                f"{folder} holds splits but is not one.\nName one of them, such as {inner[0]}."
            )
        if not split.manifest().get("complete", True):
            raise InputError(
                f"{folder} is unfinished.\nRun the same `stillthere simulate` again to complete it."
            )
        return split

    @staticmethod
    def is_at(path: Path) -> bool:
        """Whether a path is meant as a split, also where it names the folder above one."""
        patterns = f"labels/*{_LABELS_SUFFIX}", f"*_data/labels/*{_LABELS_SUFFIX}"
        return path.is_dir() and any(any(path.glob(pattern)) for pattern in patterns)

    @property
    def manifest_path(self) -> Path:
        return self.folder / "simulation.json"

    def labels_path(self, name: str) -> Path:
        return self.folder / "labels" / f"{name}{_LABELS_SUFFIX}"

    def scene_path(self, name: str) -> Path:
        return self.folder / "scenes" / f"{name}.json"

    def video_path(self, name: str) -> Path:
        return self.folder / "videos" / f"{name}.avi"

    def annotations_path(self, file_name: str) -> Path:
        return self.folder / lacater.ANNOTATIONS_FOLDER / file_name

    def manifest(self) -> dict[str, Any]:
        """How `simulate` made this split. Empty for a split from elsewhere."""
        path = self.manifest_path
        if not path.exists():
            return {}
        return check_stamp(read_json(path), MANIFEST_KIND, MANIFEST_VERSION, path)

    @property
    def has_scenes(self) -> bool:
        return bool(_stems(self.folder / "scenes", ".json"))

    @property
    def camera_moves(self) -> bool:
        return bool(self.manifest().get("moving_camera", (self.folder / "frames").is_dir()))

    def labelled_names(self) -> list[str]:
        """The videos that have a labels file, in order."""
        return _stems(self.folder / "labels", _LABELS_SUFFIX)

    def perception_folder(self, name_or_path: str | Path | None = None) -> Path:
        """A folder inside the split, or else a path. By default, the split's only perception."""
        if name_or_path is not None:
            for folder in (self.folder / name_or_path, Path(name_or_path)):
                if folder.is_dir():
                    return folder
        found = [folder for folder in sorted(self.folder.iterdir()) if _stems(folder, ".pkl")]
        if name_or_path is None and len(found) == 1:
            return found[0]
        problem = (
            f"{self.folder} has {len(found)} perception folders"
            if name_or_path is None
            else f"{name_or_path} is neither a folder in {self.folder} nor a path to one"
        )
        options = ", ".join(folder.name for folder in found) or "a folder of NAME.pkl files"
        raise InputError(f"{problem}.\nChoose with --perception: {options}.")

    def subtasks(self, perception: Path | None = None) -> dict[str, Subtasks]:
        """Every video's subtask on each frame, by name and in order.

        A video is not dropped because one of its files is lost: it belongs to the split if it has
        labels, or both annotations and a file in `perception`.
        """
        if not (names := self.labelled_names()):
            raise InputError(
                f"{self.folder / 'labels'} is missing or has no NAME{_LABELS_SUFFIX} files.\n"
                "Name a split in the LA-CATER layout, such as test_data."
            )
        files = (lacater.VISIBLE_FILE, lacater.HELD_FILE, lacater.CARRIED_FILE)
        listed = {file: lacater.read_annotations(self.annotations_path(file)) for file in files}
        if perception is not None:
            names = sorted({*names, *listed[lacater.HELD_FILE].keys() & _stems(perception, ".pkl")})
        for file, masks in listed.items():
            if absent := [name for name in names if name not in masks]:
                raise InputError(
                    f"{self.annotations_path(file)} is short: it has no line for {absent[0]}.\n"
                    "Copy or make it again."
                )
        return {name: _subtasks(*(listed[file][name] for file in files)) for name in names}

    def pictures_path(self, name: str) -> Path:
        """A video file, or the moving-camera release's folder of frames."""
        for path in (self.video_path(name), self.folder / "frames" / name):
            if path.exists():
                return path
        raise InputError(
            f"{self.video_path(name)} is missing.\nRender it with `stillthere simulate --videos`, "
            "or use --limit to keep to the videos that exist."
        )

    def open_video(self, name: str) -> Video:
        from stillthere.video import open_video

        return open_video(self.pictures_path(name), lacater.FPS)


def _stems(folder: Path, suffix: str) -> list[str]:
    # Hidden files are unfinished outputs, or the `._NAME` files that macOS adds to archives.
    names = (path.name for path in folder.glob(f"[!.]*{suffix}"))
    return sorted(name.removesuffix(suffix) for name in names)


def _subtasks(
    visible: NDArray[np.bool_], held: NDArray[np.bool_], carried: NDArray[np.bool_]
) -> Subtasks:
    states = (State.CARRIED, State.CONTAINED, State.VISIBLE)
    indices = [SUBTASKS.index(state) for state in states]
    return np.select([carried, held, visible], indices, SUBTASKS.index(State.OCCLUDED)).astype("i1")
