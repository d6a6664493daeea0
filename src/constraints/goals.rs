//! Runs a retargeter's op stack over a whole clip, to make the IK goals that the per-frame solver meets.

use glam::Vec3;

use super::corrections::Corrections;
use crate::analysis::Feet;
use crate::analysis::Height;
use crate::analysis::Trajectories;
use crate::analysis::vertical_scale;
use crate::model::RigidPose;
use crate::plan::{Character, CompiledPlan, GoalKind, Reference, Retargeter};
use crate::rig::proxies::Proxies;
use crate::rig::{Effector, RigDefinition};
use crate::settings::ops::{IkChains, RetargetOp};
use crate::signal::{ease_between, envelope, spans};

/// A quarter of the time that the pelvis takes to come down.
const DROP_SECONDS: f32 = 0.06;

/// Where each effector should be. Lists are by effector, feet first, and then by frame of the trajectories.
pub(crate) struct Goals<'a> {
    pub(super) paths: &'a Trajectories,
    pub(super) rig: &'a RigDefinition,
    pub(super) rest: &'a RigidPose,
    pub(super) units_per_cm: f32,
    /// Whether the plan solves the limb.
    pub(super) is_solved: Vec<bool>,
    pub(crate) corrections: Corrections,
    /// How firmly the goal is fixed in the world: 1 is fixed, and 0 moves with the pelvis.
    pub(super) holds: Vec<Vec<f32>>,
    /// The height of the ground under each foot, over the target's floor.
    pub(super) ground: Vec<Vec<f32>>,
    /// Whether a planted foot was allowed to slip because its leg could not reach it.
    pub(super) slips: bool,
}

impl<'a> Goals<'a> {
    /// `None` unless the retargeter solves limbs.
    pub(crate) fn new(
        paths: &'a Trajectories,
        feet: &Feet,
        reference: &Reference,
        plan: &CompiledPlan,
        (character, proxies): (&'a Character, Option<&Proxies>),
        stack: &Retargeter,
        height: &Height,
    ) -> Option<Self> {
        let (chains, rest, count) = (stack.ik_chains()?, &character.rest, paths.len());
        let (rig, source) = (character.definition.as_ref()?, reference.definition.as_ref()?);
        let (limbs, source_per_cm) = (rig.effectors().count(), source.units_per_cm());
        let mut ground = match &feet.terrain {
            Some(terrain) => terrain.over_floor(height.source_floor / source_per_cm),
            None => vec![vec![0.0; count]; rig.feet.len()],
        };
        ground.iter_mut().flatten().for_each(|height| *height *= source_per_cm * vertical_scale(plan));
        let mut goals = Self {
            ground,
            paths,
            rig,
            rest,
            units_per_cm: rig.units_per_cm(),
            is_solved: (0..limbs).map(|limb| plan.goals.contains(&GoalKind::Limb(limb))).collect(),
            corrections: Corrections::new(rig, count, chains.weight),
            holds: (0..limbs).map(|_| vec![0.0; count]).collect(),
            slips: false,
        };
        let (legs, mut floor) = (goals.jointed_legs(source, plan), None);
        for step in &stack.ops {
            match step {
                RetargetOp::FootPlanting(op) => {
                    goals.follow_paws(&legs, source, feet, plan, height, op.weight);
                    goals.plant_feet(feet, op);
                }
                RetargetOp::Floor(op) => {
                    goals.ground_feet(feet, op);
                    // A swimmer has no floor to keep out of.
                    floor = Some(op).filter(|_| feet.is_down.iter().flatten().any(|&planted| planted));
                }
                RetargetOp::HandGoals(op) => goals.place_hands(source, plan, height, character.floor_height(), op),
                RetargetOp::AvoidBody(op) => {
                    proxies.into_iter().for_each(|proxies| goals.avoid_body(plan, character, proxies, op))
                }
                _ => {}
            }
        }
        if legs.is_empty() {
            goals.lower_pelvis(&chains);
        } else {
            goals.crouch(&legs, &chains);
        }
        if let Some(op) = floor {
            goals.clear_floor(feet, op);
        }
        goals.calm_knees(feet, plan, floor.is_some());
        goals.bend_legs(&legs);
        goals.swing_neck_and_tail(reference, plan, floor.is_some());
        if let Some(op) = floor {
            goals.raise_toes(op);
        }
        Some(goals)
    }

    /// A hand's index among the effectors.
    pub(super) fn hand(&self, hand: usize) -> usize {
        self.rig.feet.len() + hand
    }

    pub(super) fn add(&mut self, limb: usize, offsets: &[Vec3], weight: f32) {
        self.corrections.offsets[limb].iter_mut().zip(offsets).for_each(|(offset, more)| *offset += more * weight);
    }

    /// Fixes a limb's goal in the world during some frames.
    pub(super) fn hold(&mut self, limb: usize, during: &[bool], ease_seconds: f32, weight: f32) {
        let mut holds = vec![weight; during.len()];
        ease_between(&mut holds, &spans(during), self.paths.frames(ease_seconds));
        self.holds[limb].iter_mut().zip(holds).for_each(|(hold, more)| *hold = hold.max(more));
    }

    /// Lowers the pelvis until every fixed goal is within its limb's reach, short of where soft IK begins.
    fn lower_pelvis(&mut self, op: &IkChains) {
        let (paths, mut needs) = (self.paths, vec![0.0_f32; self.paths.len()]);
        let soft_cosine = op.soft_degrees.to_radians().cos();
        for (index, Effector { limb, .. }) in
            self.rig.effectors().enumerate().filter(|(index, _)| self.is_solved[*index])
        {
            let (bones, most) = (limb.bones(self.rest).map(Vec3::length), op.pelvis_drop_cm * self.units_per_cm);
            let [roots, _, ends] = limb.joints.map(|joint| paths.target(joint).positions.iter());
            let goals = self.corrections.offsets[index].iter().zip(&self.holds[index]);
            for ((need, (root, end)), (offset, hold)) in needs.iter_mut().zip(roots.zip(ends)).zip(goals) {
                let drop = drop_to_reach(bones, soft_cosine, end - root, end - root + offset, most);
                *need = need.max(drop * hold * hold);
            }
        }
        self.corrections.drops = envelope(&needs, paths.frames(DROP_SECONDS));
        for (offsets, holds) in self.corrections.offsets.iter_mut().zip(&self.holds) {
            offsets
                .iter_mut()
                .zip(holds)
                .zip(&self.corrections.drops)
                .for_each(|((offset, hold), drop)| offset.y -= drop * (1.0 - hold));
        }
    }
}

/// How far a limb's root must come down, up to `most`, for an end that is at `reach` from it to get to `wanted`. Below
/// zero if it need not.
#[inline]
pub(super) fn drop_to_reach([upper, lower]: [f32; 2], soft_cosine: f32, reach: Vec3, wanted: Vec3, most: f32) -> f32 {
    let easy_squared = upper * upper + lower * lower + 2.0 * upper * lower * soft_cosine;
    let below = (easy_squared.max(reach.length_squared()) - wanted.with_y(0.0).length_squared()).max(0.0).sqrt();
    // Coming down is no help to a limb that reaches sideways.
    let steepness = (-2.0 * wanted.y / (upper + lower)).clamp(0.0, 1.0);
    (-wanted.y - below).min(most) * steepness
}
