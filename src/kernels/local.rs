//! The target's pose, from model space back to the space of each node's parent.

use super::PoseBuffers;
use super::lanes::{Lane, Rotation, Vector};
use crate::program::{NONE, Program};

impl<L: Lane> PoseBuffers<L> {
    #[inline(always)]
    pub(crate) fn local_rotation(&self, program: &Program, index: usize) -> L::Rotation {
        let (node, models) = (&program.target[index], &self.target_models);
        match node.first {
            NONE => L::Rotation::splat(self.token, node.rotation),
            _ => (models[node.parent as usize].rotation.conjugate() * models[index].rotation).normalize(),
        }
    }

    /// A bone that does not translate keeps its length exactly.
    #[inline(always)]
    pub(crate) fn local_position(&self, program: &Program, index: usize) -> L::Vector {
        let (node, models) = (&program.target[index], &self.target_models);
        if node.translation == NONE {
            return L::Vector::splat(self.token, node.offset);
        }
        let parent = &models[node.parent as usize];
        parent.rotation.conjugate() * (models[index].position - parent.position)
    }
}
