//! A character's surface, bound to its joints.

use glam::{Mat4, Vec3};

/// A joint as one skin binds it. Several skins can bind the same joint differently.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct SkinBone {
    pub(crate) joint: usize,
    /// From the vertices' space to the joint's.
    pub(crate) inverse_bind: Mat4,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct SkinVertex {
    pub(crate) position: Vec3,
    /// Indices into [`SkinnedMesh::bones`], heaviest first.
    pub(crate) bones: [u32; 4],
    /// They sum to one.
    pub(crate) weights: [f32; 4],
}

impl SkinVertex {
    /// A vertex that follows the four heaviest of its bones, or `fallback` if none has any weight.
    pub(crate) fn pulled(position: Vec3, pulls: &mut [(u32, f32)], fallback: u32) -> Self {
        pulls.sort_by(|a, b| b.1.total_cmp(&a.1));
        let heaviest = &pulls[..pulls.len().min(4)];
        let total: f64 = heaviest.iter().map(|pull| f64::from(pull.1)).sum();
        let mut vertex = Self { position, bones: [fallback; 4], weights: [1.0, 0.0, 0.0, 0.0] };
        for (slot, &(bone, weight)) in heaviest.iter().enumerate() {
            (vertex.bones[slot], vertex.weights[slot]) = (bone, (f64::from(weight) / total) as f32);
        }
        vertex
    }
}

/// Every skinned mesh of a character as one. All indices are in range and all numbers finite.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct SkinnedMesh {
    pub(crate) bones: Vec<SkinBone>,
    pub(crate) vertices: Vec<SkinVertex>,
    /// Anticlockwise seen from outside.
    pub(crate) triangles: Vec<[u32; 3]>,
}

impl SkinnedMesh {
    /// Each vertex in model space, given each joint's model matrix.
    pub(crate) fn skinned(&self, joint_models: &[Mat4]) -> Vec<Vec3> {
        let palette: Vec<Mat4> = self.bones.iter().map(|bone| joint_models[bone.joint] * bone.inverse_bind).collect();
        let place = |vertex: &SkinVertex| {
            let pulls = vertex.bones.iter().zip(vertex.weights);
            pulls.map(|(&bone, weight)| palette[bone as usize].transform_point3(vertex.position) * weight).sum()
        };
        self.vertices.iter().map(place).collect()
    }
}
