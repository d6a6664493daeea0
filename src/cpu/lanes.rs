//! Vectors, quaternions and rigid transforms with one frame in each lane.

use std::ops::{Add, Mul, Sub};

use fearless_simd::{Simd, prelude::*};
use glam::{Mat4, Quat, Vec3};

/// One number for each frame of a tile.
pub(super) type Lanes<S> = <S as Simd>::f32s;
/// At the widest level.
pub(super) const MOST_LANES: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct Vectors<S: Simd> {
    pub(super) x: S::f32s,
    pub(super) y: S::f32s,
    pub(super) z: S::f32s,
}

impl<S: Simd> Vectors<S> {
    #[inline(always)]
    pub(super) fn splat(simd: S, Vec3 { x, y, z }: Vec3) -> Self {
        Self { x: Lanes::<S>::splat(simd, x), y: Lanes::<S>::splat(simd, y), z: Lanes::<S>::splat(simd, z) }
    }

    /// Writes the first `results.len()` lanes.
    #[inline(always)]
    pub(super) fn store(self, results: &mut [Vec3]) {
        for (lane, result) in results.iter_mut().enumerate() {
            *result = Vec3::new(self.x[lane], self.y[lane], self.z[lane]);
        }
    }

    #[inline(always)]
    pub(super) fn dot(self, other: Self) -> Lanes<S> {
        self.x.mul_add(other.x, self.y.mul_add(other.y, self.z * other.z))
    }

    #[inline(always)]
    pub(super) fn cross(self, other: Self) -> Self {
        Self {
            x: self.y.mul_sub(other.z, self.z * other.y),
            y: self.z.mul_sub(other.x, self.x * other.z),
            z: self.x.mul_sub(other.y, self.y * other.x),
        }
    }

    #[inline(always)]
    pub(super) fn length(self) -> Lanes<S> {
        self.dot(self).sqrt()
    }

    /// A unit vector, or zero for one with no length.
    #[inline(always)]
    pub(super) fn direction(self) -> Self {
        self.times(self.dot(self).max(1e-30).sqrt().recip())
    }

    #[inline(always)]
    pub(super) fn times(self, factor: Lanes<S>) -> Self {
        Self { x: self.x * factor, y: self.y * factor, z: self.z * factor }
    }

    /// `self + other · factor`.
    #[inline(always)]
    pub(super) fn plus(self, other: Self, factor: Lanes<S>) -> Self {
        Self {
            x: other.x.mul_add(factor, self.x),
            y: other.y.mul_add(factor, self.y),
            z: other.z.mul_add(factor, self.z),
        }
    }
}

macro_rules! each_component {
    ($($operator:ident $method:ident),*) => {$(
        impl<S: Simd> $operator for Vectors<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self { x: self.x.$method(other.x), y: self.y.$method(other.y), z: self.z.$method(other.z) }
            }
        }
    )*};
}
each_component!(Add add, Sub sub, Mul mul);

#[derive(Clone, Copy)]
pub(super) struct Quats<S: Simd> {
    pub(super) xyz: Vectors<S>,
    pub(super) w: S::f32s,
}

impl<S: Simd> Quats<S> {
    #[inline(always)]
    pub(super) fn splat(simd: S, rotation: Quat) -> Self {
        Self { xyz: Vectors::splat(simd, rotation.xyz()), w: Lanes::<S>::splat(simd, rotation.w) }
    }

    /// From at least as many quaternions as there are lanes.
    #[inline(always)]
    pub(super) fn load(simd: S, rotations: &[Quat]) -> Self {
        let width = Lanes::<S>::LEN;
        let numbers: &[f32] = bytemuck::cast_slice(&rotations[..width]);
        let first = Lanes::<S>::from_slice(simd, &numbers[..width]);
        let second = Lanes::<S>::from_slice(simd, &numbers[width..2 * width]);
        let third = Lanes::<S>::from_slice(simd, &numbers[2 * width..3 * width]);
        let fourth = Lanes::<S>::from_slice(simd, &numbers[3 * width..]);
        let ((early_xz, early_yw), (late_xz, late_yw)) = (first.deinterleave(second), third.deinterleave(fourth));
        let ((x, z), (y, w)) = (early_xz.deinterleave(late_xz), early_yw.deinterleave(late_yw));
        Self { xyz: Vectors { x, y, z }, w }
    }

    /// Writes the first `results.len()` lanes.
    #[inline(always)]
    pub(super) fn store(self, results: &mut [Quat]) {
        if results.len() == Lanes::<S>::LEN {
            return self.store_all(results);
        }
        let mut all = [Quat::IDENTITY; MOST_LANES];
        self.store_all(&mut all);
        results.copy_from_slice(&all[..results.len()]);
    }

    #[inline(always)]
    fn store_all(self, results: &mut [Quat]) {
        let width = Lanes::<S>::LEN;
        let ((early_xz, late_xz), (early_yw, late_yw)) =
            (self.xyz.x.interleave(self.xyz.z), self.xyz.y.interleave(self.w));
        let ((first, second), (third, fourth)) = (early_xz.interleave(early_yw), late_xz.interleave(late_yw));
        let numbers: &mut [f32] = bytemuck::cast_slice_mut(&mut results[..width]);
        first.store_slice(&mut numbers[..width]);
        second.store_slice(&mut numbers[width..2 * width]);
        third.store_slice(&mut numbers[2 * width..3 * width]);
        fourth.store_slice(&mut numbers[3 * width..]);
    }

    #[inline(always)]
    pub(super) fn conjugate(self) -> Self {
        Self { xyz: Vectors { x: -self.xyz.x, y: -self.xyz.y, z: -self.xyz.z }, w: self.w }
    }

    #[inline(always)]
    pub(super) fn dot(self, other: Self) -> Lanes<S> {
        self.w.mul_add(other.w, self.xyz.dot(other.xyz))
    }

    #[inline(always)]
    pub(super) fn times(self, factor: Lanes<S>) -> Self {
        Self { xyz: self.xyz.times(factor), w: self.w * factor }
    }

    /// `self + other · factor`.
    #[inline(always)]
    pub(super) fn plus(self, other: Self, factor: Lanes<S>) -> Self {
        Self { xyz: self.xyz.plus(other.xyz, factor), w: other.w.mul_add(factor, self.w) }
    }

    #[inline(always)]
    pub(super) fn normalize(self) -> Self {
        self.times(self.dot(self).sqrt().recip())
    }

    #[inline(always)]
    pub(super) fn rotate(self, vector: Vectors<S>) -> Vectors<S> {
        let Self { xyz, w } = self;
        let along = vector.times(w.mul_sub(w, xyz.dot(xyz))).plus(xyz, vector.dot(xyz) * 2.0);
        along.plus(xyz.cross(vector), w * 2.0)
    }

    #[inline(always)]
    pub(super) fn transformed(self, simd: S, matrix: &Mat4) -> Self {
        let Vectors { x, y, z } = self.xyz;
        let sum = Self::splat(simd, Quat::from_vec4(matrix.x_axis)).times(x);
        let sum = sum.plus(Self::splat(simd, Quat::from_vec4(matrix.y_axis)), y);
        let sum = sum.plus(Self::splat(simd, Quat::from_vec4(matrix.z_axis)), z);
        sum.plus(Self::splat(simd, Quat::from_vec4(matrix.w_axis)), self.w)
    }
}

impl<S: Simd> Mul for Quats<S> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let xyz = self.xyz.cross(other.xyz).plus(other.xyz, self.w).plus(self.xyz, other.w);
        Self { xyz, w: self.w.mul_sub(other.w, self.xyz.dot(other.xyz)) }
    }
}

/// -1 where a value is below zero, and otherwise 1.
#[inline(always)]
pub(super) fn sign<S: Simd>(simd: S, value: Lanes<S>) -> Lanes<S> {
    value.simd_lt(0.0).select(Lanes::<S>::splat(simd, -1.0), Lanes::<S>::splat(simd, 1.0))
}

#[derive(Clone, Copy)]
pub(super) struct Rigids<S: Simd> {
    pub(super) rotation: Quats<S>,
    pub(super) position: Vectors<S>,
}

impl<S: Simd> Rigids<S> {
    #[inline(always)]
    pub(super) fn splat(simd: S, rotation: Quat, position: Vec3) -> Self {
        Self { rotation: Quats::splat(simd, rotation), position: Vectors::splat(simd, position) }
    }

    /// `other` in this transform's space.
    #[inline(always)]
    pub(super) fn relative(self, other: Self) -> Self {
        let inverse = self.rotation.conjugate();
        Self { rotation: inverse * other.rotation, position: inverse.rotate(other.position - self.position) }
    }
}

impl<S: Simd> Mul for Rigids<S> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, local: Self) -> Self {
        let position = self.position + self.rotation.rotate(local.position);
        Self { rotation: self.rotation * local.rotation, position }
    }
}
