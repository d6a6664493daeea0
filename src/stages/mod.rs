//! The per-frame work in plain glam, one frame at a time, written to be read.
//!
//! This is the `reference` back end. Each stage has a twin of the same name in `shaders/`.

mod carry;
mod chain;
#[cfg(test)]
pub(crate) mod fixtures;
mod local;
mod model;
mod needs;
#[cfg(test)]
mod oracle;
mod pin;
mod reach;
mod sample;
mod shift;
#[cfg(test)]
mod tests;
mod transfer;

pub(crate) use chain::model_of;
pub(crate) use needs::source_positions_read;
pub(crate) use reach::{HINGE_FADE, HINGE_PULL, TIGHTEST_FOLD, half_bend_sines};
pub(crate) use transfer::SHARE_FADE_COSINE;

use crate::model::Rigid;
use crate::program::{Cue, Job, Motion, Op, Placement, Poses, Program, TargetNode};

/// The bone buffers of one frame, with one entry per node of a program.
#[derive(Clone, Debug)]
pub(crate) struct Frame {
    pub(crate) source_locals: Vec<Rigid>,
    pub(crate) source_models: Vec<Rigid>,
    /// As the transfer leaves them; ops do not keep them up to date.
    pub(crate) target_models: Vec<Rigid>,
    pub(crate) target_locals: Vec<Rigid>,
}

impl Frame {
    pub(crate) fn new(program: &Program) -> Self {
        let (source, target) =
            (vec![Rigid::IDENTITY; program.source.len()], vec![Rigid::IDENTITY; program.target.len()]);
        Self {
            source_locals: source.clone(),
            source_models: source,
            target_models: target.clone(),
            target_locals: target,
        }
    }

    /// Fills `source_locals` from a key and a fraction of the way to the next.
    pub(crate) fn sample(&mut self, program: &Program, motion: &Motion, (key, fraction): (usize, f32)) {
        sample::sample(&program.source, motion, key, fraction, &mut self.source_locals);
    }

    /// From `source_locals` to both model poses.
    pub(crate) fn transfer(&mut self, program: &Program, placement: &Placement) {
        model::model(&program.source, placement.source_turn, &self.source_locals, &mut self.source_models);
        transfer::transfer(program, placement.shift, &self.source_models, &mut self.target_models);
    }

    /// From `target_models` to `target_locals`, before any op.
    pub(crate) fn localise(&mut self, program: &Program) {
        local::local(&program.target, &self.target_models, &mut self.target_locals);
    }

    /// From `target_models` to the final `target_locals`.
    pub(crate) fn finish(&mut self, program: &Program, cue: impl Fn(u32) -> Cue) {
        self.localise(program);
        run_ops(program, cue, &mut self.target_locals);
    }
}

/// Runs a program's ops, in order, on one frame's local target pose.
pub(crate) fn run_ops(program: &Program, cue: impl Fn(u32) -> Cue, locals: &mut [Rigid]) {
    program.ops.iter().for_each(|op| run_op(&program.target, op, &cue, locals));
}

pub(crate) fn run_op(nodes: &[TargetNode], op: &Op, cue: impl Fn(u32) -> Cue, locals: &mut [Rigid]) {
    match *op {
        Op::Shift { node, cue: slot } => shift::shift(nodes, node, cue(slot), locals),
        Op::Reach(limb) => reach::reach(nodes, &limb, cue(limb.cue), locals),
        Op::Carry { root, pelvis, cue: slot } => carry::carry(nodes, root, pelvis, cue(slot), locals),
        Op::Pin { node, to, rotation, position, weight } => {
            pin::pin(nodes, node, to, Rigid::new(rotation, position), weight, locals);
        }
    }
}

/// A track for each of a job's results, with room for its frames.
pub(crate) fn empty_poses(job: &Job) -> Poses {
    Poses {
        rotations: job.program.rotated.iter().map(|_| Vec::with_capacity(job.frames.count)).collect(),
        positions: job.program.translated.iter().map(|_| Vec::with_capacity(job.frames.count)).collect(),
    }
}

/// Every frame of a job.
pub(crate) fn run(job: &Job) -> Poses {
    let (program, count) = (&*job.program, job.frames.count);
    let mut poses = empty_poses(job);
    let mut frame = Frame::new(program);
    for index in 0..count {
        frame.sample(program, &job.motion, job.frames.locate(index));
        frame.transfer(program, &job.placement);
        frame.finish(program, |slot| job.cues[slot as usize][index]);
        for (keys, &node) in poses.rotations.iter_mut().zip(&program.rotated) {
            keys.push(frame.target_locals[node as usize].rotation);
        }
        for (keys, &node) in poses.positions.iter_mut().zip(&program.translated) {
            keys.push(frame.target_locals[node as usize].point());
        }
    }
    poses
}
