//! Hand goals: the hands meet when the source's do, and rest on the floor when the source's do.

use glam::Vec3;

use super::goals::Goals;
use crate::analysis::Height;
use crate::model::{Rigid, RigidPose};
use crate::plan::CompiledPlan;
use crate::rig::HumanoidMap;
use crate::settings::ops::HandGoals;
use crate::signal::{ramp, smoothed};

/// Palms nearer than the first distance are meeting. The effect fades out by the second.
const MEETING_CM: [f32; 2] = [13.0, 30.0];
/// The same two limits for a palm's height above the floor.
const RESTING_CM: [f32; 2] = [9.0, 22.0];
/// The distance from wrist to mid-palm, as a fraction of that to the knuckles, or else of the forearm's length.
const PALM_OF_KNUCKLES: f32 = 0.75;
const PALM_OF_FOREARM: f32 = 0.28;
/// The least height of a palm's middle, which lies inside the hand.
const PALM_THICKNESS_CM: f32 = 2.0;
const BLEND_SECONDS: f32 = 0.035;

/// The middle of the palm in its hand's own space.
fn palm(humanoid: &HumanoidMap, rest: &RigidPose, side: usize) -> Vec3 {
    let hand = humanoid.hands()[side];
    let knuckles: Vec<Vec3> = humanoid.fingers[side][1..]
        .iter()
        .filter_map(|finger| Some(rest.between(hand, *finger.joints.first()?)))
        .collect();
    let offset = match knuckles.len() {
        0 | 1 => humanoid.arms[side].bones(rest)[1] * PALM_OF_FOREARM,
        count => knuckles.iter().sum::<Vec3>() * (PALM_OF_KNUCKLES / count as f32),
    };
    rest.rotation(hand).conjugate() * offset
}

impl Goals<'_> {
    pub(super) fn place_hands(
        &mut self,
        (source, humanoid): (&HumanoidMap, &HumanoidMap),
        plan: &CompiledPlan,
        height: &Height,
        floor_height: f32,
        op: &HandGoals,
    ) {
        let (paths, left, rest, reference) = (self.paths, self.hand(0), self.rest, &plan.reference);
        let palms = |humanoid: &HumanoidMap, rest: &RigidPose, tracks: [&[Rigid]; 2]| {
            [0, 1].map(|side| {
                let palm = palm(humanoid, rest, side);
                tracks[side].iter().map(|hand| hand.point() + hand.rotation * palm).collect::<Vec<Vec3>>()
            })
        };
        let theirs = palms(source, reference, source.hands().map(|hand| paths.source(hand)));
        let ours = palms(humanoid, rest, humanoid.hands().map(|hand| paths.target(hand)));
        let source_per_cm = source.units_per_cm(reference);
        let hand_ratio = palm(humanoid, rest, 0).length() / palm(source, reference, 0).length();
        let span = |humanoid: &HumanoidMap, rest: &RigidPose| {
            humanoid.arm_length(rest) + rest.between(humanoid.shoulders()[0], humanoid.shoulders()[1]).length() / 2.0
        };
        let span_ratio = span(humanoid, rest) / span(source, reference);
        let nearness = |[near, far]: [f32; 2], distance: &dyn Fn(usize) -> f32| {
            let weights: Vec<f32> =
                (0..paths.len()).map(|frame| 1.0 - ramp(near, far, distance(frame) / source_per_cm)).collect();
            smoothed(&weights, paths.frames(BLEND_SECONDS))
        };
        let meeting = nearness(MEETING_CM, &|frame| theirs[0][frame].distance(theirs[1][frame]));
        let resting =
            [0, 1].map(|side| nearness(RESTING_CM, &|frame| (theirs[side][frame].y - height.source_floor).abs()));

        for frame in 0..paths.len() {
            let mut goals = [0, 1].map(|side| ours[side][frame] + self.offsets[left + side][frame]);
            if op.follow > 0.0 {
                let their_shoulders = source.shoulders().map(|joint| paths.source(joint)[frame].point());
                let between_shoulders = paths
                    .target_at(humanoid.shoulders()[0], frame)
                    .midpoint(paths.target_at(humanoid.shoulders()[1], frame));
                for (goal, palms) in goals.iter_mut().zip(&theirs) {
                    *goal = goal.lerp(
                        between_shoulders
                            + (palms[frame] - their_shoulders[0].midpoint(their_shoulders[1])) * span_ratio,
                        op.follow,
                    );
                }
            }
            let surplus = (goals[0] - goals[1]) - (theirs[0][frame] - theirs[1][frame]) * hand_ratio;
            let pull = surplus * (0.5 * op.meet * meeting[frame]);
            goals = [goals[0] - pull, goals[1] + pull];
            for (side, goal) in goals.iter_mut().enumerate().filter(|(side, _)| self.is_solved[left + side]) {
                let above = ((theirs[side][frame].y - height.source_floor) * plan.scale)
                    .max(PALM_THICKNESS_CM * self.units_per_cm);
                let weight = op.floor * resting[side][frame];
                goal.y += (floor_height + above - goal.y) * weight;
                self.offsets[left + side][frame] = *goal - ours[side][frame];
                self.holds[left + side][frame] = weight;
            }
        }
    }
}
