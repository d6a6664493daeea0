//! What a retargeter's ops have asked of each effector, and the goals that the kernels take from that.

use std::collections::BTreeMap;

use glam::{Quat, Vec3};

use crate::analysis::Trajectories;
use crate::plan::GoalKind;
use crate::program::Goal;
use crate::rig::RigDefinition;

/// Lists are by effector, feet first, and then by frame of the trajectories.
pub(crate) struct Corrections {
    /// Each foot's ankle, and whether it has a toe.
    feet: Vec<(usize, bool)>,
    /// The offset from the effector's position under the rotations alone to its goal, in canonical space.
    pub(super) offsets: Vec<Vec<Vec3>>,
    /// See [`Goal::swivel`].
    pub(super) swivels: Vec<Vec<f32>>,
    /// The rotation added to each toe, or to a foot that has none, in canonical space.
    pub(super) toe_rotations: Vec<Vec<Quat>>,
    /// How far the pelvis comes down.
    pub(super) drops: Vec<f32>,
    /// The rotation vectors added to the joints of a creature's legs, neck and tail, in the clip's own frames.
    pub(super) bends: BTreeMap<usize, Vec<Vec3>>,
    weight: f32,
}

impl Corrections {
    /// None yet, in so many frames. `weight` scales all that are made.
    pub(super) fn new(rig: &RigDefinition, count: usize, weight: f32) -> Self {
        Self {
            feet: rig.feet.iter().map(|foot| (foot.joint(), foot.toe.is_some())).collect(),
            offsets: rig.effectors().map(|_| bytemuck::zeroed_vec(count)).collect(),
            swivels: rig.effectors().map(|_| vec![0.0; count]).collect(),
            toe_rotations: vec![vec![Quat::IDENTITY; count]; rig.feet.len()],
            drops: vec![0.0; count],
            bends: BTreeMap::new(),
            weight,
        }
    }

    /// The goal of this kind in each of the clip's own frames. It reads no joint's trajectory.
    pub(crate) fn track(&self, paths: &Trajectories, kind: GoalKind) -> Vec<Goal> {
        let (weight, unchanged) = (self.weight, || vec![Goal::IDENTITY; paths.own.len()]);
        match kind {
            GoalKind::Drop => {
                let goal = |drop: &f32| Goal { position: Vec3::NEG_Y * drop * weight, ..Goal::IDENTITY };
                paths.closed(&self.drops).iter().map(goal).collect()
            }
            GoalKind::Limb(limb) => {
                let foot = self.feet.get(limb);
                let turns_foot = foot.is_some_and(|&(_, has_toe)| !has_toe);
                let mut goals = if turns_foot { self.track(paths, GoalKind::Toe(limb)) } else { unchanged() };
                // Its joints' own rotations take it there.
                if foot.is_some_and(|(ankle, _)| self.bends.contains_key(ankle)) {
                    return goals;
                }
                let (offsets, swivels) = (paths.closed(&self.offsets[limb]), paths.closed(&self.swivels[limb]));
                let drops = paths.closed(&self.drops);
                for (((goal, offset), swivel), drop) in goals.iter_mut().zip(&*offsets).zip(&*swivels).zip(&*drops) {
                    // The pelvis has already taken the limb down with it.
                    (goal.position, goal.swivel) = (offset.with_y(offset.y + drop) * weight, swivel * weight);
                }
                goals
            }
            GoalKind::Bend(joint) if let Some(turns) = self.bends.get(&joint) => {
                let goal = |turn: &Vec3| Goal { rotation: Quat::from_scaled_axis(turn * weight), ..Goal::IDENTITY };
                turns.iter().map(goal).collect()
            }
            GoalKind::Toe(foot) => {
                let goal = |&rotation: &Quat| Goal { rotation: share_of(rotation, weight), ..Goal::IDENTITY };
                paths.within(&self.toe_rotations[foot]).iter().map(goal).collect()
            }
            GoalKind::Bend(_)
            | GoalKind::Strip
            | GoalKind::Extract
            | GoalKind::Hold(_)
            | GoalKind::Pin(_)
            | GoalKind::Solved => unchanged(),
        }
    }
}

/// A share of a small rotation.
#[inline]
pub(super) fn share_of(rotation: Quat, share: f32) -> Quat {
    if share == 1.0 { rotation } else { Quat::IDENTITY.lerp(rotation, share) }
}
