//! Bends a leg, a neck or a tail so that it swings from its own rest as its partner does from its.
//!
//! Two chains seldom zigzag alike, so equal turns of their bones do not swing them equally. What does compare, whatever
//! the joints, is the chord of each half of their length.

use glam::{Quat, Vec3};

use super::solver::{Bone, Hinge, Problem};
use crate::analysis::Trajectories;
use crate::math::swing;
use crate::model::RigidPose;
use crate::rig::chain_length;
use crate::signal::ramp;

/// The weight on keeping a bone as the transfer put it, for each unit of its length. A swing's weight is 1.
const STIFFNESS: f32 = 0.1;
/// A bone counts as this much longer, so that a very short one does not spin freely.
const SHORT_BONE: f32 = 0.15;
/// How many times stiffer a paw is on the ground.
const FIRM_PAW: f32 = 1e4;
/// A chord that points farther sideways than this sine is a sprawling leg's.
const SPRAWL_SINE: f32 = 0.55;
/// Between these sines of its roll a body is lying down on its side.
const ROLLED_SINE: [f32; 2] = [0.4, 0.8];

/// A run of joints, cut in two by length.
pub(super) struct Halves {
    joints: Vec<usize>,
    /// For each bone, the fraction of it that lies in the first half.
    uppers: Vec<f32>,
    at_rest: [Vec3; 2],
}

impl Halves {
    pub(super) fn new(rest: &RigidPose, joints: &[usize]) -> Self {
        let half = chain_length(rest, joints) / 2.0;
        let upper = |bone: usize| {
            let own = chain_length(rest, &joints[bone..=bone + 1]).max(f32::MIN_POSITIVE);
            ((half - chain_length(rest, &joints[..=bone])) / own).clamp(0.0, 1.0)
        };
        let halves = Self {
            joints: joints.to_vec(),
            uppers: (0..joints.len() - 1).map(upper).collect(),
            at_rest: [Vec3::ZERO; 2],
        };
        Self { at_rest: halves.chords(|joint| rest.at(joint)), ..halves }
    }

    /// The unit chord of each half.
    pub(super) fn chords(&self, at: impl Fn(usize) -> Vec3) -> [Vec3; 2] {
        let Self { joints, uppers, .. } = self;
        let upper: Vec3 = joints.windows(2).zip(uppers).map(|(bone, upper)| (at(bone[1]) - at(bone[0])) * upper).sum();
        [upper, at(joints[joints.len() - 1]) - at(joints[0]) - upper].map(Vec3::normalize_or_zero)
    }

    /// Where the chords of `ours` point when these point along `chords`. `body` is from [`body_rotation`].
    pub(super) fn carried(&self, ours: &Self, chords: [Vec3; 2], body: Quat) -> [Vec3; 2] {
        [0, 1].map(|half| body * carried(self.at_rest[half], ours.at_rest[half], body.conjugate() * chords[half]))
    }
}

/// Moves a direction in the body's space by the map that takes one rest to the other.
///
/// Its pitch and its splay each change by the difference between the rests, so that a stride stays in the plane that
/// it is made in. A leg that rests out to the side has no pitch to speak of, and is turned as a whole.
fn carried(from: Vec3, to: Vec3, direction: Vec3) -> Vec3 {
    if from.x.abs().max(to.x.abs()) > SPRAWL_SINE {
        return swing(from, to) * direction;
    }
    let splay = |direction: Vec3| direction.x.clamp(-1.0, 1.0).asin();
    // Straight out to the side there is no room to splay farther.
    let room = 1.0 - ramp(SPRAWL_SINE.asin(), std::f32::consts::FRAC_PI_2, splay(direction).abs());
    let (out, along) = (splay(direction) + (splay(to) - splay(from)) * room).sin_cos();
    let pitch = Quat::from_rotation_x(from.y.atan2(from.z) - to.y.atan2(to.z));
    (pitch * direction.with_x(0.0).normalize_or_zero() * along).with_x(out)
}

/// From 1 for a body on its feet to 0 for one on its side, given its pelvis's turn from rest.
pub(super) fn uprightness(pelvis: Quat) -> f32 {
    1.0 - ramp(ROLLED_SINE[0], ROLLED_SINE[1], (pelvis * Vec3::X).y.abs())
}

/// The pelvis's turn from rest, with its left laid along the level line of the hips while the body is upright.
pub(super) fn body_rotation(pelvis: Quat, hip_line: Option<Vec3>) -> Quat {
    let left = pelvis * Vec3::X;
    let level = hip_line.unwrap_or(left).with_y(0.0).normalize_or(left);
    swing(left, left.lerp(level, uprightness(pelvis))) * pelvis
}

/// A run of the target's joints that is bent joint by joint.
pub(super) struct BentChain {
    pub(super) joints: Vec<usize>,
    /// The index of the joint that a goal moves. At most one bone, a paw, lies beyond it.
    pub(super) end: usize,
    pub(super) length: f32,
    pub(super) halves: Halves,
    /// Each with its axis in the space of the joint above it.
    pub(super) hinges: [Option<Hinge>; 2],
    /// In each frame, the direction of each half. Empty if there is only a goal to meet.
    pub(super) wanted: Vec<[Vec3; 2]>,
}

impl BentChain {
    /// The chain under the transfer. Its swing has this weight, and a paw that is `firm`, from 0 to 1, keeps its tilt.
    pub(super) fn problem(&self, paths: &Trajectories, frame: usize, weight: f32, firm: f32) -> Problem {
        let bone = |(index, ends): (usize, &[usize])| {
            let vector = paths.target_at(ends[1], frame) - paths.target_at(ends[0], frame);
            let (length, is_paw) = (vector.length() / self.length, index == self.end);
            let [upper, lower] = self.halves.uppers.get(index).map_or([0.0; 2], |&upper| [upper, 1.0 - upper]);
            Bone {
                spans: [upper, lower, f32::from(!is_paw)].map(|share| share * length),
                transferred: vector.normalize_or(Vec3::NEG_Y),
                guide: vector.normalize_or(Vec3::NEG_Y),
                stiffness: STIFFNESS * (length + SHORT_BONE) * if is_paw { FIRM_PAW.powf(firm) } else { 1.0 },
            }
        };
        let bones: Vec<Bone> = self.joints.windows(2).enumerate().map(bone).collect();
        let posed = |hinge: Hinge| {
            let hinge =
                Hinge { axis: paths.target(self.joints[hinge.bone - 1]).rotations[frame] * hinge.axis, ..hinge };
            // A leg that plays its own rig's motion may bend however it was made to.
            let made = hinge.angle([bones[hinge.bone - 1].transferred, bones[hinge.bone].transferred]);
            Hinge { least: if self.wanted.is_empty() { hinge.least.min(made) } else { hinge.least }, ..hinge }
        };
        Problem {
            hinges: self.hinges.map(|hinge| hinge.map(posed)),
            halves: self.wanted.get(frame).map_or([(Vec3::ZERO, 0.0); 2], |halves| halves.map(|half| (half, weight))),
            bones,
        }
    }

    /// How far these directions move the end from where the transfer put it.
    pub(super) fn offset(&self, problem: &Problem, directions: &[Vec3]) -> Vec3 {
        let moves =
            problem.bones.iter().zip(directions).map(|(bone, along)| (along - bone.transferred) * bone.spans[2]);
        moves.sum::<Vec3>() * self.length
    }

    /// The whole rotation that these directions add to each joint. An end that has no bone gets none.
    pub(super) fn rotations(&self, problem: &Problem, directions: &[Vec3]) -> Vec<Quat> {
        let rotation = |index: usize| {
            problem.bones.get(index).map_or(Quat::IDENTITY, |bone| swing(bone.transferred, directions[index]))
        };
        (0..=self.end).map(rotation).collect()
    }
}
