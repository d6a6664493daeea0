// Makes one joint follow another that is not its parent.

fn pin(node: u32, to: u32, offset: Rigid, weight: f32) {
    let free = target_bone(node);
    let held = local_for(node, compose(model_of(to), offset));
    set_target_bone(node, Rigid(
        normalize(free.rotation * (1.0 - weight) + nearer(held.rotation, free.rotation) * weight),
        free.position * (1.0 - weight) + held.position * weight,
    ));
}
