//! Keeps knees from popping.
//!
//! A nearly straight knee turns 10° for the last 3 mm of its leg, so a correction that is smooth at the ankle can still
//! be a jolt at the knee. The same leverage fixes it: the change of the knee's angle is smoothed, and the ankle is
//! raised or lowered by the little that this takes.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};
use glam::Vec3;

use super::goals::Goals;
use crate::analysis::Feet;
use crate::cpu::ModelTrack;
use crate::kernels::lanes::{Lane, Vector, Vectors, Wide};
use crate::kernels::{HINGE_FADE, half_bend_sines};
use crate::plan::CompiledPlan;
use crate::program::{Op, TwoBoneIk};
use crate::signal::smoothed;
use crate::vec3s::Vec3s;

const SMOOTHING_SECONDS: f32 = 0.04;
/// How far an ankle may be moved up or down while its foot is planted, and while it is in the air.
const PLANTED_CM: f32 = 0.4;
const AIRBORNE_CM: f32 = 3.0;
/// A change to the sine of half the bend that is too small to see: 0.1°.
const UNSEEN: f32 = 1e-3;
const BISECTIONS: usize = 10;

/// One leg through a clip.
struct Leg<'a> {
    /// The hip, the knee and the ankle, before any goal.
    joints: [&'a ModelTrack; 3],
    /// The lengths of thigh and shin.
    bones: [f32; 2],
    limb: &'a TwoBoneIk,
    /// The ankle's goal, as an offset from where the lowered pelvis has taken it.
    offsets: Vec3s,
}

/// A leg in each lane's frame, as the solver will see it.
#[derive(Clone, Copy)]
struct LegLanes<L: Lane> {
    /// From hip to ankle, and from there to the goal.
    reach: L::Vector,
    offset: L::Vector,
    fold: L,
    is_backwards: L::Mask,
}

impl Leg<'_> {
    #[inline(always)]
    fn lanes<S: Simd>(&self, simd: S, frames: Range<usize>) -> LegLanes<Wide<S>> {
        let [hips, knees, ankles] = self.joints;
        let hip = Wide::read_vectors(simd, &hips.positions, frames.clone());
        let knee = Wide::read_vectors(simd, &knees.positions, frames.clone());
        let ankle = Wide::read_vectors(simd, &ankles.positions, frames.clone());
        let upper = (knee - hip) * Wide::splat(simd, self.bones[0].recip());
        let lower = (ankle - knee) * Wide::splat(simd, self.bones[1].recip());
        let hinge = Wide::load_some(simd, &hips.rotations[frames.clone()]) * Vectors::splat(simd, self.limb.hinge);
        let (plane, chord) = (upper.cross(lower), upper - lower);
        // It is nearly straight, and bent the wrong way: all three are below zero.
        let backwardness = plane.dot(hinge).max(plane.length() + -HINGE_FADE[0]).max(-upper.dot(lower));
        LegLanes {
            reach: ankle - hip,
            offset: Wide::read_vectors(simd, &self.offsets, frames),
            fold: chord.dot(chord) * 0.25,
            is_backwards: backwardness.is_below(Wide::splat(simd, 0.0)),
        }
    }

    /// How much more the knee bends with its ankle lifted by `lift` from its goal.
    #[inline(always)]
    fn change<S: Simd>(&self, leg: &LegLanes<Wide<S>>, lift: Wide<S>) -> Wide<S> {
        let offset = Vectors { y: leg.offset.y + lift, ..leg.offset };
        let growth = offset.dot(leg.reach + leg.reach + offset);
        let wanted = leg.fold - growth * (4.0 * self.bones[0] * self.bones[1]).recip();
        let [before, after] = half_bend_sines(leg.fold, wanted, self.limb.soft_zone, leg.is_backwards);
        after - before
    }

    /// Fills in each frame's change of the knee by its goal.
    #[inline(always)]
    fn changes<S: Simd>(&self, simd: S, changes: &mut [f32]) {
        for (changes, start) in changes.chunks_mut(Wide::<S>::COUNT).zip((0..).step_by(Wide::<S>::COUNT)) {
            self.change(&self.lanes(simd, start..start + changes.len()), Wide::splat(simd, 0.0)).write(changes);
        }
    }

    /// Turns each frame's `room`, up or down, into the lift within it that gives the knee its `calm` change.
    #[inline(always)]
    fn bisect<S: Simd>(&self, simd: S, calm: &[f32], rooms: &mut [f32]) {
        for (rooms, start) in rooms.chunks_mut(Wide::<S>::COUNT).zip((0..).step_by(Wide::<S>::COUNT)) {
            let (frames, zero) = (start..start + rooms.len(), Wide::splat(simd, 0.0));
            let room = Wide::read_some(simd, rooms);
            if !Wide::<S>::any(zero.is_below(room.abs())) {
                continue;
            }
            let (leg, calm) = (self.lanes(simd, frames.clone()), Wide::read_some(simd, &calm[frames]));
            // Lifting bends only a leg that points down.
            let (mut near, mut far) =
                (zero, Wide::select((leg.reach.length() * -0.5).is_below(leg.reach.y), zero, room));
            for _ in 0..BISECTIONS {
                let lift = (near + far) * 0.5;
                let falls_short = zero.is_below((calm - self.change(&leg, lift)) * room.sign());
                (near, far) = (Wide::select(falls_short, lift, near), Wide::select(falls_short, far, lift));
            }
            ((near + far) * 0.5).write(rooms);
        }
    }
}

impl Goals<'_> {
    pub(super) fn calm_knees(&mut self, feet: &Feet, plan: &CompiledPlan, keeps_floor: bool) {
        let paths = self.paths;
        for foot in self.solved_feet() {
            let joints = self.rig.feet[foot].limb.joints;
            let solves = |limb: &&TwoBoneIk| plan.program.target[limb.nodes[0] as usize].joint as usize == joints[0];
            let mut limbs =
                plan.program.ops.iter().filter_map(|op| if let Op::TwoBoneIk(limb) = op { Some(limb) } else { None });
            let Some(limb) = limbs.find(solves) else { continue };
            let mut offsets = Vec3s::from(&self.corrections.offsets[foot][..]);
            offsets.y.iter_mut().zip(&self.corrections.drops).for_each(|(offset, drop)| *offset += drop);
            let bones = self.rig.feet[foot].limb.bones(self.rest).map(Vec3::length);
            let leg = Leg { joints: joints.map(|joint| paths.target(joint)), bones, limb, offsets };

            let mut changes = vec![0.0; paths.len()];
            dispatch!(Level::new(), simd => leg.changes(simd, &mut changes));
            let calm = smoothed(&changes, paths.frames(SMOOTHING_SECONDS).max(1));
            let (least, most) = (PLANTED_CM * self.units_per_cm, AIRBORNE_CM * self.units_per_cm);
            let room = |((excess, rise), is_firm): ((f32, f32), bool)| {
                let airborne = if (excess < 0.0) & keeps_floor { rise.max(0.0).min(most) + least } else { most };
                let room = if is_firm { least } else { airborne };
                if excess.abs() < UNSEEN { 0.0 } else { room.copysign(excess) }
            };
            let excesses = calm.iter().zip(&changes).map(|(calm, change)| calm - change);
            let is_firm = feet.planted(foot).into_iter().zip(&feet.is_firm[foot]).map(|(planted, firm)| planted & firm);
            let mut lifts: Vec<f32> = excesses.zip(self.sole_rises(feet, foot)).zip(is_firm).map(room).collect();
            dispatch!(Level::new(), simd => leg.bisect(simd, &calm, &mut lifts));
            self.lift(foot, lifts.into_iter(), 1.0);
        }
    }
}
