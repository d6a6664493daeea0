//! Rotation helpers that glam lacks, or has only in a form too coarse for our tolerances.

use fearless_simd::{f32x16, prelude::*};
use glam::{Mat3, Quat, Vec3, Vec4};

/// Spherical interpolation the short way, accurate to rounding at every angle.
pub(crate) fn slerp(from: Quat, to: Quat, fraction: f32) -> Quat {
    let to = if from.dot(to) < 0.0 { -to } else { to };
    // The chords give the angle without `acos`, which loses small ones.
    let angle = 2.0 * (from - to).length().atan2((from + to).length());
    if angle < 1e-3 {
        return (from * (1.0 - fraction) + to * fraction).normalize();
    }
    (from * ((1.0 - fraction) * angle).sin() + to * (fraction * angle).sin()).normalize()
}

/// The angle between two rotations. `q` and `-q` are the same rotation.
pub(crate) fn degrees_between(a: Quat, b: Quat) -> f64 {
    let difference = a.as_dquat().conjugate() * b.as_dquat();
    (2.0 * difference.xyz().length().atan2(difference.w.abs())).to_degrees()
}

/// The angle between two directions of any length.
pub(crate) fn degrees_apart(a: Vec3, b: Vec3) -> f32 {
    a.cross(b).length().atan2(a.dot(b)).to_degrees()
}

/// The shortest rotation from one direction to another; the identity if either has no length.
pub(crate) fn swing(from: Vec3, to: Vec3) -> Quat {
    let (Some(from), Some(to)) = (from.try_normalize(), to.try_normalize()) else {
        return Quat::IDENTITY;
    };
    match (from + to).length() > 1e-4 {
        true => {
            let halfway = (from + to).normalize();
            Quat::from_vec4(from.cross(halfway).extend(from.dot(halfway))).normalize()
        }
        false => Quat::from_axis_angle(from.any_orthonormal_vector(), std::f32::consts::PI),
    }
}

/// The rotation that takes the first direction of `from` exactly onto the first of `to`, and the second
/// as near to the second as that allows. It is the least rotation where a pair is parallel.
pub(crate) fn align_axes(from: [Vec3; 2], to: [Vec3; 2]) -> Quat {
    let frame = |[first, second]: [Vec3; 2]| {
        let x = first.try_normalize()?;
        let normal = x.cross(second.try_normalize()?);
        let z = (normal.length() > 1e-3).then(|| normal.normalize())?;
        Some(Mat3::from_cols(x, z.cross(x), z))
    };
    match (frame(from), frame(to)) {
        (Some(from), Some(to)) => Quat::from_mat3(&(to * from.transpose())).normalize(),
        _ => swing(from[0], to[0]),
    }
}

/// The signed coordinate axis closest to a direction.
pub(crate) fn nearest_axis(direction: Vec3) -> Vec3 {
    let axis = direction.abs().max_position();
    Vec3::AXES[axis] * direction[axis].signum()
}

/// Flips keys so that neighbours never have a negative dot product: some players blend components directly.
pub(crate) fn make_signs_continuous(keys: &mut [Quat]) {
    if keys.first().is_none_or(|first| first.w >= 0.0) && !changes_sign(keys) {
        return;
    }
    let mut previous = Quat::IDENTITY;
    for key in keys {
        if key.dot(previous) < 0.0 {
            *key = -*key;
        }
        previous = *key;
    }
}

/// Whether two neighbours among unit keys have a negative dot product.
pub(crate) fn changes_sign(keys: &[Quat]) -> bool {
    let pairs = || keys.iter().zip(keys.get(1..).unwrap_or_default());
    // Such keys are over √2 apart, so some component differs by over half of that, which is quicker to see.
    let jumps =
        pairs().fold(glam::BVec4A::FALSE, |jumps, (a, b)| jumps | Vec4::from(*a - *b).abs().cmpgt(Vec4::splat(0.7)));
    jumps.any() && pairs().any(|(a, b)| a.dot(*b) < 0.0)
}

/// Sixteen quaternions, from a register of each component.
#[inline(always)]
pub(crate) fn quaternions<S: Simd>([x, y, z, w]: [f32x16<S>; 4]) -> [Quat; 16] {
    let ((xz_low, xz_high), (yw_low, yw_high)) = (x.interleave(z), y.interleave(w));
    let ((first, second), (third, fourth)) = (xz_low.interleave(yw_low), xz_high.interleave(yw_high));
    bytemuck::cast([first.to_array(), second.to_array(), third.to_array(), fourth.to_array()])
}

/// Whether all are finite. It has no branch per number, so that it compiles to SIMD.
pub(crate) fn are_finite(numbers: &[f32]) -> bool {
    // Only an exponent of all ones carries into the sign's bit.
    let (exponent, least) = (f32::INFINITY.to_bits(), f32::MIN_POSITIVE.to_bits());
    numbers.iter().fold(0, |carries, number| carries | ((number.to_bits() & exponent) + least)) >> 31 == 0
}

/// The value that `share` (0 to 1) of the values lie below. `None` if there are none.
pub(crate) fn percentile(values: impl IntoIterator<Item = f32>, share: f32) -> Option<f32> {
    // Integers in the order of `total_cmp`, which compare in one instruction. The mapping is its own inverse.
    let ordered = |bits: i32| bits ^ ((bits >> 31) as u32 >> 1) as i32;
    let mut values: Vec<i32> = values.into_iter().map(|value| ordered(value.to_bits() as i32)).collect();
    let last = values.len().checked_sub(1)?;
    let rank = last.min((last as f32 * share).round() as usize);
    Some(f32::from_bits(ordered(*values.select_nth_unstable(rank).1) as u32))
}

/// The median along each axis.
pub(crate) fn median_vector(vectors: impl Iterator<Item = Vec3> + Clone) -> Option<Vec3> {
    let median = |axis: usize| percentile(vectors.clone().map(|vector| vector[axis]), 0.5);
    Some(Vec3::new(median(0)?, median(1)?, median(2)?))
}

/// Smooth normals, with each triangle weighted by its area.
pub(crate) fn vertex_normals(positions: &[Vec3], triangles: &[[u32; 3]]) -> Vec<Vec3> {
    let mut sums = vec![Vec3::ZERO; positions.len()];
    for triangle in triangles {
        let [a, b, c] = triangle.map(|corner| positions[corner as usize]);
        for &corner in triangle {
            sums[corner as usize] += (b - a).cross(c - a);
        }
    }
    sums.into_iter().map(|sum| sum.as_dvec3().normalize_or(glam::DVec3::Y).as_vec3()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_of_sign_is_seen_exactly_when_there_is_one() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut key = || Quat::from_array([(); 4].map(|()| random.f32() - 0.5)).normalize();
        for _ in 0..20_000 {
            let mut keys = [key(), key()];
            assert_eq!(changes_sign(&keys), keys[0].dot(keys[1]) < 0.0, "{keys:?}");
            make_signs_continuous(&mut keys);
            assert!(keys[0].w >= 0.0 && keys[0].dot(keys[1]) >= 0.0, "{keys:?}");
        }
        assert!(!changes_sign(&[]));
    }

    #[test]
    fn percentiles_are_in_the_order_of_the_numbers() {
        let values = [2.5, -0.5, f32::MAX, -7.0, 1e-40];
        let sorted = [0.0, 0.25, 0.5, 0.75, 1.0].map(|share| percentile(values, share).unwrap());
        assert_eq!((sorted, percentile([], 0.5)), ([-7.0, -0.5, 1e-40, 2.5, f32::MAX], None));
    }

    #[test]
    fn one_number_that_is_not_finite_is_seen_anywhere() {
        let finite = [0.0, -0.0, f32::MAX, f32::MIN, 1e-45, -1.0].repeat(7);
        assert!(are_finite(&finite));
        for (at, bad) in (0..finite.len()).flat_map(|at| [f32::NAN, -f32::NAN, f32::INFINITY].map(|bad| (at, bad))) {
            let mut numbers = finite.clone();
            numbers[at] = bad;
            assert!(!are_finite(&numbers), "{numbers:?}");
        }
    }
}
