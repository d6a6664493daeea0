// The entry points for a crowd. `crowd` retargets one instance in each thread. One of the other two then writes the
// host's buffer, with a thread for each element. They are apart because a kernel may bind only eight buffers.

struct OwnJoint {
    rotation: vec4f,
    translation: vec3f,
    parent: u32,
    scale: vec3f,
    rotation_node: u32,
    inherited_scale: vec3f,
    position_node: u32,
}

struct Entry {
    inverse_bind: mat4x4f,
    joint: u32,
}

struct LocalPose {
    rotation: vec4f,
    translation: vec3f,
    scale: vec3f,
}

@group(0) @binding(8) var<storage, read> joints: array<OwnJoint>;
@group(0) @binding(9) var<storage, read> entries: array<Entry>;
@group(0) @binding(10) var<storage, read_write> poses: array<LocalPose>;
@group(0) @binding(11) var<storage, read_write> matrices: array<mat4x4f>;

// The last workgroup is filled up with moments that have no span.
fn begin_instance(instance: u32) -> bool {
    if moments[instance].span == NONE {
        return false;
    }
    begin(instance);
    return true;
}

@compute @workgroup_size(64)
fn crowd(@builtin(global_invocation_id) id: vec3u) {
    if begin_instance(id.x) {
        run_frame();
    }
}

// Takes the folded scale out again, as `Output::write_pose` does.
fn local_pose(joint: OwnJoint) -> LocalPose {
    var pose = LocalPose(joint.rotation, joint.translation, joint.scale);
    if joint.rotation_node != NONE {
        let signs = sign(joint.inherited_scale);
        pose.rotation = target_bone(joint.rotation_node).rotation * vec4f(signs * signs.x * signs.y * signs.z, 1.0);
    }
    if joint.position_node != NONE {
        pose.translation = target_bone(joint.position_node).position / joint.inherited_scale;
    }
    return pose;
}

fn matrix_of(pose: LocalPose) -> mat4x4f {
    return mat4x4f(
        vec4f(rotate(pose.rotation, vec3f(pose.scale.x, 0.0, 0.0)), 0.0),
        vec4f(rotate(pose.rotation, vec3f(0.0, pose.scale.y, 0.0)), 0.0),
        vec4f(rotate(pose.rotation, vec3f(0.0, 0.0, pose.scale.z)), 0.0),
        vec4f(pose.translation, 1.0),
    );
}

@compute @workgroup_size(64)
fn local_poses(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    if begin_instance(id.x) && id.y < span.entry_count {
        poses[id.x * groups.y + id.y] = local_pose(joints[span.first_joint + entries[span.first_entry + id.y].joint]);
    }
}

@compute @workgroup_size(64)
fn skinning_matrices(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    if begin_instance(id.x) && id.y < span.entry_count {
        let entry = entries[span.first_entry + id.y];
        var skinning = entry.inverse_bind;
        for (var index = entry.joint; index != NONE;) {
            let joint = joints[span.first_joint + index];
            skinning = matrix_of(local_pose(joint)) * skinning;
            index = joint.parent;
        }
        matrices[id.x * groups.y + id.y] = skinning;
    }
}
