//! Hand goals: the hands meet when the source's do, and rest on the floor when the source's do.

use glam::Vec3;

use super::goals::Goals;
use crate::analysis::{Height, Pose, Trajectories};
use crate::model::{Rigid, RigidPose};
use crate::plan::{CompiledPlan, GoalKind};
use crate::rig::{Effector, RigDefinition, STANDARD_LEG_CM};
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

/// One hand of one rig.
#[derive(Clone, Copy, Debug)]
struct Hand {
    shoulder: usize,
    wrist: usize,
    /// The middle of the palm, in the wrist's space.
    palm: Vec3,
    arm_length: f32,
    rest_shoulder: Vec3,
}

impl Hand {
    fn new(hand: &Effector, rest: &RigidPose) -> Self {
        let [shoulder, _, wrist] = hand.limb.joints;
        let knuckles = hand.knuckles.iter().map(|&knuckle| rest.between(wrist, knuckle));
        let offset = match knuckles.len() {
            0 | 1 => hand.limb.bones(rest)[1] * PALM_OF_FOREARM,
            count => knuckles.sum::<Vec3>() * (PALM_OF_KNUCKLES / count as f32),
        };
        let palm = rest.rotation(wrist).conjugate() * offset;
        Self { shoulder, wrist, palm, arm_length: hand.limb.length(rest), rest_shoulder: rest.at(shoulder) }
    }

    fn palm_in(&self, pose: Pose) -> Vec3 {
        self.palm_on(&pose(self.wrist))
    }

    #[inline]
    fn palm_on(&self, wrist: &Rigid) -> Vec3 {
        wrist.point() + wrist.rotation * self.palm
    }
}

/// The reach of a pair of arms from between their shoulders.
fn span([left, right]: &[Hand; 2]) -> f32 {
    left.arm_length.midpoint(right.arm_length) + left.rest_shoulder.distance(right.rest_shoulder) / 2.0
}

fn between_shoulders([left, right]: &[Hand; 2], pose: Pose) -> Vec3 {
    pose(left.shoulder).point().midpoint(pose(right.shoulder).point())
}

/// Two of the target's hands, with their namesakes in the source. A hand with no mirror image is paired with itself.
#[derive(Clone, Debug)]
pub(super) struct HandPair {
    /// Their indices among the effectors, and whether the plan solves each.
    limbs: [(usize, bool); 2],
    theirs: [Hand; 2],
    ours: [Hand; 2],
    /// In the source and in the target.
    units_per_cm: [f32; 2],
    floors: [f32; 2],
    /// The target's size over the source's: of the hand, of the arms' span, and of the whole.
    ratios: [f32; 3],
    op: HandGoals,
}

impl HandPair {
    /// `floors` are the heights of the source's and the target's.
    pub(super) fn all(
        (source, rig): (&RigDefinition, &RigDefinition),
        rest: &RigidPose,
        plan: &CompiledPlan,
        floors: [f32; 2],
        op: &HandGoals,
    ) -> Vec<Self> {
        let pair = |pair: (usize, usize)| {
            let pair: [usize; 2] = pair.into();
            let [left, right] = pair.map(|hand| source.hands.iter().find(|theirs| theirs.name == rig.hands[hand].name));
            let theirs = [left?, right?].map(|hand| Hand::new(hand, &plan.reference));
            let ours = pair.map(|hand| Hand::new(&rig.hands[hand], rest));
            let limbs = pair.map(|hand| rig.feet.len() + hand);
            Some(Self {
                limbs: limbs.map(|limb| (limb, plan.goals.contains(&GoalKind::Limb(limb)))),
                units_per_cm: [source.leg_length_in(&plan.reference) / STANDARD_LEG_CM, rig.units_per_cm()],
                ratios: [ours[0].palm.length() / theirs[0].palm.length(), span(&ours) / span(&theirs), plan.scale],
                op: *op,
                theirs,
                ours,
                floors,
            })
        };
        rig.mirrored_hands().into_iter().enumerate().filter(|(hand, image)| hand <= image).filter_map(pair).collect()
    }

    /// From 0 to 1: how much the source's palms meet, and how much each rests on the floor.
    pub(super) fn nearness(&self, source: Pose) -> [f32; 3] {
        self.nearness_of(self.theirs.map(|hand| hand.palm_in(source)))
    }

    #[inline]
    fn nearness_of(&self, [left, right]: [Vec3; 2]) -> [f32; 3] {
        let near = |[near, far]: [f32; 2], distance: f32| 1.0 - ramp(near, far, distance / self.units_per_cm[0]);
        let resting = |palm: Vec3| near(RESTING_CM, (palm.y - self.floors[0]).abs());
        [near(MEETING_CM, (left - right).length()), resting(left), resting(right)]
    }

    /// A quick look at the source's wrists alone. If it is false, no frame has any nearness.
    fn may_be_near(&self, paths: &Trajectories) -> bool {
        let [left, right] = self.theirs.map(|hand| paths.source(hand.wrist).positions.iter());
        let palm = self.theirs[0].palm.length().max(self.theirs[1].palm.length());
        let (apart, high) =
            (MEETING_CM[1] * self.units_per_cm[0] + 2.0 * palm, RESTING_CM[1] * self.units_per_cm[0] + palm);
        left.zip(right).fold(false, |is_near, (left, right)| {
            is_near | (left.distance_squared(right) < apart * apart) | (left.y.min(right.y) < self.floors[0] + high)
        })
    }

    /// For each hand that is solved: its effector, its new offset, and how firmly that is fixed in the world.
    /// `offset` gives an effector's so far.
    pub(super) fn goals(
        &self,
        [source, target]: [Pose; 2],
        [meeting, resting @ ..]: [f32; 3],
        offset: impl Fn(usize) -> Vec3,
    ) -> [Option<(usize, Vec3, f32)>; 2] {
        let (op, [hand_ratio, span_ratio, scale]) = (&self.op, self.ratios);
        let (theirs, ours) = (self.theirs.map(|hand| hand.palm_in(source)), self.ours.map(|hand| hand.palm_in(target)));
        let mut goals = [0, 1].map(|side| ours[side] + offset(self.limbs[side].0));
        for (goal, palm) in goals.iter_mut().zip(theirs).filter(|_| op.follow > 0.0) {
            let reach = (palm - between_shoulders(&self.theirs, source)) * span_ratio;
            *goal = goal.lerp(between_shoulders(&self.ours, target) + reach, op.follow);
        }
        let surplus = (goals[0] - goals[1]) - (theirs[0] - theirs[1]) * hand_ratio;
        let pull = surplus * (0.5 * op.meet * meeting);
        goals = [goals[0] - pull, goals[1] + pull];
        [0, 1].map(|side| {
            let above = ((theirs[side].y - self.floors[0]) * scale).max(PALM_THICKNESS_CM * self.units_per_cm[1]);
            let ((limb, is_solved), weight, mut goal) = (self.limbs[side], op.floor * resting[side], goals[side]);
            goal.y += (self.floors[1] + above - goal.y) * weight;
            is_solved.then_some((limb, goal - ours[side], weight))
        })
    }
}

impl Goals<'_> {
    /// Places each pair of hands that the source has too.
    pub(super) fn place_hands(
        &mut self,
        source: &RigDefinition,
        plan: &CompiledPlan,
        height: &Height,
        floor_height: f32,
        op: &HandGoals,
    ) {
        let paths = self.paths;
        for pair in HandPair::all((source, self.rig), self.rest, plan, [height.source_floor, floor_height], op) {
            if op.follow == 0.0 && !pair.may_be_near(paths) {
                continue;
            }
            let [left, right] =
                pair.theirs.map(|hand| paths.source(hand.wrist).iter().map(move |wrist| hand.palm_on(&wrist)));
            let nearness: Vec<Vec3> = left.zip(right).map(|palms| pair.nearness_of(palms.into()).into()).collect();
            if op.follow == 0.0 && nearness.iter().all(|&nearness| nearness == Vec3::ZERO) {
                continue;
            }
            for (frame, nearness) in smoothed(&nearness, paths.frames(BLEND_SECONDS)).into_iter().enumerate() {
                let poses: [Pose; 2] = [&|joint| paths.source(joint).at(frame), &|joint| paths.target(joint).at(frame)];
                let goals = pair.goals(poses, nearness.into(), |limb| self.corrections.offsets[limb][frame]);
                for (limb, offset, hold) in goals.into_iter().flatten() {
                    (self.corrections.offsets[limb][frame], self.holds[limb][frame]) = (offset, hold);
                }
            }
        }
    }
}
