//! Moves a joint and rotates it about itself, in canonical space. Its descendants follow.

use super::chain::{GoalLanes, LocalPose};
use super::lanes::{Lane, Rotation};

impl<L: Lane> LocalPose<'_, L> {
    #[inline(always)]
    pub(super) fn offset(&mut self, node: u32, goal: GoalLanes<L>) {
        let to_parent = self.model_of(self.nodes[node as usize].parent).rotation.conjugate();
        let rotation = L::Rotation::new(to_parent * goal.rotation.xyz(), goal.rotation.w());
        let local = &mut self.locals[node as usize];
        local.rotation = (rotation * local.rotation).normalize();
        local.position = local.position + to_parent * goal.position;
    }
}
