//! Moves a joint and turns it about itself, on the stage, with all that it carries.

use glam::{Quat, Vec3A};

use super::chain::model_of;
use crate::model::Rigid;
use crate::program::{Cue, TargetNode};

pub(super) fn shift(nodes: &[TargetNode], node: u32, cue: Cue, locals: &mut [Rigid]) {
    let to_parent = model_of(nodes, locals, nodes[node as usize].parent).rotation.conjugate();
    let turn = Quat::from_vec4((to_parent * cue.rotation.xyz()).extend(cue.rotation.w));
    let local = &mut locals[node as usize];
    local.rotation = (turn * local.rotation).normalize();
    local.position += to_parent * Vec3A::from(cue.position);
}
