//! The `cpu` back end: SIMD across frames, at the widest level that the processor has.
//!
//! Most joints fold to a fixed matrix on one source track (`fold`), and then stream from keys to results. The rest go
//! through the kernels a tile at a time (`tile`), where a tile is one frame for each lane. Only what something reads is
//! computed (`schedule`). Lanes never mix, so a frame's result is the same wherever a clip is cut.
//!
//! Everything generic over `Simd` follows the rule on inlining that `kernels` gives.

mod fold;
#[cfg(feature = "runner")]
mod in_place;
mod models;
mod pose;
mod schedule;
mod solve;
#[cfg(test)]
mod tests;
mod tile;

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};
use glam::{Quat, Vec3};
use rayon::prelude::*;

#[cfg(feature = "runner")]
pub(crate) use self::in_place::run_in_place;
pub(crate) use self::models::{ModelTrack, Watched, models};
pub(crate) use self::pose::PoseSchedule;
use self::schedule::{TileSchedule, TrackOrigin};
use self::tile::Tile;
use crate::kernels::lanes::{Lane, Wide, store_positions};
use crate::program::{Job, Poses};

/// A clip with more frames is shared between cores, in pieces of this many: a few tenths of a millisecond each.
const PIECE_FRAMES: usize = 4096;

/// Every frame of a job: on the calling thread, unless it is long.
pub(crate) fn run(job: &Job) -> Poses {
    let level = Level::new();
    job.solve_and_run(|job| run_at(level, job, PIECE_FRAMES), |problem, seed| solve::solve(level, problem, seed))
}

/// The job with its solve done, if it has one, so that it can be sampled at any time.
#[cfg(feature = "gpu")]
pub(crate) fn solved(job: &Job) -> Job {
    let Some(problem) = &job.solve else { return job.clone() };
    job.corrected(problem, solve::solve(Level::new(), problem, &run(&problem.seed)).corrections)
}

/// Runs one frame's work in AVX's encoding where there is one, which saves a copy before most instructions. The
/// results are the same to the bit. `work` must be inlined.
#[inline(always)]
pub(crate) fn on_one_lane(work: impl FnOnce()) {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = Level::new().as_avx2() {
        return avx2.vectorize(work);
    }
    work();
}

/// Consecutive frames of each of a job's results.
struct OutputPiece<'a> {
    frames: Range<usize>,
    rotations: Vec<&'a mut [Quat]>,
    positions: Vec<&'a mut [Vec3]>,
}

fn run_at(level: Level, job: &Job, piece_frames: usize) -> Poses {
    run_frames(level, job, 0..job.frames.count, piece_frames)
}

/// The results of these frames alone.
fn run_frames(level: Level, job: &Job, frames: Range<usize>, piece_frames: usize) -> Poses {
    let (schedule, count) = (TileSchedule::new(job), frames.len());
    let mut poses = Poses::zeroed(&job.program, count);
    let mut rotations: Vec<_> = poses.rotations.iter_mut().map(|track| track.chunks_mut(piece_frames)).collect();
    let mut positions: Vec<_> = poses.positions.iter_mut().map(|track| track.chunks_mut(piece_frames)).collect();
    let pieces = frames.clone().step_by(piece_frames).map(|start| OutputPiece {
        frames: start..frames.end.min(start + piece_frames),
        rotations: rotations.iter_mut().filter_map(Iterator::next).collect(),
        positions: positions.iter_mut().filter_map(Iterator::next).collect(),
    });
    let fill = |piece: OutputPiece<'_>| dispatch!(level, simd => fill(simd, job, &schedule, piece));
    if count <= piece_frames {
        pieces.for_each(fill);
    } else {
        pieces.collect::<Vec<_>>().into_par_iter().for_each(fill);
    }
    poses
}

#[inline(always)]
fn fill<S: Simd>(simd: S, job: &Job, schedule: &TileSchedule<'_>, piece: OutputPiece<'_>) {
    let OutputPiece { frames, rotations, mut positions } = piece;
    let mut tiled = Vec::with_capacity(rotations.len());
    for (origin, track) in schedule.origins.iter().zip(rotations) {
        match origin {
            TrackOrigin::Constant(rotation) => track.fill(*rotation),
            TrackOrigin::Keys(matrix, keys) => fold::stream(simd, matrix, &keys[frames.clone()], track),
            TrackOrigin::Tile(node) => tiled.push((*node, track)),
        }
    }
    let mut tile = Tile::new(simd, job, schedule);
    for start in frames.clone().step_by(Wide::<S>::COUNT) {
        let end = frames.end.min(start + Wide::<S>::COUNT);
        tile.run(start..end);
        let (locals, within) = (&tile.buffers.target_locals, start - frames.start..end - frames.start);
        for (node, track) in &mut tiled {
            Wide::store(locals[*node].rotation, &mut track[within.clone()]);
        }
        for (&node, track) in job.program.translated.iter().zip(&mut positions) {
            store_positions::<Wide<S>>(simd, locals[node as usize].position, &mut track[within.clone()]);
        }
    }
}
