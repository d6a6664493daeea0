//! Rotations as FBX's Euler angles, with the keys that it takes for blended angles to follow them.

use glam::{DQuat, DVec3, Quat, Vec3Swizzles};

use super::super::ROTATION_ORDERS;
use crate::formats::euler::{self, Spelling, is_near};

/// How far blended angles may stray from the shortest arc between two frames: 1 mm at the end of an arm.
const STRAY_RADIANS: f64 = 0.1_f64.to_radians();
/// Blended angles deviate by less than a few times their step. Half a turn, in steps of this many frames, is about the
/// size of the tolerance above.
const SHORTEST_STEP: f64 = 1.0 / 1024.0;

/// One node's rotation keys.
pub(super) struct EulerCurve {
    order: usize,
    /// Each key's time in frames, and its degrees.
    pub(super) keys: Vec<(f64, DVec3)>,
    last_rotation: DQuat,
}

impl EulerCurve {
    /// The first key is spelt as nearly like `rest_degrees` as it can be.
    pub(super) fn new(first: DQuat, order: usize, rest_degrees: DVec3, frames: usize) -> Self {
        let mut keys = Vec::with_capacity(frames);
        keys.push((0.0, nearest_degrees(first, order, rest_degrees)));
        Self { order, keys, last_rotation: first }
    }

    /// The curve of `fixed[0] · key · fixed[1]`, with a key for each frame.
    pub(super) fn of_frames(keys: &[Quat], fixed: [DQuat; 2], order: usize, rest_degrees: DVec3) -> Self {
        let (spelling, mut plain) = (Spelling::new(fixed, ROTATION_ORDERS[order].1), Default::default());
        spelling.plain_degrees(keys, &mut plain);
        let ([xs, ys, zs], mut curve) = (plain, Self::new(spelling.rotation(keys[0]), order, rest_degrees, keys.len()));
        for (frame, ((x, y), z)) in xs.into_iter().zip(ys).zip(zs).enumerate().skip(1) {
            let (from, to) = (curve.keys[curve.keys.len() - 1].1, DVec3::new(x, y, z));
            if is_near(to, from) && !may_stray(from, to) {
                curve.keys.push((frame as f64, to));
            } else {
                curve.last_rotation = spelling.rotation(keys[frame - 1]);
                curve.push(frame as f64, spelling.rotation(keys[frame]));
            }
        }
        curve.last_rotation = spelling.rotation(keys[keys.len() - 1]);
        curve
    }

    /// Adds a key, and before it as many as keep the curve on the shortest arc. Near gimbal lock a small turn is a
    /// large change of the outer angles, and blending those swings the joint wide.
    pub(super) fn push(&mut self, frame: f64, rotation: DQuat) {
        let (since, from) = self.keys[self.keys.len() - 1];
        let to = nearest_degrees(rotation, self.order, from);
        if frame - since > SHORTEST_STEP && self.strays(from, to, rotation) {
            self.push(since.midpoint(frame), self.last_rotation.slerp(rotation, 0.5).normalize());
            return self.push(frame, rotation);
        }
        self.keys.push((frame, to));
        self.last_rotation = rotation;
    }

    fn strays(&self, from: DVec3, to: DVec3, rotation: DQuat) -> bool {
        if !may_stray(from, to) {
            return false;
        }
        let (euler, axes) = ROTATION_ORDERS[self.order];
        [0.5, 0.25, 0.75].into_iter().any(|share| {
            let [a, b, c] = axes.map(|axis| from.lerp(to, share)[axis].to_radians());
            let apart = DQuat::from_euler(euler, a, b, c).inverse() * self.last_rotation.slerp(rotation, share);
            2.0 * apart.xyz().length() > STRAY_RADIANS
        })
    }
}

/// The path bends by no more than the products of the angles' steps, which spares most keys a closer look.
#[inline]
fn may_stray(from: DVec3, to: DVec3) -> bool {
    let step = (to - from).abs().map(f64::to_radians);
    step.dot(step.yzx()) / 8.0 >= STRAY_RADIANS
}

/// The degrees about X, Y and Z that give a rotation in an order, and lie nearest to `previous`.
#[inline]
pub(super) fn nearest_degrees(rotation: DQuat, order: usize, previous: DVec3) -> DVec3 {
    euler::nearest_degrees(rotation, ROTATION_ORDERS[order].1, previous)
}
