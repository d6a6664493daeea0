//! The transfer itself, in model space: `T = S · S₀⁻¹ · T₀`, the source's change from its rest, on the target's rest.

use glam::{Quat, Vec3};

use super::PoseBuffers;
use super::lanes::{Lane, Rotation, Vector};
use crate::program::{NONE, Program, TargetNode, TranslationRetarget};

/// Two rotations 180° apart have no shortest way between them. So a blend's share fades out as the cosine of half
/// their angle falls from this to zero (from 151° to 180°), and never jumps from one way round to the other.
pub(crate) const SHARE_FADE_COSINE: f32 = 0.25;

impl<L: Lane> PoseBuffers<L> {
    /// Sets one of `target_models`, from `source_models` and earlier target nodes. The position is skipped if nothing
    /// reads it. `root_offset` is that of the job's placement.
    #[inline(always)]
    pub(crate) fn transfer_node(&mut self, program: &Program, root_offset: Vec3, index: usize, with_position: bool) {
        let node = &program.target[index];
        let parent = &self.target_models[node.parent as usize];
        let rotation = match node.first {
            NONE => parent.rotation * L::Rotation::splat(self.token, node.rotation),
            _ => self.mapped_rotation(node),
        };
        if with_position {
            self.target_models[index].position = match node.translation {
                NONE => parent.position + parent.rotation * L::Vector::splat(self.token, node.offset),
                rule => self.retargeted_position(&program.translations[rule as usize], root_offset, rotation),
            };
        }
        self.target_models[index].rotation = rotation;
    }

    #[inline(always)]
    fn mapped_rotation(&self, node: &TargetNode) -> L::Rotation {
        let (token, source) = (self.token, &self.source_models);
        let first = source[node.first as usize].rotation * L::Rotation::splat(token, node.from_first);
        if node.second == NONE {
            return first;
        }
        let second = source[node.second as usize].rotation * L::Rotation::splat(token, node.from_second);
        let step = first.conjugate() * second;
        let mut step = step * step.w().sign();
        if node.twist_axis != Vec3::ZERO {
            let axis = L::Vector::splat(token, node.twist_axis);
            step = L::Rotation::new(axis * axis.dot(step.xyz()), step.w());
        }
        let share = (step.w() * (1.0 / SHARE_FADE_COSINE)).at_most(1.0) * node.share;
        let unrotated = L::Rotation::splat(token, Quat::IDENTITY) * (-share + 1.0);
        first * unrotated.add_scaled(step, share / step.dot(step).at_least(1e-12).sqrt()).normalize()
    }

    #[inline(always)]
    fn retargeted_position(&self, rule: &TranslationRetarget, root_offset: Vec3, rotation: L::Rotation) -> L::Vector {
        let (token, source, [left, right]) = (self.token, &self.source_models, rule.source_ends);
        let ends = source[left as usize].position + source[right as usize].position;
        let from_base = ends * L::splat(token, 0.5) - source[rule.source_base as usize].position;
        let base = &self.target_models[rule.target_base as usize];
        let offset = if rule.target_base == 0 { root_offset } else { Vec3::ZERO };
        // The small terms are summed first, so that a long way from the origin rounds them only once.
        let near = base.rotation * L::Vector::splat(token, rule.rest_gap) + L::Vector::splat(token, offset)
            - rotation * L::Vector::splat(token, rule.anchor);
        base.position + L::Vector::splat(token, rule.scale) * from_base + near
    }
}
