//! Where chosen nodes are before any op, in every frame of a clip. Contacts and goals are found from these.

use fearless_simd::{Level, Simd, dispatch};
use glam::{Quat, Vec3A};

use super::schedule::TileSchedule;
use super::tile::Tile;
use crate::kernels::lanes::{Lane, MAX_LANES, Quats, RigidOf, Wide};
use crate::model::Rigid;
use crate::program::Job;

/// The model transforms of these source nodes and of these target nodes, by node and then by frame.
pub(crate) fn models(job: &Job, source_nodes: &[usize], target_nodes: &[usize]) -> [Vec<Vec<Rigid>>; 2] {
    let (schedule, nodes) = (TileSchedule::for_models(job, source_nodes, target_nodes), [source_nodes, target_nodes]);
    let mut tracks = nodes.map(|nodes| nodes.iter().map(|_| Vec::with_capacity(job.frames.count)).collect());
    dispatch!(Level::new(), simd => fill(simd, job, &schedule, nodes, &mut tracks));
    tracks
}

#[inline(always)]
fn fill<S: Simd>(
    simd: S,
    job: &Job,
    schedule: &TileSchedule<'_>,
    nodes: [&[usize]; 2],
    tracks: &mut [Vec<Vec<Rigid>>; 2],
) {
    let mut tile = Tile::new(simd, job, schedule);
    for start in (0..job.frames.count).step_by(Wide::<S>::COUNT) {
        let frames = start..job.frames.count.min(start + Wide::<S>::COUNT);
        tile.run_to_models(frames.clone());
        for (side, models) in [&tile.buffers.source_models, &tile.buffers.target_models].into_iter().enumerate() {
            for (&node, track) in nodes[side].iter().zip(&mut tracks[side]) {
                append::<S>(&models[node], frames.len(), track);
            }
        }
    }
}

#[inline(always)]
fn append<S: Simd>(models: &RigidOf<Wide<S>>, count: usize, track: &mut Vec<Rigid>) {
    let (mut rotations, mut positions) = ([Quat::IDENTITY; MAX_LANES], [Quat::IDENTITY; MAX_LANES]);
    Wide::store(models.rotation, &mut rotations[..Wide::<S>::COUNT]);
    // A position is transposed as a quaternion is; its fourth number is padding.
    Wide::store(Quats { xyz: models.position, w: models.position.z }, &mut positions[..Wide::<S>::COUNT]);
    let pairs = rotations[..count].iter().zip(&positions[..count]);
    track.extend(pairs.map(|(&rotation, &position)| Rigid { rotation, position: Vec3A::from_vec4(position.into()) }));
}
