//! Corrects a foot or a leg that is reversed in a rest pose.
//!
//! A zero pose is only what a rig's axes happen to give, and can be upright and symmetric with its toes pointing
//! backwards. The motion shows it: no ankle, knee or hip stays half a turn from its rest throughout a clip.

use std::ops::Range;

use glam::{Quat, Vec3};

use super::axes::Axes;
use super::humanoid::HumanoidMap;
use super::infer::mean_rotation;
use crate::math::{align_axes, degrees_apart, degrees_between, nearest_axis};
use crate::model::{RigidPose, Skeleton};

/// A hinge or a toe that points this far from where it should is the wrong way round.
const REVERSED_DEGREES: f32 = 135.0;
/// If an ankle ever comes this near its rest rotation, the rest pose is accepted.
const STAYING_DEGREES: f64 = 45.0;
/// A foot is reversed if its mean is this far from a flat rest, or the next limit from one that cannot stand.
const REVERSED_FOOT_DEGREES: f64 = 120.0;
const ODD_FOOT_DEGREES: f64 = 60.0;
/// How far from straight down the foot of a standing body can point.
const STANDING_FOOT_DEGREES: Range<f32> = 15.0..100.0;
/// A mean rotation this near one that exchanges axes snaps to it, and is then the same for every clip.
const SNAP_DEGREES: f64 = 30.0;

/// The corrected rest pose and a note for the user, or `None` if the rest pose agrees with `poses`.
pub(super) fn untwisted_legs(
    skeleton: &Skeleton,
    humanoid: &HumanoidMap,
    rest: &RigidPose,
    poses: &[RigidPose],
) -> Option<(RigidPose, String)> {
    let axes = Axes::of(humanoid, rest);
    let (left, mut mended) = (axes.up.cross(axes.forward), None::<(RigidPose, String)>);
    for (side, [thigh, shin, foot]) in humanoid.legs.iter().map(|leg| leg.joints).enumerate() {
        for [above, joint] in [[humanoid.leg_carrier, thigh], [thigh, shin], [shin, foot]] {
            let rest = mended.as_ref().map_or(rest, |(rest, _)| rest);
            // In each pose, the joint's rotation relative to the one above it, in the rest pose's model space.
            let rotations = || {
                poses.iter().map(|pose| {
                    rest.rotation(above)
                        * pose.rotation(above).conjugate()
                        * pose.rotation(joint)
                        * rest.rotation(joint).conjugate()
                })
            };
            let rotation = if joint == foot {
                let bone = humanoid.toes[side].or(humanoid.foot_tips[side]).map(|front| rest.between(foot, front));
                let stays_turned =
                    rotations().all(|rotation| degrees_between(rotation, Quat::IDENTITY) > STAYING_DEGREES);
                let mean = stays_turned.then(|| mean_rotation(rotations()));
                mean.filter(|&mean| is_beyond_ankle(mean, bone, axes)).map(snapped)
            } else {
                let is_reversed = rotations().all(|rotation| degrees_apart(rotation * left, left) > REVERSED_DEGREES);
                is_reversed.then(|| Quat::from_vec4(axes.up.extend(0.0)))
            };
            if let Some(rotation) = rotation {
                let (name, degrees) = (skeleton.name(joint), degrees_between(rotation, Quat::IDENTITY));
                let note = format!(
                    "its rest pose has `{name}` {degrees:.0}° from where the motion holds it, and was turned to match"
                );
                let rest = rest.clone();
                mended.get_or_insert((rest, note)).0.rotate(skeleton, joint, rotation);
            }
        }
    }
    mended
}

/// Whether no ankle could make this rotation, starting from a foot that rests along `bone`.
fn is_beyond_ankle(rotation: Quat, bone: Option<Vec3>, Axes { up, forward }: Axes) -> bool {
    let is_odd = |bone: Vec3| {
        let is_sideways = bone.dot(up.cross(forward)).abs() > bone.dot(forward).abs();
        let could_stand = !is_sideways && STANDING_FOOT_DEGREES.contains(&degrees_apart(bone, -up));
        !could_stand || degrees_apart(rotation * bone, forward * bone.dot(forward)) > REVERSED_DEGREES
    };
    let degrees = degrees_between(rotation, Quat::IDENTITY);
    degrees > REVERSED_FOOT_DEGREES || (degrees > ODD_FOOT_DEGREES && bone.is_some_and(is_odd))
}

fn snapped(rotation: Quat) -> Quat {
    let axes = [Vec3::X, Vec3::Y];
    let square = align_axes(axes, axes.map(|axis| nearest_axis(rotation * axis)));
    if degrees_between(rotation, square) < SNAP_DEGREES { square } else { rotation }
}
