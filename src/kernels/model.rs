//! Forward kinematics: the source's pose, from local space to model space.

use super::PoseBuffers;
use super::lanes::Lane;
use crate::program::Program;

impl<L: Lane> PoseBuffers<L> {
    /// Sets one of `source_models`, whose parent is already set. The position is skipped if nothing reads it.
    #[inline(always)]
    pub(crate) fn model_node(&mut self, program: &Program, index: usize, with_position: bool) {
        let (parent, models) = (program.source[index].parent as usize, &mut self.source_models[..]);
        let (parent_rotation, local) = (models[parent].rotation, &self.source_locals[index]);
        models[index].rotation = parent_rotation * local.rotation;
        if with_position {
            models[index].position = models[parent].position + parent_rotation * local.position;
        }
    }
}
