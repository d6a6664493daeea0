// Forward kinematics, one thread for each frame. Leaves each joint's move from the rest pose in `bones`.

const NO_TRACK = 0xffffffffu;

struct Node {
    rotation: vec4f,
    rest_rotation: vec4f,
    position: vec3f,
    parent: u32,
    rest_position: vec3f,
    per_unit: f32,
    rotation_track: u32,
    position_track: u32,
}

@group(0) @binding(2) var<storage, read> nodes: array<Node>;
@group(0) @binding(3) var<storage, read> poses: array<vec4f>;

fn set_bone(shot: Shot, node: u32, value: Rigid) {
    bones[shot.first_bone + 2u * node] = value.rotation;
    bones[shot.first_bone + 2u * node + 1u] = vec4f(value.position, 0.0);
}

@compute @workgroup_size(64)
fn place(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&shots) {
        return;
    }
    let shot = shots[id.x];
    set_bone(shot, 0u, Rigid(nodes[shot.first_node].rotation, vec3f(0.0)));
    for (var index = 1u; index < shot.node_count; index++) {
        let node = nodes[shot.first_node + index];
        var own = Rigid(node.rotation, node.position);
        if node.rotation_track != NO_TRACK {
            own.rotation = poses[shot.first_pose + node.rotation_track * shot.pose_stride];
        }
        if node.position_track != NO_TRACK {
            own.position = poses[shot.first_pose + node.position_track * shot.pose_stride].xyz;
        }
        set_bone(shot, index, compose(bone(shot, node.parent), Rigid(own.rotation, own.position * node.per_unit)));
    }
    for (var index = 1u; index < shot.node_count; index++) {
        let node = nodes[shot.first_node + index];
        let model = bone(shot, index);
        let turn = normalize(product(model.rotation, conjugate(node.rest_rotation)));
        set_bone(shot, index, Rigid(turn, model.position - rotate(turn, node.rest_position)));
    }
}
