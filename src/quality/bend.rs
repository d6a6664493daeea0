//! Knees and elbows that bend the wrong way.

use glam::Vec3;

use super::posing::{Paths, Rotations};
use super::verdict::Measurement;
use crate::model::Rigid;
use crate::rig::Effector;
use crate::signal::opened;

/// A bend that lasts under twice this long is a glitch, which the pop measure catches.
const HELD_SECONDS: f64 = 0.05;
/// A limb that rests bent this far the wrong way is built that way, as a bird's leg seems to be.
const BUILT_BACKWARDS_DEGREES: f32 = 15.0;
/// The sine of the least angle between a resting upper bone and the way that its limb folds.
const LEAST_HINGE: f32 = 0.3;

/// The farthest that a limb is held bent past straight.
pub(super) fn hyperextension(
    effectors: &[Effector],
    rest: &[Rigid],
    (paths, rotations): (&Paths, &Rotations),
    rate: f64,
) -> Result<Measurement, String> {
    let timeline = |Effector { limb, fold, .. }: &Effector| {
        let bones = |[top, middle, end]: [Vec3; 3]| [middle - top, end - middle].map(Vec3::normalize_or_zero);
        // Use the sine, since the angle's sign means nothing where a limb is folded double.
        let backwards =
            |[upper, lower]: [Vec3; 2], hinge: Vec3| lower.cross(upper).dot(hinge).clamp(0.0, 1.0).asin().to_degrees();
        let (at_rest, carrier) = (bones(limb.joints.map(|joint| rest[joint].point())), limb.hinge_carrier());
        let hinge = Some(at_rest[0].cross(*fold)).filter(|hinge| hinge.length() > LEAST_HINGE)?.normalize();
        if at_rest[1] == Vec3::ZERO || backwards(at_rest, hinge) > BUILT_BACKWARDS_DEGREES {
            return None;
        }
        let hinge = rest[carrier].rotation.conjugate() * hinge;
        let degrees = rotations[carrier]
            .iter()
            .enumerate()
            .map(|(frame, &rotation)| backwards(bones(limb.joints.map(|joint| paths[joint][frame])), rotation * hinge));
        Some((limb.joints[1], opened(&degrees.collect::<Vec<f32>>(), (HELD_SECONDS * rate) as usize)))
    };
    Measurement::worst_joint(effectors.iter().filter_map(timeline))
        .ok_or_else(|| "no such limb rests so as to show which way it folds".to_owned())
}
