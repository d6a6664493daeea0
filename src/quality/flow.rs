//! Whether a clip moves at all, and whether it jumps or shakes.

use std::collections::BTreeSet;

use glam::{Quat, Vec3, Vec4};

use super::posing::Paths;
use super::verdict::Measurement;
use crate::math::percentile;
use crate::program::Motion;

/// Rotations whose components differ by less than this (about 0.5°) are the same.
const AT_REST: f32 = 4e-3;

/// Jitter is measured from frame to frame, and also at this rate in a clip that has more frames.
const SHAKES_PER_SECOND: f64 = 30.0;
/// Jitter counts if it fills this fraction of the window below. With fewer frames, fast motion looks the same.
const SHAKE_SHARE: f32 = 0.25;
const SHAKE_SECONDS: f64 = 1.0;
/// Keyed motion is uneven by this share of the way that a joint goes in a frame, which hides a shake as small.
const UNEVEN_SHARE: f32 = 0.08;
const LEAST_FRAMES: usize = 12;

/// The farthest that a joint jumps in one frame, beyond what its steps before and after explain.
pub(super) fn pops(paths: &Paths, joints: &[usize]) -> Result<Measurement, String> {
    let timeline = |path: &[Vec3]| {
        let step = |frame: usize| path[frame] - path[frame - 1];
        let pop = |frame: usize| {
            let before = step(if frame > 1 { frame - 1 } else { frame + 1 });
            let after = step(if frame + 1 < path.len() { frame + 1 } else { frame - 1 });
            // A fast limb may change its speed sharply, as a punch does.
            step(frame).distance(before.midpoint(after)) - before.length().midpoint(after.length())
        };
        [0.0].into_iter().chain((1..path.len()).map(pop)).collect()
    };
    let timelines =
        joints.iter().filter(|&&joint| paths[joint].len() > 3).map(|&joint| (joint, timeline(&paths[joint])));
    Measurement::worst_joint(timelines).ok_or_else(|| "the clip has under 4 frames".to_owned())
}

/// Measures jitter about a joint's path. Real motion changes speed over many frames, and noise in every frame.
pub(super) fn jitter(paths: &Paths, joints: &[usize], rate: f64) -> Result<Measurement, String> {
    let window = (SHAKE_SECONDS * rate) as usize;
    let timeline = |joint: usize, stride: usize| {
        let path = Some(&paths[joint]).filter(|path| path.len().min(window) >= LEAST_FRAMES * stride)?;
        let bends: Vec<Vec3> =
            path.windows(2 * stride + 1).map(|at| at[0] + at[2 * stride] - 2.0 * at[stride]).collect();
        // A joint that is off by a distance, to each side in turn, has second differences of 4 times that.
        let reversals: Vec<f32> =
            bends.windows(stride + 1).map(|at| (-at[0].dot(at[stride])).max(0.0).sqrt() / 4.0).collect();
        // An impact reverses a joint once, but jitter reverses it again at once.
        let shakes: Vec<f32> = (reversals.windows(stride + 1).zip(path[stride..].windows(2 * stride + 1)))
            .map(|(at, way)| at[0].min(at[stride]) - UNEVEN_SHARE * way[0].distance(way[2 * stride]) / 2.0)
            .collect();
        let (mut timeline, window) = (vec![0.0; path.len()], window.min(shakes.len()));
        for (block, first) in timeline.chunks_mut(window / 2).zip((0_usize..).step_by(window / 2)) {
            let first = first.saturating_sub(window / 4 + 2 * stride).min(shakes.len() - window);
            block.fill(percentile(shakes[first..first + window].iter().copied(), 1.0 - SHAKE_SHARE)?);
        }
        Some((joint, timeline))
    };
    let strides = BTreeSet::from([1, ((rate / SHAKES_PER_SECOND).round() as usize).max(1)]);
    let timelines = joints.iter().flat_map(|&joint| strides.iter().filter_map(move |&stride| timeline(joint, stride)));
    Measurement::worst_joint(timelines)
        .ok_or_else(|| format!("the clip has under {LEAST_FRAMES} frames, in all or in a second"))
}

/// The fraction of frames in which all of `joints` have the local rotations of one of the rest poses.
pub(super) fn frozen(motion: &Motion, joints: &[usize], rests: [&[crate::model::Rigid]; 2]) -> Measurement {
    let is_same = |a: Quat, b: Quat| (Vec4::from(a) * a.dot(b).signum() - Vec4::from(b)).abs().max_element() < AT_REST;
    Measurement::share((0..motion.key_count).map(|key| {
        rests
            .iter()
            .any(|rest| joints.iter().all(|&joint| is_same(motion.key(joint, key).rotation, rest[joint].rotation)))
    }))
}
