// Extracts root motion, as game engines take it: the root moves, and the body stays where it was.

fn root_motion(root: u32, pelvis: u32, goal: Goal) {
    let before = model_of(root);
    let body = model_of(pelvis);
    let after = Rigid(product(goal.rotation, before.rotation), before.position + goal.position);
    set_target_transform(root, local_for(root, after));
    set_target_transform(pelvis, local_for(pelvis, body));
}
