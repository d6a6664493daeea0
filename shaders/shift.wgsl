// Moves a joint, and all that it carries, on the stage.

fn shift(node: u32, cue: Cue) {
    var bone = target_bone(node);
    bone.position += rotate(conjugate(model_of(parent_of(node)).rotation), cue.position);
    set_target_bone(node, bone);
}
