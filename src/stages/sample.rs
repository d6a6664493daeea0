//! The source's local pose at one moment.

use crate::model::Rigid;
use crate::program::{Motion, SourceNode};

pub(super) fn sample(nodes: &[SourceNode], motion: &Motion, key: usize, fraction: f32, locals: &mut [Rigid]) {
    for (node, local) in nodes.iter().zip(locals).skip(1) {
        *local = motion.between_keys(node.joint as usize, key, fraction);
    }
}
