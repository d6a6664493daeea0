//! One clip's work for a back end, and its result.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use glam::{Quat, Vec3};

use super::{Motion, Program, Solve};
use crate::error::{Error, Result};

/// Which times of a [`Motion`] become frames: equal steps from one key position to another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Frames {
    /// At least one.
    pub(crate) count: usize,
    pub(crate) first_key: f64,
    pub(crate) last_key: f64,
    /// The rate that the frames are stamped at.
    pub(crate) rate: f64,
}

impl Frames {
    /// The whole number of steps at `rate` that is nearest to `seconds`, so that loops still close.
    pub(crate) fn spanning(first_key: f64, last_key: f64, seconds: f64, rate: f64) -> Result<Self> {
        if !(rate.is_finite() && rate > 0.0) {
            return Err(Error::settings(format!("a frame rate must be above zero, not {rate}")));
        }
        let steps = if last_key > first_key { ((seconds * rate).round() as usize).max(1) } else { 0 };
        Ok(Self { count: steps.saturating_add(1), first_key, last_key, rate })
    }

    /// The same frames, of a motion that has one key for each.
    pub(crate) fn one_to_one(self) -> Self {
        Self { first_key: 0.0, last_key: (self.count - 1) as f64, ..self }
    }

    /// Some consecutive frames of these.
    pub(crate) fn part(self, frames: std::ops::Range<usize>) -> Self {
        let (first_key, last_key) = (self.key_position(frames.start), self.key_position(frames.end - 1));
        Self { count: frames.len(), first_key, last_key: last_key.min(self.last_key), ..self }
    }

    /// Whether frame `k` is just key `first_key + k`, so that nothing is blended.
    pub(crate) fn are_keys(&self) -> bool {
        self.first_key.fract() == 0.0 && self.last_key - self.first_key == (self.count - 1) as f64
    }

    /// A frame's place among the keys. In f64, since f32 is a hundredth of a frame off after ten minutes.
    pub(crate) fn key_position(&self, frame: usize) -> f64 {
        self.first_key + (self.last_key - self.first_key) * frame as f64 / (self.count - 1).max(1) as f64
    }

    /// The key at or before a frame, and the fraction of the way to the next, which is zero at the last key.
    pub(crate) fn locate(&self, frame: usize) -> (usize, f32) {
        let position = self.key_position(frame).min(self.last_key);
        let key = position as usize;
        (key, (position - key as f64) as f32)
    }
}

/// Where one clip's world lies in canonical space.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Placement {
    /// The rotation of source node 0.
    pub(crate) source_rotation: Quat,
    /// Added to the position of the target's pelvis.
    pub(crate) root_offset: Vec3,
}

impl Placement {
    pub(crate) const IDENTITY: Self = Self { source_rotation: Quat::IDENTITY, root_offset: Vec3::ZERO };
}

/// One frame's input to one [`Op`](super::Op): how far to move and rotate its effector from where the pose has it.
/// Goals are decided beforehand, over the whole clip.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Goal {
    pub(crate) rotation: Quat,
    pub(crate) position: Vec3,
    /// The tangent of half an angle, which needs no trigonometry to become a rotation.
    pub(crate) swivel: f32,
}

impl Goal {
    /// The goal that changes nothing.
    pub(crate) const IDENTITY: Self = Self { rotation: Quat::IDENTITY, position: Vec3::ZERO, swivel: 0.0 };
}

/// One clip onto one target. Jobs that take a clip onto several targets share its `motion`, and a clone copies
/// no keys or goals.
#[derive(Clone, Debug)]
pub(crate) struct Job {
    pub(crate) program: Arc<Program>,
    pub(crate) motion: Arc<Motion>,
    pub(crate) frames: Frames,
    pub(crate) placement: Placement,
    /// For each slot that the program's ops name, one goal per frame.
    pub(crate) goals: Vec<Arc<Vec<Goal>>>,
    /// On the whole-body route, what must be solved first to fill some of those slots.
    pub(crate) solve: Option<Arc<Solve>>,
}

impl Job {
    /// The memory that the result will take.
    pub(crate) fn result_bytes(&self) -> usize {
        let program = &self.program;
        self.frames.count * (program.rotated.len() * size_of::<Quat>() + program.translated.len() * size_of::<Vec3>())
    }

    /// A result with every frame, to be written in any order.
    pub(crate) fn zeroed_poses(&self) -> Poses {
        Poses::zeroed(&self.program, self.frames.count)
    }
}

/// A job's result: local transforms, one per frame. Rotations are unit, of either sign.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Poses {
    /// One list for each of [`Program::rotated`].
    pub(crate) rotations: Vec<Vec<Quat>>,
    /// One list for each of [`Program::translated`].
    pub(crate) positions: Vec<Vec<Vec3>>,
    /// See [`Solved::misses`](super::Solved). Empty if nothing was solved.
    pub(crate) misses: Vec<Vec<f32>>,
}

impl Poses {
    /// Room for so many frames of a program's results.
    pub(crate) fn zeroed(program: &Program, frames: usize) -> Self {
        Self {
            rotations: program.rotated.iter().map(|_| bytemuck::zeroed_vec(frames)).collect(),
            positions: program.translated.iter().map(|_| bytemuck::zeroed_vec(frames)).collect(),
            misses: Vec::new(),
        }
    }
}
