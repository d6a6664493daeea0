//! The unit of a rig whose file states none.

use crate::plan::Character;

/// Each unit with its metres, and the lengths in metres that a leg must then have. Inches need an adult's, since
/// the same numbers are a small body's in centimetres.
const UNITS: [(&str, f32, [f32; 2]); 4] = [
    ("metres", 1.0, [0.1, 4.0]),
    ("inches", 0.0254, [0.65, 1.1]),
    ("centimetres", 0.01, [0.4, 2.0]),
    ("millimetres", 0.001, [0.4, 2.0]),
];
/// A rig with no legs to judge by is in centimetres, as most BVH is, if it reaches farther than this.
const MOST_REACH_METRES: f32 = 10.0;

/// The name and the metres of the unit in which a leg has a likely length.
pub(super) fn unit_of_leg(length: f32) -> Option<(&'static str, f32)> {
    let fits = |&(_, metres, [least, most]): &(&str, f32, [f32; 2])| (least..most).contains(&(length * metres));
    UNITS.into_iter().find(fits).map(|(name, metres, _)| (name, metres))
}

/// A unit's name, if it is a known one, and its metres. In any other, a body is given an adult's size.
pub(super) fn unit_of(character: &Character) -> (Option<&'static str>, f32) {
    let rest = &character.rest;
    let Ok(humanoid) = &character.humanoid else {
        return if rest.radius() > MOST_REACH_METRES { (Some("centimetres"), 0.01) } else { (Some("metres"), 1.0) };
    };
    unit_of_leg(humanoid.leg_length(rest))
        .map_or((None, 0.01 / humanoid.units_per_cm(rest)), |(name, metres)| (Some(name), metres))
}
