// The entry point for batches of clips: one thread for each frame, whose results go to the front of `bones`.

@compute @workgroup_size(64)
fn batch(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&moments) {
        return;
    }
    begin(id.x);
    run_frame();
    for (var track = 0u; track < span.track_count; track++) {
        bones[span.first_result + track * span.columns + moment.column] = bones[bone_at(tables[span.first_track + track].x)];
    }

    // Lavapipe silently ends every loop once a thread has made 65,535 iterations. If it has, it ends this one too.
    var laps = 0u;
    while laps <= span.source_count {
        laps++;
    }
    if laps <= span.source_count {
        bones[0] = vec4f(1.0);
    }
}
