//! Makes one joint follow another that is not its parent.

use super::chain::LocalPose;
use super::lanes::{Lane, RigidOf, Rotation, Vector};
use crate::model::Rigid;

impl<L: Lane> LocalPose<'_, L> {
    #[inline(always)]
    pub(super) fn parent_constraint(&mut self, node: u32, to: u32, offset: RigidOf<L>, weight: f32) {
        let (free, constrained) = (self.locals[node as usize], self.local_for(node, self.model_of(to) * offset));
        let (kept, taken) = (L::splat(self.token, 1.0 - weight), L::splat(self.token, weight));
        let nearer = free.rotation.dot(constrained.rotation).sign();
        self.locals[node as usize] = Rigid {
            rotation: (free.rotation * kept).add_scaled(constrained.rotation, taken * nearer).normalize(),
            position: (free.position * kept).add_scaled(constrained.position, taken),
        };
    }
}
