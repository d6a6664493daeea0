//! The draft of a character that did not come as glTF.

use glam::{Mat4, Vec3};
use serde_json::{Map, json};

use super::super::accessor::{FLOAT, UNSIGNED_INT, UNSIGNED_SHORT};
use super::super::schema::Shape;
use super::draft::{Draft, inverted, set_transform};
use crate::error::{Error, Result};
use crate::math::vertex_normals;
use crate::model::{JointKind, Rig, SkinVertex, SkinnedMesh};

const VERTEX_DATA: Option<u32> = Some(34962);
const INDEX_DATA: Option<u32> = Some(34963);

/// A node for each joint, a skin, and the surface if there is one.
pub(super) fn character(rig: &Rig, surface: Option<&SkinnedMesh>) -> Result<Draft> {
    let skeleton = rig.skeleton();
    let mut draft = Draft::new((0..skeleton.len()).collect());
    for (joint, children) in skeleton.children().into_iter().enumerate() {
        let mut node = Map::from_iter([("name".into(), skeleton.name(joint).into())]);
        set_transform(&mut node, &rig.nodes.locals()[joint]);
        if !children.is_empty() {
            node.insert("children".into(), children.into());
        }
        draft.push("nodes", node.into());
    }
    let mut roots: Vec<usize> = (0..skeleton.len()).filter(|&joint| skeleton.parent(joint).is_none()).collect();
    if roots.len() > 1 {
        // A skin's joints must have a root in common.
        roots = vec![draft.push("nodes", json!({"name": "Armature", "children": roots}))];
    }

    let mut in_skin: Vec<bool> = skeleton.joints().iter().map(|joint| joint.kind == JointKind::Bone).collect();
    let mut binds = rig.bind.clone();
    for bone in surface.iter().flat_map(|surface| &surface.bones) {
        in_skin[bone.joint] = true;
        binds[bone.joint].get_or_insert_with(|| inverted(bone.inverse_bind));
    }
    let binds = completed(rig, &binds);
    let joints: Vec<usize> = (0..skeleton.len()).filter(|&joint| in_skin[joint]).collect();
    if !joints.is_empty() {
        let inverse_binds: Vec<Mat4> = joints.iter().map(|&joint| inverted(binds[joint])).collect();
        let skin = draft.push_skin(None, &joints, Some(&inverse_binds));
        if let Some(surface) = surface.filter(|surface| !surface.triangles.is_empty()) {
            let mesh = add_mesh(&mut draft, surface, &binds, &joints)?;
            roots.push(draft.push("nodes", json!({"name": "Surface", "mesh": mesh, "skin": skin})));
        }
    }
    draft.set_scene(&roots);
    Ok(draft)
}

/// Bind matrices for all joints: one that no skin binds rests on its parent.
fn completed(rig: &Rig, binds: &[Option<Mat4>]) -> Vec<Mat4> {
    let mut all: Vec<Mat4> = Vec::with_capacity(binds.len());
    for (joint, (bind, local)) in binds.iter().zip(rig.nodes.locals()).enumerate() {
        let parent = rig.skeleton().parent(joint).map_or(Mat4::IDENTITY, |parent| all[parent]);
        all.push(bind.unwrap_or_else(|| parent * local.to_matrix()));
    }
    all
}

fn add_mesh(draft: &mut Draft, surface: &SkinnedMesh, binds: &[Mat4], joints: &[usize]) -> Result<usize> {
    if u16::try_from(joints.len()).is_err() {
        return Err(Error::unsupported(format!("a glTF mesh cannot follow {} joints", joints.len())));
    }
    // One skin binds each joint once, so every vertex is moved to where that bind pose puts it.
    let positions = surface.skinned(binds);
    if !positions.iter().all(|position| position.is_finite()) {
        return Err(Error::malformed("the mesh has a vertex that is not finite in its bind pose"));
    }
    let slots: Vec<u16> =
        surface.bones.iter().map(|bone| joints.partition_point(|&joint| joint < bone.joint) as u16).collect();
    let (followed, weights): (Vec<[u16; 4]>, Vec<[f32; 4]>) =
        surface.vertices.iter().map(|vertex| influences(vertex, &slots)).unzip();

    let mut position = draft.accessor::<f32>(bytemuck::cast_slice(&positions), FLOAT, Shape::Vec3, VERTEX_DATA);
    position["min"] = json!(positions.iter().copied().fold(Vec3::MAX, Vec3::min).to_array());
    position["max"] = json!(positions.iter().copied().fold(Vec3::MIN, Vec3::max).to_array());
    let normals = vertex_normals(&positions, &surface.triangles);
    let accessors = [
        position,
        draft.accessor::<f32>(bytemuck::cast_slice(&normals), FLOAT, Shape::Vec3, VERTEX_DATA),
        draft.accessor(followed.as_flattened(), UNSIGNED_SHORT, Shape::Vec4, VERTEX_DATA),
        draft.accessor(weights.as_flattened(), FLOAT, Shape::Vec4, VERTEX_DATA),
        draft.accessor(surface.triangles.as_flattened(), UNSIGNED_INT, Shape::Scalar, INDEX_DATA),
    ];
    let [position, normal, followed, weights, indices] = accessors.map(|accessor| draft.push("accessors", accessor));
    let clay = json!({"baseColorFactor": [0.62, 0.64, 0.68, 1.0], "metallicFactor": 0.0, "roughnessFactor": 0.7});
    let material = draft.push("materials", json!({"name": "Plain", "pbrMetallicRoughness": clay}));
    let attributes = json!({"POSITION": position, "NORMAL": normal, "JOINTS_0": followed, "WEIGHTS_0": weights});
    let primitive = json!({"attributes": attributes, "indices": indices, "material": material});
    Ok(draft.push("meshes", json!({"name": "Surface", "primitives": [primitive]})))
}

/// As glTF wants them: no joint twice, joint 0 where there is no weight, and a sum of exactly one.
fn influences(vertex: &SkinVertex, slots: &[u16]) -> ([u16; 4], [f32; 4]) {
    let (mut joints, mut weights, mut used) = ([0; 4], [0.0; 4], 0);
    for (&bone, weight) in vertex.bones.iter().zip(vertex.weights).filter(|pull| pull.1 > 0.0) {
        let joint = slots[bone as usize];
        let place = joints[..used].iter().position(|&earlier| earlier == joint).unwrap_or(used);
        used = used.max(place + 1);
        joints[place] = joint;
        weights[place] += weight;
    }
    weights[0] = 1.0 - weights[1..].iter().sum::<f32>();
    (joints, weights)
}
