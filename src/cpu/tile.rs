//! The twins of `model`, `transfer` and `local`, for one frame in each lane.

use std::ops::Range;

use fearless_simd::{Simd, prelude::*};
use glam::{Quat, Vec3};

use super::fold::Form;
use super::lanes::{Lanes, Quats, Rigids, Vectors, sign};
use super::ops::run_ops;
use super::sample::Moments;
use super::steps::{Modelled, Steps};
use crate::program::{Job, NONE, TargetNode, Travel};
use crate::stages::SHARE_FADE_COSINE;

/// The bone buffers of a few frames, with one entry for each node. Only what the steps name is kept up to date.
pub(super) struct Tile<'a, S: Simd> {
    simd: S,
    job: &'a Job,
    steps: &'a Steps<'a>,
    source_locals: Vec<Rigids<S>>,
    pub(super) source_models: Vec<Rigids<S>>,
    pub(super) target_models: Vec<Rigids<S>>,
    pub(super) target_locals: Vec<Rigids<S>>,
}

impl<'a, S: Simd> Tile<'a, S> {
    /// With every constant in place.
    #[inline(always)]
    pub(super) fn new(simd: S, job: &'a Job, steps: &'a Steps<'a>) -> Self {
        let program = &*job.program;
        let turn = Rigids::splat(simd, job.placement.source_turn, Vec3::ZERO);
        let stage = Rigids::splat(simd, program.target[0].rotation, Vec3::ZERO);
        let mut source_locals = vec![turn; program.source.len()];
        for &Modelled { node, .. } in &steps.source_models {
            let first = job.motion.key(program.source[node].joint as usize, 0);
            source_locals[node] = Rigids::splat(simd, first.rotation, first.point());
        }
        let mut target_locals = Vec::with_capacity(program.target.len());
        target_locals.push(stage);
        for node in &program.target[1..] {
            target_locals.push(Rigids::splat(simd, node.rotation, node.offset));
        }
        let source_models = vec![turn; steps.source_models.last().map_or(1, |last| last.node + 1)];
        let target_models = vec![stage; steps.target_models.last().map_or(1, |last| last.node + 1)];
        Self { simd, job, steps, source_locals, source_models, target_models, target_locals }
    }

    /// Leaves these frames in `target_locals`.
    #[inline(always)]
    pub(super) fn run(&mut self, frames: Range<usize>) {
        self.run_to_models(frames.clone());
        self.local();
        if !self.job.program.ops.is_empty() {
            run_ops(self.simd, self.job, frames, &mut self.target_locals);
        }
    }

    /// Leaves these frames in `source_models` and `target_models`.
    #[inline(always)]
    pub(super) fn run_to_models(&mut self, frames: Range<usize>) {
        self.sample(&Moments::new(self.simd, &self.job.frames, frames));
        self.model();
        self.transfer();
    }

    #[inline(always)]
    fn sample(&mut self, moments: &Moments<S>) {
        for &(node, track) in &self.steps.turning {
            self.source_locals[node].rotation = moments.rotations(track);
        }
        for &(node, track) in &self.steps.sliding {
            self.source_locals[node].position = moments.offsets(track);
        }
    }

    #[inline(always)]
    fn model(&mut self) {
        let (nodes, models) = (&self.job.program.source, &mut self.source_models);
        for &Modelled { node, is_placed } in &self.steps.source_models {
            let (parent, local) = (nodes[node].parent as usize, &self.source_locals[node]);
            let turn = models[parent].rotation;
            models[node].rotation = turn * local.rotation;
            if is_placed {
                models[node].position = models[parent].position + turn.rotate(local.position);
            }
        }
    }

    #[inline(always)]
    fn transfer(&mut self) {
        let (simd, program) = (self.simd, &*self.job.program);
        for &Modelled { node: index, is_placed } in &self.steps.target_models {
            let node = &program.target[index];
            let parent = &self.target_models[node.parent as usize];
            let rotation = match node.first {
                NONE => parent.rotation * Quats::splat(simd, node.rotation),
                _ => self.driven(node),
            };
            if is_placed {
                self.target_models[index].position = match node.travel {
                    NONE => parent.position + parent.rotation.rotate(Vectors::splat(simd, node.offset)),
                    travel => self.travelled(&program.travels[travel as usize], rotation),
                };
            }
            self.target_models[index].rotation = rotation;
        }
    }

    #[inline(always)]
    fn driven(&self, node: &TargetNode) -> Quats<S> {
        let (simd, source) = (self.simd, &self.source_models);
        let first = source[node.first as usize].rotation * Quats::splat(simd, node.from_first);
        if node.second == NONE {
            return first;
        }
        let step = first.conjugate() * (source[node.second as usize].rotation * Quats::splat(simd, node.from_second));
        let mut step = step.times(sign(simd, step.w));
        if node.twist_axis != Vec3::ZERO {
            let axis = Vectors::splat(simd, node.twist_axis);
            step.xyz = axis.times(axis.dot(step.xyz));
        }
        let share = (step.w * (1.0 / SHARE_FADE_COSINE)).min(1.0) * node.share;
        let unturned = Quats::splat(simd, Quat::IDENTITY).times(-share + 1.0);
        first * unturned.plus(step, share / step.dot(step).max(1e-12).sqrt()).normalize()
    }

    #[inline(always)]
    fn travelled(&self, travel: &Travel, rotation: Quats<S>) -> Vectors<S> {
        let (simd, source, [left, right]) = (self.simd, &self.source_models, travel.source_ends);
        let ends = source[left as usize].position + source[right as usize].position;
        let reach = ends.times(Lanes::<S>::splat(simd, 0.5)) - source[travel.source_base as usize].position;
        let base = &self.target_models[travel.target_base as usize];
        let shift = if travel.target_base == 0 { self.job.placement.shift } else { Vec3::ZERO };
        let near = base.rotation.rotate(Vectors::splat(simd, travel.rest_gap)) + Vectors::splat(simd, shift)
            - rotation.rotate(Vectors::splat(simd, travel.anchor));
        base.position + Vectors::splat(simd, travel.scale) * reach + near
    }

    #[inline(always)]
    fn local(&mut self) {
        let (simd, nodes, models) = (self.simd, &self.job.program.target, &self.target_models);
        for (node, form) in &self.steps.rotated {
            self.target_locals[*node].rotation = match form {
                Form::Constant(rotation) => Quats::splat(simd, *rotation),
                Form::Folded(source, matrix) => self.source_locals[*source].rotation.transformed(simd, matrix),
                Form::General => {
                    (models[nodes[*node].parent as usize].rotation.conjugate() * models[*node].rotation).normalize()
                }
            };
        }
        for &index in &self.steps.positioned {
            let node = &nodes[index];
            self.target_locals[index].position = match node.travel {
                NONE => Vectors::splat(simd, node.offset),
                _ => models[node.parent as usize].relative(models[index]).position,
            };
        }
    }
}
