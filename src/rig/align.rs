//! Poses one humanoid like another. Only the source's reference pose is aligned; a target rests as it was authored.

use glam::{Quat, Vec3};

use super::axes::Axes;
use super::humanoid::HumanoidMap;
use crate::math::{align_axes, degrees_apart, swing};
use crate::model::{Rigid, RigidPose, Skeleton};

/// The bend at each joint of the index finger in a relaxed hand. The little finger curls more.
const RELAXED_DEGREES: [f32; 3] = [14.0, 24.0, 12.0];

/// The range of lean from hips to shoulders that upright characters have, just from where their joints are placed.
const ANATOMICAL_LEAN_DEGREES: [f32; 2] = [-7.0, 5.0];

/// The source's pose, with its limbs, palms and fingers laid along the target's.
///
/// The whole body turns first, pelvis included. Spine, neck, head and clavicles are then left alone: their
/// directions differ by anatomy and not by pose, and matching one direction would leave their twist free.
pub(crate) fn aligned(
    skeleton: &Skeleton,
    (humanoid, source): (&HumanoidMap, &RigidPose),
    (like, target): (&HumanoidMap, &RigidPose),
) -> RigidPose {
    let (from, to) = (Axes::of(humanoid, source), Axes::of(like, target));
    let mut pose = source.clone();
    pose.rotate(skeleton, humanoid.pelvis, align_axes([from.up, from.forward], [to.up, to.forward]));
    ease_lean(&mut pose, skeleton, humanoid, to, lean_degrees(like, target, to));
    for side in 0..2 {
        let foot = humanoid.feet()[side];
        let flat = pose.rotation(foot);
        for (limb, theirs) in [(&humanoid.arms[side], &like.arms[side]), (&humanoid.legs[side], &like.legs[side])] {
            for (bone, direction) in theirs.bones(target).into_iter().enumerate() {
                point(&mut pose, skeleton, [limb.joints[bone], limb.joints[bone + 1]], direction);
            }
        }
        pose.rotate(skeleton, foot, flat * pose.rotation(foot).conjugate());

        let hand = humanoid.hands()[side];
        let (fingers, theirs) = (&humanoid.fingers[side], &like.fingers[side]);
        if let Some(outer) = humanoid.outer_fingers(like, side) {
            pose.rotate(
                skeleton,
                hand,
                align_axes(palm(humanoid, &pose, side, outer), palm(like, target, side, outer)),
            );
        }
        for (finger, theirs) in fingers.iter().zip(theirs) {
            for (index, (&joint, &their_joint)) in finger.joints.iter().zip(&theirs.joints).enumerate() {
                if let (Some(next), Some(their_next)) = (finger.after(index), theirs.after(index)) {
                    point(&mut pose, skeleton, [joint, next], target.between(their_joint, their_next));
                }
            }
        }
    }
    // The hips stay over the same spot, and the ankles at the same height.
    let drift = source.midpoint(humanoid.thighs()) - pose.midpoint(humanoid.thighs());
    let sink = source.midpoint(humanoid.feet()).dot(from.up) - pose.midpoint(humanoid.feet()).dot(to.up);
    let pelvis = pose.models[humanoid.pelvis];
    pose.place(
        skeleton,
        humanoid.pelvis,
        Rigid::new(pelvis.rotation, pelvis.point() + drift.reject_from(to.up) + to.up * sink),
    );
    pose
}

/// How far the line from hips to shoulders leans forwards.
fn lean_degrees(humanoid: &HumanoidMap, pose: &RigidPose, axes: Axes) -> f32 {
    let trunk = humanoid.trunk(pose);
    trunk.dot(axes.forward).atan2(trunk.dot(axes.up)).to_degrees()
}

/// Removes any lean of the trunk that exceeds both the anatomical range and the target's own. Zero poses from capture
/// can lean back 16°, which would tip the target's trunk that far forward of the source's in every frame.
fn ease_lean(pose: &mut RigidPose, skeleton: &Skeleton, humanoid: &HumanoidMap, axes: Axes, their_lean: f32) {
    let lean = lean_degrees(humanoid, pose, axes);
    let excess =
        lean - lean.max(their_lean.min(ANATOMICAL_LEAN_DEGREES[0])).min(their_lean.max(ANATOMICAL_LEAN_DEGREES[1]));
    if excess == 0.0 {
        return;
    }
    let arms = [0, 1].map(|side| humanoid.clavicles[side].unwrap_or(humanoid.shoulders()[side]));
    let carried = humanoid.neck.iter().chain(&humanoid.head).copied().chain(arms).chain(humanoid.thighs());
    let kept: Vec<(usize, Quat)> = carried.map(|joint| (joint, pose.rotation(joint))).collect();
    pose.rotate(skeleton, humanoid.pelvis, Quat::from_scaled_axis(axes.forward.cross(axes.up) * excess.to_radians()));
    kept.into_iter()
        .for_each(|(joint, rotation)| pose.rotate(skeleton, joint, rotation * pose.rotation(joint).conjugate()));
}

/// Swings a bone onto a direction by the least rotation.
fn point(pose: &mut RigidPose, skeleton: &Skeleton, [joint, next]: [usize; 2], direction: Vec3) {
    pose.rotate(skeleton, joint, swing(pose.between(joint, next), direction));
}

/// Puts a rest pose (+Y up, facing +Z) in VRM's T-pose: arms and fingers level, palms down, thumbs 45° forward.
pub(crate) fn t_posed(skeleton: &Skeleton, humanoid: &HumanoidMap, rest: &RigidPose) -> RigidPose {
    let mut pose = rest.clone();
    for (side, outward) in [Vec3::X, Vec3::NEG_X].into_iter().enumerate() {
        for (limb, direction) in [(&humanoid.arms[side], outward), (&humanoid.legs[side], Vec3::NEG_Y)] {
            point(&mut pose, skeleton, [limb.joints[0], limb.joints[1]], direction);
            point(&mut pose, skeleton, [limb.joints[1], limb.joints[2]], direction);
        }
        let foot = humanoid.feet()[side];
        pose.rotate(skeleton, foot, rest.rotation(foot) * pose.rotation(foot).conjugate());
        if let Some([along, across]) =
            humanoid.outer_fingers(humanoid, side).map(|outer| palm(humanoid, &pose, side, outer))
        {
            pose.rotate(skeleton, humanoid.hands()[side], align_axes([along, across], [outward, Vec3::Z]));
        }
        for (number, finger) in humanoid.fingers[side].iter().enumerate() {
            for (index, &joint) in finger.joints.iter().enumerate() {
                if let Some(next) = finger.after(index) {
                    point(&mut pose, skeleton, [joint, next], if number == 0 { outward + Vec3::Z } else { outward });
                }
            }
        }
    }
    let pelvis = pose.models[humanoid.pelvis];
    let sink = rest.midpoint(humanoid.feet()).y - pose.midpoint(humanoid.feet()).y;
    pose.place(skeleton, humanoid.pelvis, Rigid::new(pelvis.rotation, pelvis.point() + Vec3::Y * sink));
    pose
}

/// The directions along the hand, and across its knuckles towards the thumb.
fn palm(humanoid: &HumanoidMap, pose: &RigidPose, side: usize, outer_fingers: [usize; 2]) -> [Vec3; 2] {
    let [index, little] =
        outer_fingers.map(|finger| pose.between(humanoid.hands()[side], humanoid.fingers[side][finger].joints[0]));
    [index + little, index - little]
}

/// The rest pose with its fingers curled as in a relaxed hand. A finger that is already that bent is unchanged.
pub(crate) fn relaxed_fingers(skeleton: &Skeleton, humanoid: &HumanoidMap, rest: &RigidPose) -> RigidPose {
    let mut pose = rest.clone();
    for (side, handedness) in [-1.0, 1.0].into_iter().enumerate() {
        let Some([along, across]) =
            humanoid.outer_fingers(humanoid, side).map(|outer| palm(humanoid, rest, side, outer))
        else {
            continue;
        };
        let axis = across.reject_from(along).normalize_or_zero() * handedness;
        for (number, finger) in humanoid.fingers[side].iter().enumerate().skip(1) {
            let (mut before, mut bent) = (along, 0.0);
            for (index, &joint) in finger.joints.iter().enumerate() {
                if let Some(next) = finger.after(index) {
                    let bone = rest.between(joint, next).reject_from_normalized(axis);
                    bent = degrees_apart(before, bone) * before.cross(bone).dot(axis).signum();
                    before = bone;
                }
                let wanted = RELAXED_DEGREES[index] * (0.85 + 0.15 * number as f32);
                pose.rotate(
                    skeleton,
                    joint,
                    Quat::from_scaled_axis(axis * (wanted - bent).clamp(0.0, wanted).to_radians()),
                );
            }
        }
    }
    pose
}
