//! Rejects limbs that won the search but are implausible. The search always has a winner, and in a rig with a missing
//! or collapsed bone it may take a foot for a shin, or a finger for a forearm.

use super::limbs::{ARM_ROLES, FourLimbs, LEG_ROLES};
use super::names::Role;
use super::shape::Shape;
use super::wrists::fingers_on;

/// A bone shorter than this fraction of the whole limb counts as having no length.
const NO_LENGTH_SHARE: f32 = 0.005;
/// How many times longer one bone of a limb can be than the other, and arms than legs.
const MOST_BONE_RATIO: f32 = 2.4;
const MOST_ARM_RATIO: f32 = 2.0;
/// A first bone this many times shorter than the second, that starts inside the hips' width, is a clavicle.
const CLAVICLE_RATIO: f32 = 1.5;
/// An arm that starts there and is shorter than this fraction of the leg also begins with a clavicle.
const STUMP_SHARE: f32 = 0.4;
/// The least distance between the thighs, as a fraction of the leg's length.
const LEAST_HIP_WIDTH: f32 = 0.01;

/// Fails if the joints that are named as a limb do not make two bones, because some lie in one place.
pub(super) fn check_bone_lengths(shape: &Shape) -> Result<(), String> {
    let mut collapsed = Vec::new();
    for (side, [top, _, end]) in [0, 1].into_iter().flat_map(|side| [(side, LEG_ROLES), (side, ARM_ROLES)]) {
        let is = |joint: usize, role: Role| shape.role(joint) == Some(role) && shape.names[joint].side == Some(side);
        let chain = |last: usize| {
            let first = shape.skeleton.with_ancestors(last).filter(|&joint| is(joint, top)).last()?;
            let mut joints = [vec![first], shape.between(first, last), vec![last]].concat();
            joints.retain(|&joint| !matches!(shape.role(joint), Some(Role::Twist | Role::Helper)));
            joints.truncate(joints.iter().position(|&joint| is(joint, end))? + 1);
            let is_short = |bone: &&[usize]| shape.distance(bone[0], bone[1]) <= NO_LENGTH_SHARE * shape.reach[first];
            let short: Vec<usize> = joints.windows(2).filter(is_short).map(|bone| bone[0]).collect();
            Some(if joints.len() - short.len() > 2 { Vec::new() } else { short })
        };
        // Of several chains with such names, one that is whole will do.
        let chains = (0..shape.skeleton.len()).filter(|&joint| is(joint, end)).filter_map(chain);
        collapsed.extend(chains.min_by_key(Vec::len).unwrap_or_default());
    }
    let names: Vec<String> = collapsed.iter().map(|&joint| format!("`{}`", shape.skeleton.name(joint))).collect();
    match names.as_slice() {
        [] => Ok(()),
        [name] => Err(format!("the bone of {name} has no length")),
        _ => Err(format!("the bones of {} have no length", names.join(", "))),
    }
}

/// Fails if a limb has impossible proportions, unless its joints' names say that it is that limb.
pub(super) fn check_proportions(shape: &Shape, limbs: &FourLimbs) -> Result<(), String> {
    let bones = |limb: [usize; 3]| [shape.distance(limb[0], limb[1]), shape.distance(limb[1], limb[2])];
    let length = |limb: [usize; 3]| bones(limb).iter().sum::<f32>();
    let width = |[left, right]: [[usize; 3]; 2]| shape.distance(left[0], right[0]);
    let odd_leg = |leg: [usize; 3]| {
        if width(limbs.legs) < LEAST_HIP_WIDTH * length(leg) {
            Some("it starts where the other does")
        } else {
            (length(limbs.arms[0]) > MOST_ARM_RATIO * length(leg)).then_some("it is under half as long as the arms")
        }
    };
    let odd_arm = |arm @ [shoulder, elbow, hand]: [usize; 3]| {
        let [upper, lower] = bones(arm);
        let is_clavicle = lower > CLAVICLE_RATIO * upper || upper + lower < STUMP_SHARE * length(limbs.legs[0]);
        if is_clavicle && width(limbs.arms) < width(limbs.legs) {
            return Some("it starts with a clavicle");
        }
        // Fingers fan out widely from a hand, so four long chains show one where they do not start together.
        let fans_out = |joint: usize| {
            let is_long = |&&child: &&usize| shape.reach[child] > 0.2 * shape.reach[joint];
            shape.children[joint].iter().filter(is_long).count() > 3
        };
        let carries_fingers = |joint: usize| fans_out(joint) || (joint >= elbow && fingers_on(shape, joint).is_some());
        let is_finger = shape.branches(hand) < 2
            && shape.between(shoulder, hand).into_iter().chain([shoulder]).any(carries_fingers);
        is_finger.then_some("it ends in a finger")
    };
    let legs = limbs.legs.map(|leg| ("leg", leg, LEG_ROLES, odd_leg(leg)));
    let arms = limbs.arms.map(|arm| ("arm", arm, ARM_ROLES, odd_arm(arm)));
    for (what, limb, roles, oddity) in legs.into_iter().chain(arms) {
        let [upper, lower] = bones(limb);
        let is_lopsided = upper.max(lower) > MOST_BONE_RATIO * upper.min(lower);
        let oddity = oddity.or(is_lopsided.then_some("one of its bones is far longer than the other"));
        let named = limb.into_iter().zip(roles).filter_map(|(joint, role)| Some(shape.role(joint)? == role));
        let is_named = named.clone().count() > 1 && named.into_iter().all(|agrees| agrees);
        if let Some(oddity) = oddity.filter(|_| !is_named) {
            let [first, second, third] = limb.map(|joint| shape.skeleton.name(joint));
            return Err(format!("its likeliest {what} is `{first}`, `{second}`, `{third}`, and {oddity}"));
        }
    }
    Ok(())
}
