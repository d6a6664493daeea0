//! Moves a joint, and all that it carries, on the stage.

use glam::Vec3A;

use super::chain::model_of;
use crate::model::Rigid;
use crate::program::{Cue, TargetNode};

pub(super) fn shift(nodes: &[TargetNode], node: u32, cue: Cue, locals: &mut [Rigid]) {
    let parent = model_of(nodes, locals, nodes[node as usize].parent);
    locals[node as usize].position += parent.rotation.conjugate() * Vec3A::from(cue.position);
}
