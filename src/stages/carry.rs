//! Moves the root under a body that stays where it is: root motion, as game engines take it.

use glam::Vec3A;

use super::chain::{local_for, model_of};
use crate::model::Rigid;
use crate::program::{Cue, TargetNode};

pub(super) fn carry(nodes: &[TargetNode], root: u32, pelvis: u32, cue: Cue, locals: &mut [Rigid]) {
    let (before, body) = (model_of(nodes, locals, root), model_of(nodes, locals, pelvis));
    let after =
        Rigid { rotation: cue.rotation * before.rotation, position: before.position + Vec3A::from(cue.position) };
    locals[root as usize] = local_for(nodes, locals, root, &after);
    locals[pelvis as usize] = local_for(nodes, locals, pelvis, &body);
}
