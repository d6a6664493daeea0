//! Lays a tail that would hang through the ground along it instead, from where it first touches.

use glam::{Quat, Vec3};

use super::swing::BentChain;
use crate::constraints::goals::Goals;
use crate::plan::CompiledPlan;
use crate::signal::smoothed;

/// A tail that hangs straight down drags behind, by this much against its own lean.
const TRAILING: f32 = 0.4;
/// Skin that two joints share is not lifted exactly, so it is kept this far over the ground.
const MARGIN_CM: f32 = 3.0;
const EASE_SECONDS: f32 = 0.04;
/// Skin nearer a joint than this fraction of the farthest cannot be lifted by turning it.
const LEAST_LEVER: f32 = 0.4;

impl Goals<'_> {
    /// Adds to `rotations`, which has for each frame the whole model-space rotation that is added to each joint.
    pub(super) fn drape(&self, tail: &BentChain, plan: &CompiledPlan, bodies: &[Quat], rotations: &mut [Vec<Quat>]) {
        let (paths, rest) = (self.paths, self.rest);
        let skin =
            plan.whole_body.as_ref().map(|whole| (&whole.volume, whole.floors[0] * whole.volume.units_per_metre));
        let lowest = || self.rig.landmarks().map(|joint| rest.at(joint).y).fold(0.0, f32::min);
        let floor = skin.map_or_else(lowest, |(_, floor)| floor + MARGIN_CM * self.units_per_cm);
        let first = tail.joints[0];
        let mut places: Vec<Vec3> = (0..paths.len())
            .map(|frame| paths.target_at(first, frame) - Vec3::Y * self.corrections.drops[frame])
            .collect();
        for (index, &joint) in tail.joints.iter().enumerate() {
            let next = tail.joints.get(index + 1).map(|&next| rest.between(joint, next));
            let own_skin = skin.iter().flat_map(|(volume, _)| {
                let points =
                    volume.hulls.iter().flat_map(|(_, points)| points).filter(|point| point.joints[0] == joint);
                points.map(|point| point.position * volume.units_per_metre - rest.at(joint))
            });
            let mut points: Vec<Vec3> = own_skin.chain(next).collect();
            let farthest = points.iter().map(|point| point.length()).fold(0.0, f32::max);
            points.retain(|point| point.length() > LEAST_LEVER * farthest);
            let from_rest = |frame: usize| paths.target(joint).rotations[frame] * rest.rotation(joint).conjugate();
            // The last joint has no swing of its own, and goes with the one before.
            let moved = if index + 2 == tail.joints.len() { index..index + 2 } else { index..index + 1 };
            // The first pass eases the lift in and out, and the second makes up what that leaves.
            for ease in [paths.frames(EASE_SECONDS), 0] {
                let lift = |frame: usize| {
                    let ground = self.ground.iter().map(|heights| heights[frame]).reduce(f32::min).unwrap_or(0.0);
                    let points = points.iter().map(|point| rotations[frame][index] * from_rest(frame) * *point);
                    lift(points, places[frame].y - floor - ground, bodies[frame] * Vec3::NEG_Z)
                };
                let lifts = smoothed(&(0..paths.len()).map(lift).collect::<Vec<Vec3>>(), ease);
                for (rotations, lift) in rotations.iter_mut().zip(lifts) {
                    rotations[moved.clone()]
                        .iter_mut()
                        .for_each(|rotation| *rotation = Quat::from_scaled_axis(lift) * *rotation);
                }
            }
            for (frame, place) in places.iter_mut().enumerate() {
                *place += rotations[frame][index] * from_rest(frame) * next.unwrap_or_default();
            }
        }
    }
}

/// The least rotation vector that lifts points about a joint, which is `height` over the ground, out of the ground.
fn lift(points: impl Iterator<Item = Vec3> + Clone, height: f32, backwards: Vec3) -> Vec3 {
    let out = (points.clone().sum::<Vec3>().normalize_or_zero() + TRAILING * backwards).with_y(0.0).normalize_or_zero();
    let angle = |point: Vec3| {
        let (away, down) = (point.dot(out), -point.y);
        (height / away.hypot(down)).clamp(0.0, 1.0).acos() - away.atan2(down)
    };
    let sunk = points.filter(|point| -point.y > height.max(0.0));
    out.cross(Vec3::Y) * sunk.map(angle).fold(0.0, f32::max)
}
