// An op reads few joints, so it walks up their chains and needs no whole model pose.

// A node's transform in the space of an ancestor; NONE is canonical space.
fn within(start: u32, ancestor: u32) -> Rigid {
    var transform = Rigid(IDENTITY, vec3f(0.0));
    for (var node = start; node != ancestor && node != NONE; node = parent_of(node)) {
        transform = compose(target_transform(node), transform);
    }
    return transform;
}

fn model_of(node: u32) -> Rigid {
    return within(node, NONE);
}

// The local transform that puts a node at `in_model` in canonical space.
fn local_for(node: u32, in_model: Rigid) -> Rigid {
    let transform = relative(model_of(parent_of(node)), in_model);
    return Rigid(normalize(transform.rotation), transform.position);
}
