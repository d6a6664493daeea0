// Samples the source's tracks at this thread's frame.

fn sample() {
    let blends = item.fraction != 0.0;
    for (var node = 1u; node < job.source_count; node++) {
        let entry = tables[job.first_source + node];
        let rotates = (entry.w & ROTATIONS_MOVE) != 0u;
        let rotation_key = entry.y + select(0u, item.key, rotates);
        var rotation = keys[rotation_key];
        if rotates && blends {
            rotation = slerp(rotation, keys[rotation_key + 1u], item.fraction);
        }
        scratch[source_rotation_at(node)] = rotation;

        if entry.z != NONE {
            let translates = (entry.w & OFFSETS_MOVE) != 0u;
            let offset_key = entry.z + select(0u, item.key, translates);
            var offset = keys[offset_key];
            if translates && blends {
                offset += (keys[offset_key + 1u] - offset) * item.fraction;
            }
            scratch[source_position_at(node)] = offset;
        }
    }
}
