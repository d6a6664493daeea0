// The target's pose, from model space back to each joint's parent.

fn local() {
    // Children first, while their parents are still in model space.
    for (var index = span.target_count - 1u; index > 0u; index--) {
        let node = target_node(index);
        let moved = relative(target_bone(node.parent), target_bone(index));
        // A bone that does not travel keeps its length to the bit.
        set_target_bone(index, Rigid(
            select(normalize(moved.rotation), node.rotation, node.first == NONE),
            select(moved.position, node.offset, node.travel == NONE),
        ));
    }
}
