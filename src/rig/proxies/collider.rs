//! A collider is convex cross-sections along an axis. Unlike a capsule, it follows a waist, a flat chest or a hat.

use std::f32::consts::TAU;
use std::sync::LazyLock;

use bytemuck::{Pod, Zeroable};
use glam::{Quat, Vec3, Vec3A, Vec4};

use super::parts::Piece;
use crate::math::swing;

pub(crate) const RINGS: usize = 13;
/// A section has four times this many sides.
const QUARTERS: usize = 4;
/// How fast depth grows from an end where the body continues. There is no surface there, but depth must not jump.
const JOINED_STEEPNESS: f32 = 5.0;
/// The sections at the very ends would be points, so they are taken this fraction of the length further in.
const END_INSET: f32 = 0.015;

/// The cosines and the sines of the directions that a section's sides face.
static SIDES: LazyLock<[[Vec4; QUARTERS]; 2]> = LazyLock::new(|| {
    let angle = |side: usize| TAU * side as f32 / (4 * QUARTERS) as f32;
    let four = |of: fn(f32) -> f32, quarter: usize| Vec4::from([0, 1, 2, 3].map(|lane| of(angle(4 * quarter + lane))));
    [f32::cos, f32::sin].map(|of| std::array::from_fn(|quarter| four(of, quarter)))
});

/// One collider. In its own space, the axis is +Y. Lengths are centimetres.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Collider {
    /// The rotation from the rest pose's space to its own.
    pub(crate) rotation: Quat,
    /// The corners of its box.
    pub(crate) low: Vec3,
    pub(crate) joint: u32,
    pub(crate) high: Vec3,
    pub(crate) part: u32,
    /// Depth for each centimetre from its start, and from its end.
    pub(crate) steepness: [f32; 2],
    pub(crate) padding: [u32; 2],
    /// A copy of `SIDES` for shaders, whose own sines are too coarse.
    pub(crate) sides: [[Vec4; QUARTERS]; 2],
    /// How far out each side of each section lies.
    pub(crate) reaches: [[Vec4; QUARTERS]; RINGS],
    /// The cosine of each side's slope, which turns a distance across the axis into one from the surface.
    pub(crate) slopes: [[Vec4; QUARTERS]; RINGS],
}

impl Collider {
    /// Fits a collider around the parts of the triangles that lie `within` along the axis. `None` if it has no length.
    pub(super) fn fit(piece: &Piece, triangles: impl Iterator<Item = [Vec3; 3]>, within: [f32; 2]) -> Option<Self> {
        let rotation = swing(piece.axis, Vec3::Y);
        let triangles: Vec<[Vec3; 3]> = triangles.map(|corners| corners.map(|corner| rotation * corner)).collect();
        let heights = || triangles.iter().flatten().map(|corner| corner.y);
        let (start, end) = (heights().reduce(f32::min)?.max(within[0]), heights().reduce(f32::max)?.min(within[1]));
        if end - start < 0.1 {
            return None;
        }
        let height =
            |ring: usize| start + (end - start) * (ring as f32 / (RINGS - 1) as f32).clamp(END_INSET, 1.0 - END_INSET);
        let reaches: [_; RINGS] = std::array::from_fn(|ring| section(&triangles, height(ring)));
        let slopes = std::array::from_fn(|ring| {
            let (before, after) = (ring.saturating_sub(1), (ring + 1).min(RINGS - 1));
            std::array::from_fn(|quarter| {
                let rise = (reaches[after][quarter] - reaches[before][quarter]) / (height(after) - height(before));
                (rise * rise + 1.0).powf(-0.5)
            })
        });
        // The first side of each quarter faces +X, +Z, -X and -Z.
        let widest = |quarter: usize| reaches.iter().map(|ring| ring[quarter].x).fold(f32::MIN, f32::max);
        Some(Self {
            rotation,
            low: Vec3::new(-widest(2), start, -widest(3)),
            joint: piece.joint as u32,
            high: Vec3::new(widest(0), end, widest(1)),
            part: piece.part as u32,
            steepness: piece.is_joined.map(|is_joined| if is_joined { JOINED_STEEPNESS } else { 1.0 }),
            padding: [0; 2],
            sides: *SIDES,
            reaches,
            slopes,
        })
    }

    /// Whether a sphere in its own space reaches its box.
    #[inline]
    pub(crate) fn is_near(&self, centre: Vec3A, radius: f32) -> bool {
        centre.distance_squared(centre.max(self.low.into()).min(self.high.into())) <= radius * radius
    }

    /// The depth of a point, given in the collider's space. Outside, it is negative and only roughly a distance.
    #[inline]
    pub(crate) fn depth(&self, point: Vec3A) -> f32 {
        let along = ((point.y - self.low.y) / (self.high.y - self.low.y)).clamp(0.0, 1.0) * (RINGS - 1) as f32;
        let ring = (along as usize).min(RINGS - 2);
        let between = |rings: &[[Vec4; QUARTERS]; RINGS], quarter: usize| {
            rings[ring][quarter].lerp(rings[ring + 1][quarter], along - ring as f32)
        };
        let ends = ((point.y - self.low.y) * self.steepness[0]).min((self.high.y - point.y) * self.steepness[1]);
        let mut depths = Vec4::splat(ends);
        for quarter in 0..QUARTERS {
            let out = self.sides[0][quarter] * point.x + self.sides[1][quarter] * point.z;
            depths = depths.min((between(&self.reaches, quarter) - out) * between(&self.slopes, quarter));
        }
        depths.min_element()
    }
}

/// How far the cut through the triangles at a height reaches towards each side. With no cut, it holds no point.
fn section(triangles: &[[Vec3; 3]], height: f32) -> [Vec4; QUARTERS] {
    let ([cosines, sines], mut reaches) = (*SIDES, [Vec4::MIN; QUARTERS]);
    for (from, to) in triangles.iter().flat_map(|&[a, b, c]| [(a, b), (b, c), (c, a)]) {
        if (from.y < height) != (to.y < height) {
            let cut = from.lerp(to, (height - from.y) / (to.y - from.y));
            for (quarter, reach) in reaches.iter_mut().enumerate() {
                *reach = reach.max(cosines[quarter] * cut.x + sines[quarter] * cut.z);
            }
        }
    }
    if reaches[0] == Vec4::MIN { [Vec4::NEG_ONE; QUARTERS] } else { reaches }
}
