//! The number types that kernels are generic over, with their vectors and rotations. `math.wgsl` is the WGSL twin.
//!
//! | lane type | frames at once | vectors and rotations |
//! |---|---|---|
//! | `f32` | 1 | glam's, which use SIMD across their components |
//! | [`Wide`] | 4, 8 or 16 | one SIMD register for each component (`soa`) |
//! | `Double`, an `f64` for tests | 1 | as for `Wide` |

#[cfg(test)]
mod double;
mod scalar;
mod soa;
mod wide;

use std::fmt::Debug;
use std::ops::{Add, Div, Mul, Neg, Sub};

#[cfg(test)]
pub(super) use double::Double;
use glam::{Quat, Vec3};
pub(crate) use soa::{Quats, Vectors};
pub(crate) use wide::Wide;

use crate::model::Rigid;

/// The largest [`Lane::COUNT`].
pub(crate) const MAX_LANES: usize = 16;

/// One number for each of a few frames. Lanes never mix, so a kernel chooses with `select` and not with `if`.
pub(crate) trait Lane:
    Copy
    + Debug
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + Add<f32, Output = Self>
    + Mul<f32, Output = Self>
{
    /// What it takes to make a value: for SIMD, the proof that the processor has the instruction set.
    type Token: Copy + Debug;
    type Mask: Copy;
    type Vector: Vector<Self>;
    type Rotation: Rotation<Self>;
    const COUNT: usize;

    fn splat(token: Self::Token, value: f32) -> Self;
    fn token(self) -> Self::Token;
    /// One quaternion for each lane, from the front of the slice.
    fn load(token: Self::Token, rotations: &[Quat]) -> Self::Rotation;
    /// Writes the first `results.len()` lanes.
    fn store(rotation: Self::Rotation, results: &mut [Quat]);
    /// One number for each lane, from the front of the slice.
    fn read(token: Self::Token, numbers: &[f32]) -> Self;
    /// Writes the first `results.len()` lanes.
    fn write(self, results: &mut [f32]);

    fn sqrt(self) -> Self;
    fn abs(self) -> Self;
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    fn is_below(self, other: Self) -> Self::Mask;
    fn select(mask: Self::Mask, if_true: Self, if_false: Self) -> Self;
    /// Only for skipping work that would change no lane.
    fn any(mask: Self::Mask) -> bool;

    inlined! {
        /// `self · factor + term`, fused only where that is fast.
        fn mul_add(self, factor: Self, term: Self) -> Self = self * factor + term;
        /// `self · factor − term`, likewise.
        fn mul_sub(self, factor: Self, term: Self) -> Self = self * factor - term;
        /// `value` in every lane of a number like this one.
        fn constant(self, value: f32) -> Self = Self::splat(self.token(), value);
        fn recip(self) -> Self = self.constant(1.0) / self;
        fn at_least(self, limit: f32) -> Self = self.max(self.constant(limit));
        fn at_most(self, limit: f32) -> Self = self.min(self.constant(limit));
        /// -1 below zero, and otherwise 1.
        fn sign(self) -> Self =
            Self::select(self.is_below(self.constant(0.0)), self.constant(-1.0), self.constant(1.0));
    }
}

/// A 3D vector in each lane.
pub(crate) trait Vector<L: Lane>:
    Copy + Debug + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Mul<L, Output = Self>
{
    fn splat(token: L::Token, vector: Vec3) -> Self;
    fn components(self) -> [L; 3];
    fn dot(self, other: Self) -> L;
    fn cross(self, other: Self) -> Self;
    /// `self + other · factor`.
    fn add_scaled(self, other: Self, factor: L) -> Self;

    inlined! {
        fn length(self) -> L = self.dot(self).sqrt();
        /// The dot product of two six-dimensional vectors.
        fn dot_of_pairs(a: [Self; 2], b: [Self; 2]) -> L = a[0].dot(b[0]) + a[1].dot(b[1]);
        /// A unit vector, or zero for one with no length.
        fn direction(self) -> Self = self * self.dot(self).at_least(1e-30).sqrt().recip();
    }
}

/// A quaternion in each lane. Multiplying a vector rotates it, and multiplying by a lane scales all four components.
pub(crate) trait Rotation<L: Lane>:
    Copy + Debug + Mul<Output = Self> + Mul<L::Vector, Output = L::Vector> + Mul<L, Output = Self>
{
    fn splat(token: L::Token, rotation: Quat) -> Self;
    fn new(xyz: L::Vector, w: L) -> Self;
    fn xyz(self) -> L::Vector;
    fn w(self) -> L;
    fn conjugate(self) -> Self;
    fn dot(self, other: Self) -> L;
    /// `self + other · factor`.
    fn add_scaled(self, other: Self, factor: L) -> Self;
    fn normalize(self) -> Self;
}

/// A rigid transform in each lane. For `f32`, this is plain [`Rigid`].
pub(crate) type RigidOf<L> = Rigid<<L as Lane>::Rotation, <L as Lane>::Vector>;

/// The same transform in every lane.
#[inline(always)]
pub(crate) fn splat_rigid<L: Lane>(token: L::Token, rotation: Quat, position: Vec3) -> RigidOf<L> {
    Rigid { rotation: L::Rotation::splat(token, rotation), position: L::Vector::splat(token, position) }
}

/// Writes the first `results.len()` lanes.
#[inline(always)]
pub(crate) fn store_positions<L: Lane>(token: L::Token, position: L::Vector, results: &mut [Vec3]) {
    let mut padded = [Quat::IDENTITY; MAX_LANES];
    L::store(L::Rotation::new(position, L::splat(token, 0.0)), &mut padded[..L::COUNT]);
    results.iter_mut().zip(&padded).for_each(|(result, lane)| *result = lane.xyz());
}

/// The operators that [`Lane`] asks for, on a struct that wraps numbers of type `$element`.
macro_rules! operators {
    ([$($generics:tt)*] $lane:ty, $element:ty) => {
        operators!([$($generics)*] $lane, Add add, other: Self => other.0);
        operators!([$($generics)*] $lane, Sub sub, other: Self => other.0);
        operators!([$($generics)*] $lane, Mul mul, other: Self => other.0);
        operators!([$($generics)*] $lane, Div div, other: Self => other.0);
        operators!([$($generics)*] $lane, Add add, other: f32 => <$element>::from(other));
        operators!([$($generics)*] $lane, Mul mul, other: f32 => <$element>::from(other));

        impl<$($generics)*> std::ops::Neg for $lane {
            type Output = Self;
            inlined! { fn neg(self) -> Self = Self(-self.0); }
        }
    };
    ([$($generics:tt)*] $lane:ty, $operator:ident $method:ident, $other:ident: $operand:ty => $inner:expr) => {
        impl<$($generics)*> std::ops::$operator<$operand> for $lane {
            type Output = Self;
            inlined! {
                fn $method(self, $other: $operand) -> Self = Self(std::ops::$operator::$method(self.0, $inner));
            }
        }
    };
}
use operators;

/// Trait methods that are one expression each. Release builds always inline them. Debug builds must not: with no
/// optimiser every inlined temporary keeps its own stack slot, and a kernel then overflows a thread's stack.
macro_rules! inlined {
    ($($(#[$doc:meta])* fn $name:ident($($parameter:tt)*) -> $output:ty = $body:expr;)*) => {$(
        $(#[$doc])*
        #[cfg_attr(debug_assertions, inline)]
        #[cfg_attr(not(debug_assertions), inline(always))]
        fn $name($($parameter)*) -> $output {
            $body
        }
    )*};
}
use inlined;
