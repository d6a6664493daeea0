// The source's pose in model space.

fn model() {
    bones[source_rotation_at(0u)] = span.source_turn;
    bones[source_position_at(0u)] = vec4f(0.0);
    for (var node = 1u; node < span.source_count; node++) {
        let entry = tables[span.first_source + node];
        let parent = bones[source_rotation_at(entry.x)];
        bones[source_rotation_at(node)] = product(parent, bones[source_rotation_at(node)]);
        if entry.z != NONE {
            let offset = rotate(parent, bones[source_position_at(node)].xyz);
            bones[source_position_at(node)] = bones[source_position_at(entry.x)] + vec4f(offset, 0.0);
        }
    }
}
