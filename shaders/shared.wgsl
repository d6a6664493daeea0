// The structs and buffers that every stage shares. Each struct has a Rust twin of the same name, in
// src/program or src/gpu/layout.rs, which documents its fields; a test holds their offsets equal.

const NONE = 0xffffffffu;

// The bits of a source entry's `w`: whether the track has more than one key.
const ROTATIONS_MOVE = 1u;
const OFFSETS_MOVE = 2u;

const OP_SHIFT = 0u;
const OP_REACH = 1u;
const OP_CARRY = 2u;
const OP_PIN = 3u;

struct Moment {
    span: u32,
    column: u32,
    key: u32,
    fraction: f32,
    frame: u32,
    frame_fraction: f32,
}

struct Span {
    source_turn: vec4f,
    shift: vec3f,
    columns: u32,
    first_source: u32,
    source_count: u32,
    first_target: u32,
    target_count: u32,
    first_travel: u32,
    first_op: u32,
    op_count: u32,
    first_cue: u32,
    first_track: u32,
    track_count: u32,
    first_bone: u32,
    first_result: u32,
    frame_count: u32,
    first_joint: u32,
    first_entry: u32,
    entry_count: u32,
}

struct TargetNode {
    rotation: vec4f,
    from_first: vec4f,
    from_second: vec4f,
    offset: vec3f,
    parent: u32,
    twist_axis: vec3f,
    share: f32,
    first: u32,
    second: u32,
    travel: u32,
    joint: u32,
}

struct Travel {
    rest_gap: vec3f,
    target_base: u32,
    scale: vec3f,
    source_base: u32,
    anchor: vec3f,
    padding: u32,
    source_ends: vec2u,
    more_padding: vec2u,
}

struct FlatOp {
    rotation: vec4f,
    vector: vec3f,
    amount: f32,
    nodes: vec3u,
    cue: u32,
    kind: u32,
}

struct Cue {
    rotation: vec4f,
    position: vec3f,
    swivel: f32,
}

@group(0) @binding(0) var<storage, read> moments: array<Moment>;
@group(0) @binding(1) var<storage, read> spans: array<Span>;
// Source entries (parent node, first rotation key, first offset key or NONE, bits) and result tracks (row of `bones`).
@group(0) @binding(2) var<storage, read> tables: array<vec4u>;
@group(0) @binding(3) var<storage, read> target_nodes: array<TargetNode>;
@group(0) @binding(4) var<storage, read> travels: array<Travel>;
@group(0) @binding(5) var<storage, read> ops: array<FlatOp>;
// [track][key], and cues as [cue][rotation, then position and swivel][frame].
@group(0) @binding(6) var<storage, read> keys: array<vec4f>;
// [row][column] for each span, so that neighbouring threads touch neighbouring memory.
@group(0) @binding(7) var<storage, read_write> bones: array<vec4f>;

// What this thread works on. An entry point sets both with `begin` before it calls a stage.
var<private> moment: Moment;
var<private> span: Span;

fn begin(thread: u32) {
    moment = moments[thread];
    span = spans[moment.span];
}

fn target_node(node: u32) -> TargetNode {
    return target_nodes[span.first_target + node];
}

fn parent_of(node: u32) -> u32 {
    return target_nodes[span.first_target + node].parent;
}

fn cue_of(slot: u32) -> Cue {
    let at = span.first_cue + 2u * slot * span.frame_count + moment.frame;
    var rotation = keys[at];
    var rest = keys[at + span.frame_count];
    if moment.frame_fraction != 0.0 {
        rotation = slerp(rotation, keys[at + 1u], moment.frame_fraction);
        rest += (keys[at + span.frame_count + 1u] - rest) * moment.frame_fraction;
    }
    return Cue(rotation, rest.xyz, rest.w);
}

// A node has two rows, its rotation and its position. The target's nodes come first, and then the source's.
// Stages work in place: the source's rows go from local to model space, and the target's from model to local.
fn bone_at(row: u32) -> u32 {
    return span.first_bone + row * span.columns + moment.column;
}

fn target_bone(node: u32) -> Rigid {
    return Rigid(bones[bone_at(2u * node)], bones[bone_at(2u * node + 1u)].xyz);
}

fn set_target_bone(node: u32, bone: Rigid) {
    bones[bone_at(2u * node)] = bone.rotation;
    bones[bone_at(2u * node + 1u)] = vec4f(bone.position, 0.0);
}

fn source_rotation_at(node: u32) -> u32 {
    return bone_at(2u * (span.target_count + node));
}

// Holds a value only for nodes whose entry has offset keys, which are those that a travel reads.
fn source_position_at(node: u32) -> u32 {
    return bone_at(2u * (span.target_count + node) + 1u);
}
