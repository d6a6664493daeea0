// Walks up the target's hierarchy, which is all the forward kinematics that an op needs.

// A node's transform in the space of an ancestor; NONE is the stage.
fn within(start: u32, ancestor: u32) -> Rigid {
    var transform = Rigid(IDENTITY, vec3f(0.0));
    for (var node = start; node != ancestor && node != NONE; node = parent_of(node)) {
        transform = compose(target_bone(node), transform);
    }
    return transform;
}

fn model_of(node: u32) -> Rigid {
    return within(node, NONE);
}

// The local transform that puts a node at `placed` on the stage.
fn local_for(node: u32, placed: Rigid) -> Rigid {
    let bone = relative(model_of(parent_of(node)), placed);
    return Rigid(normalize(bone.rotation), bone.position);
}
