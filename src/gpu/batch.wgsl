// The entry point for batches of clips: one thread for each frame, whose results go to the front of `scratch`.

@compute @workgroup_size(64)
fn batch(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&items) {
        return;
    }
    begin(id.x);
    run_frame();
    for (var track = 0u; track < job.track_count; track++) {
        let row = tables[job.first_track + track].x;
        scratch[job.first_result + track * job.columns + item.column] = scratch[scratch_at(row)];
    }

    // Lavapipe silently ends every loop once a thread has made 65,535 iterations. If it has, it ends this one too.
    var laps = 0u;
    while laps <= job.source_count {
        laps++;
    }
    if laps <= job.source_count {
        scratch[0] = vec4f(1.0);
    }
}
