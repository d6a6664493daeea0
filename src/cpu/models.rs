//! Where chosen nodes are before any op, which `fit` needs for every frame of a clip.

use fearless_simd::{Level, Simd, dispatch, prelude::*};
use glam::{Quat, Vec3A};

use super::lanes::{Lanes, MOST_LANES, Quats, Rigids};
use super::steps::Steps;
use super::tile::Tile;
use crate::model::Rigid;
use crate::program::Job;

/// The model transforms of these source nodes and of these target nodes, by node and then by frame.
pub(crate) fn models(job: &Job, source_nodes: &[usize], target_nodes: &[usize]) -> [Vec<Vec<Rigid>>; 2] {
    let (steps, nodes) = (Steps::for_models(job, source_nodes, target_nodes), [source_nodes, target_nodes]);
    let mut tracks = nodes.map(|nodes| nodes.iter().map(|_| Vec::with_capacity(job.frames.count)).collect());
    dispatch!(Level::new(), simd => fill(simd, job, &steps, nodes, &mut tracks));
    tracks
}

#[inline(always)]
fn fill<S: Simd>(simd: S, job: &Job, steps: &Steps<'_>, nodes: [&[usize]; 2], tracks: &mut [Vec<Vec<Rigid>>; 2]) {
    let mut tile = Tile::new(simd, job, steps);
    for start in (0..job.frames.count).step_by(Lanes::<S>::LEN) {
        let frames = start..job.frames.count.min(start + Lanes::<S>::LEN);
        tile.run_to_models(frames.clone());
        for (side, models) in [&tile.source_models, &tile.target_models].into_iter().enumerate() {
            for (&node, track) in nodes[side].iter().zip(&mut tracks[side]) {
                append(&models[node], frames.len(), track);
            }
        }
    }
}

#[inline(always)]
fn append<S: Simd>(models: &Rigids<S>, count: usize, track: &mut Vec<Rigid>) {
    let (mut rotations, mut positions) = ([Quat::IDENTITY; MOST_LANES], [Quat::IDENTITY; MOST_LANES]);
    models.rotation.store(&mut rotations[..Lanes::<S>::LEN]);
    // A position is transposed as a quaternion is; its fourth number is padding.
    Quats { xyz: models.position, w: models.position.z }.store(&mut positions[..Lanes::<S>::LEN]);
    let pairs = rotations[..count].iter().zip(&positions[..count]);
    track.extend(pairs.map(|(&rotation, &position)| Rigid { rotation, position: Vec3A::from_vec4(position.into()) }));
}
