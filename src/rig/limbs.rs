//! Finds two legs and two arms from a skeleton's shape.
//!
//! Every run of two long bones is a possible limb, every two of like size a possible pair, and every two pairs
//! a possible body. Each is scored by how unusual its proportions are, and names add to or take from that score.

use glam::Vec3;

use super::names::{Name, Role};
use crate::math::degrees_apart;
use crate::model::{JointKind, Rig, RigidPose, Skeleton};

/// Twist joints inside one bone's chain.
const MOST_SKIPPED: usize = 3;
/// How far a twist joint may lie from its bone, as a share of the bone's length.
pub(super) const TWIST_OFF_AXIS: f32 = 0.045;
/// The search keeps the longest limbs and the likeliest pairs, so that a rig with a face and hair costs no more.
const MOST_LIMBS: usize = 256;
const MOST_PAIRS: usize = 48;
/// A body that scores below this on shape and names together is no humanoid.
const LEAST_SCORE: f32 = -9.0;
/// Other arms that score within this of the best are a doubt.
const CLOSE_SCORE: f32 = 2.0;

const LEG_ROLES: [Role; 3] = [Role::Thigh, Role::Shin, Role::Foot];
const ARM_ROLES: [Role; 3] = [Role::UpperArm, Role::Forearm, Role::Hand];

/// A skeleton in one pose, with what the search asks of it worked out once.
pub(super) struct Shape<'a> {
    pub(super) skeleton: &'a Skeleton,
    pub(super) pose: &'a RigidPose,
    pub(super) names: Vec<Name>,
    pub(super) children: Vec<Vec<usize>>,
    /// The longest way down from each joint, along its bones.
    pub(super) reach: Vec<f32>,
    /// Whether the rig has a skin that leaves the joint out.
    pub(super) unbound: Vec<bool>,
    /// Whether it is a node with no joint under it, as a joined rig's controls are.
    is_idle: Vec<bool>,
}

impl<'a> Shape<'a> {
    pub(super) fn new(rig: &'a Rig, pose: &'a RigidPose) -> Self {
        let skeleton = rig.skeleton();
        let mut reach = vec![0.0_f32; skeleton.len()];
        let mut is_idle: Vec<bool> = skeleton.joints().iter().map(|joint| joint.kind == JointKind::Container).collect();
        for joint in (0..skeleton.len()).rev() {
            if let Some(parent) = skeleton.parent(joint).filter(|_| !is_idle[joint]) {
                is_idle[parent] = false;
                reach[parent] = reach[parent].max(reach[joint] + pose.between(parent, joint).length());
            }
        }
        let mut children = skeleton.children();
        children.iter_mut().for_each(|children| children.retain(|&child| !is_idle[child]));
        let has_skin = rig.bind.iter().any(Option::is_some);
        Self {
            skeleton,
            pose,
            names: skeleton.joints().iter().map(|joint| Name::parse(joint.name())).collect(),
            children,
            reach,
            is_idle,
            unbound: rig.bind.iter().map(|bind| has_skin && bind.is_none()).collect(),
        }
    }

    pub(super) fn role(&self, joint: usize) -> Option<Role> {
        match self.skeleton.kind(joint) {
            JointKind::End => Some(Role::Tip),
            _ if self.is_idle[joint] => Some(Role::Helper),
            _ => self.names[joint].role,
        }
    }

    pub(super) fn distance(&self, from: usize, to: usize) -> f32 {
        self.pose.between(from, to).length()
    }

    pub(super) fn common_ancestor(&self, mut a: usize, mut b: usize) -> Option<usize> {
        // Parents come first, so the later of two joints is never the other's ancestor.
        while a != b {
            (a, b) = (a.min(b), self.skeleton.parent(a.max(b))?);
        }
        Some(a)
    }

    /// The joints strictly between an ancestor and a joint, from the top.
    pub(super) fn between(&self, ancestor: usize, joint: usize) -> Vec<usize> {
        let mut path: Vec<usize> = self.skeleton.lineage(joint).skip(1).take_while(|&above| above > ancestor).collect();
        path.reverse();
        path
    }

    /// How far along a bone a joint lies, and how far off it, both as shares of its length.
    pub(super) fn place_on_bone(&self, joint: usize, [from, to]: [usize; 2]) -> (f32, f32) {
        let (bone, offset) = (self.pose.between(from, to), self.pose.between(from, joint));
        (offset.dot(bone) / bone.length_squared(), offset.cross(bone).length() / bone.length_squared())
    }

    /// The child with the longest way down, helpers aside.
    pub(super) fn main_child(&self, joint: usize) -> Option<usize> {
        let length = |child: usize| self.reach[child] + self.distance(joint, child);
        let candidates = self.children[joint].iter().copied().filter(|&child| self.role(child) != Some(Role::Helper));
        candidates.max_by(|&a, &b| length(a).total_cmp(&length(b)))
    }

    /// Whether a joint only marks a chain's end. In a rig that `has_tips`, every leaf does.
    pub(super) fn is_tip(&self, joint: usize, has_tips: bool) -> bool {
        self.children[joint].is_empty() && (has_tips || self.role(joint) == Some(Role::Tip))
    }

    /// Children that carry more joints in their turn, as a hand's fingers do.
    fn branches(&self, joint: usize) -> usize {
        self.children[joint].iter().filter(|&&child| !self.children[child].is_empty()).count()
    }

    /// The ancestors that a straight bone ending at `end` can start from, each with the cost of what it skips.
    fn bone_starts(&self, end: usize) -> Vec<(usize, f32)> {
        let above: Vec<usize> = self.skeleton.lineage(end).skip(1).take(MOST_SKIPPED + 1).collect();
        let cost = |index: usize| -> Option<f32> {
            let skip = |&joint: &usize| {
                let (along, off) = self.place_on_bone(joint, [above[index], end]);
                let by_name = match self.role(joint) {
                    Some(Role::Twist | Role::Helper) => 0.0,
                    _ => 0.5,
                };
                let forks = if self.branches(joint) > 2 { 1.5 } else { 0.0 };
                ((-0.02..=1.02).contains(&along) && off < TWIST_OFF_AXIS).then_some(by_name + forks + 10.0 * off)
            };
            above[..index].iter().map(skip).sum()
        };
        let has_length = |index: &usize| self.distance(above[*index], end) > 0.0;
        (0..above.len()).filter(has_length).filter_map(|index| Some((above[index], cost(index)?))).collect()
    }
}

#[derive(Clone, Copy)]
struct Candidate {
    joints: [usize; 3],
    bones: [f32; 2],
    score: f32,
}

#[derive(Clone, Copy)]
struct Pair {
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

/// The likeliest limbs, and a doubt if quite other joints could as well be the arms above those legs.
pub(super) fn find_limbs(shape: &Shape) -> Option<(FourLimbs, Option<String>)> {
    let pairs = pairs(shape, &candidates(shape));
    let scored = |roles, weigh: fn(&Shape, &Pair) -> f32| {
        let score = |pair: &Pair| pair.score + weigh(shape, pair) + name_score(shape, pair, roles);
        let mut scored: Vec<Pair> = pairs.iter().map(|pair| Pair { score: score(pair), ..*pair }).collect();
        scored.sort_by(|a, b| b.score.total_cmp(&a.score));
        scored.truncate(MOST_PAIRS);
        scored
    };
    let (all_legs, all_arms) = (scored(LEG_ROLES, as_legs), scored(ARM_ROLES, as_arms));
    let bodies = all_legs.iter().flat_map(|legs| all_arms.iter().map(move |arms| (legs, arms)));
    let bodies: Vec<(f32, &Pair, &Pair)> = bodies
        .filter_map(|(legs, arms)| Some((legs.score + arms.score + as_body(shape, legs, arms)?, legs, arms)))
        .filter(|(score, ..)| *score > LEAST_SCORE)
        .collect();
    let &(best, legs, arms) = bodies.iter().max_by(|a, b| a.0.total_cmp(&b.0))?;
    let rival = bodies
        .iter()
        .filter(|body| body.1.limbs == legs.limbs)
        .find(|(score, _, other)| best - score < CLOSE_SCORE && !overlap(shape, arms, other));
    let doubt = rival.map(|(_, _, other)| {
        let [taken, other] = [arms, other].map(|pair| shape.skeleton.name(pair.limbs[0][0]));
        format!(
            "`{taken}` was taken for an upper arm, but `{other}` could be one too; name the arms' joints to settle it"
        )
    });
    Some((FourLimbs { arms: arms.limbs, legs: legs.limbs }, doubt))
}

/// Whether a limb of either pair hangs from a limb of the other.
fn overlap(shape: &Shape, a: &Pair, b: &Pair) -> bool {
    let nested = |a: usize, b: usize| shape.skeleton.is_within(a, b) || shape.skeleton.is_within(b, a);
    a.limbs.iter().any(|a| b.limbs.iter().any(|b| nested(a[0], b[0])))
}

/// The cost of a ratio that lies outside a usual range, by how many times it does.
fn unusual(ratio: f32, [least, most]: [f32; 2]) -> f32 {
    let ratio = ratio.max(1e-3);
    (4.0 * (ratio / ratio.clamp(least, most)).ln().powi(2)).min(6.0)
        + (ratio / ratio.clamp(least, most)).ln().abs().min(2.0)
}

fn candidates(shape: &Shape) -> Vec<Candidate> {
    let starts: Vec<Vec<(usize, f32)>> = (0..shape.skeleton.len()).map(|joint| shape.bone_starts(joint)).collect();
    let mut found = Vec::new();
    for (end, middles) in starts.iter().enumerate().filter(|(end, _)| !shape.is_idle[*end]) {
        for &(middle, lower_cost) in middles {
            for &(upper, upper_cost) in &starts[middle] {
                let (joints, bones) =
                    ([upper, middle, end], [shape.distance(upper, middle), shape.distance(middle, end)]);
                let ratio = bones[1] / bones[0];
                let odd_joints = joints
                    .iter()
                    .filter(|&&joint| shape.unbound[joint] || shape.skeleton.kind(joint) != JointKind::Bone);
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

fn pairs(shape: &Shape, limbs: &[Candidate]) -> Vec<Pair> {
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
            pairs.push(Pair { limbs: [a.joints, b.joints], fork, length, score: a.score.midpoint(b.score) - unlike });
        }
    }
    // Longer is likelier: fingers, ears and straps are all shorter than limbs.
    let longest = pairs.iter().filter(|pair| pair.score > -2.0).map(|pair| pair.length).fold(0.0, f32::max);
    pairs.iter_mut().for_each(|pair| pair.score += 2.0 * (pair.length / longest.max(pair.length)).ln());
    pairs
}

fn name_score(shape: &Shape, pair: &Pair, roles: [Role; 3]) -> f32 {
    let one = |(joint, wanted): (usize, Role)| match shape.role(joint) {
        None => 0.0,
        Some(role) if role == wanted => 0.8,
        Some(_) => -1.0,
    };
    pair.limbs.iter().flat_map(|limb| limb.iter().copied().zip(roles)).map(one).sum()
}

/// The pair's width at its roots, its longest lead-in from the fork, and its longest remainder, by its length.
fn proportions(shape: &Shape, pair: &Pair) -> (f32, f32, f32) {
    let [a, b] = pair.limbs;
    let lead = shape.distance(pair.fork, a[0]).max(shape.distance(pair.fork, b[0]));
    let remainder = shape.reach[a[2]].min(shape.reach[b[2]]);
    (shape.distance(a[0], b[0]) / pair.length, lead / pair.length, remainder / pair.length)
}

fn as_legs(shape: &Shape, pair: &Pair) -> f32 {
    let (width, lead, remainder) = proportions(shape, pair);
    -(unusual(width, [0.1, 0.9]) + unusual(lead, [0.0, 0.5]) + unusual(remainder, [0.0, 0.45]))
}

fn as_arms(shape: &Shape, pair: &Pair) -> f32 {
    let (width, lead, remainder) = proportions(shape, pair);
    let fingers = if pair.limbs.iter().all(|limb| shape.branches(limb[2]) >= 2) { 2.0 } else { 0.0 };
    let clavicles = if shape.skeleton.parent(pair.limbs[0][0]) == Some(pair.fork) { 0.0 } else { 0.8 };
    fingers + clavicles - (unusual(width, [0.35, 1.3]) + unusual(lead, [0.0, 0.9]) + unusual(remainder, [0.0, 0.55]))
}

/// `None` unless the arms hang from a spine that starts where the legs do.
fn as_body(shape: &Shape, legs: &Pair, arms: &Pair) -> Option<f32> {
    if overlap(shape, legs, arms) {
        return None;
    }
    let base = shape.common_ancestor(legs.fork, arms.fork)?;
    let middle = |pair: &Pair| shape.pose.midpoint(pair.limbs.map(|limb| limb[0]));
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
