//! What a clip's first frame is, and which way is up in it.

use glam::Vec3;

use crate::math::nearest_axis;
use crate::model::{Rig, RigidPose};
use crate::program::Motion;
use crate::rig::{Body, Stance, is_restful};
use crate::settings::Axis;

/// A first step this many times the largest of the next five is a jump from a calibration pose. Real ones score 14
/// or more, and ordinary first frames 2 or less.
const CALIBRATION_RATIO: f32 = 8.0;
/// A smaller first step is noise in a still clip.
const LEAST_JUMP_CM: f32 = 5.0;

pub(super) fn opens_with_calibration(rig: &Rig, body: &Body, motion: &Motion) -> bool {
    if motion.key_count < 4 {
        return false;
    }
    let mut poses = (0..motion.key_count.min(7)).map(|key| motion.pose(rig.skeleton(), key));
    let joints = || body.arms.iter().chain(&body.legs).flat_map(|limb| limb.joints);
    let step = |from: &RigidPose, to: &RigidPose| {
        joints().map(|joint| from.at(joint).distance(to.at(joint))).fold(0.0, f32::max)
    };
    let (Some(first), Some(mut previous)) = (poses.next(), poses.next()) else { return false };
    let jump = step(&first, &previous);
    // An animator may well snap from one pose to the next on purpose.
    if jump < LEAST_JUMP_CM * body.centimetre(&first) || (rig.states_axes && !is_restful(body, &first)) {
        return false;
    }
    poses.all(|pose| jump > CALIBRATION_RATIO * step(&std::mem::replace(&mut previous, pose), &previous))
}

/// The axis that is up in the motion, which need not be the rest pose's.
///
/// A body that lies along another axis throughout may be standing in a Z-up world or asleep in a Y-up one. It is
/// standing if its feet stay on that axis's zero or its soles lie flat across it, and it does not lie on the usual floor.
pub(super) fn find_up(
    rig: &Rig,
    body: &Body,
    rest: Option<&RigidPose>,
    poses: &[RigidPose],
    doubts: &mut Vec<String>,
) -> Vec3 {
    let rest_up = rest.map(|rest| Stance::of(body, rest).up);
    let usual = rest_up.filter(|_| !rig.states_axes).unwrap_or(Vec3::Y);
    let mean = |value: &dyn Fn(&RigidPose) -> Vec3| poses.iter().map(value).sum::<Vec3>() / poses.len() as f32;
    let upright = mean(&|pose| (pose.midpoint(body.shoulders()) - pose.midpoint(body.feet())).normalize_or_zero());
    let other = nearest_axis(upright);
    let is_plausible = Some(other) == rest_up || (!rig.states_axes && [Vec3::Y, Vec3::Z].contains(&other));
    if other == usual || !is_plausible || upright.dot(other) < 0.6 || upright.dot(usual) > 0.5 {
        return usual;
    }

    let leg = body.leg_length(&poses[0]);
    let lower_foot =
        |pose: &RigidPose| body.feet().map(|foot| pose.at(foot).dot(other)).into_iter().fold(f32::INFINITY, f32::min);
    let feet_on_zero = (-0.1..0.3).contains(&(poses.iter().map(lower_foot).fold(f32::INFINITY, f32::min) / leg));
    let soles_flat = rest.zip(rest_up).is_some_and(|(rest, up)| {
        let sole = |foot: usize| mean(&|pose| pose.rotation(foot) * rest.rotation(foot).conjugate() * up);
        body.feet().into_iter().all(|foot| sole(foot).dot(other) > 0.93)
    });
    let lying_height = |pose: &RigidPose| (0.04..0.3).contains(&(pose.midpoint(body.thighs()).dot(usual) / leg));
    let lies_on_usual_floor = poses.iter().all(lying_height);
    let stands =
        if lies_on_usual_floor { feet_on_zero && soles_flat } else { feet_on_zero || soles_flat || !rig.states_axes };
    let (chosen, rejected) = if stands { (other, usual) } else { (usual, other) };
    if lies_on_usual_floor || !(feet_on_zero || soles_flat) {
        let [chosen, rejected] = [chosen, rejected].map(Axis::nearest);
        doubts.push(format!(
            "the body may be standing or lying down; up was taken to be {chosen}, and --up={rejected} says otherwise"
        ));
    }
    chosen
}
