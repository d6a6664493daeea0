//! Curves of Euler angles as quaternions, in SIMD and in double precision.

use std::f64::consts::PI;

use fearless_simd::{Level, Simd, dispatch, f64x8, prelude::*};
use glam::{DQuat, DVec4, Quat};

use crate::math::quaternions;

/// Up to this, whole turns are taken out of an angle with no error that single precision can show.
pub(super) const LARGEST_DEGREES: f64 = 1e8;
/// Terms of the sine's and the cosine's series that leave an error under 1e-10 at a right angle.
const TERMS: usize = 8;
/// `±1 / n!`, as in those series.
const SERIES: [f64; 2 * TERMS] = {
    let (mut series, mut n) = ([1.0; 2 * TERMS], 2);
    while n < series.len() {
        series[n] = -series[n - 2] / (n * (n - 1)) as f64;
        n += 1;
    }
    series
};

/// `before · rotation · after` for each frame of three equally long curves, about X, Y and Z. The first of `axes` turns
/// first, about the parent's axes.
pub(super) fn from_degrees(degrees: &[Vec<f64>; 3], axes: [usize; 3], [before, after]: [DQuat; 2]) -> Vec<Quat> {
    // A product with fixed quaternions is linear. These are its columns, for the components in the order of `axes`.
    let column = |axis: usize| (before * DQuat::from_vec4(DVec4::AXES[axis]) * after).to_array();
    let columns = [axes[0], axes[1], axes[2], 3].map(column);
    let handedness = if (axes[0] + 1) % 3 == axes[1] { 1.0 } else { -1.0 };
    let (curves, mut rotations) = (axes.map(|axis| &degrees[axis][..]), vec![Quat::IDENTITY; degrees[0].len()]);
    dispatch!(Level::new(), simd => fill(simd, curves, handedness, &columns, &mut rotations));
    rotations
}

/// Frames are converted in tiles of this many, which fill a whole number of any processor's registers.
const TILE_FRAMES: usize = 16;

#[inline(always)]
fn fill<S: Simd>(simd: S, curves: [&[f64]; 3], handedness: f64, columns: &[[f64; 4]; 4], rotations: &mut [Quat]) {
    let [(first, first_rest), (middle, middle_rest), (last, last_rest)] = curves.map(<[f64]>::as_chunks);
    let (tiles, rest) = rotations.as_chunks_mut();
    for (((tile, first), middle), last) in tiles.iter_mut().zip(first).zip(middle).zip(last) {
        *tile = convert(simd, [first, middle, last], handedness, columns);
    }
    let padded =
        [first_rest, middle_rest, last_rest].map(|rest| std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0.0)));
    rest.copy_from_slice(&convert(simd, padded.each_ref(), handedness, columns)[..rest.len()]);
}

#[inline(always)]
fn convert<S: Simd>(
    simd: S,
    curves: [&[f64; TILE_FRAMES]; 3],
    handedness: f64,
    columns: &[[f64; 4]; 4],
) -> [Quat; TILE_FRAMES] {
    let mut halves = [[f64x8::splat(simd, 0.0); 4]; 2];
    for (sums, start) in halves.iter_mut().zip([0, TILE_FRAMES / 2]) {
        let (sin_a, cos_a) = of_half(simd, &curves[0][start..][..TILE_FRAMES / 2]);
        let (sin_b, cos_b) = of_half(simd, &curves[1][start..][..TILE_FRAMES / 2]);
        let (sin_c, cos_c) = of_half(simd, &curves[2][start..][..TILE_FRAMES / 2]);
        let (first, middle, crossed, real) = (sin_a * cos_b, cos_a * sin_b, sin_a * sin_b * handedness, cos_a * cos_b);
        let turned = sin_c * handedness;
        let parts = [
            first * cos_c - middle * turned,
            middle * cos_c + first * turned,
            real * sin_c - crossed * cos_c,
            real * cos_c + crossed * sin_c,
        ];
        for (part, column) in parts.iter().zip(columns) {
            for (sum, &factor) in sums.iter_mut().zip(column) {
                *sum = part.mul_add(factor, *sum);
            }
        }
    }
    let [early, late] = halves;
    let (x, y, z, w) =
        (early[0].narrow(late[0]), early[1].narrow(late[1]), early[2].narrow(late[2]), early[3].narrow(late[3]));
    quaternions([x, y, z, w])
}

/// The sine and the cosine of half of each angle.
#[inline(always)]
fn of_half<S: Simd>(simd: S, degrees: &[f64]) -> (f64x8<S>, f64x8<S>) {
    let degrees = f64x8::from_slice(simd, degrees);
    let turns = (degrees * (1.0 / 360.0)).round_ties_even();
    let radians = (degrees - turns * 360.0) * (PI / 360.0);
    // Each whole turn changes the sign of both.
    let sign = (turns - (turns * 0.5).round_ties_even() * 2.0).abs() * -2.0 + 1.0;
    let (square, mut sine, mut cosine) = (radians * radians, f64x8::splat(simd, 0.0), f64x8::splat(simd, 0.0));
    for term in (0..TERMS).rev() {
        sine = sine.mul_add(square, SERIES[2 * term + 1]);
        cosine = cosine.mul_add(square, SERIES[2 * term]);
    }
    (sine * radians * sign, cosine * sign)
}
