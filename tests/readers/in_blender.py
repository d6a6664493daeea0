"""in_blender.py FILE OUT.npz: imports a file into Blender, and saves what its armature does there."""

import sys

import bpy
import numpy as np


def main(path: str, out: str) -> None:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    # The glTF importer keeps the scene's rate; the others set it from the file.
    scene.render.fps = 30
    if path.endswith(".bvh"):
        bpy.ops.import_anim.bvh(filepath=path, update_scene_fps=True)
    elif path.endswith(".fbx"):
        bpy.ops.import_scene.fbx(filepath=path)
    elif path.endswith(".usda"):
        bpy.ops.wm.usd_import(filepath=path)
    else:
        bpy.ops.import_scene.gltf(filepath=path, disable_bone_shape=True)

    rig = next(each for each in bpy.data.objects if each.type == "ARMATURE")
    first, last = (round(frame) for frame in rig.animation_data.action.frame_range)
    frames = []
    for frame in range(first, last + 1):
        scene.frame_set(frame)
        frames.append([rig.matrix_world @ bone.matrix for bone in rig.pose.bones])
    rest = [rig.matrix_world @ bone.bone.matrix_local for bone in rig.pose.bones]
    seconds = (last - first) * scene.render.fps_base / scene.render.fps
    names = [bone.name for bone in rig.pose.bones]
    np.savez(out, names=names, rest=np.array(rest, float), frames=np.array(frames, float), seconds=seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
