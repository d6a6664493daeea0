//! Finds two legs and two arms from a skeleton's shape.
//!
//! Every run of two long bones is a possible limb, every two of like size a possible pair, and every two pairs
//! a possible body. Each is scored by how unusual its proportions are, and names add to or take from that score.

use glam::Vec3;

use super::names::Role;
use super::shape::Shape;
use crate::math::degrees_apart;

/// The search keeps the longest limbs and the likeliest pairs, so that a rig with a face and hair costs no more.
const MOST_LIMBS: usize = 256;
const MOST_PAIRS: usize = 48;
/// A body that scores below this on shape and names together is no humanoid.
const LEAST_SCORE: f32 = -9.0;
/// If other joints score within this of the best arms, the user gets a warning.
const CLOSE_SCORE: f32 = 2.0;

pub(super) const LEG_ROLES: [Role; 3] = [Role::Thigh, Role::Shin, Role::Foot];
pub(super) const ARM_ROLES: [Role; 3] = [Role::UpperArm, Role::Forearm, Role::Hand];

#[derive(Clone, Copy)]
struct Candidate {
    /// An arm with no wrist lists its forearm twice.
    joints: [usize; 3],
    bones: [f32; 2],
    score: f32,
}

#[derive(Clone, Copy)]
struct LimbPair {
    limbs: [[usize; 3]; 2],
    fork: usize,
    length: f32,
    score: f32,
}

/// Arms and legs, each pair in no particular order.
pub(super) struct FourLimbs {
    pub(super) arms: [[usize; 3]; 2],
    pub(super) legs: [[usize; 3]; 2],
}

/// An upper arm and a forearm with no wrist joint.
pub(super) struct OpenArm {
    pub(super) joints: [usize; 2],
    pub(super) forearm_length: f32,
    /// The score penalty for having no wrist.
    pub(super) cost: f32,
}

/// The likeliest limbs, and a warning if quite different joints would do as well for the arms. If one of `open_arms`
/// wins, its forearm stands for its hand too.
pub(super) fn find_limbs(shape: &Shape, open_arms: &[OpenArm]) -> Option<(FourLimbs, Option<String>)> {
    let pairs = pairs(shape, &candidates(shape, open_arms));
    let scored = |roles, weigh: fn(&Shape, &LimbPair) -> f32| {
        let score = |pair: &LimbPair| pair.score + weigh(shape, pair) + name_score(shape, pair, roles);
        let mut scored: Vec<LimbPair> = pairs.iter().map(|pair| LimbPair { score: score(pair), ..*pair }).collect();
        scored.sort_by(|a, b| b.score.total_cmp(&a.score));
        scored.truncate(MOST_PAIRS);
        scored
    };
    let (all_legs, all_arms) = (scored(LEG_ROLES, as_legs), scored(ARM_ROLES, as_arms));
    let humanoids = all_legs.iter().flat_map(|legs| all_arms.iter().map(move |arms| (legs, arms)));
    let humanoids: Vec<(f32, &LimbPair, &LimbPair)> = humanoids
        .filter_map(|(legs, arms)| Some((legs.score + arms.score + as_body(shape, legs, arms)?, legs, arms)))
        .filter(|(score, ..)| *score > LEAST_SCORE)
        .collect();
    let &(best, legs, arms) = humanoids.iter().max_by(|a, b| a.0.total_cmp(&b.0))?;
    let rival = humanoids
        .iter()
        .filter(|humanoid| humanoid.1.limbs == legs.limbs)
        .find(|(score, _, other)| best - score < CLOSE_SCORE && !overlap(shape, arms, other));
    let warning = rival.map(|(_, _, other)| {
        let [taken, other] = [arms, other].map(|pair| shape.skeleton.name(pair.limbs[0][0]));
        format!(
            "`{taken}` was taken for an upper arm, but `{other}` could be one too; name the arms' joints to settle it"
        )
    });
    Some((FourLimbs { arms: arms.limbs, legs: legs.limbs }, warning))
}

/// Whether a limb of either pair hangs from a limb of the other.
fn overlap(shape: &Shape, a: &LimbPair, b: &LimbPair) -> bool {
    let nested = |a: usize, b: usize| shape.skeleton.is_within(a, b) || shape.skeleton.is_within(b, a);
    a.limbs.iter().any(|a| b.limbs.iter().any(|b| nested(a[0], b[0])))
}

/// The penalty for a ratio outside its usual range, which grows with the factor by which it is outside.
fn unusual(ratio: f32, [least, most]: [f32; 2]) -> f32 {
    let ratio = ratio.max(1e-3);
    (4.0 * (ratio / ratio.clamp(least, most)).ln().powi(2)).min(6.0)
        + (ratio / ratio.clamp(least, most)).ln().abs().min(2.0)
}

fn candidates(shape: &Shape, open_arms: &[OpenArm]) -> Vec<Candidate> {
    let starts: Vec<Vec<(usize, f32)>> = (0..shape.skeleton.len()).map(|joint| shape.bone_starts(joint)).collect();
    let open = |&OpenArm { joints: [upper, middle], forearm_length, cost }: &OpenArm| {
        let bones = [shape.distance(upper, middle), forearm_length];
        Candidate { joints: [upper, middle, middle], bones, score: -(cost + unusual(bones[1] / bones[0], [0.8, 1.15])) }
    };
    let mut found: Vec<Candidate> = open_arms.iter().map(open).collect();
    for (end, middles) in starts.iter().enumerate().filter(|(end, _)| !shape.is_idle[*end]) {
        for &(middle, lower_cost) in middles {
            for &(upper, upper_cost) in &starts[middle] {
                let (joints, bones) =
                    ([upper, middle, end], [shape.distance(upper, middle), shape.distance(middle, end)]);
                let ratio = bones[1] / bones[0];
                let odd_joints = joints.iter().filter(|&&joint| shape.unbound[joint] || !shape.skeleton.is_bone(joint));
                let cost = upper_cost + lower_cost + unusual(ratio, [0.8, 1.15]) + odd_joints.count() as f32;
                // Foot-roll controls run to and fro, as no limb does; and twist joints come in both bones or neither.
                let is_folded =
                    degrees_apart(shape.pose.between(upper, middle), shape.pose.between(middle, end)) > 160.0;
                let is_lopsided = (upper_cost > 0.0) != (lower_cost > 0.0);
                let cost = cost + 4.0 * f32::from(is_folded) + 0.7 * f32::from(is_lopsided);
                if (0.2..5.0).contains(&ratio) {
                    found.push(Candidate { joints, bones, score: -cost });
                }
            }
        }
    }
    let promise = |limb: &Candidate| 2.0 * (limb.bones[0] + limb.bones[1]).ln() + limb.score;
    found.sort_by(|a, b| promise(b).total_cmp(&promise(a)));
    found.truncate(MOST_LIMBS);
    found
}

fn pairs(shape: &Shape, limbs: &[Candidate]) -> Vec<LimbPair> {
    let mut pairs = Vec::new();
    for (index, a) in limbs.iter().enumerate() {
        for b in &limbs[..index] {
            let ratios = [a.bones[0] / b.bones[0], a.bones[1] / b.bones[1]];
            if ratios.iter().any(|ratio| !(0.75..1.34).contains(ratio)) {
                continue;
            }
            let uppers = [a.joints[0], b.joints[0]];
            let Some(fork) = shape.common_ancestor(uppers[0], uppers[1]).filter(|fork| !uppers.contains(fork)) else {
                continue;
            };
            let [first, second] = uppers.map(|upper| shape.between(fork, upper).len());
            let unlike = 6.0 * (ratios[0].ln().abs() + ratios[1].ln().abs()) + 1.5 * first.abs_diff(second) as f32;
            let length = (a.bones[0] + a.bones[1] + b.bones[0] + b.bones[1]) / 2.0;
            pairs.push(LimbPair {
                limbs: [a.joints, b.joints],
                fork,
                length,
                score: a.score.midpoint(b.score) - unlike,
            });
        }
    }
    // Longer is likelier: fingers, ears and straps are all shorter than limbs.
    let longest = pairs.iter().filter(|pair| pair.score > -2.0).map(|pair| pair.length).fold(0.0, f32::max);
    pairs.iter_mut().for_each(|pair| pair.score += 2.0 * (pair.length / longest.max(pair.length)).ln());
    pairs
}

fn name_score(shape: &Shape, pair: &LimbPair, roles: [Role; 3]) -> f32 {
    let one = |(joint, wanted): (usize, Role)| match shape.role(joint) {
        None => 0.0,
        Some(role) if role == wanted => 0.8,
        Some(_) => -1.0,
    };
    let limb =
        |limb: &[usize; 3]| limb.iter().copied().zip(roles).take(3 - usize::from(is_open(limb))).map(one).sum::<f32>();
    pair.limbs.iter().map(limb).sum()
}

pub(super) fn is_open(limb: &[usize; 3]) -> bool {
    limb[1] == limb[2]
}

/// Relative to the pair's length: its width at the roots, its distance from the fork, and what lies beyond its ends.
fn proportions(shape: &Shape, pair: &LimbPair) -> (f32, f32, f32) {
    let [a, b] = pair.limbs;
    let lead = shape.distance(pair.fork, a[0]).max(shape.distance(pair.fork, b[0]));
    let beyond = |limb: [usize; 3]| if is_open(&limb) { 0.0 } else { shape.reach[limb[2]] };
    let remainder = beyond(a).min(beyond(b));
    (shape.distance(a[0], b[0]) / pair.length, lead / pair.length, remainder / pair.length)
}

fn as_legs(shape: &Shape, pair: &LimbPair) -> f32 {
    let (width, lead, remainder) = proportions(shape, pair);
    -(unusual(width, [0.1, 0.9]) + unusual(lead, [0.0, 0.5]) + unusual(remainder, [0.0, 0.45]))
}

fn as_arms(shape: &Shape, pair: &LimbPair) -> f32 {
    let (width, lead, remainder) = proportions(shape, pair);
    let fingers = if pair.limbs.iter().all(|limb| shape.branches(limb[2]) >= 2) { 2.0 } else { 0.0 };
    let clavicles = if shape.skeleton.parent(pair.limbs[0][0]) == Some(pair.fork) { 0.0 } else { 0.8 };
    fingers + clavicles - (unusual(width, [0.35, 1.3]) + unusual(lead, [0.0, 0.9]) + unusual(remainder, [0.0, 0.55]))
}

/// Scores legs and arms as one body. `None` unless the arms are on a spine that starts where the legs do.
fn as_body(shape: &Shape, legs: &LimbPair, arms: &LimbPair) -> Option<f32> {
    if overlap(shape, legs, arms) || legs.limbs.iter().any(is_open) {
        return None;
    }
    let base = shape.common_ancestor(legs.fork, arms.fork)?;
    let middle = |pair: &LimbPair| shape.pose.midpoint(pair.limbs.map(|limb| limb[0]));
    let from_base = |point: Vec3| point.distance(shape.pose.at(base));
    if from_base(middle(arms)) <= from_base(middle(legs)) {
        return None;
    }
    let trunk = middle(arms).distance(middle(legs));
    let no_spine = if arms.fork == base { 3.0 } else { 0.0 };
    // A neck rises from between the shoulders. Nothing does from between two tails of hair.
    let rises = |&joint: &usize| {
        !arms.limbs.iter().any(|limb| shape.skeleton.is_within(limb[0], joint))
            && from_base(shape.pose.at(joint)) + shape.reach[joint] > from_base(middle(arms))
    };
    let no_neck = if shape.children[arms.fork].iter().any(rises) { 0.0 } else { 2.0 };
    Some(
        -(no_spine
            + no_neck
            + unusual(trunk / legs.length, [0.35, 1.7])
            + unusual(arms.length / legs.length, [0.5, 1.4])),
    )
}
