//! Whether a clip moves at all, and whether it jumps.

use glam::{Quat, Vec4};

use super::place::Paths;
use super::verdict::Found;
use crate::program::Motion;

/// Rotations whose components differ by less than this (about 0.5°) are the same.
const AT_REST: f32 = 4e-3;

/// The farthest that a joint jumps in one frame, beyond what its steps before and after explain.
pub(super) fn pops(paths: &Paths, count: usize) -> Found {
    let mut timeline = vec![0.0_f32; count];
    for path in paths.iter().filter(|path| path.len() > 3) {
        let step = |frame: usize| path[frame] - path[frame - 1];
        for (frame, worst) in timeline.iter_mut().enumerate().skip(1) {
            let before = step(if frame > 1 { frame - 1 } else { frame + 1 });
            let after = step(if frame + 1 < count { frame + 1 } else { frame - 1 });
            // A fast limb may change its speed sharply, as a punch does.
            *worst = worst.max(step(frame).distance(before.midpoint(after)) - before.length().midpoint(after.length()));
        }
    }
    Found::peak(timeline)
}

/// The share of frames in which all of `joints` have their local rotations from one of the rests.
pub(super) fn frozen(motion: &Motion, joints: &[usize], rests: [&[crate::model::Rigid]; 2]) -> Found {
    let is_same = |a: Quat, b: Quat| (Vec4::from(a) * a.dot(b).signum() - Vec4::from(b)).abs().max_element() < AT_REST;
    Found::share((0..motion.key_count).map(|key| {
        rests
            .iter()
            .any(|rest| joints.iter().all(|&joint| is_same(motion.key(joint, key).rotation, rest[joint].rotation)))
    }))
}
