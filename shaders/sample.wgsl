// The source's local pose at one moment.

fn sample() {
    let blends = moment.fraction != 0.0;
    for (var node = 1u; node < span.source_count; node++) {
        let entry = tables[span.first_source + node];
        let turns = (entry.w & ROTATIONS_MOVE) != 0u;
        let rotation_key = entry.y + select(0u, moment.key, turns);
        var rotation = keys[rotation_key];
        if turns && blends {
            rotation = slerp(rotation, keys[rotation_key + 1u], moment.fraction);
        }
        bones[source_rotation_at(node)] = rotation;

        if entry.z != NONE {
            let slides = (entry.w & OFFSETS_MOVE) != 0u;
            let offset_key = entry.z + select(0u, moment.key, slides);
            var offset = keys[offset_key];
            if slides && blends {
                offset += (keys[offset_key + 1u] - offset) * moment.fraction;
            }
            bones[source_position_at(node)] = offset;
        }
    }
}
