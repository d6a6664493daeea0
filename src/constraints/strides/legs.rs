//! Bends every joint of a creature's legs so that their paws meet their goals, and sets the body's height over them.

use glam::{Quat, Vec3};

use super::solver::{Hinge, Problem};
use super::swing::{BentChain, Halves};
use crate::constraints::goals::Goals;
use crate::model::RigidPose;
use crate::plan::CompiledPlan;
use crate::rig::{RigDefinition, chain_length};
use crate::settings::ops::IkChains;
use crate::signal::{envelope, ramp, smoothed};

/// Between these heights a paw is freed to tilt with its leg's swing.
const TILTING_CM: [f32; 2] = [15.0, 40.0];
/// The sines of the least bends at rest that show which way a knee folds, and a hock.
const FOLDED_SINES: [f32; 2] = [0.04, 0.25];
/// Neither straightens past this, in radians.
const LEAST_BEND: f32 = 0.1;
/// A leg that points sideways by less than this sine is upright.
const UPRIGHT_SINE: f32 = 0.5;
/// A toe that slopes less than this sine lies flat.
const FLAT_SINE: f32 = 0.5;
/// The body takes this share of what its legs would have to stretch or fold, smoothed over this long.
const CROUCH_SHARE: f32 = 0.7;
const CROUCH_SECONDS: f32 = 0.15;
/// No leg is asked to reach more than this fraction of its length.
const STRAIGHT_SHARE: f32 = 0.98;
/// The weight on a paw's goal while it is lifted, and while it bears the body.
const GOAL_WEIGHTS: [f32; 2] = [15.0, 3000.0];
/// How long a leg's corrections are smoothed over, and how many times more firmly they are then kept.
const CALM_SECONDS: f32 = 0.035;
const CALM_STIFFNESS: f32 = 8.0;

/// One of the target's legs, from its hip to its toe.
pub(in crate::constraints) struct JointedLeg {
    pub(super) foot: usize,
    chain: BentChain,
    /// In each frame: how firmly the paw keeps its tilt, the bones' directions with no goal, and the ankle's offset.
    firm_tilts: Vec<f32>,
    free: Vec<Vec<Vec3>>,
    pub(super) free_offsets: Vec<Vec3>,
}

/// A leg cut in halves. A last toe that lies flat curls by itself, and is no part of the leg's swing.
fn halves(rig: &RigDefinition, rest: &RigidPose, foot: usize) -> Halves {
    let (mut joints, end) = (rig.leg_joints(foot), &rig.feet[foot]);
    let is_flat = |toe: usize| rest.between(toe, end.joint()).normalize_or_zero().y < FLAT_SINE;
    joints.truncate(joints.len() - usize::from(end.tip.is_none() && end.toe.is_some_and(is_flat)));
    Halves::new(rest, &joints)
}

/// The knee and the hock, where they rest bent clearly enough to show which way they fold.
fn hinges(rest: &RigidPose, leg: &[usize]) -> [Option<Hinge>; 2] {
    let span = rest.between(leg[0], leg[leg.len() - 1]).normalize_or_zero();
    let hinge = |(bone, least_rest): (usize, f32)| {
        let joints = leg.get(bone - 1..=bone + 1)?;
        let [upper, lower] = [0, 1].map(|at| rest.between(joints[at], joints[at + 1]).normalize_or_zero());
        // An upright leg bends fore and aft, whatever its splay.
        let normal = upper.cross(lower) * if span.x.abs() < UPRIGHT_SINE { Vec3::X } else { Vec3::ONE };
        let axis = rest.rotation(joints[0]).conjugate() * normal.normalize_or_zero();
        (normal.length() > least_rest).then_some(Hinge { bone, axis, least: LEAST_BEND })
    };
    let [knee, hock] = [hinge((1, FOLDED_SINES[0])), hinge((2, FOLDED_SINES[1]))];
    // A hock folds against its knee. A wrist may rest bent as its elbow is, and yet folds the other way.
    let axis = |hinge: Hinge| rest.rotation(leg[hinge.bone - 1]) * hinge.axis;
    [knee, hock.filter(|&hock| knee.is_some_and(|knee| axis(knee).dot(axis(hock)) < 0.0))]
}

impl Goals<'_> {
    /// The legs that the plan bends joint by joint. Their offsets start as those that their swing gives.
    pub(in crate::constraints) fn jointed_legs(
        &mut self,
        source: &RigDefinition,
        plan: &CompiledPlan,
    ) -> Vec<JointedLeg> {
        let (paths, rest, mut feet) = (self.paths, self.rest, self.solved_feet());
        feet.retain(|&foot| plan.bends(self.rig.feet[foot].joint()));
        let bodies = if feet.is_empty() { Vec::new() } else { self.body_rotations(source, plan) };
        let leg = |foot: usize| {
            let (joints, ours, effector) =
                (self.rig.leg_joints(foot), halves(self.rig, rest, foot), &self.rig.feet[foot]);
            let wanted = plan.legs.sources[foot].filter(|_| plan.is_spread(&joints)).map_or_else(Vec::new, |partner| {
                let theirs = halves(source, &plan.reference, partner);
                let chords = |frame: usize| theirs.chords(|joint| paths.source(joint).positions.at(frame));
                (0..paths.len()).map(|frame| theirs.carried(&ours, chords(frame), bodies[frame])).collect()
            });
            let end = joints.len() - 1 - usize::from(effector.toe.is_some());
            let chain = BentChain {
                end,
                hinges: hinges(rest, &joints[..=end]),
                length: chain_length(rest, &joints),
                joints,
                halves: ours,
                wanted,
            };
            let mut leg =
                JointedLeg { foot, chain, firm_tilts: Vec::new(), free: Vec::new(), free_offsets: Vec::new() };
            for frame in 0..paths.len() {
                let rise =
                    effector.sole_rise(rest, effector.sole_joints().map(|joint| paths.target_at(joint, frame).y));
                let firm =
                    1.0 - ramp(TILTING_CM[0], TILTING_CM[1], (rise - self.ground[foot][frame]) / self.units_per_cm);
                let problem = leg.chain.problem(paths, frame, 1.0, firm);
                let directions = problem.swung();
                leg.firm_tilts.push(firm);
                leg.free_offsets.push(leg.chain.offset(&problem, &directions));
                leg.free.push(directions);
            }
            leg
        };
        let legs: Vec<JointedLeg> = feet.into_iter().map(leg).collect();
        legs.iter().for_each(|leg| self.add(leg.foot, &leg.free_offsets, 1.0));
        legs
    }

    /// The vector from the hip to the ankle, under the transfer.
    fn reach(&self, JointedLeg { chain, .. }: &JointedLeg, frame: usize) -> Vec3 {
        self.paths.target_at(chain.joints[chain.end], frame) - self.paths.target_at(chain.joints[0], frame)
    }

    /// Sets the body's height so that the legs which bear it are, on average, as bent as they would be with no goals,
    /// and lowers it further where one would not reach.
    pub(in crate::constraints) fn crouch(&mut self, legs: &[JointedLeg], op: &IkChains) {
        let (paths, most) = (self.paths, op.pelvis_drop_cm * self.units_per_cm);
        let (mut needs, mut weights) = (vec![0.0; paths.len()], vec![0.02; paths.len()]);
        let mut beyond_reach = vec![vec![0.0; paths.len()]; legs.len()];
        for (leg, beyond_reach) in legs.iter().zip(&mut beyond_reach) {
            let straight = STRAIGHT_SHARE * chain_length(self.rest, &leg.chain.joints[..=leg.chain.end]);
            for (frame, beyond_reach) in beyond_reach.iter_mut().enumerate() {
                let reach = self.reach(leg, frame);
                let (free, wanted) =
                    ((reach + leg.free_offsets[frame]).length(), reach + self.corrections.offsets[leg.foot][frame]);
                // Coming down is no help to a leg that reaches sideways.
                let weight = self.holds[leg.foot][frame] * (-2.0 * wanted.normalize_or_zero().y).clamp(0.0, 1.0);
                needs[frame] += (wanted.length() - free) * weight;
                weights[frame] += weight;
                *beyond_reach = (wanted.length() - straight.max(free)) * weight;
            }
        }
        let radius = paths.frames(CROUCH_SECONDS);
        let [needs, weights] = [needs, weights].map(|values| smoothed(&values, radius));
        let usual = |frame: usize| needs[frame] / weights[frame] * CROUCH_SHARE;
        let more = |frame: usize| beyond_reach.iter().map(|leg| leg[frame] - usual(frame).max(0.0)).fold(0.0, f32::max);
        let more = envelope(&(0..paths.len()).map(more).collect::<Vec<f32>>(), radius / 2);
        self.corrections.drops =
            (0..paths.len()).map(|frame| (usual(frame) + more[frame]).clamp(-most, most)).collect();
    }

    /// Sets the rotation of every joint of these legs.
    ///
    /// A nearly straight leg turns a small change in its goal into a jolt at its knee. So each frame is solved twice,
    /// the second time drawn to the first corrections as they are smoothed over time.
    pub(in crate::constraints) fn bend_legs(&mut self, legs: &[JointedLeg]) {
        let paths = self.paths;
        for leg @ JointedLeg { foot, chain, .. } in legs {
            let goal = |frame: usize| {
                let goal = self.reach(leg, frame)
                    + self.corrections.offsets[*foot][frame]
                    + Vec3::Y * self.corrections.drops[frame];
                let [lifted, bearing] = GOAL_WEIGHTS;
                (goal / chain.length, lifted * (bearing / lifted).powf(self.holds[*foot][frame]))
            };
            let mut problems: Vec<Problem> =
                (0..paths.len()).map(|frame| chain.problem(paths, frame, 1.0, leg.firm_tilts[frame])).collect();
            let mut solved = leg.free.clone();
            (0..paths.len()).for_each(|frame| problems[frame].solve(goal(frame), &mut solved[frame]));
            for bone in 0..chain.end {
                let frames = solved.iter().zip(&problems);
                let corrections: Vec<Vec3> =
                    frames.map(|(solved, problem)| solved[bone] - problem.bones[bone].transferred).collect();
                for (problem, calm) in problems.iter_mut().zip(smoothed(&corrections, paths.frames(CALM_SECONDS))) {
                    let bone = &mut problem.bones[bone];
                    (bone.guide, bone.stiffness) =
                        ((bone.transferred + calm).normalize_or(bone.guide), bone.stiffness * CALM_STIFFNESS);
                }
            }
            let rotations = |(frame, (problem, directions)): (usize, (&Problem, &mut Vec<Vec3>))| {
                problem.solve(goal(frame), directions);
                chain.rotations(problem, directions)
            };
            let rotations: Vec<Vec<Quat>> = problems.iter().zip(&mut solved).enumerate().map(rotations).collect();
            self.keep_rotations(chain, &rotations);
        }
    }
}
