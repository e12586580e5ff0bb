import sys

import numpy as np
import pytest
from support.studio import body, box_of, is_red, studio

from stillthere.core.errors import InputError, StillthereError
from stillthere.simulation import blender
from stillthere.simulation.outlines import whole_boxes
from stillthere.simulation.rendering import render
from stillthere.simulation.scene import Material, Pattern, Shape, Wall, turned_about


def test_cycles_draws_what_the_labels_and_the_builtin_renderer_say():
    try:
        blender.blender_command()
    except InputError:
        pytest.skip("Blender is not installed")
    cone = body(Shape.CONE, [(-2, -1, 1), (1, 1, 1.5)], rotations=turned_about((1, 0, 0), [0, 1]))
    checks = Material((150, 150, 150), False, 0, Pattern.CHECKS, (60, 60, 60), 4.0)
    eyes = [(7.5, -6.5, 5.3), (2, -9, 4)]
    scene = studio(cone, eye=eyes, width=96, floor=checks, wall=Wall(5, checks))
    pictures = zip(render(scene, "blender"), render(scene), whole_boxes(scene)[:, 0], strict=True)
    for cycles, builtin, label in pictures:
        assert box_of(is_red(cycles)) == pytest.approx(label, abs=2)
        assert np.abs(cycles.astype(int) - builtin).mean() < 6
    assert "bpy" not in sys.modules


def test_without_blender_the_error_says_how_to_get_it(monkeypatch, tmp_path):
    monkeypatch.delenv(blender.BLENDER_VARIABLE, raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(blender, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install \"\.\[blender\]\""):
        render(studio(body()), "blender")


def test_a_setting_that_names_no_program_is_reported(monkeypatch, tmp_path):
    monkeypatch.setenv(blender.BLENDER_VARIABLE, str(tmp_path / "blender"))
    with pytest.raises(InputError, match="is not a program"):
        render(studio(body()), "blender")


def test_a_blender_that_crashes_is_quoted(monkeypatch):
    crash = [sys.executable, "-c", "raise SystemExit('out of memory')"]
    monkeypatch.setattr(blender, "blender_command", lambda: crash)
    with pytest.raises(StillthereError, match=r"(?s)frame 0.*out of memory"):
        next(render(studio(body()), "blender"))
