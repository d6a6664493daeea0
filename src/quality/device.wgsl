// What the judge's two shaders share. Each struct has a Rust twin of the same name; a test holds their offsets equal.

// One frame of one clip.
struct JudgedFrame {
    first_pose: u32,
    pose_stride: u32,
    first_node: u32,
    node_count: u32,
    first_scratch: u32,
    body: u32,
}

@group(0) @binding(0) var<storage, read> judged_frames: array<JudgedFrame>;
// For each frame, a rotation and a position for each node. Node 0 is canonical space, and joint `j` is node `j + 1`.
@group(0) @binding(1) var<storage, read_write> scratch: array<vec4f>;

fn scratch_transform(frame: JudgedFrame, node: u32) -> Rigid {
    return Rigid(scratch[frame.first_scratch + 2u * node], scratch[frame.first_scratch + 2u * node + 1u].xyz);
}
