"""Runs inside Blender, as a program of its own. The package never imports this file.

It builds the scene in the file named by its last argument, then draws each frame whose number
arrives on standard input.
"""

from __future__ import annotations

import json
import math
import sys
from pathlib import Path
from typing import Any

Description = dict[str, Any]
_ENDLESS = 500.0
_SENSOR_MM = 36.0


class Studio:
    def __init__(self, bpy: Any, mathutils: Any, job: Description) -> None:
        bpy.ops.wm.read_factory_settings(use_empty=True)
        self._bpy, self._maths, self._job = bpy, mathutils, job
        self._scene = bpy.context.scene
        self._patterns = {name: self._image(name, rows) for name, rows in job["patterns"].items()}
        self._set_up_cycles()
        self._add_camera()
        self._add_lights()
        self._add_backdrop()
        for body in job["bodies"]:
            thing = self._add_mesh(body["name"], body["mesh"], self._material(body["material"]))
            if body["bevel"]:
                bevel = thing.modifiers.new("bevel", "BEVEL")
                bevel.width, bevel.segments, bevel.harden_normals = body["bevel"], 3, True
            self._animate(thing, body["poses"])

    def draw(self, frame: int) -> None:
        self._scene.frame_set(frame)
        self._bpy.ops.render.render(write_still=True)

    def _set_up_cycles(self) -> None:
        job, render, cycles = self._job, self._scene.render, self._scene.cycles
        render.engine, render.filepath = "CYCLES", job["picture"]
        render.resolution_x, render.resolution_y = job["size"]
        render.resolution_percentage, render.use_persistent_data = 100, True
        render.use_motion_blur, render.motion_blur_shutter = job["shutter"] > 0, job["shutter"]
        cycles.samples, cycles.max_bounces = job["samples"], 4
        cycles.caustics_reflective = cycles.caustics_refractive = False
        # Some Linux distributions build Blender without its denoiser.
        cycles.use_denoising = bool(cycles.denoiser)
        self._scene.view_settings.view_transform = "Standard"

    def _add(self, name: str, content: Any) -> Any:
        thing = self._bpy.data.objects.new(name, content)
        thing.rotation_mode = "QUATERNION"
        self._scene.collection.objects.link(thing)
        return thing

    def _animate(self, thing: Any, poses: list[Any]) -> None:
        for frame, pose in enumerate(poses):
            thing.location, turn, _ = self._maths.Matrix(pose).decompose()
            # q and -q are one pose, but a blur between them would spin the body right round.
            turn.make_compatible(thing.rotation_quaternion)
            thing.rotation_quaternion = turn
            if len(poses) > 1:
                thing.keyframe_insert("location", frame=frame)
                thing.keyframe_insert("rotation_quaternion", frame=frame)

    def _add_camera(self) -> None:
        camera = self._bpy.data.cameras.new("camera")
        camera.sensor_fit, camera.sensor_width = "HORIZONTAL", _SENSOR_MM
        camera.lens = self._job["focal_px"] * _SENSOR_MM / self._job["size"][0]
        camera.clip_end = 4 * _ENDLESS
        self._scene.camera = self._add("camera", camera)
        self._animate(self._scene.camera, self._job["camera"])

    def _add_lights(self) -> None:
        self._scene.world = self._bpy.data.worlds.new("sky")
        self._scene.world.use_nodes = True
        sky = self._scene.world.node_tree.nodes["Background"]
        sky.inputs["Color"].default_value = (*[self._job["ambient"]] * 3, 1)
        for light in self._job["lights"]:
            sun = self._bpy.data.lights.new("lamp", "SUN")
            sun.energy, sun.color = math.pi * light["strength"], light["color"]
            sun.angle = 2 * light["softness"]
            facing = self._maths.Vector(light["direction"]).to_track_quat("Z", "Y")
            self._add("lamp", sun).rotation_quaternion = facing

    def _add_backdrop(self) -> None:
        square = [
            (-_ENDLESS, -_ENDLESS),
            (_ENDLESS, -_ENDLESS),
            (_ENDLESS, _ENDLESS),
            (-_ENDLESS, _ENDLESS),
        ]
        planes = [("floor", [(u, v, 0.0) for u, v in square], self._job["floor"])]
        if wall := self._job["wall"]:
            planes.append(("wall", [(u, wall["y"], v) for u, v in square], wall["material"]))
        for name, vertices, paint in planes:
            places = [(u / paint["pattern_size"], v / paint["pattern_size"]) for u, v in square]
            mesh = {"vertices": vertices, "faces": [(0, 1, 2, 3)], "pattern_places": [places]}
            plane = self._add_mesh(name, mesh, self._material(paint, pooled=True))
            # An endless wall would shut out half of the sky.
            plane.visible_shadow = plane.visible_diffuse = name == "floor"

    def _add_mesh(self, name: str, shape: Description, material: Any) -> Any:
        mesh = self._bpy.data.meshes.new(name)
        mesh.from_pydata(shape["vertices"], [], shape["faces"], shade_flat=False)
        mesh.set_sharp_from_angle(angle=math.radians(40))
        places = [value for face in shape["pattern_places"] for place in face for value in place]
        mesh.uv_layers.new().data.foreach_set("uv", places)
        mesh.materials.append(material)
        return self._add(name, mesh)

    def _image(self, name: str, rows: list[list[float]]) -> Any:
        image = self._bpy.data.images.new(
            name, len(rows), len(rows), float_buffer=True, is_data=True
        )
        image.pixels = [
            value for row in rows for share in row for value in (share, share, share, 1)
        ]
        return image

    def _material(self, paint: Description, pooled: bool = False) -> Any:
        material = self._bpy.data.materials.new("paint")
        material.use_nodes = True
        tree = material.node_tree
        share: Any = 0.0
        if paint["pattern"]:
            texture = tree.nodes.new("ShaderNodeTexImage")
            texture.image = self._patterns[paint["pattern"]]
            share = texture.outputs["Color"]
        color = _node(
            tree, "MixRGB", "MIX", share, (*paint["color"], 1), (*paint["second_color"], 1)
        )
        if pooled:
            radius, depth = self._job["pool"]["radius"], self._job["pool"]["depth"]
            place = tree.nodes.new("ShaderNodeNewGeometry").outputs["Position"]
            away = _node(tree, "VectorMath", "DOT_PRODUCT", place, place, output="Value")
            far = _node(tree, "Math", "DIVIDE", away, _node(tree, "Math", "ADD", away, radius**2))
            color = _node(tree, "MixRGB", "MULTIPLY", far, color, (*[1 - depth] * 3, 1))
        inputs = tree.nodes["Principled BSDF"].inputs
        tree.links.new(color, inputs["Base Color"])
        inputs["Metallic"].default_value = float(paint["metal"])
        inputs["Roughness"].default_value = 0.25 if paint["metal"] else 0.7 - 0.45 * paint["gloss"]
        inputs["Specular IOR Level"].default_value = 0.0 if pooled else 0.2 + 0.3 * paint["gloss"]
        return material


def _node(tree: Any, kind: str, operation: str, *inputs: Any, output: str | int = 0) -> Any:
    """Add a shader node. Each input is a constant or another node's output."""
    node = tree.nodes.new(f"ShaderNode{kind}")
    setattr(node, "blend_type" if kind == "MixRGB" else "operation", operation)
    for socket, value in zip(node.inputs, inputs, strict=False):
        if isinstance(value, int | float | tuple):
            socket.default_value = value
        else:
            tree.links.new(value, socket)
    return node.outputs[output]


def main() -> None:
    import bpy
    import mathutils

    job = json.loads(Path(sys.argv[-1]).read_text("utf-8"))
    studio = Studio(bpy, mathutils, job)
    for line in sys.stdin:
        studio.draw(int(line))
        print(job["drawn"], flush=True)


if __name__ == "__main__":
    main()
