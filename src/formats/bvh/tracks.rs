//! Tiles of channel values to keys, sixteen frames at a time.

use fearless_simd::{f32x16, prelude::*};
use glam::{Quat, Vec3};

use super::header::{BvhHierarchy, Property};
use crate::math::quaternions;
use crate::model::{JointTracks, Keyable, Track};

pub(super) const TILE_FRAMES: usize = 16;
/// One channel over the frames of a tile.
pub(super) type Column = [f32; TILE_FRAMES];

/// Positions closer than this share of the longest bone differ only by an exporter's rounding.
const POSITION_NOISE: f32 = 1e-5;

/// The keys of one property of one joint. While they are all the same, only the first is stored.
struct Keys<T> {
    joint: usize,
    /// Each channel's column and axis, in the file's order.
    channels: Vec<(usize, usize)>,
    values: Vec<T>,
    moving: bool,
}

impl<T: Keyable> Keys<T> {
    fn all_of(hierarchy: &BvhHierarchy, property: Property) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        for (column, channel) in hierarchy.channels.iter().enumerate().filter(|(_, each)| each.property == property) {
            match all.last_mut().filter(|keys| keys.joint == channel.joint) {
                Some(keys) => keys.channels.push((column, channel.axis)),
                None => {
                    let channels = vec![(column, channel.axis)];
                    all.push(Self { joint: channel.joint, channels, values: Vec::new(), moving: false });
                }
            }
        }
        all
    }

    /// Whether this tile's keys must be worked out: it is the first, or the joint has moved by now.
    #[inline(always)]
    fn wants<S: Simd>(&mut self, simd: S, tile: &[Column], progress: &RowsRead, noise: f32) -> bool {
        if !self.moving {
            for &(column, _) in &self.channels {
                let change = f32x16::from_slice(simd, &tile[column]) - progress.first_row[column];
                self.moving |= change.abs().simd_gt(noise).any_true();
            }
            if self.moving {
                self.catch_up(progress.frames, progress.likely_frames);
            }
        }
        self.moving || progress.frames == 0
    }

    /// Repeats the one stored key for the frames that have gone by.
    fn catch_up(&mut self, frames: usize, likely_frames: usize) {
        self.values.reserve_exact(likely_frames);
        if let Some(&first) = self.values.first() {
            self.values.resize(frames, first);
        }
    }

    #[inline(always)]
    fn extend(&mut self, keys: &[T]) {
        self.values.extend_from_slice(if self.moving { keys } else { &keys[..1] });
    }
}

impl Keys<Vec3> {
    /// An axis with no channel keeps its value from `rest`.
    #[inline(always)]
    fn extend_vectors(&mut self, tile: &[Column], frames: usize, rest: Vec3) {
        let mut keys = [rest; TILE_FRAMES];
        for &(column, axis) in &self.channels {
            keys.iter_mut().zip(tile[column]).for_each(|(key, value)| key[axis] = value);
        }
        self.extend(&keys[..frames]);
    }
}

struct RowsRead {
    first_row: Vec<f32>,
    /// Frames in the tiles so far.
    frames: usize,
    likely_frames: usize,
}

pub(super) struct TrackBuilder<'a> {
    offsets: &'a [Vec3],
    position_noise: f32,
    positions: Vec<Keys<Vec3>>,
    rotations: Vec<Keys<Quat>>,
    scales: Vec<Keys<Vec3>>,
    progress: RowsRead,
}

impl<'a> TrackBuilder<'a> {
    pub(super) fn new(hierarchy: &'a BvhHierarchy, likely_frames: usize) -> Self {
        let bones = hierarchy.joints.iter().zip(&hierarchy.offsets).filter(|(joint, _)| joint.parent.is_some());
        Self {
            offsets: &hierarchy.offsets,
            position_noise: POSITION_NOISE * bones.map(|(_, offset)| offset.length()).fold(0.0, f32::max),
            positions: Keys::all_of(hierarchy, Property::Position),
            rotations: Keys::all_of(hierarchy, Property::Rotation),
            scales: Keys::all_of(hierarchy, Property::Scale),
            progress: RowsRead { first_row: Vec::new(), frames: 0, likely_frames },
        }
    }

    /// Adds a tile's first `frames` frames. Any after those must repeat the last.
    #[inline(always)]
    pub(super) fn push<S: Simd>(&mut self, simd: S, tile: &[Column], frames: usize) {
        if self.progress.frames == 0 {
            self.progress.first_row = tile.iter().map(|column| column[0]).collect();
        }
        for keys in &mut self.rotations {
            if keys.wants(simd, tile, &self.progress, 0.0) {
                keys.extend(&euler_to_quaternions(simd, tile, &keys.channels)[..frames]);
            }
        }
        for keys in &mut self.positions {
            if keys.wants(simd, tile, &self.progress, self.position_noise) {
                keys.extend_vectors(tile, frames, self.offsets[keys.joint]);
            }
        }
        for keys in &mut self.scales {
            if keys.wants(simd, tile, &self.progress, 0.0) {
                keys.extend_vectors(tile, frames, Vec3::ONE);
            }
        }
        self.progress.frames += frames;
    }

    pub(super) fn finish(
        mut self,
        hierarchy: &BvhHierarchy,
        rate: f64,
        warnings: &mut Vec<String>,
    ) -> Vec<JointTracks> {
        if self.positions_are_relative(hierarchy) {
            warnings.push("the joints' position channels are near zero, so they were added to the OFFSETs".into());
            for keys in &mut self.positions {
                for &(_, axis) in &keys.channels {
                    keys.values.iter_mut().for_each(|key| key[axis] += self.offsets[keys.joint][axis]);
                }
            }
        }
        let mut tracks = vec![JointTracks::default(); self.offsets.len()];
        let moves = |keys: &Keys<Vec3>| keys.moving;
        let held_pose =
            !self.rotations.iter().any(|keys| keys.moving) && !self.positions.iter().chain(&self.scales).any(moves);
        for keys in self.positions {
            if keys.moving || !keys.values[0].abs_diff_eq(self.offsets[keys.joint], self.position_noise) {
                tracks[keys.joint].translation = Some(Track::even(rate, keys.values));
            }
        }
        for keys in self.rotations {
            tracks[keys.joint].rotation = Some(Track::even(rate, keys.values));
        }
        for keys in self.scales.into_iter().filter(|keys| keys.values != [Vec3::ONE]) {
            tracks[keys.joint].scale = Some(Track::even(rate, keys.values));
        }
        // A clip is as long as its longest track, so one must span the frames.
        if held_pose {
            let root = tracks[0].rotation.as_ref().map_or(Quat::IDENTITY, |track| track.key(0));
            tracks[0].rotation = Some(Track::even(rate, vec![root; self.progress.frames]));
        }
        tracks
    }

    /// Position channels replace the OFFSET, unless that would shrink most bones to nothing.
    fn positions_are_relative(&self, hierarchy: &BvhHierarchy) -> bool {
        let (mut bones, mut collapsed) = (0, 0);
        for keys in self.positions.iter().filter(|keys| hierarchy.joints[keys.joint].parent.is_some()) {
            let length = self.offsets[keys.joint].length();
            bones += usize::from(length > self.position_noise);
            collapsed += usize::from(length > self.position_noise && keys.values[0].length() < 0.25 * length);
        }
        // One such joint may be hips that were placed under a still root and start near it.
        collapsed > 1 && 2 * collapsed > bones
    }
}

/// The product of a rotation about each channel's axis, in the listed order.
#[inline(always)]
fn euler_to_quaternions<S: Simd>(simd: S, tile: &[Column], channels: &[(usize, usize)]) -> [Quat; TILE_FRAMES] {
    let zero = f32x16::splat(simd, 0.0);
    let (mut x, mut y, mut z, mut w) = (zero, zero, zero, f32x16::splat(simd, 1.0));
    for &(column, axis) in channels {
        let (sin, cos) = half_angle_sin_cos(f32x16::from_slice(simd, &tile[column]));
        (x, y, z, w) = match axis {
            0 => (x * cos + w * sin, y * cos + z * sin, z * cos - y * sin, w * cos - x * sin),
            1 => (x * cos - z * sin, y * cos + w * sin, z * cos + x * sin, w * cos - y * sin),
            _ => (x * cos + y * sin, y * cos - x * sin, z * cos + w * sin, w * cos - z * sin),
        };
    }
    quaternions([x, y, z, w])
}

/// Whole turns are taken off in degrees, where that is exact; it can only flip a quaternion's sign. Nothing
/// is fused, so that every processor gives the same bits.
#[inline(always)]
fn half_angle_sin_cos<S: Simd>(degrees: f32x16<S>) -> (f32x16<S>, f32x16<S>) {
    let within_half_turn = degrees - (degrees * (1.0 / 360.0)).round_ties_even() * 360.0;
    let x = within_half_turn * (std::f32::consts::PI / 360.0);
    let x2 = x * x;
    // Taylor series, cut where the next term is below rounding at a quarter turn.
    let sin = (x2 * (-1.0 / 39_916_800.0) + 1.0 / 362_880.0) * x2 - 1.0 / 5040.0;
    let sin = ((sin * x2 + 1.0 / 120.0) * x2 - 1.0 / 6.0) * x2 * x + x;
    let cos = (x2 * (1.0 / 479_001_600.0) - 1.0 / 3_628_800.0) * x2 + 1.0 / 40_320.0;
    let cos = (((cos * x2 - 1.0 / 720.0) * x2 + 1.0 / 24.0) * x2 - 0.5) * x2 + 1.0;
    (sin, cos)
}
