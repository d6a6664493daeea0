//! Rotations as FBX's Euler angles.

use glam::{DMat3, DQuat, DVec3};

use super::super::ROTATION_ORDERS;

/// Nearer than this to gimbal lock (as a cosine), the noise in an f32 key would decide the outer angles.
const LOCKED: f64 = 1e-5;

/// The degrees about X, Y and Z that give a rotation in an order, and lie nearest to `previous`.
/// Players blend the angles, so a jump between two spellings of a rotation would show as a spin.
pub(super) fn nearest_degrees(rotation: DQuat, order: usize, previous: DVec3) -> DVec3 {
    let (euler, [first, middle, last]) = ROTATION_ORDERS[order];
    let (mut a, mut b, mut c) = rotation.to_euler(euler);
    if b.cos() < LOCKED {
        // Only the outer angles' sum or difference counts, so the first stays and the last does the rest.
        (a, b) = (previous[first].to_radians(), b.signum() * std::f64::consts::FRAC_PI_2);
        let remainder = DMat3::from_quat(rotation * DQuat::from_euler(euler, a, b, 0.0).inverse());
        let turned = remainder.col((last + 1) % 3);
        c = turned[(last + 2) % 3].atan2(turned[(last + 1) % 3]);
    }
    let [a, b, c] = [a, b, c].map(f64::to_degrees);
    let [plain, flipped] = [[a, b, c], [a + 180.0, 180.0 - b, c + 180.0]].map(|angles| {
        let mut degrees = DVec3::ZERO;
        [degrees[first], degrees[middle], degrees[last]] = angles;
        degrees + 360.0 * ((previous - degrees) / 360.0).round()
    });
    if flipped.distance_squared(previous) < plain.distance_squared(previous) { flipped } else { plain }
}
