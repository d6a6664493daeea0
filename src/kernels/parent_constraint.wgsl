// Makes one joint follow another that is not its parent.

fn parent_constraint(node: u32, to: u32, offset: Rigid, weight: f32) {
    let free = target_transform(node);
    let constrained = local_for(node, compose(model_of(to), offset));
    set_target_transform(node, Rigid(
        normalize(free.rotation * (1.0 - weight) + nearer(constrained.rotation, free.rotation) * weight),
        free.position * (1.0 - weight) + constrained.position * weight,
    ));
}
