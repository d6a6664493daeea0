//! One frame in each lane of the widest SIMD register that an instruction set has.

use std::ops::Range;

use fearless_simd::{Simd, prelude::*};
use glam::Quat;

use super::soa::{Quats, Vectors};
use super::{Lane, MAX_LANES, inlined, operators};
use crate::vec3s::Vec3s;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Wide<S: Simd>(S::f32s);

operators!([S: Simd] Wide<S>, f32);

impl<S: Simd> Wide<S> {
    /// From at least one number, and no more than there are lanes. Spare lanes repeat the last.
    #[inline(always)]
    pub(crate) fn read_some(simd: S, numbers: &[f32]) -> Self {
        if numbers.len() == Self::COUNT { Self::read(simd, numbers) } else { Self::read(simd, &padded(numbers)) }
    }

    /// Likewise.
    #[inline(always)]
    pub(crate) fn load_some(simd: S, rotations: &[Quat]) -> Quats<Self> {
        if rotations.len() == Self::COUNT { Self::load(simd, rotations) } else { Self::load(simd, &padded(rotations)) }
    }

    /// Likewise.
    #[inline(always)]
    pub(crate) fn read_vectors(simd: S, vectors: &Vec3s, frames: Range<usize>) -> Vectors<Self> {
        Vectors {
            x: Self::read_some(simd, &vectors.x[frames.clone()]),
            y: Self::read_some(simd, &vectors.y[frames.clone()]),
            z: Self::read_some(simd, &vectors.z[frames]),
        }
    }

    #[inline(always)]
    pub(crate) fn lanes(&self) -> &[f32] {
        self.0.as_slice()
    }
}

impl<S: Simd> Lane for Wide<S> {
    type Token = S;
    type Mask = S::mask32s;
    type Vector = Vectors<Self>;
    type Rotation = Quats<Self>;
    const COUNT: usize = S::f32s::LEN;

    inlined! {
        fn splat(simd: S, value: f32) -> Self = Self(S::f32s::splat(simd, value));
        fn token(self) -> S = self.0.token();
        fn read(simd: S, numbers: &[f32]) -> Self = Self(S::f32s::from_slice(simd, &numbers[..Self::COUNT]));
        // A whole register is one store, where a length that is not known is a call.
        fn write(self, results: &mut [f32]) -> () = match results.len() == Self::COUNT {
            true => self.0.store_slice(results),
            false => results.copy_from_slice(&self.lanes()[..results.len()]),
        };
        fn any(mask: S::mask32s) -> bool = mask.any_true();
        fn sqrt(self) -> Self = Self(self.0.sqrt());
        fn abs(self) -> Self = Self(self.0.abs());
        fn min(self, other: Self) -> Self = Self(self.0.min(other.0));
        fn max(self, other: Self) -> Self = Self(self.0.max(other.0));
        fn is_below(self, other: Self) -> S::mask32s = self.0.simd_lt(other.0);
        fn select(mask: S::mask32s, if_true: Self, if_false: Self) -> Self = Self(mask.select(if_true.0, if_false.0));
        fn mul_add(self, factor: Self, term: Self) -> Self = Self(self.0.mul_add(factor.0, term.0));
        fn mul_sub(self, factor: Self, term: Self) -> Self = Self(self.0.mul_sub(factor.0, term.0));
    }

    #[inline(always)]
    fn load(simd: S, rotations: &[Quat]) -> Quats<Self> {
        let width = Self::COUNT;
        let numbers: &[f32] = bytemuck::cast_slice(&rotations[..width]);
        let first = S::f32s::from_slice(simd, &numbers[..width]);
        let second = S::f32s::from_slice(simd, &numbers[width..2 * width]);
        let third = S::f32s::from_slice(simd, &numbers[2 * width..3 * width]);
        let fourth = S::f32s::from_slice(simd, &numbers[3 * width..]);
        let ((early_xz, early_yw), (late_xz, late_yw)) = (first.deinterleave(second), third.deinterleave(fourth));
        let ((x, z), (y, w)) = (early_xz.deinterleave(late_xz), early_yw.deinterleave(late_yw));
        Quats { xyz: Vectors { x: Self(x), y: Self(y), z: Self(z) }, w: Self(w) }
    }

    #[inline(always)]
    fn store(rotation: Quats<Self>, results: &mut [Quat]) {
        if results.len() == Self::COUNT {
            return store_all(rotation, results);
        }
        let mut all = [Quat::IDENTITY; MAX_LANES];
        store_all(rotation, &mut all);
        results.copy_from_slice(&all[..results.len()]);
    }
}

#[cold]
fn padded<T: Copy>(items: &[T]) -> [T; MAX_LANES] {
    std::array::from_fn(|lane| items[lane.min(items.len() - 1)])
}

#[inline(always)]
fn store_all<S: Simd>(Quats { xyz, w }: Quats<Wide<S>>, results: &mut [Quat]) {
    let width = S::f32s::LEN;
    let ((early_xz, late_xz), (early_yw, late_yw)) = (xyz.x.0.interleave(xyz.z.0), xyz.y.0.interleave(w.0));
    let ((first, second), (third, fourth)) = (early_xz.interleave(early_yw), late_xz.interleave(late_yw));
    let numbers: &mut [f32] = bytemuck::cast_slice_mut(&mut results[..width]);
    first.store_slice(&mut numbers[..width]);
    second.store_slice(&mut numbers[width..2 * width]);
    third.store_slice(&mut numbers[2 * width..3 * width]);
    fourth.store_slice(&mut numbers[3 * width..]);
}
