//! The transfer itself: `T = S · S₀⁻¹ · T₀`, in model space.

use glam::{Quat, Vec3, Vec3A};

use crate::model::Rigid;
use crate::program::{NONE, Program, TargetNode, Travel};

/// Two rotations half a turn apart have no one way between them. A share fades out as the cosine of half
/// their angle falls from this to zero (from 151° to 180°), so that it never jumps from one way to the other.
pub(crate) const SHARE_FADE_COSINE: f32 = 0.25;

pub(super) fn transfer(program: &Program, shift: Vec3, source: &[Rigid], target: &mut [Rigid]) {
    target[0] = Rigid::new(program.target[0].rotation, Vec3::ZERO);
    for (index, node) in program.target.iter().enumerate().skip(1) {
        let parent = target[node.parent as usize];
        let rotation = match node.first {
            NONE => parent.rotation * node.rotation,
            _ => driven(node, source),
        };
        let position = match node.travel {
            NONE => parent.position + parent.rotation * Vec3A::from(node.offset),
            travel => travelled(&program.travels[travel as usize], shift, rotation, source, target),
        };
        target[index] = Rigid { rotation, position };
    }
}

fn driven(node: &TargetNode, source: &[Rigid]) -> Quat {
    let first = source[node.first as usize].rotation * node.from_first;
    if node.second == NONE {
        return first;
    }
    let step = first.conjugate() * (source[node.second as usize].rotation * node.from_second);
    let step = if step.w < 0.0 { -step } else { step };
    let axis = node.twist_axis;
    let sine = if axis == Vec3::ZERO { step.xyz() } else { axis * axis.dot(step.xyz()) };
    let whole = sine.extend(step.w) / (sine.length_squared() + step.w * step.w).max(1e-12).sqrt();
    let share = node.share * (step.w / SHARE_FADE_COSINE).min(1.0);
    first * Quat::from_vec4(glam::Vec4::W.lerp(whole, share).normalize())
}

fn travelled(travel: &Travel, shift: Vec3, rotation: Quat, source: &[Rigid], target: &[Rigid]) -> Vec3A {
    let [left, right] = travel.source_ends.map(|node| source[node as usize].point());
    let reach = (left + right) * 0.5 - source[travel.source_base as usize].point();
    let base = target[travel.target_base as usize];
    let shift = if travel.target_base == 0 { shift } else { Vec3::ZERO };
    (base.point() + travel.scale * reach + (base.rotation * travel.rest_gap + shift - rotation * travel.anchor)).into()
}
