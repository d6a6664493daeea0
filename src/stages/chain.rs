//! Walks up the target's hierarchy, which is all the forward kinematics that an op needs.

use crate::model::Rigid;
use crate::program::{NONE, TargetNode};

/// A node's transform in the space of an ancestor; [`NONE`] is the stage.
pub(super) fn within(nodes: &[TargetNode], locals: &[Rigid], mut node: u32, ancestor: u32) -> Rigid {
    let mut transform = Rigid::IDENTITY;
    while node != ancestor && node != NONE {
        transform = locals[node as usize] * transform;
        node = nodes[node as usize].parent;
    }
    transform
}

/// A node's transform on the stage.
pub(crate) fn model_of(nodes: &[TargetNode], locals: &[Rigid], node: u32) -> Rigid {
    within(nodes, locals, node, NONE)
}

/// The local transform that puts a node at `model` on the stage.
pub(super) fn local_for(nodes: &[TargetNode], locals: &[Rigid], node: u32, model: &Rigid) -> Rigid {
    let local = model_of(nodes, locals, nodes[node as usize].parent).relative(model);
    Rigid { rotation: local.rotation.normalize(), ..local }
}
