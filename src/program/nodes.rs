//! The compiled retarget of one skeleton onto another.

use bytemuck::{Pod, Zeroable};
use glam::{Quat, Vec3};

/// An index that points at nothing.
pub(crate) const NONE: u32 = u32::MAX;

/// A source joint that the transfer needs. Node 0 is no joint: it rotates the source's world into canonical space.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct SourceNode {
    /// An earlier node.
    pub(crate) parent: u32,
    /// The joint of the [`Motion`](super::Motion) whose keys it takes.
    pub(crate) joint: u32,
}

/// A target joint that moves or carries one that does. Node 0 is no joint: it rotates the target's model space into
/// canonical space.
///
/// A mapped node's model rotation is `S[first] · from_first`, moved `share` of the way to `S[second] · from_second`.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct TargetNode {
    /// The local rest rotation, which a node with no `first` keeps.
    pub(crate) rotation: Quat,
    /// `S₀⁻¹ · T₀` for the first source node.
    pub(crate) from_first: Quat,
    pub(crate) from_second: Quat,
    /// The local rest position, which a node with no `translation` keeps.
    pub(crate) offset: Vec3,
    /// An earlier node.
    pub(crate) parent: u32,
    /// A unit axis in the node's own space that confines the shared rotation to a roll, or zero for all of it.
    pub(crate) twist_axis: Vec3,
    pub(crate) share: f32,
    /// A source node, or [`NONE`].
    pub(crate) first: u32,
    /// A source node, or [`NONE`] where nothing is shared.
    pub(crate) second: u32,
    /// An index into [`Program::translations`], or [`NONE`].
    pub(crate) translation: u32,
    /// The joint of the target's skeleton.
    pub(crate) joint: u32,
}

/// Translation retargeting for one node. Its `anchor` moves relative to a base node of the target as a point of the
/// source does relative to the source's base, scaled.
///
/// With `S` and `T` the two model poses, the node's position is
/// `T[target_base] · rest_gap + scale · (midpoint(S[source_ends]) − S[source_base]) − rotation · anchor`.
/// Where the bases are node 0, the job's [`Placement::root_offset`](super::Placement) is added.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct TranslationRetarget {
    /// The target's rest position minus the source's scaled one, in the target base's space.
    pub(crate) rest_gap: Vec3,
    pub(crate) target_base: u32,
    /// Along the canonical axes.
    pub(crate) scale: Vec3,
    pub(crate) source_base: u32,
    /// In the node's own space: for a pelvis, the midpoint of its thighs.
    pub(crate) anchor: Vec3,
    pub(crate) padding: u32,
    /// Two source nodes, which may be the same.
    pub(crate) source_ends: [u32; 2],
    pub(crate) more_padding: [u32; 2],
}

/// Two-bone IK on one limb.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct TwoBoneIk {
    /// Target nodes, each under the one before: thigh, shin and foot, or upper arm, forearm and hand.
    pub(crate) nodes: [u32; 3],
    /// The unit axis, in the upper node's space, that the limb bends about by the right-hand rule.
    pub(crate) hinge: Vec3,
    /// `sin²` of half the bend below which straightening slows down.
    pub(crate) soft_zone: f32,
    /// Its `position` moves the effector from where it is, and its `rotation` rotates it, both in canonical space.
    /// Its `swivel` rotates the limb about the line from its root to its end.
    pub(crate) goal: u32,
}

/// A per-frame change to the target's local pose, after the transfer. `goal` indexes [`Job::goals`](super::Job).
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Op {
    /// Moves a node by its goal's `position` and rotates it about itself by its `rotation`, in canonical space.
    Offset {
        node: u32,
        goal: u32,
    },
    TwoBoneIk(TwoBoneIk),
    /// Moves and rotates `root` as `Offset` does, while `pelvis`, which lies under it, stays where it was.
    RootMotion {
        root: u32,
        pelvis: u32,
        goal: u32,
    },
    /// Holds `node` at a fixed transform in the space of `to`, blended in by `weight`.
    ParentConstraint {
        node: u32,
        to: u32,
        rotation: Quat,
        position: Vec3,
        weight: f32,
    },
}

/// Everything static about a retarget.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Program {
    pub(crate) source: Vec<SourceNode>,
    pub(crate) target: Vec<TargetNode>,
    pub(crate) translations: Vec<TranslationRetarget>,
    /// In the order that they run.
    pub(crate) ops: Vec<Op>,
    /// The target nodes whose local rotations are the result, in rising order.
    pub(crate) rotated: Vec<u32>,
    /// The target nodes whose local positions are the result, in rising order.
    pub(crate) translated: Vec<u32>,
}

impl Program {
    /// For each source node, whether a retargeted translation depends on its model position. The fast back ends
    /// compute no other positions.
    pub(crate) fn source_positions_read(&self) -> Vec<bool> {
        let mut read = vec![false; self.source.len()];
        for &TranslationRetarget { source_base, source_ends: [left, right], .. } in &self.translations {
            [source_base, left, right].into_iter().for_each(|node| read[node as usize] = true);
        }
        for (index, node) in self.source.iter().enumerate().skip(1).rev() {
            read[node.parent as usize] |= read[index];
        }
        read
    }

    /// The target node of a joint, if it has one.
    pub(crate) fn target_node(&self, joint: usize) -> Option<usize> {
        self.target.iter().position(|node| node.joint as usize == joint)
    }

    /// The source node of a joint, if it has one.
    pub(crate) fn source_node(&self, joint: usize) -> Option<usize> {
        self.source.iter().position(|node| node.joint as usize == joint)
    }
}
