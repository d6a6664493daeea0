// What the judge's two stages share. Each struct has a Rust twin of the same name; a test holds their offsets equal.

// One frame of one clip.
struct Shot {
    first_pose: u32,
    pose_stride: u32,
    first_node: u32,
    node_count: u32,
    first_bone: u32,
    body: u32,
}

@group(0) @binding(0) var<storage, read> shots: array<Shot>;
// For each shot, two entries for each node. Node 0 is the stage, and joint `j` is node `j + 1`.
@group(0) @binding(1) var<storage, read_write> bones: array<vec4f>;

fn bone(shot: Shot, node: u32) -> Rigid {
    return Rigid(bones[shot.first_bone + 2u * node], bones[shot.first_bone + 2u * node + 1u].xyz);
}
