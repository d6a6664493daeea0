"""Retargets a clip onto an armature inside Blender, as a new action.

Install the wheel into Blender's Python. Then, with an armature active, call
`retarget_onto(bpy.context.object, "walk.bvh")`; or from a shell:

    blender hero.blend --background --python blender.py -- walk.bvh walking_hero.blend
"""

import sys

import bpy
from mathutils import Matrix, Quaternion, Vector

import rigshift


def retarget_onto(armature: bpy.types.Object, clip_file: str, **settings: object) -> bpy.types.Action:
    """Keys a file's first clip on the armature, from the scene's first frame and at its rate."""
    bones = sorted(armature.data.bones, key=lambda bone: len(bone.parent_recursive))
    names = [bone.name for bone in bones]
    parents = [names.index(bone.parent.name) if bone.parent else -1 for bone in bones]
    rests = [(bone.parent.matrix_local.inverted() if bone.parent else Matrix()) @ bone.matrix_local for bone in bones]
    rotations = [(turn.x, turn.y, turn.z, turn.w) for turn in (rest.to_quaternion() for rest in rests)]
    rig = rigshift.Asset.from_rest(names, parents, rotations, [rest.translation for rest in rests], name=armature.name)

    scene, source = bpy.context.scene, rigshift.load(clip_file)
    target = rigshift.Target(rig, fps=scene.render.fps / scene.render.fps_base, **settings)
    clip = target.bake(source, source.clips[0])

    armature.animation_data_create().action = bpy.data.actions.new(clip.name)
    for joint, (name, rest) in enumerate(zip(names, rests, strict=True)):
        # Blender keys a bone's change from its rest, and puts w first.
        bone, from_rest = armature.pose.bones[name], rest.inverted()
        bone.rotation_mode = "QUATERNION"
        for frame in range(clip.frame_count):
            x, y, z, w = clip.poses.rotations[frame, joint]
            turn = from_rest.to_quaternion() @ Quaternion((w, x, y, z))
            turn.make_compatible(bone.rotation_quaternion)
            bone.rotation_quaternion = turn
            bone.location = from_rest @ Vector(clip.poses.translations[frame, joint])
            for channel in ("rotation_quaternion", "location"):
                bone.keyframe_insert(channel, frame=scene.frame_start + frame, group=name)
    return armature.animation_data.action


if __name__ == "__main__":
    clip_file, blend_file = sys.argv[sys.argv.index("--") + 1 :]
    retarget_onto(next(thing for thing in bpy.context.scene.objects if thing.type == "ARMATURE"), clip_file)
    bpy.ops.wm.save_as_mainfile(filepath=blend_file)
