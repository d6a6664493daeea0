// Forward kinematics: a pose from local space to model space. Parents come first, and node 0 is already set.
//
// The retarget and the judge both use it. Each defines, for its own buffers: `model_parent`, `local_transform`,
// `model_transform` and `set_model_transform`.

fn model(node_count: u32) {
    for (var node = 1u; node < node_count; node++) {
        set_model_transform(node, compose(model_transform(model_parent(node)), local_transform(node)));
    }
}
