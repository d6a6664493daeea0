import runpy
from pathlib import Path

import pytest

bpy = pytest.importorskip("bpy")


def play(armature, frames):
    heads = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        heads += [(armature.matrix_world @ bone.head) for bone in sorted(armature.pose.bones, key=lambda b: b.name)]
    return heads


def imported(file):
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.scene.render.fps, bpy.context.scene.frame_start = 30, 0
    bpy.ops.import_scene.gltf(filepath=str(file))
    return next(thing for thing in bpy.context.scene.objects if thing.type == "ARMATURE")


@pytest.mark.parametrize("name", ["lanky", "stocky"])
def test_the_example_moves_an_armature_as_the_command_lines_file_does(name, command, demo, walk_file, tmp_path):
    character, frames = demo / "characters" / f"{name}.glb", range(0, 100, 9)
    command("run", walk_file, "--target", character, "--with-mesh", "--out", tmp_path)
    expected = play(imported(tmp_path / "walk.glb"), frames)

    armature = imported(character)
    runpy.run_path(str(Path(__file__).parents[1] / "examples" / "blender.py"))["retarget_onto"](armature, walk_file)
    assert max((one - other).length for one, other in zip(expected, play(armature, frames), strict=True)) < 1e-3
