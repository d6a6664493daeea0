//! Writes a long clip's results over its keys, so that the two are never both in memory.

use std::sync::Arc;

use fearless_simd::Level;
use glam::Quat;

use super::{run, run_frames};
use crate::program::{Job, Poses};

/// The results of this many frames are held apart at once, and are shared between cores in so many pieces.
const WINDOW_FRAMES: usize = 16_384;
const PIECES: usize = 16;

/// As [`run`]. Lists of keys that nothing else holds become lists of results.
pub(crate) fn run_in_place(job: Job) -> Poses {
    run_in_windows(job, WINDOW_FRAMES)
}

pub(super) fn run_in_windows(mut job: Job, window_frames: usize) -> Poses {
    let (count, level) = (job.frames.count, Level::new());
    // Only then does no frame read a key that an earlier frame's result has taken the place of.
    let keeps_ahead = job.frames.last_key - job.frames.first_key >= (count - 1) as f64;
    if count <= window_frames || !keeps_ahead || job.solve.is_some() {
        return run(&job);
    }
    let keys = Arc::make_mut(&mut job.motion).rotations.iter_mut().enumerate();
    let spare = keys.filter_map(|(joint, keys)| Arc::get_mut(keys).filter(|keys| keys.len() >= count).map(|_| joint));
    let reused: Vec<usize> = spare.take(job.program.rotated.len()).collect();
    let mut others: Vec<Vec<Quat>> =
        job.program.rotated[reused.len()..].iter().map(|_| Vec::with_capacity(count)).collect();
    let mut positions: Vec<_> = job.program.translated.iter().map(|_| Vec::with_capacity(count)).collect();
    for start in (0..count).step_by(window_frames) {
        let frames = start..count.min(start + window_frames);
        let window = run_frames(level, &job, frames.clone(), window_frames.div_ceil(PIECES));
        let keys = &mut Arc::make_mut(&mut job.motion).rotations;
        for (&joint, results) in reused.iter().zip(&window.rotations) {
            Arc::make_mut(&mut keys[joint])[frames.clone()].copy_from_slice(results);
        }
        others.iter_mut().zip(&window.rotations[reused.len()..]).for_each(|(all, results)| all.extend(results));
        positions.iter_mut().zip(&window.positions).for_each(|(all, results)| all.extend(results));
    }
    let keys = &mut Arc::make_mut(&mut job.motion).rotations;
    let results = |&joint: &usize| {
        let mut results = std::mem::take(Arc::make_mut(&mut keys[joint]));
        results.truncate(count);
        results
    };
    Poses { rotations: reused.iter().map(results).chain(others).collect(), positions, misses: Vec::new() }
}
