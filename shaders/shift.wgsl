// Moves a joint and turns it about itself, on the stage, with all that it carries.

fn shift(node: u32, cue: Cue) {
    let to_parent = conjugate(model_of(parent_of(node)).rotation);
    let turn = vec4f(rotate(to_parent, cue.rotation.xyz), cue.rotation.w);
    let bone = target_bone(node);
    set_target_bone(node, Rigid(normalize(product(turn, bone.rotation)), bone.position + rotate(to_parent, cue.position)));
}
