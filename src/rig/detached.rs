//! Finds detached helper joints, which lie on a limb but are parented elsewhere and would be left behind when it moves:
//! Biped's twist joints, or the second, skinned pair of legs that MMD models have.

use super::humanoid::HumanoidMap;
use super::names::Role;
use super::shape::{Shape, TWIST_OFF_AXIS};
use crate::model::{Rig, RigidPose};

/// A joint this far along a bone lies on it, and not just at the joint where it starts.
const CLEARLY_ALONG: f32 = 0.2;

/// Each such joint, parents first, with the limb's joint that it should follow.
pub(crate) fn find_detached(rig: &Rig, humanoid: &HumanoidMap, rest: &RigidPose) -> Vec<(usize, usize)> {
    let (shape, parts) = (Shape::new(rig, rest), humanoid.joints());
    let limbs = || humanoid.limbs().map(|limb| limb.joints);
    let along = |joint: usize, bone: [usize; 2]| {
        let (along, off) = shape.place_on_bone(joint, bone);
        (off < TWIST_OFF_AXIS && (-0.05..=1.05).contains(&along)).then_some(along)
    };
    let lies_on = |joint: usize, bone: [usize; 2]| {
        let own = along(joint, bone).filter(|along| *along < 0.95);
        let runs_along = |&joint: &usize| along(joint, bone).is_some_and(|along| along > CLEARLY_ALONG);
        own.is_some()
            && (shape.role(joint) == Some(Role::Twist)
                || runs_along(&joint)
                || shape.children[joint].iter().any(runs_along))
    };
    let is_free = |joint: usize| {
        let is_steering =
            |above: usize| shape.role(above) == Some(Role::Helper) && !parts_within(&shape, &parts, above);
        shape.skeleton.is_bone(joint)
            && shape.role(joint) != Some(Role::Tip)
            && !shape.unbound[joint]
            && !parts_within(&shape, &parts, joint)
            && !shape.skeleton.with_ancestors(joint).any(is_steering)
    };

    // For each joint: the limb's joint that moves it, and whether it does so through a detached joint.
    let mut carriers: Vec<Option<(usize, bool)>> = Vec::with_capacity(shape.skeleton.len());
    let mut detached = Vec::new();
    for joint in 0..shape.skeleton.len() {
        let above = shape.skeleton.parent(joint).and_then(|parent| carriers[parent]);
        let place = |[upper, middle, end]: [usize; 3]| {
            let on_bone = [[upper, middle], [middle, end]].into_iter().find(|&bone| lies_on(joint, bone));
            let is_at_end = along(joint, [middle, end]).is_some_and(|along| along >= 0.95);
            let ends_chain = above.is_none_or(|above| above == (middle, true));
            on_bone.map(|bone| bone[0]).or((is_at_end && ends_chain).then_some(end))
        };
        // A joint parented further down the limb, as a sleeve to a hand, was put there on purpose.
        let is_elsewhere = |&to: &usize| above.is_none_or(|(carrier, _)| !shape.skeleton.is_within(carrier, to));
        let follows = limbs().find_map(place).filter(is_elsewhere).filter(|_| is_free(joint));
        detached.extend(follows.map(|to| (joint, to)));
        let own = limbs().any(|limb| limb.contains(&joint)).then_some((joint, false));
        carriers.push(own.or(follows.map(|to| (to, true))).or(above));
    }
    detached
}

fn parts_within(shape: &Shape, parts: &[usize], joint: usize) -> bool {
    parts.iter().any(|&part| shape.skeleton.is_within(part, joint))
}
