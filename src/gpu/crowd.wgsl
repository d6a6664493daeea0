// The entry points for a crowd. `crowd` retargets one instance in each thread. One of the other two then writes the
// host's buffer, with a thread for each element. They are apart because a kernel may bind only eight buffers.

struct OutputJoint {
    rotation: vec4f,
    translation: vec3f,
    parent: u32,
    scale: vec3f,
    rotation_node: u32,
    inherited_scale: vec3f,
    position_node: u32,
}

struct OutputElement {
    inverse_bind: mat4x4f,
    joint: u32,
}

struct LocalPose {
    rotation: vec4f,
    translation: vec3f,
    scale: vec3f,
}

@group(0) @binding(8) var<storage, read> joints: array<OutputJoint>;
@group(0) @binding(9) var<storage, read> entries: array<OutputElement>;
@group(0) @binding(10) var<storage, read_write> poses: array<LocalPose>;
@group(0) @binding(11) var<storage, read_write> matrices: array<mat4x4f>;

// The last workgroup is filled up with work items that have no job.
fn begin_instance(instance: u32) -> bool {
    if items[instance].descriptor == NONE {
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
fn local_pose(joint: OutputJoint) -> LocalPose {
    var pose = LocalPose(joint.rotation, joint.translation, joint.scale);
    if joint.rotation_node != NONE {
        let signs = sign(joint.inherited_scale);
        let flip = vec4f(signs * signs.x * signs.y * signs.z, 1.0);
        pose.rotation = target_transform(joint.rotation_node).rotation * flip;
    }
    if joint.position_node != NONE {
        pose.translation = target_transform(joint.position_node).position / joint.inherited_scale;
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
    if begin_instance(id.x) && id.y < job.entry_count {
        poses[id.x * groups.y + id.y] = local_pose(joints[job.first_joint + entries[job.first_entry + id.y].joint]);
    }
}

@compute @workgroup_size(64)
fn skinning_matrices(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    if begin_instance(id.x) && id.y < job.entry_count {
        let entry = entries[job.first_entry + id.y];
        // Not model.wgsl: these matrices have scale, and each thread needs only one joint's.
        var skinning = entry.inverse_bind;
        for (var index = entry.joint; index != NONE;) {
            let joint = joints[job.first_joint + index];
            skinning = matrix_of(local_pose(joint)) * skinning;
            index = joint.parent;
        }
        matrices[id.x * groups.y + id.y] = skinning;
    }
}
