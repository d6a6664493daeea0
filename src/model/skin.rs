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
