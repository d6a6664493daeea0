//! The `cpu` back end: SIMD across frames, at the widest level that the processor has.
//!
//! Most joints fold to a fixed matrix on one source track (`fold`), and then stream from keys to results. The rest go
//! through twins of the stages a tile at a time (`tile`, `ops`), where a tile is one frame for each lane. Only what
//! something reads is computed (`steps`). Lanes never mix, so a frame's result is the same wherever a clip is cut.
//!
//! Everything generic over `Simd` is `#[inline(always)]` or enters `vectorize`, and uses no closure in its
//! arithmetic: code that is not inlined there is compiled without the level's instructions.

mod fold;
mod lanes;
mod models;
mod ops;
mod sample;
mod steps;
#[cfg(test)]
mod tests;
mod tile;

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch, prelude::*};
use glam::{Quat, Vec3};
use rayon::prelude::*;

use self::lanes::Lanes;
pub(crate) use self::models::models;
use self::steps::{Origin, Steps};
use self::tile::Tile;
use crate::program::{Job, Poses};

/// A clip with more frames is shared between cores, in pieces of this many: a few tenths of a millisecond each.
const PIECE_FRAMES: usize = 4096;

/// Every frame of a job: on the calling thread, unless it is long.
pub(crate) fn run(job: &Job) -> Poses {
    run_at(Level::new(), job, PIECE_FRAMES)
}

/// Consecutive frames of each of a job's results.
struct Piece<'a> {
    frames: Range<usize>,
    rotations: Vec<&'a mut [Quat]>,
    positions: Vec<&'a mut [Vec3]>,
}

fn run_at(level: Level, job: &Job, piece_frames: usize) -> Poses {
    let (steps, count) = (Steps::new(job), job.frames.count);
    let mut poses = Poses {
        rotations: job.program.rotated.iter().map(|_| bytemuck::zeroed_vec(count)).collect(),
        positions: job.program.translated.iter().map(|_| bytemuck::zeroed_vec(count)).collect(),
    };
    let mut rotations: Vec<_> = poses.rotations.iter_mut().map(|track| track.chunks_mut(piece_frames)).collect();
    let mut positions: Vec<_> = poses.positions.iter_mut().map(|track| track.chunks_mut(piece_frames)).collect();
    let pieces = (0..count).step_by(piece_frames).map(|start| Piece {
        frames: start..count.min(start + piece_frames),
        rotations: rotations.iter_mut().filter_map(Iterator::next).collect(),
        positions: positions.iter_mut().filter_map(Iterator::next).collect(),
    });
    let fill = |piece: Piece<'_>| dispatch!(level, simd => fill(simd, job, &steps, piece));
    if count <= piece_frames {
        pieces.for_each(fill);
    } else {
        pieces.collect::<Vec<_>>().into_par_iter().for_each(fill);
    }
    poses
}

#[inline(always)]
fn fill<S: Simd>(simd: S, job: &Job, steps: &Steps<'_>, piece: Piece<'_>) {
    let Piece { frames, rotations, mut positions } = piece;
    let mut tiled = Vec::with_capacity(rotations.len());
    for (origin, track) in steps.origins.iter().zip(rotations) {
        match origin {
            Origin::Constant(rotation) => track.fill(*rotation),
            Origin::Keys(matrix, keys) => fold::stream(simd, matrix, &keys[frames.clone()], track),
            Origin::Tile(node) => tiled.push((*node, track)),
        }
    }
    let mut tile = Tile::new(simd, job, steps);
    for start in frames.clone().step_by(Lanes::<S>::LEN) {
        let end = frames.end.min(start + Lanes::<S>::LEN);
        tile.run(start..end);
        let within = start - frames.start..end - frames.start;
        for (node, track) in &mut tiled {
            tile.target_locals[*node].rotation.store(&mut track[within.clone()]);
        }
        for (&node, track) in job.program.translated.iter().zip(&mut positions) {
            tile.target_locals[node as usize].position.store(&mut track[within.clone()]);
        }
    }
}
