//! The source's pose in model space.

use glam::{Quat, Vec3};

use crate::model::Rigid;
use crate::program::SourceNode;

pub(super) fn model(nodes: &[SourceNode], source_turn: Quat, locals: &[Rigid], models: &mut [Rigid]) {
    models[0] = Rigid::new(source_turn, Vec3::ZERO);
    for (index, node) in nodes.iter().enumerate().skip(1) {
        models[index] = models[node.parent as usize] * locals[index];
    }
}
