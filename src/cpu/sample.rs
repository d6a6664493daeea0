//! Samples tracks at a tile's frames.

use std::ops::Range;

use fearless_simd::{Simd, prelude::*};
use glam::{Quat, Vec3};

use super::lanes::{Lanes, MOST_LANES, Quats, Vectors, sign};
use crate::program::Frames;

/// Terms of the series for `sin(t θ) / sin θ` that leave an error of 2e-7 at 45°.
const ARC_TERMS: usize = 6;

/// Where a tile's frames lie among the keys. Spare lanes repeat the last frame.
pub(super) struct Moments<S: Simd> {
    simd: S,
    keys: [usize; MOST_LANES],
    /// Whether the lanes are keys in a row, which load as one block.
    are_in_a_row: bool,
    /// `None` if every frame of the whole job falls on a key.
    blend: Option<Blend<S>>,
}

/// Slerp goes from the middle of the arc towards one end, which halves the angle that its series must cover.
struct Blend<S: Simd> {
    fraction: S::f32s,
    middle: ArcWeight<S>,
    end: ArcWeight<S>,
}

/// `sin(t θ) / sin θ` as a polynomial in `cos θ - 1`. Its coefficients depend on `t` alone, so all joints share them.
struct ArcWeight<S: Simd>([S::f32s; ARC_TERMS + 1]);

impl<S: Simd> ArcWeight<S> {
    #[inline(always)]
    fn new(t: Lanes<S>) -> Self {
        let mut terms = [t; ARC_TERMS + 1];
        for index in 1..=ARC_TERMS {
            let n = index as f32;
            terms[index] = terms[index - 1] * t.mul_sub(t, n * n) * (1.0 / (n * (2.0 * n + 1.0)));
        }
        Self(terms)
    }

    #[inline(always)]
    fn at(&self, drop: Lanes<S>) -> Lanes<S> {
        let mut sum = self.0[ARC_TERMS];
        for index in (0..ARC_TERMS).rev() {
            sum = sum.mul_add(drop, self.0[index]);
        }
        sum
    }
}

impl<S: Simd> Moments<S> {
    #[inline(always)]
    pub(super) fn new(simd: S, frames: &Frames, tile: Range<usize>) -> Self {
        let (width, mut keys, mut fractions) = (Lanes::<S>::LEN, [0; MOST_LANES], [0.0; MOST_LANES]);
        if frames.are_keys() {
            for (lane, key) in keys[..width].iter_mut().enumerate() {
                *key = frames.first_key as usize + (tile.start + lane).min(tile.end - 1);
            }
            return Self { simd, keys, are_in_a_row: tile.len() == width, blend: None };
        }
        for lane in 0..width {
            (keys[lane], fractions[lane]) = frames.locate((tile.start + lane).min(tile.end - 1));
        }
        let step = (frames.last_key - frames.first_key) / (frames.count - 1).max(1) as f64;
        if frames.first_key.fract() == 0.0 && step.fract() == 0.0 {
            return Self { simd, keys, are_in_a_row: false, blend: None };
        }
        let fraction = Lanes::<S>::from_slice(simd, &fractions[..width]);
        let along = fraction.mul_sub(2.0, 1.0).abs();
        let blend = Blend { fraction, middle: ArcWeight::new(-along + 1.0), end: ArcWeight::new(along) };
        Self { simd, keys, are_in_a_row: false, blend: Some(blend) }
    }

    #[inline(always)]
    pub(super) fn rotations(&self, track: &[Quat]) -> Quats<S> {
        if self.are_in_a_row {
            return Quats::load(self.simd, &track[self.keys[0]..]);
        }
        let start = self.gather_rotations(track, 0);
        let Some(blend) = &self.blend else { return start };
        let end = self.gather_rotations(track, 1);
        let dot = start.dot(end);
        // The length of the sum of the two, of which `end` is first turned to the nearer sign.
        let size = dot.abs().mul_add(2.0, 2.0).sqrt();
        let drop = size.mul_sub(0.5, 1.0);
        let middle = blend.middle.at(drop) / size;
        let (nearer, is_early) = (middle + blend.end.at(drop), blend.fraction.simd_lt(0.5));
        let (start_weight, end_weight) = (is_early.select(nearer, middle), is_early.select(middle, nearer));
        start.times(start_weight).plus(end, end_weight * sign(self.simd, dot)).normalize()
    }

    #[inline(always)]
    pub(super) fn offsets(&self, track: &[Vec3]) -> Vectors<S> {
        let start = self.gather_offsets(track, 0);
        match &self.blend {
            Some(blend) => start.plus(self.gather_offsets(track, 1) - start, blend.fraction),
            None => start,
        }
    }

    #[inline(always)]
    fn gather_rotations(&self, track: &[Quat], later: usize) -> Quats<S> {
        let mut gathered = [Quat::IDENTITY; MOST_LANES];
        for lane in 0..Lanes::<S>::LEN {
            gathered[lane] = track[(self.keys[lane] + later).min(track.len() - 1)];
        }
        Quats::load(self.simd, &gathered)
    }

    #[inline(always)]
    fn gather_offsets(&self, track: &[Vec3], later: usize) -> Vectors<S> {
        let mut gathered = [Quat::IDENTITY; MOST_LANES];
        for lane in 0..Lanes::<S>::LEN {
            gathered[lane] = Quat::from_vec4(track[(self.keys[lane] + later).min(track.len() - 1)].extend(0.0));
        }
        Quats::load(self.simd, &gathered).xyz
    }
}
