//! A mesh in its rest pose, with the part that each vertex belongs to.

use glam::{Mat4, Vec3};

use super::{SampleVertex, parts};
use crate::model::{RigidPose, Skeleton, SkinnedMesh};
use crate::rig::HumanoidMap;

/// Something rigid on a hand that is longer than this many forearms is a prop, and not part of the hand.
const PROP_FOREARMS: f32 = 1.2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    /// It follows no joint of the body.
    Nobody,
    /// A sword or a book.
    Prop,
    /// Fingers have no `piece`, since they move too much to be in a rigid collider.
    Body { part: usize, piece: Option<usize> },
}

#[derive(Debug)]
pub(crate) struct Surface {
    pub(crate) vertices: Vec<SampleVertex>,
    pub(crate) owners: Vec<Owner>,
    pub(crate) triangles: Vec<[u32; 3]>,
}

impl Surface {
    /// `matrices` has each joint's model matrix in the rest pose, to centimetres in canonical space.
    pub(crate) fn new(
        mesh: &SkinnedMesh,
        matrices: &[Mat4],
        skeleton: &Skeleton,
        humanoid: Option<(&HumanoidMap, &RigidPose)>,
    ) -> Self {
        let positions = mesh.skinned(matrices);
        let vertices: Vec<SampleVertex> = (mesh.vertices.iter().zip(&positions))
            .map(|(vertex, &position)| SampleVertex {
                position,
                colliders: 0,
                joints: vertex.bones.map(|bone| mesh.bones[bone as usize].joint as u32),
                weights: vertex.weights,
            })
            .collect();
        let owners = match humanoid {
            Some((humanoid, rest)) => owners(mesh, &positions, skeleton, humanoid, rest),
            None => vec![Owner::Nobody; vertices.len()],
        };
        Self { vertices, owners, triangles: mesh.triangles.clone() }
    }
}

fn owners(
    mesh: &SkinnedMesh,
    positions: &[Vec3],
    skeleton: &Skeleton,
    humanoid: &HumanoidMap,
    rest: &RigidPose,
) -> Vec<Owner> {
    let (pieces, body_joints) = (parts::pieces(humanoid, rest), humanoid.joints());
    let piece_of_joint = parts::owners(skeleton, &pieces);
    let mut boxes = vec![(Vec3::MAX, Vec3::MIN, true); mesh.bones.len()];
    for (vertex, &position) in mesh.vertices.iter().zip(positions) {
        let (low, high, is_rigid) = &mut boxes[vertex.bones[0] as usize];
        (*low, *high, *is_rigid) = (low.min(position), high.max(position), *is_rigid && vertex.weights[0] > 0.999);
    }
    let forearm_cm = humanoid.arms[0].bones(rest)[1].length() / humanoid.units_per_cm(rest);
    let knuckles: Vec<usize> =
        humanoid.fingers.iter().flatten().filter_map(|finger| finger.joints.first().copied()).collect();
    let of_bone = |(bone, &(low, high, is_rigid)): (&crate::model::SkinBone, &(Vec3, Vec3, bool))| {
        let Some(piece) = piece_of_joint[bone.joint] else { return Owner::Nobody };
        let is_held = pieces[piece].is_hand() && is_rigid && !body_joints.contains(&bone.joint);
        if is_held && (high - low).max_element() > PROP_FOREARMS * forearm_cm {
            return Owner::Prop;
        }
        let is_finger = knuckles.iter().any(|&knuckle| skeleton.is_within(bone.joint, knuckle));
        Owner::Body { part: pieces[piece].part, piece: (!is_finger).then_some(piece) }
    };
    let of_bones: Vec<Owner> = mesh.bones.iter().zip(&boxes).map(of_bone).collect();
    let heaviest = |vertex: &crate::model::SkinVertex| {
        let owners = vertex.bones.map(|bone| of_bones[bone as usize]);
        let weight = |owner: &Owner| {
            owners.iter().zip(vertex.weights).filter(|known| known.0 == owner).map(|known| known.1).sum::<f32>()
        };
        owners.into_iter().rev().max_by(|a, b| weight(a).total_cmp(&weight(b))).unwrap_or(Owner::Nobody)
    };
    mesh.vertices.iter().map(heaviest).collect()
}
