//! The parts that a surface is divided into, and the rigid pieces that stand in for them.

use glam::Vec3;

use crate::model::{RigidPose, Skeleton};
use crate::rig::HumanoidMap;

pub(crate) const PART_NAMES: [&str; 15] = [
    "hips",
    "chest",
    "head",
    "left upper arm",
    "left forearm",
    "left hand",
    "right upper arm",
    "right forearm",
    "right hand",
    "left thigh",
    "left shin",
    "left foot",
    "right thigh",
    "right shin",
    "right foot",
];
const HIPS: usize = 0;
const CHEST: usize = 1;
const HEAD: usize = 2;
/// The first of each limb's three parts, left then right.
pub(crate) const ARMS: [usize; 2] = [3, 6];
const LEGS: [usize; 2] = [9, 12];

/// The hips reach this fraction of the way from the thighs to the shoulders.
const WAIST: f32 = 0.4;
/// Spine joints closer than this fraction of the trunk share a piece, which also bounds the number of pieces.
const SHORTEST_PIECE: f32 = 0.12;
const MOST_TRUNK_PIECES: usize = 10;

/// Whether two parts are the same or adjacent. Skin folds into itself at every joint, and between the thighs.
pub(super) fn are_neighbours(a: usize, b: usize) -> bool {
    let parent = |part: usize| match part {
        HIPS | CHEST => HIPS,
        _ if LEGS.contains(&part) => HIPS,
        _ if part == HEAD || ARMS.contains(&part) => CHEST,
        _ => part - 1,
    };
    a == b || parent(a) == b || parent(b) == a || (LEGS.contains(&a) && LEGS.contains(&b))
}

/// A stretch of the body that moves with one joint.
pub(super) struct Piece {
    pub(super) part: usize,
    pub(super) joint: usize,
    pub(super) axis: Vec3,
    /// Whether the body goes on past its start, and past its end.
    pub(super) is_joined: [bool; 2],
}

impl Piece {
    pub(super) fn is_trunk(&self) -> bool {
        self.part <= CHEST
    }

    pub(super) fn is_hand(&self) -> bool {
        ARMS.iter().any(|arm| arm + 2 == self.part)
    }
}

/// The trunk's pieces come first, from the pelvis up.
pub(super) fn pieces(humanoid: &HumanoidMap, rest: &RigidPose) -> Vec<Piece> {
    let piece = |part, joint, axis: Vec3, is_joined| Piece { part, joint, axis: axis.normalize_or(Vec3::Y), is_joined };
    let height = |joint: usize| (rest.at(joint).y - rest.midpoint(humanoid.thighs()).y) / humanoid.trunk(rest).y;
    let mut pieces = vec![piece(HIPS, humanoid.pelvis, Vec3::Y, [true; 2])];
    let mut below = height(humanoid.pelvis);
    for &joint in &humanoid.spine {
        if height(joint) > below + SHORTEST_PIECE && pieces.len() < MOST_TRUNK_PIECES {
            below = height(joint);
            let part = if below < WAIST && joint != humanoid.chest() { HIPS } else { CHEST };
            pieces.push(piece(part, joint, Vec3::Y, [true; 2]));
        }
    }
    let top = pieces.len() - 1;
    pieces[top].is_joined[1] = false;
    pieces.extend(humanoid.neck.first().map(|&neck| piece(HEAD, neck, Vec3::Y, [true; 2])));
    pieces.extend(humanoid.head.map(|head| piece(HEAD, head, Vec3::Y, [false; 2])));
    for (limbs, firsts) in [(&humanoid.arms, ARMS), (&humanoid.legs, LEGS)] {
        for (limb, first) in limbs.iter().zip(firsts) {
            let ([upper, lower], is_arm) = (limb.bones(rest), firsts == ARMS);
            pieces.push(piece(first, limb.joints[0], upper, [true; 2]));
            pieces.push(piece(first + 1, limb.joints[1], lower, [true; 2]));
            pieces.push(piece(first + 2, limb.joints[2], if is_arm { lower } else { Vec3::Z }, [is_arm, false]));
        }
    }
    pieces
}

/// For each joint, the piece that it or its nearest ancestor moves.
pub(super) fn owners(skeleton: &Skeleton, pieces: &[Piece]) -> Vec<Option<usize>> {
    let mut owners: Vec<Option<usize>> = Vec::with_capacity(skeleton.len());
    for joint in 0..skeleton.len() {
        let own = pieces.iter().position(|piece| piece.joint == joint);
        owners.push(own.or_else(|| owners[skeleton.parent(joint)?]));
    }
    owners
}
