//! Where chosen nodes are before any op, in every frame of a clip. Contacts and goals are found from these.

use fearless_simd::{Level, Simd, dispatch};
use glam::Quat;

use super::schedule::TileSchedule;
use super::tile::Tile;
use crate::kernels::lanes::{Lane, Wide};
use crate::model::Rigid;
use crate::program::Job;
use crate::vec3s::Vec3s;

/// What is wanted of a node.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Watched {
    pub(crate) node: usize,
    pub(crate) with_rotation: bool,
}

impl Watched {
    pub(crate) fn wholly(node: usize) -> Self {
        Self { node, with_rotation: true }
    }
}

/// One node's model transform in each frame.
#[derive(Clone, Debug, Default)]
pub(crate) struct ModelTrack {
    pub(crate) positions: Vec3s,
    /// Empty unless they were asked for.
    pub(crate) rotations: Vec<Quat>,
}

impl ModelTrack {
    /// Only for a track with rotations.
    #[inline]
    pub(crate) fn at(&self, frame: usize) -> Rigid {
        Rigid::new(self.rotations[frame], self.positions.at(frame))
    }

    /// Likewise.
    pub(crate) fn iter(&self) -> impl Iterator<Item = Rigid> {
        (0..self.positions.len()).map(|frame| self.at(frame))
    }
}

/// The tracks of these source nodes and of these target nodes.
pub(crate) fn models(job: &Job, watched: [&[Watched]; 2]) -> [Vec<ModelTrack>; 2] {
    let [source_nodes, target_nodes] = watched.map(|all| Vec::from_iter(all.iter().map(|watched| watched.node)));
    let (schedule, count) = (TileSchedule::for_models(job, &source_nodes, &target_nodes), job.frames.count);
    let track = |watched: &Watched| ModelTrack {
        positions: Vec3s::zeros(count),
        rotations: bytemuck::zeroed_vec(if watched.with_rotation { count } else { 0 }),
    };
    let mut tracks = watched.map(|all| all.iter().map(track).collect());
    dispatch!(Level::new(), simd => fill(simd, job, &schedule, [&source_nodes, &target_nodes], &mut tracks));
    tracks
}

#[inline(always)]
fn fill<S: Simd>(
    simd: S,
    job: &Job,
    schedule: &TileSchedule<'_>,
    nodes: [&[usize]; 2],
    tracks: &mut [Vec<ModelTrack>; 2],
) {
    let mut tile = Tile::new(simd, job, schedule);
    for start in (0..job.frames.count).step_by(Wide::<S>::COUNT) {
        let frames = start..job.frames.count.min(start + Wide::<S>::COUNT);
        tile.run_to_models(frames.clone());
        for (side, models) in [&tile.buffers.source_models, &tile.buffers.target_models].into_iter().enumerate() {
            for (&node, ModelTrack { positions, rotations }) in nodes[side].iter().zip(&mut tracks[side]) {
                let Rigid { rotation, position } = models[node];
                position.x.write(&mut positions.x[frames.clone()]);
                position.y.write(&mut positions.y[frames.clone()]);
                position.z.write(&mut positions.z[frames.clone()]);
                if let Some(rotations) = rotations.get_mut(frames.clone()) {
                    Wide::store(rotation, rotations);
                }
            }
        }
    }
}
