//! Rotations as Euler angles that follow on from those of the frame before.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI, SQRT_2};

use fearless_simd::{Level, dispatch};
use glam::{DMat3, DMat4, DQuat, DVec3, DVec4, Quat};

/// Nearer than this to gimbal lock (as a cosine), the noise in an f32 key would decide the outer angles.
const LOCKED: f64 = 1e-5;
/// Every other spelling of a rotation is at least twice this far from one, so one that is nearer is the nearest.
const NEAR_DEGREES: f64 = 90.0;
/// Two spellings this nearly as far are a tie, as half a turn in gimbal lock is, and rounding must not choose.
const TIE_SQUARE_DEGREES: f64 = 1.0;
/// `atan(t) / t` in powers of `t²`, interpolated at Chebyshev's nodes up to 22.5°. The error is under 1e-12 radians.
const ARCTANGENT: [f64; 8] = [
    0.999_999_999_999_244_7,
    -0.333_333_332_769_224_94,
    0.199_999_930_535_558_15,
    -0.142_853_865_537_521_39,
    0.111_034_569_089_474_64,
    -0.089_925_529_061_509_12,
    0.069_741_976_865_952_65,
    -0.037_655_106_012_914_025,
];

/// How one joint's keys are spelt: as the angles of `before · key · after`. The first of `axes` turns first.
#[derive(Clone, Copy, Debug)]
pub(super) struct Spelling {
    fixed: [DQuat; 2],
    axes: [usize; 3],
}

impl Spelling {
    pub(super) fn new(fixed: [DQuat; 2], axes: [usize; 3]) -> Self {
        Self { fixed, axes }
    }

    /// The rotation that a key's angles give.
    pub(super) fn rotation(&self, key: Quat) -> DQuat {
        (self.fixed[0] * key.as_dquat() * self.fixed[1]).normalize()
    }

    /// The degrees about X, Y and Z of many keys at once, each in its plain spelling, which is NaN in gimbal lock.
    /// Those that [are near](is_near) the frame before's are what [`nearest_degrees`] would give.
    pub(super) fn plain_degrees(&self, keys: &[Quat], degrees: &mut [Vec<f64>; 3]) {
        let (axes, handedness) = (self.axes, handedness(self.axes));
        // The product is linear in the key, and so is the renaming of the axes.
        let column = |axis: DVec4| {
            let product = DVec4::from(self.fixed[0] * DQuat::from_vec4(axis) * self.fixed[1]);
            DVec4::new(product[axes[0]], product[axes[1]], product[axes[2]], handedness * product.w)
        };
        let [x, y, z, w] = DVec4::AXES.map(column);
        degrees.iter_mut().for_each(|track| track.resize(keys.len(), 0.0));
        let Ok([first, middle, last]) = degrees.get_disjoint_mut(axes) else {
            unreachable!("an order has each axis once")
        };
        let (keys, fold) = (bytemuck::cast_slice(keys), DMat4::from_cols(x, y, z, w));
        dispatch!(Level::new(), _ => fill_plain(keys, fold, handedness * 180.0 / PI, first, middle, last));
    }

    /// A key's degrees that lie nearest to `previous`, given its plain ones.
    #[inline]
    pub(super) fn nearest(&self, key: Quat, plain: DVec3, previous: DVec3) -> DVec3 {
        if is_near(plain, previous) { plain } else { nearest_degrees(self.rotation(key), self.axes, previous) }
    }
}

/// It has no branch, so it compiles to SIMD. The matrix's entries are in a form that needs no key to be of unit length.
#[inline(always)]
fn fill_plain(keys: &[[f32; 4]], fold: DMat4, unit: f64, first: &mut [f64], middle: &mut [f64], last: &mut [f64]) {
    for (((key, first), middle), last) in keys.iter().zip(first).zip(middle).zip(last) {
        let DVec4 { x, y, z, w } = fold * DVec4::new(key[0].into(), key[1].into(), key[2].into(), key[3].into());
        let x_axis = DVec3::new(w * w + x * x - y * y - z * z, 2.0 * (x * y + w * z), 2.0 * (x * z - w * y));
        let cosine = (x_axis.x * x_axis.x + x_axis.y * x_axis.y).sqrt();
        let unit = if cosine < LOCKED { f64::NAN } else { unit };
        *first = unit * atan2(2.0 * (y * z + w * x), w * w - x * x - y * y + z * z);
        *middle = unit * atan2(-x_axis.z, cosine);
        *last = unit * atan2(x_axis.y, x_axis.x);
    }
}

/// Whether no other spelling of these angles can be nearer to `previous`.
#[inline]
pub(super) fn is_near(degrees: DVec3, previous: DVec3) -> bool {
    degrees.distance_squared(previous) < NEAR_DEGREES * NEAR_DEGREES
}

/// Any order is X, Y, Z with the axes renamed. A renaming that is a reflection also reverses the angles.
fn handedness(axes: [usize; 3]) -> f64 {
    if (axes[0] + 1) % 3 == axes[1] { 1.0 } else { -1.0 }
}

/// The degrees about X, Y and Z that give a unit rotation and lie nearest to `previous`. The first of `axes` turns
/// first, about the parent's axes.
///
/// Players blend the angles, so a jump between two spellings of a rotation would show as a spin.
pub(super) fn nearest_degrees(rotation: DQuat, axes: [usize; 3], previous: DVec3) -> DVec3 {
    let handedness = handedness(axes);
    let [x, y, z] = axes.map(|axis| rotation.xyz()[axis]);
    let before = DVec3::from_array(axes.map(|axis| previous[axis]));
    let renamed = DQuat::from_xyzw(x, y, z, handedness * rotation.w);
    let mut angles = xyz_radians(renamed, handedness * before.x.to_radians()) * (handedness * 180.0 / PI);
    if !is_near(angles, before) {
        angles = nearest_spelling(angles, before);
    }
    let mut degrees = DVec3::ZERO;
    [degrees[axes[0]], degrees[axes[1]], degrees[axes[2]]] = angles.to_array();
    degrees
}

/// In gimbal lock only the outer angles' sum or difference counts, so the first is `locked_x` and the last does the rest.
#[inline]
fn xyz_radians(rotation: DQuat, locked_x: f64) -> DVec3 {
    let DMat3 { x_axis, y_axis, z_axis } = DMat3::from_quat(rotation);
    let cosine = x_axis.truncate().length();
    if cosine < LOCKED {
        let DMat3 { x_axis, y_axis, z_axis } = DMat3::from_quat(rotation * DQuat::from_rotation_x(-locked_x));
        return DVec3::new(locked_x, atan2(-x_axis.z, z_axis.z), atan2(-y_axis.x, y_axis.y));
    }
    DVec3::new(atan2(y_axis.z, z_axis.z), atan2(-x_axis.z, cosine), atan2(x_axis.y, x_axis.x))
}

fn nearest_spelling(angles: DVec3, before: DVec3) -> DVec3 {
    let flipped = DVec3::new(angles.x + 180.0, 180.0 - angles.y, angles.z + 180.0);
    let [plain, flipped] = [angles, flipped].map(|angles| angles + 360.0 * ((before - angles) / 360.0).round());
    if flipped.distance_squared(before) + TIE_SQUARE_DEGREES < plain.distance_squared(before) { flipped } else { plain }
}

/// For a point other than the origin. The C library's would be over half the cost of an angle.
#[inline(always)]
fn atan2(y: f64, x: f64) -> f64 {
    let is_steep = y.abs() > x.abs();
    let (low, high) = if is_steep { (x.abs(), y.abs()) } else { (y.abs(), x.abs()) };
    let (base, rise, run) =
        if low > (SQRT_2 - 1.0) * high { (FRAC_PI_4, low - high, low + high) } else { (0.0, low, high) };
    let (tangent, c) = (rise / run, ARCTANGENT);
    let square = tangent * tangent;
    let fourth = square * square;
    let early = c[0] + c[1] * square + (c[2] + c[3] * square) * fourth;
    let late = c[4] + c[5] * square + (c[6] + c[7] * square) * fourth;
    let in_octant = base + tangent * (early + late * (fourth * fourth));
    let in_quadrant = if is_steep { FRAC_PI_2 - in_octant } else { in_octant };
    (if x < 0.0 { PI - in_quadrant } else { in_quadrant }).copysign(y)
}

#[cfg(test)]
mod tests {
    use super::*;

    const ORDERS: [[usize; 3]; 6] = [[0, 1, 2], [0, 2, 1], [1, 2, 0], [1, 0, 2], [2, 0, 1], [2, 1, 0]];

    fn rotation(degrees: DVec3, axes: [usize; 3]) -> DQuat {
        let about = |axis: usize| DQuat::from_axis_angle(DVec3::AXES[axis], degrees[axis].to_radians());
        about(axes[2]) * about(axes[1]) * about(axes[0])
    }

    #[test]
    fn the_arctangent_is_the_c_librarys_all_round_the_circle() {
        for step in -7200..=7200 {
            let (y, x) = (f64::from(step) / 40.0).to_radians().sin_cos();
            assert!((atan2(3.0 * y, 3.0 * x) - y.atan2(x)).abs() < 1e-12, "{step}");
        }
    }

    #[test]
    fn angles_come_back_in_every_order_and_spelling() {
        let mut random = fastrand::Rng::with_seed(4);
        let mut vector = |reach: f64| DVec3::from_array([(); 3].map(|()| reach * (2.0 * random.f64() - 1.0)));
        for (axes, reach) in ORDERS.into_iter().cycle().zip([80.0, 200.0, 300.0, 900.0, 2000.0].repeat(600)) {
            let degrees = vector(reach);
            let found = nearest_degrees(rotation(degrees, axes), axes, degrees + vector(50.0));
            assert!(found.abs_diff_eq(degrees, 1e-7), "{found} for {degrees} in {axes:?}");
        }
    }

    #[test]
    fn many_keys_at_once_get_the_angles_that_each_gets_alone() {
        let mut random = fastrand::Rng::with_seed(5);
        let mut vector = |reach: f64| DVec3::from_array([(); 3].map(|()| reach * (2.0 * random.f64() - 1.0)));
        let (mut plain, mut kinds) = (Default::default(), [0; 3]);
        for axes in ORDERS {
            let fixed = [(); 2].map(|()| DQuat::from_scaled_axis(vector(2.0)));
            let mut degrees: Vec<DVec3> = (0..203).map(|_| vector(200.0)).collect();
            degrees.iter_mut().step_by(9).for_each(|degrees| degrees[axes[1]] = 90.0);
            let key =
                |&degrees: &DVec3| (fixed[0].conjugate() * rotation(degrees, axes) * fixed[1].conjugate()).as_quat();
            let (keys, spelling) = (Vec::from_iter(degrees.iter().map(key)), Spelling::new(fixed, axes));
            spelling.plain_degrees(&keys, &mut plain);
            for (index, (&key, &degrees)) in keys.iter().zip(&degrees).enumerate() {
                let (plain, previous) =
                    (DVec3::from_array(plain.each_ref().map(|track| track[index])), degrees + vector(20.0));
                let alone = nearest_degrees(spelling.rotation(key), axes, previous);
                assert!(spelling.nearest(key, plain, previous).abs_diff_eq(alone, 1e-7), "{degrees} in {axes:?}");
                kinds[if plain.is_nan() { 2 } else { usize::from(is_near(plain, previous)) }] += 1;
            }
        }
        assert!(kinds.iter().all(|&count| count > 100), "far, near and locked: {kinds:?}");
    }

    #[test]
    fn in_gimbal_lock_the_first_angle_stays() {
        for (axes, middle) in ORDERS.into_iter().flat_map(|axes| [(axes, 90.0), (axes, -90.0)]) {
            let mut degrees = DVec3::new(20.0, -35.0, 50.0);
            degrees[axes[1]] = middle;
            let mut previous = degrees + 3.0;
            previous[axes[0]] = degrees[axes[0]];
            assert!(nearest_degrees(rotation(degrees, axes), axes, previous).abs_diff_eq(degrees, 1e-7), "{axes:?}");
        }
        let half_turn = DVec3::new(0.0, 90.000_03, 179.999_99);
        let found = nearest_degrees(rotation(half_turn, ORDERS[0]), ORDERS[0], DVec3::ZERO);
        assert!(found.abs_diff_eq(half_turn, 1e-6), "{found}");
    }
}
