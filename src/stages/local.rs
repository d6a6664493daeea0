//! The target's pose, from model space back to each joint's parent.

use crate::model::Rigid;
use crate::program::{NONE, TargetNode};

pub(super) fn local(nodes: &[TargetNode], models: &[Rigid], locals: &mut [Rigid]) {
    locals[0] = models[0];
    for (index, node) in nodes.iter().enumerate().skip(1) {
        let (parent, model) = (&models[node.parent as usize], &models[index]);
        let to_parent = parent.rotation.conjugate();
        locals[index] = Rigid {
            rotation: if node.first == NONE { node.rotation } else { (to_parent * model.rotation).normalize() },
            // A bone that does not travel keeps its length to the bit.
            position: if node.travel == NONE {
                node.offset.into()
            } else {
                to_parent * (model.position - parent.position)
            },
        };
    }
}
