// The stages in order. After `run_frame`, `target_bone` gives each target node's final local transform.

fn run_frame() {
    sample();
    model();
    transfer();
    local();
    run_ops();
}

fn run_ops() {
    for (var index = 0u; index < span.op_count; index++) {
        let op = ops[span.first_op + index];
        switch op.kind {
            case OP_SHIFT: { shift(op.nodes.x, cue_of(op.cue)); }
            case OP_REACH: { reach(op.nodes, op.vector, op.amount, cue_of(op.cue)); }
            case OP_CARRY: { carry(op.nodes.x, op.nodes.y, cue_of(op.cue)); }
            case OP_PIN, default: { pin(op.nodes.x, op.nodes.y, Rigid(op.rotation, op.vector), op.amount); }
        }
    }
}
