// Moves a joint and rotates it about itself, in canonical space. Its descendants follow.

fn apply_offset(node: u32, goal: Goal) {
    let to_parent = conjugate(model_of(parent_of(node)).rotation);
    let rotation = vec4f(rotate(to_parent, goal.rotation.xyz), goal.rotation.w);
    let transform = target_transform(node);
    let position = transform.position + rotate(to_parent, goal.position);
    set_target_transform(node, Rigid(normalize(product(rotation, transform.rotation)), position));
}
