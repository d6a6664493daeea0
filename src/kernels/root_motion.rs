//! Extracts root motion, as game engines take it: the root moves, and the body stays where it was.

use super::chain::{GoalLanes, LocalPose};
use super::lanes::Lane;
use crate::model::Rigid;

impl<L: Lane> LocalPose<'_, L> {
    #[inline(always)]
    pub(super) fn root_motion(&mut self, root: u32, pelvis: u32, goal: GoalLanes<L>) {
        let (before, body) = (self.model_of(root), self.model_of(pelvis));
        let after = Rigid { rotation: goal.rotation * before.rotation, position: before.position + goal.position };
        self.locals[root as usize] = self.local_for(root, after);
        self.locals[pelvis as usize] = self.local_for(pelvis, body);
    }
}
