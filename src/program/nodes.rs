//! The compiled retarget of one skeleton onto another.

use bytemuck::{Pod, Zeroable};
use glam::{Quat, Vec3};

/// An index that points at nothing.
pub(crate) const NONE: u32 = u32::MAX;

/// A source joint that the transfer needs. Node 0 is no joint: it is the turn from the source's world to the stage.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct SourceNode {
    /// An earlier node.
    pub(crate) parent: u32,
    /// The joint of the [`Motion`](super::Motion) whose keys it takes.
    pub(crate) joint: u32,
}

/// A target joint that moves or carries one that does. Node 0 is no joint: it is the turn from the target's model
/// space to the stage.
///
/// A driven node's model rotation is `S[first] · from_first`, moved `share` of the way to `S[second] · from_second`.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct TargetNode {
    /// The local rest rotation, which a node with no `first` keeps.
    pub(crate) rotation: Quat,
    /// `S₀⁻¹ · T₀` for the first source node.
    pub(crate) from_first: Quat,
    pub(crate) from_second: Quat,
    /// The local rest position, which a node with no `travel` keeps.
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
    /// An index into [`Program::travels`], or [`NONE`].
    pub(crate) travel: u32,
    /// The joint of the target's skeleton.
    pub(crate) joint: u32,
}

/// How a node translates: its `anchor` keeps to the target's base as the source's point does to the source's.
///
/// With `S` and `T` the two model poses, the node's position is
/// `T[target_base] · rest_gap + scale · (midpoint(S[source_ends]) − S[source_base]) − rotation · anchor`.
/// Where the bases are node 0, the job's [`Placement::shift`](super::Placement) is added.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Travel {
    /// What the scaled source leaves short of the target at rest, in the target base's space.
    pub(crate) rest_gap: Vec3,
    pub(crate) target_base: u32,
    /// Along the stage's axes.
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
pub(crate) struct Reach {
    /// Target nodes, each under the one before: thigh, shin and foot, or upper arm, forearm and hand.
    pub(crate) nodes: [u32; 3],
    /// The unit axis, in the upper node's space, that the limb bends about by the right-hand rule.
    pub(crate) hinge: Vec3,
    /// `sin²` of half the bend below which straightening slows down.
    pub(crate) soft_zone: f32,
    /// Its `position` moves the limb's end from where it is, and its `rotation` turns it, both on the stage.
    /// Its `swivel` turns the limb about the line from its root to its end.
    pub(crate) cue: u32,
}

/// A per-frame change to the target's local pose, after the transfer. `cue` indexes [`Job::cues`](super::Job).
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Op {
    /// Moves a node by its cue's `position` and turns it about itself by its `rotation`, both on the stage.
    Shift {
        node: u32,
        cue: u32,
    },
    Reach(Reach),
    /// Turns `root` about itself by its cue's `rotation` and moves it by its `position`, both on the stage, while
    /// `pelvis`, which lies under it, stays where it was.
    Carry {
        root: u32,
        pelvis: u32,
        cue: u32,
    },
    /// Holds `node` at a fixed transform in the space of `to`, blended in by `weight`.
    Pin {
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
    pub(crate) travels: Vec<Travel>,
    /// In the order that they run.
    pub(crate) ops: Vec<Op>,
    /// The target nodes whose local rotations are the result, in rising order.
    pub(crate) rotated: Vec<u32>,
    /// The target nodes whose local positions are the result, in rising order.
    pub(crate) translated: Vec<u32>,
}

impl Program {
    /// The target node of a joint, if it has one.
    pub(crate) fn target_node(&self, joint: usize) -> Option<usize> {
        self.target.iter().position(|node| node.joint as usize == joint)
    }

    /// The source node of a joint, if it has one.
    pub(crate) fn source_node(&self, joint: usize) -> Option<usize> {
        self.source.iter().position(|node| node.joint as usize == joint)
    }
}
