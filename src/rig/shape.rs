//! A skeleton's bones, branches and names, prepared for humanoid detection.

use super::names::{Name, Role};
use crate::model::{JointKind, Rig, RigidPose, Skeleton};

/// The most twist joints that one bone's chain may have.
const MOST_SKIPPED: usize = 3;
/// How far a twist joint may lie from its bone, as a fraction of the bone's length.
pub(super) const TWIST_OFF_AXIS: f32 = 0.045;

/// A skeleton in one pose, with what the search asks of it worked out once.
pub(super) struct Shape<'a> {
    pub(super) skeleton: &'a Skeleton,
    pub(super) pose: &'a RigidPose,
    pub(super) names: Vec<Name>,
    pub(super) children: Vec<Vec<usize>>,
    /// For each joint, the length along bones to its farthest descendant.
    pub(super) reach: Vec<f32>,
    /// Whether the rig has a skin that leaves the joint out.
    pub(super) unbound: Vec<bool>,
    /// Whether it is a node with no joint under it, like the controls of a repaired rig.
    pub(super) is_idle: Vec<bool>,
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
            // An added wrist is named as a hand.
            JointKind::End if self.names[joint].role != Some(Role::Hand) => Some(Role::Tip),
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
        let mut path: Vec<usize> =
            self.skeleton.with_ancestors(joint).skip(1).take_while(|&above| above > ancestor).collect();
        path.reverse();
        path
    }

    /// How far along a bone a joint lies, and how far off it, both as fractions of its length.
    pub(super) fn place_on_bone(&self, joint: usize, [from, to]: [usize; 2]) -> (f32, f32) {
        let (bone, offset) = (self.pose.between(from, to), self.pose.between(from, joint));
        (offset.dot(bone) / bone.length_squared(), offset.cross(bone).length() / bone.length_squared())
    }

    /// The child with the longest chain under it, not counting helpers.
    pub(super) fn main_child(&self, joint: usize) -> Option<usize> {
        let length = |child: usize| self.reach[child] + self.distance(joint, child);
        let candidates = self.children[joint].iter().copied().filter(|&child| self.role(child) != Some(Role::Helper));
        candidates.max_by(|&a, &b| length(a).total_cmp(&length(b)))
    }

    /// Whether a joint only marks a chain's end. In a rig that `has_tips`, every leaf does.
    pub(super) fn is_tip(&self, joint: usize, has_tips: bool) -> bool {
        self.children[joint].is_empty() && (has_tips || self.role(joint) == Some(Role::Tip))
    }

    /// Counts the children that have children of their own, as a hand's fingers do.
    pub(super) fn branches(&self, joint: usize) -> usize {
        self.children[joint].iter().filter(|&&child| !self.children[child].is_empty()).count()
    }

    /// The ancestors that a straight bone ending at `end` can start from, each with the cost of what it skips.
    pub(super) fn bone_starts(&self, end: usize) -> Vec<(usize, f32)> {
        let above: Vec<usize> = self.skeleton.with_ancestors(end).skip(1).take(MOST_SKIPPED + 1).collect();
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
