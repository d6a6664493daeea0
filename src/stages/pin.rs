//! Makes one joint follow another that is not its parent.

use super::chain::{local_for, model_of};
use crate::model::Rigid;
use crate::program::TargetNode;

pub(super) fn pin(nodes: &[TargetNode], node: u32, to: u32, offset: Rigid, weight: f32, locals: &mut [Rigid]) {
    let free = locals[node as usize];
    let held = local_for(nodes, locals, node, &(model_of(nodes, locals, to) * offset));
    let near = if free.rotation.dot(held.rotation) < 0.0 { -held.rotation } else { held.rotation };
    locals[node as usize] = Rigid {
        rotation: (free.rotation * (1.0 - weight) + near * weight).normalize(),
        position: free.position * (1.0 - weight) + held.position * weight,
    };
}
