//! Two-bone IK with no trigonometry and no stretch.
//!
//! The goal is a *change* to where the limb's end is, and the bend is solved as a change of `sin²` of half its
//! angle. So a cue of zero changes nothing, and a nearly straight limb loses no precision.

use glam::{Quat, Vec3};

use super::chain::{model_of, within};
use crate::model::Rigid;
use crate::program::{Cue, Reach, TargetNode};

/// The least part of the bend's axis that lies along the limb's own hinge, as the sine of a bend.
pub(crate) const HINGE_PULL: f32 = 0.1;
/// The sines of the bends between which the limb's own hinge gives way to the pose's plane.
pub(crate) const HINGE_FADE: [f32; 2] = [0.3, 0.5];
/// `sin²` of half the tightest fold, which is 169°.
pub(crate) const TIGHTEST_FOLD: f32 = 0.99;

pub(super) fn reach(nodes: &[TargetNode], limb: &Reach, cue: Cue, locals: &mut [Rigid]) {
    // All in the upper joint's space, where numbers are small however far the body has travelled.
    let [upper, middle, end] = limb.nodes;
    let to_upper = model_of(nodes, locals, upper).rotation.conjugate();
    let knee = within(nodes, locals, middle, upper);
    let ankle = knee * within(nodes, locals, end, middle);
    let (thigh, shin, shift) = (knee.point(), ankle.point() - knee.point(), to_upper * cue.position);

    let bend = bend(limb, thigh, shin, shift.dot(2.0 * ankle.point() + shift));
    let goal = direction(ankle.point() + shift);
    let now = direction(thigh + bend * shin);
    let aim = Quat::from_vec4(now.cross(goal).extend((1.0 + now.dot(goal)).max(1e-6))).normalize();
    let aim = Quat::from_vec4((goal * cue.swivel).extend(1.0)).normalize() * aim;

    let ankle_wanted = to_upper * cue.rotation * to_upper.conjugate() * ankle.rotation;
    let turns = [
        aim,
        knee.rotation.conjugate() * bend * knee.rotation,
        (aim * bend * ankle.rotation).conjugate() * ankle_wanted,
    ];
    for (node, turn) in limb.nodes.into_iter().zip(turns) {
        let local = &mut locals[node as usize];
        local.rotation = (local.rotation * turn).normalize();
    }
}

/// The turn of the lower bone that adds `growth` to the squared distance between the limb's ends.
fn bend(limb: &Reach, upper: Vec3, lower: Vec3, growth: f32) -> Quat {
    let (along_upper, along_lower) = (direction(upper), direction(lower));
    let plane = along_upper.cross(along_lower);
    let hinge = direction(limb.hinge - along_upper * along_upper.dot(limb.hinge));
    // A tightly folded limb has as small a sine as a straight one, but its plane is still the one to trust.
    let bentness = if along_upper.dot(along_lower) > 0.0 { plane.length() } else { 1.0 };
    let straightness = ((HINGE_FADE[1] - bentness) / (HINGE_FADE[1] - HINGE_FADE[0])).clamp(0.0, 1.0);
    let axis = direction(plane + hinge * (straightness * (HINGE_PULL - plane.dot(hinge))).max(1e-6));

    let in_plane = lower - axis * axis.dot(lower);
    let fold = ((along_upper - direction(in_plane)).length_squared() / 4.0).min(1.0);
    let wanted = fold - growth / (4.0 * upper.length() * in_plane.length()).max(1e-20);
    let [before, after] = half_bend_sines(fold, wanted, limb.soft_zone, plane.dot(axis) < 0.0);
    let cosine = |sine: f32| (1.0 - sine * sine).max(0.0).sqrt();
    let sine = after * cosine(before) - cosine(after) * before;
    Quat::from_vec4((axis * sine).extend(cosine(after) * cosine(before) + after * before))
}

/// The sine of half the bend before and after a limb is solved, from `sin²` of half the bend that it has and of half
/// the bend that would meet its goal.
pub(crate) fn half_bend_sines(fold: f32, wanted: f32, soft_zone: f32, is_backwards: bool) -> [f32; 2] {
    // Straightening slows down only past what the pose already has, so a standing knee stays as it is.
    let zone = fold.min(soft_zone);
    let softened = if wanted >= zone { wanted } else { zone * zone / (2.0 * zone - wanted).max(1e-20) };
    let folded = softened.min(fold.max(TIGHTEST_FOLD));

    let (before, after) = (fold.sqrt(), folded.sqrt());
    // A limb that is bent backwards passes smoothly through straight on its way to bending forwards.
    match is_backwards {
        false => [before, after],
        true if folded > fold => [-before, after - 2.0 * before * fold / folded],
        true => [-before, -after],
    }
}

fn direction(vector: Vec3) -> Vec3 {
    vector / vector.length_squared().max(1e-30).sqrt()
}
