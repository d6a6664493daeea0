//! The pose that ops change. An op reads few joints, so it walks up their chains and needs no whole model pose.

use glam::{Quat, Vec3};

use super::lanes::{Lane, MAX_LANES, RigidOf, Rotation, splat_rigid};
use crate::model::Rigid;
use crate::program::{Goal, NONE, Op, TargetNode};

/// The local transform of each target node, with one frame in each lane.
pub(crate) struct LocalPose<'a, L: Lane> {
    pub(crate) token: L::Token,
    pub(crate) nodes: &'a [TargetNode],
    pub(crate) locals: &'a mut [RigidOf<L>],
}

/// A [`Goal`] in each lane.
pub(super) struct GoalLanes<L: Lane> {
    pub(super) rotation: L::Rotation,
    pub(super) position: L::Vector,
    pub(super) swivel: L,
}

impl<L: Lane> LocalPose<'_, L> {
    /// `goals` gives the goal of a slot for a lane.
    #[inline(always)]
    pub(crate) fn run_op(&mut self, op: &Op, goals: impl Fn(u32, usize) -> Goal) {
        match *op {
            Op::Offset { node, goal } => self.offset(node, self.load_goal(goal, goals)),
            Op::TwoBoneIk(limb) => self.two_bone_ik(&limb, self.load_goal(limb.goal, goals)),
            Op::RootMotion { root, pelvis, goal } => self.root_motion(root, pelvis, self.load_goal(goal, goals)),
            Op::ParentConstraint { node, to, rotation, position, weight } => {
                self.parent_constraint(node, to, splat_rigid::<L>(self.token, rotation, position), weight);
            }
        }
    }

    #[inline(always)]
    fn load_goal(&self, slot: u32, goals: impl Fn(u32, usize) -> Goal) -> GoalLanes<L> {
        // A position and a swivel are four numbers, so they load as a quaternion does.
        let (mut rotations, mut others) = ([Quat::IDENTITY; MAX_LANES], [Quat::IDENTITY; MAX_LANES]);
        for lane in 0..L::COUNT {
            [rotations[lane], others[lane]] = bytemuck::cast(goals(slot, lane));
        }
        let others = L::load(self.token, &others);
        GoalLanes { rotation: L::load(self.token, &rotations), position: others.xyz(), swivel: others.w() }
    }

    /// A node's transform in the space of an ancestor.
    #[inline(always)]
    pub(super) fn within(&self, node: u32, ancestor: u32) -> RigidOf<L> {
        if node == ancestor {
            return splat_rigid::<L>(self.token, Quat::IDENTITY, Vec3::ZERO);
        }
        let (mut transform, mut above) = (self.locals[node as usize], self.nodes[node as usize].parent);
        while above != ancestor && above != NONE {
            transform = self.locals[above as usize] * transform;
            above = self.nodes[above as usize].parent;
        }
        transform
    }

    /// A node's transform in canonical space.
    #[inline(always)]
    pub(crate) fn model_of(&self, node: u32) -> RigidOf<L> {
        self.within(node, NONE)
    }

    /// The local transform that puts a node at `model` in canonical space.
    #[inline(always)]
    pub(super) fn local_for(&self, node: u32, model: RigidOf<L>) -> RigidOf<L> {
        let parent = self.model_of(self.nodes[node as usize].parent);
        let to_parent = parent.rotation.conjugate();
        let position = to_parent * (model.position - parent.position);
        Rigid { rotation: (to_parent * model.rotation).normalize(), position }
    }
}
