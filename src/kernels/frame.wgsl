// The kernels in order. After `run_frame`, `target_transform` gives each target node's final local transform.

fn run_frame() {
    sample();
    scratch[source_rotation_at(0u)] = job.source_rotation;
    scratch[source_position_at(0u)] = vec4f(0.0);
    model(job.source_count);
    transfer();
    local();
    run_ops();
}

fn run_ops() {
    for (var index = 0u; index < job.op_count; index++) {
        let op = ops[job.first_op + index];
        switch op.kind {
            case OP_OFFSET: { apply_offset(op.nodes.x, goal_of(op.goal)); }
            case OP_TWO_BONE_IK: { two_bone_ik(op.nodes, op.vector, op.amount, goal_of(op.goal)); }
            case OP_ROOT_MOTION: { root_motion(op.nodes.x, op.nodes.y, goal_of(op.goal)); }
            case OP_PARENT_CONSTRAINT, default: {
                parent_constraint(op.nodes.x, op.nodes.y, Rigid(op.rotation, op.vector), op.amount);
            }
        }
    }
}
