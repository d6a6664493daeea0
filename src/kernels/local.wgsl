// The target's pose, from model space back to each joint's parent.

fn local() {
    // Children first, while their parents are still in model space.
    for (var index = job.target_count - 1u; index > 0u; index--) {
        let node = target_node(index);
        let moved = relative(target_transform(node.parent), target_transform(index));
        // A bone that does not translate keeps its length exactly.
        set_target_transform(index, Rigid(
            select(normalize(moved.rotation), node.rotation, node.first == NONE),
            select(moved.position, node.offset, node.translation == NONE),
        ));
    }
}
