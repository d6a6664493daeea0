//! Samples the source's tracks at the frames in the lanes.

use std::ops::Range;

use glam::{Quat, Vec3};

use super::lanes::{Lane, MAX_LANES, Rotation, Vector};
use crate::program::Frames;

/// Terms of the series for `sin(t θ) / sin θ` that leave an error of 2e-7 at 45°.
const ARC_TERMS: usize = 6;

/// Where each lane's frame lies among the keys. Spare lanes repeat the last frame.
pub(crate) struct KeyCursor<L: Lane> {
    token: L::Token,
    keys: [usize; MAX_LANES],
    /// Whether the lanes are consecutive keys, which load as one block.
    are_consecutive: bool,
    /// `None` if every frame of the whole job falls on a key.
    blend: Option<KeyBlend<L>>,
}

/// Slerp goes from the middle of the arc towards one end, which halves the angle that its series must cover.
struct KeyBlend<L> {
    fraction: L,
    middle: ArcWeight<L>,
    end: ArcWeight<L>,
}

/// `sin(t θ) / sin θ` as a polynomial in `cos θ - 1`. Its coefficients depend on `t` alone, so all joints share them.
struct ArcWeight<L>([L; ARC_TERMS + 1]);

impl<L: Lane> ArcWeight<L> {
    #[inline(always)]
    fn new(t: L) -> Self {
        let mut terms = [t; ARC_TERMS + 1];
        for index in 1..=ARC_TERMS {
            let n = index as f32;
            terms[index] = terms[index - 1] * t.mul_sub(t, t.constant(n * n)) * (1.0 / (n * (2.0 * n + 1.0)));
        }
        Self(terms)
    }

    #[inline(always)]
    fn at(&self, cosine_minus_one: L) -> L {
        let mut sum = self.0[ARC_TERMS];
        for index in (0..ARC_TERMS).rev() {
            sum = sum.mul_add(cosine_minus_one, self.0[index]);
        }
        sum
    }
}

impl<L: Lane> KeyCursor<L> {
    /// `tile` is the frames that the lanes take: at least one, and no more than there are lanes.
    #[inline(always)]
    pub(crate) fn new(token: L::Token, frames: &Frames, tile: Range<usize>) -> Self {
        let (mut keys, mut fractions) = ([0; MAX_LANES], [Quat::IDENTITY; MAX_LANES]);
        if frames.are_keys() {
            for (lane, key) in keys[..L::COUNT].iter_mut().enumerate() {
                *key = frames.first_key as usize + (tile.start + lane).min(tile.end - 1);
            }
            return Self { token, keys, are_consecutive: tile.len() == L::COUNT, blend: None };
        }
        for lane in 0..L::COUNT {
            (keys[lane], fractions[lane].w) = frames.locate((tile.start + lane).min(tile.end - 1));
        }
        let step = (frames.last_key - frames.first_key) / (frames.count - 1).max(1) as f64;
        if frames.first_key.fract() == 0.0 && step.fract() == 0.0 {
            return Self { token, keys, are_consecutive: false, blend: None };
        }
        let fraction = L::load(token, &fractions).w();
        let along = fraction.mul_sub(fraction.constant(2.0), fraction.constant(1.0)).abs();
        let blend = KeyBlend { fraction, middle: ArcWeight::new(-along + 1.0), end: ArcWeight::new(along) };
        Self { token, keys, are_consecutive: false, blend: Some(blend) }
    }

    #[inline(always)]
    pub(crate) fn rotation(&self, track: &[Quat]) -> L::Rotation {
        if let [constant] = *track {
            return L::Rotation::splat(self.token, constant);
        }
        if self.are_consecutive {
            return L::load(self.token, &track[self.keys[0]..]);
        }
        let start = self.gather_rotations(track, 0);
        let Some(blend) = &self.blend else { return start };
        let end = self.gather_rotations(track, 1);
        let dot = start.dot(end);
        // The length of the two keys' sum, once `end` has the sign that is nearer to `start`.
        let size = dot.abs().mul_add(dot.constant(2.0), dot.constant(2.0)).sqrt();
        let cosine_minus_one = size.mul_sub(dot.constant(0.5), dot.constant(1.0));
        let middle = blend.middle.at(cosine_minus_one) / size;
        let (nearer, is_early) = (middle + blend.end.at(cosine_minus_one), blend.fraction.is_below(dot.constant(0.5)));
        let (start_weight, end_weight) = (L::select(is_early, nearer, middle), L::select(is_early, middle, nearer));
        (start * start_weight).add_scaled(end, end_weight * dot.sign()).normalize()
    }

    #[inline(always)]
    pub(crate) fn position(&self, track: &[Vec3]) -> L::Vector {
        let start = self.gather_positions(track, 0);
        match &self.blend {
            Some(blend) => start.add_scaled(self.gather_positions(track, 1) - start, blend.fraction),
            None => start,
        }
    }

    #[inline(always)]
    fn gather_rotations(&self, track: &[Quat], later: usize) -> L::Rotation {
        let mut gathered = [Quat::IDENTITY; MAX_LANES];
        for lane in 0..L::COUNT {
            gathered[lane] = track[(self.keys[lane] + later).min(track.len() - 1)];
        }
        L::load(self.token, &gathered)
    }

    #[inline(always)]
    fn gather_positions(&self, track: &[Vec3], later: usize) -> L::Vector {
        let mut gathered = [Quat::IDENTITY; MAX_LANES];
        for lane in 0..L::COUNT {
            gathered[lane] = Quat::from_vec4(track[(self.keys[lane] + later).min(track.len() - 1)].extend(0.0));
        }
        L::load(self.token, &gathered).xyz()
    }
}
