// Moves the root under a body that stays where it is: root motion, as game engines take it.

fn carry(root: u32, pelvis: u32, cue: Cue) {
    let before = model_of(root);
    let body = model_of(pelvis);
    let after = Rigid(product(cue.rotation, before.rotation), before.position + cue.position);
    set_target_bone(root, local_for(root, after));
    set_target_bone(pelvis, local_for(pelvis, body));
}
