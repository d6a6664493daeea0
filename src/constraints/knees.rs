//! Keeps knees from popping.
//!
//! A nearly straight knee turns 10° for the last 3 mm of its leg, so a correction that is smooth at the ankle can still
//! be a jolt at the knee. The same leverage fixes it: the change of the knee's angle is smoothed, and the ankle is
//! raised or lowered by the little that this takes.

use glam::Vec3;

use super::goals::Goals;
use crate::analysis::Feet;
use crate::kernels::{HINGE_FADE, half_bend_sines};
use crate::plan::CompiledPlan;
use crate::program::{Op, TwoBoneIk};
use crate::signal::smoothed;

const SMOOTHING_SECONDS: f32 = 0.04;
/// How far an ankle may be moved up or down while its foot is planted, and while it is in the air.
const PLANTED_CM: f32 = 0.4;
const AIRBORNE_CM: f32 = 3.0;
/// A change to the sine of half the bend that is too small to see: 0.1°.
const UNSEEN: f32 = 1e-3;
const BISECTIONS: usize = 10;

/// One leg in one frame, as the solver will see it.
struct Leg {
    /// The vector from the hip to the ankle, before the goal's offset.
    reach: Vec3,
    offset: Vec3,
    fold: f32,
    is_backwards: bool,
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
            let [thigh, shin] = self.rig.feet[foot].limb.bones(self.rest).map(Vec3::length);
            let leg = |frame: usize| {
                let [hip, knee, ankle] = joints.map(|joint| paths.target_at(joint, frame));
                let (upper, lower) = ((knee - hip) / thigh, (ankle - knee) / shin);
                let (plane, hinge) = (upper.cross(lower), paths.target(joints[0])[frame].rotation * limb.hinge);
                Leg {
                    reach: ankle - hip,
                    offset: self.offsets[foot][frame] + Vec3::Y * self.drops[frame],
                    fold: upper.distance_squared(lower) / 4.0,
                    is_backwards: plane.dot(hinge) < 0.0 && plane.length() < HINGE_FADE[0] && upper.dot(lower) > 0.0,
                }
            };
            // How much more the knee bends with its ankle lifted by `lift` from its goal.
            let change = |leg: &Leg, lift: f32| {
                let offset = leg.offset + Vec3::Y * lift;
                let wanted = leg.fold - offset.dot(2.0 * leg.reach + offset) / (4.0 * thigh * shin);
                let [before, after] = half_bend_sines(leg.fold, wanted, limb.soft_zone, leg.is_backwards);
                after - before
            };
            let legs: Vec<Leg> = (0..paths.len()).map(leg).collect();
            let changes: Vec<f32> = legs.iter().map(|leg| change(leg, 0.0)).collect();
            let calm = smoothed(&changes, paths.frames(SMOOTHING_SECONDS).max(1));
            let (planted, rises) = (feet.planted(foot), self.sole_rises(feet, foot));
            let mut searches = Vec::new();
            for (frame, leg) in legs.iter().enumerate() {
                let excess = calm[frame] - changes[frame];
                // Lifting bends only a leg that points down.
                if excess.abs() < UNSEEN || leg.reach.y > -0.5 * leg.reach.length() {
                    continue;
                }
                let (least, most) = (PLANTED_CM * self.units_per_cm, AIRBORNE_CM * self.units_per_cm);
                let room = match (planted[frame] && feet.is_firm[foot][frame], excess < 0.0 && keeps_floor) {
                    (true, _) => least,
                    (false, true) => rises[frame].clamp(0.0, most) + least,
                    (false, false) => most,
                };
                searches.push((frame, excess, [0.0, room.copysign(excess)]));
            }
            // All frames take each step together, so that the processor overlaps their divisions and square roots.
            for _ in 0..BISECTIONS {
                for (frame, excess, ends) in &mut searches {
                    let lift = (ends[0] + ends[1]) / 2.0;
                    let falls_short = (calm[*frame] - change(&legs[*frame], lift)) * *excess > 0.0;
                    ends[usize::from(!falls_short)] = lift;
                }
            }
            for (frame, _, [near, far]) in searches {
                self.offsets[foot][frame].y += (near + far) / 2.0;
            }
        }
    }
}
