//! Converts a character's model space to metres with +Y up, for the formats that declare both.

use glam::{DMat4, DQuat, DVec3, Vec3};

/// A uniform scale and a rotation about the origin.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Conversion {
    pub(super) metres_per_unit: f64,
    pub(super) to_y_up: DQuat,
}

impl Conversion {
    /// For a character that is already in that space.
    pub(crate) const NONE: Self = Self { metres_per_unit: 1.0, to_y_up: DQuat::IDENTITY };

    pub(crate) fn new(metres_per_unit: f32, up: Vec3) -> Self {
        Self { metres_per_unit: metres_per_unit.into(), to_y_up: DQuat::from_rotation_arc(up.as_dvec3(), DVec3::Y) }
    }

    pub(super) fn matrix(self) -> DMat4 {
        DMat4::from_scale_rotation_translation(DVec3::splat(self.metres_per_unit), self.to_y_up, DVec3::ZERO)
    }
}
