//! A vector for each frame, kept as one list for each axis, so that loops over the frames compile to SIMD.

use glam::Vec3;

/// The three lists are of one length.
#[derive(Clone, Debug, Default)]
pub(crate) struct Vec3s {
    pub(crate) x: Vec<f32>,
    pub(crate) y: Vec<f32>,
    pub(crate) z: Vec<f32>,
}

impl Vec3s {
    pub(crate) fn zeros(count: usize) -> Self {
        Self { x: vec![0.0; count], y: vec![0.0; count], z: vec![0.0; count] }
    }

    pub(crate) fn len(&self) -> usize {
        self.x.len()
    }

    #[inline]
    pub(crate) fn at(&self, frame: usize) -> Vec3 {
        Vec3::new(self.x[frame], self.y[frame], self.z[frame])
    }

    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = Vec3> + Clone {
        self.x.iter().zip(&self.y).zip(&self.z).map(|((&x, &y), &z)| Vec3::new(x, y, z))
    }

    /// `change` is given each axis's number and list.
    pub(crate) fn map_axes(&self, change: impl Fn(usize, &[f32]) -> Vec<f32>) -> Self {
        Self { x: change(0, &self.x), y: change(1, &self.y), z: change(2, &self.z) }
    }

    /// The same places, counted in lengths of `unit`.
    pub(crate) fn in_units_of(&self, unit: f32) -> Self {
        self.map_axes(|_, list| list.iter().map(|length| length / unit).collect())
    }
}

impl From<&[Vec3]> for Vec3s {
    fn from(vectors: &[Vec3]) -> Self {
        let [x, y, z] = [0, 1, 2].map(|axis| vectors.iter().map(|vector| vector[axis]).collect());
        Self { x, y, z }
    }
}
