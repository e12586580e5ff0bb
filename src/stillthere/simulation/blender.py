"""Renders a scene with Blender's Cycles.

Blender is under the GPL, so it runs as a separate program: it gets the scene as a file, and
answers each frame's number with a picture.

The first of these is used: STILLTHERE_BLENDER (Blender 4.2 or later, or a Python that has bpy), bpy
in this environment, or `blender` on the PATH. The extra installs bpy on Python 3.13 only, because
its wheels for 3.11 need NumPy 1. There, give it an environment of its own:

    python3.11 -m venv ~/bpy && ~/bpy/bin/pip install bpy
    export STILLTHERE_BLENDER=~/bpy/bin/python

It has been run with the bpy 4.5 and 5.3 wheels, and not with the Blender program.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np

from stillthere.core.errors import InputError, StillthereError
from stillthere.core.frames import Image
from stillthere.simulation.meshes import mesh_of
from stillthere.simulation.patterns import pattern_tiles
from stillthere.simulation.pinhole import Floats
from stillthere.simulation.scene import POOL_DEPTH, Material, Pattern, Scene, Shape, linear

BLENDER_VARIABLE = "STILLTHERE_BLENDER"
_SCRIPT = Path(__file__).with_name("blender_script.py")
_SAMPLES = 32
_DRAWN = "stillthere: drawn"
_HOW_TO_GET_IT = (
    'On Python 3.13, install it from the checkout with: pip install ".[blender]"\n'
    f"Otherwise set {BLENDER_VARIABLE} to a Blender program (4.2 or later), "
    "or to the Python of another environment that has bpy."
)


def render_in_blender(scene: Scene, frames: Sequence[int]) -> Iterator[Image]:
    """A missing Blender is reported at once, not when the first picture is asked for."""
    return _converse(blender_command(), scene, frames)


def blender_command() -> list[str]:
    """The command that runs the script: by the environment variable, the extra, or the PATH."""
    named = os.environ.get(BLENDER_VARIABLE)
    if named:
        program = shutil.which(named)
        if program is None:
            raise InputError(f"{BLENDER_VARIABLE}={named} is not a program.\n{_HOW_TO_GET_IT}")
    else:
        program = sys.executable if find_spec("bpy") else shutil.which("blender")
        if program is None:
            raise InputError(f"The blender renderer needs Blender.\n{_HOW_TO_GET_IT}")
    if Path(program).name.lower().startswith("python"):
        return [program, "-P", str(_SCRIPT)]
    quiet = ["--background", "--factory-startup", "--python-exit-code", "1"]
    return [program, *quiet, "--python", str(_SCRIPT), "--"]


def _converse(command: list[str], scene: Scene, frames: Sequence[int]) -> Iterator[Image]:
    with TemporaryDirectory(prefix="stillthere-") as folder:
        job, picture = Path(folder, "scene.json"), Path(folder, "frame.png")
        job.write_text(json.dumps(_describe(scene, picture), default=np.ndarray.tolist), "utf-8")
        blender = subprocess.Popen(
            [*command, str(job)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
        )
        with blender:
            try:
                for frame in frames:
                    yield _ask_for(blender, frame, picture)
            finally:
                blender.kill()


def _ask_for(blender: subprocess.Popen[bytes], frame: int, picture: Path) -> Image:
    assert blender.stdin is not None and blender.stdout is not None
    with suppress(OSError):  # if it has stopped, its output says why
        blender.stdin.write(b"%d\n" % frame)
    last_lines: deque[str] = deque(maxlen=6)
    for line in blender.stdout:
        last_lines.append(line.decode(errors="replace"))
        if _DRAWN in last_lines[-1]:
            image = cv2.imdecode(np.fromfile(picture, np.uint8), cv2.IMREAD_COLOR)
            return np.ascontiguousarray(np.asarray(image, np.uint8)[..., ::-1])
    raise StillthereError(
        f"Blender stopped before it drew frame {frame}. Its last words:\n{''.join(last_lines)}"
        f"Check that Blender is installed and runs. {_HOW_TO_GET_IT}"
    )


def _describe(scene: Scene, picture: Path) -> dict[str, Any]:
    camera = scene.camera
    materials = [scene.floor, *(body.material for body in scene.bodies)]
    materials += [scene.wall.material] if scene.wall else []
    used = {material.pattern for material in materials} - {Pattern.PLAIN}
    return {
        "picture": str(picture),
        "drawn": _DRAWN,
        "samples": _SAMPLES,
        "size": camera.size,
        "focal_px": camera.focal_px,
        # Blender's camera looks along its -z, with y up.
        "camera": _poses(camera.positions, camera.axes.transpose(0, 2, 1) * (1, -1, -1)),
        "shutter": scene.shutter,
        "ambient": scene.ambient,
        "pool": {"radius": scene.pool_radius, "depth": POOL_DEPTH},
        "patterns": {name: pattern_tiles()[list(Pattern).index(name)] for name in used},
        "floor": _material(scene.floor),
        "wall": scene.wall and {"y": scene.wall.y, "material": _material(scene.wall.material)},
        "lights": [
            {
                "direction": light.direction,
                "strength": light.strength,
                "color": linear(light.color),
                "softness": light.softness,
            }
            for light in scene.lights
        ],
        "bodies": [
            {
                "name": body.name,
                "mesh": mesh_of(body)._asdict(),
                "bevel": 0.06 * min(body.extent[:2]) * (body.shape in (Shape.CUBE, Shape.CYLINDER)),
                "material": _material(body.material),
                "poses": _poses(body.positions, body.rotations),
            }
            for body in scene.bodies
        ],
    }


def _poses(positions: Floats, rotations: Floats | None) -> Floats:
    """4 x 4 matrices: one a frame, or just one if they are all the same."""
    poses = np.tile(np.eye(4), (len(positions), 1, 1))
    poses[:, :3, 3] = positions
    if rotations is not None:
        poses[:, :3, :3] = rotations
    return poses[:1] if (poses == poses[0]).all() else poses


def _material(material: Material) -> dict[str, Any]:
    return {
        "color": linear(material.color),
        "second_color": linear(material.second_color),
        "pattern": None if material.pattern is Pattern.PLAIN else material.pattern,
        "pattern_size": material.pattern_size,
        "metal": material.metal,
        "gloss": material.gloss,
    }
