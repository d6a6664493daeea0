//! A character's meshes as one skinned surface.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use glam::{Mat4, Vec3};

use super::GltfDocument;
use super::accessor::Decoder;
use super::schema::{Primitive, Shape, item};
use crate::error::{Error, Result};

use crate::limits::Limits;
use crate::model::{SkinBone, SkinVertex, SkinnedMesh};

const TRIANGLES: u32 = 4;
const STRIP: u32 = 5;
const FAN: u32 = 6;

/// What moves the vertices of one node's mesh.
struct Binding {
    /// Its entries among the surface's bones.
    bones: Range<usize>,
    rigid: bool,
    mirrored: bool,
}

pub(super) fn read(document: &GltfDocument, limits: &Limits) -> Result<Option<SkinnedMesh>> {
    let GltfDocument { root, tree, character, .. } = document;
    let mut decoder = document.decoder(limits);
    let mut surface = SkinnedMesh::default();
    let mut skin_bones: HashMap<usize, Range<usize>> = HashMap::new();
    let own_skins: HashSet<usize> = character.skins.iter().copied().collect();
    let under_bone = tree.with_descendants(character.is_bone.clone());
    // For each node, the nearest joint at or above it, with the node's place in that joint's space.
    let mut anchors: Vec<Option<SkinBone>> = vec![None; root.nodes.len()];
    let mut mirrored = vec![false; root.nodes.len()];
    for &index in &tree.order {
        let (node, parent) = (&root.nodes[index], tree.parents[index]);
        let mut local = node.transform();
        local.rotation = local.rotation.normalize();
        mirrored[index] = parent.is_some_and(|parent| mirrored[parent]) ^ (local.scale.element_product() < 0.0);
        anchors[index] = match character.joint_of_node[index] {
            Some(joint) => Some(SkinBone { joint, inverse_bind: Mat4::IDENTITY }),
            None => (parent.and_then(|parent| anchors[parent]))
                .map(|above| SkinBone { inverse_bind: above.inverse_bind * local.to_matrix(), ..above }),
        };
        let Some(mesh) = node.mesh else { continue };
        let first = surface.bones.len();
        let binding = match (node.skin, anchors[index]) {
            (Some(skin), _) if own_skins.contains(&skin) => {
                if !skin_bones.contains_key(&skin) {
                    surface.bones.extend(bones_of_skin(document, skin, &mut decoder)?);
                }
                let bones = skin_bones.entry(skin).or_insert(first..surface.bones.len()).clone();
                Binding { bones, rigid: false, mirrored: false }
            }
            (None, Some(anchor)) if under_bone[index] => {
                if !anchor.inverse_bind.is_finite() {
                    let name = root.node_name(index);
                    return Err(Error::malformed(format!("mesh `{name}` has a transform that is not finite")));
                }
                surface.bones.push(anchor);
                Binding { bones: first..first + 1, rigid: true, mirrored: mirrored[index] }
            }
            _ => continue,
        };
        for primitive in &item(&root.meshes, mesh, "mesh")?.primitives {
            add_primitive(&mut surface, primitive, &binding, &mut decoder)
                .map_err(|error| error.prefixed(format!("in mesh `{}`, ", root.node_name(index))))?;
        }
    }
    Ok(surface.own_part())
}

fn bones_of_skin(document: &GltfDocument, skin: usize, decoder: &mut Decoder) -> Result<Vec<SkinBone>> {
    let skin = &document.root.skins[skin];
    decoder.reserve(skin.joints.len(), size_of::<SkinBone>())?;
    let inverses = decoder.inverse_binds(skin)?.unwrap_or_else(|| vec![Mat4::IDENTITY; skin.joints.len()]);
    let joints = skin.joints.iter().map(|&node| document.character.joint_of_node[node].unwrap_or(SkinBone::FOREIGN));
    Ok(joints.zip(inverses).map(|(joint, inverse_bind)| SkinBone { joint, inverse_bind }).collect())
}

fn add_primitive(
    surface: &mut SkinnedMesh,
    primitive: &Primitive,
    binding: &Binding,
    decoder: &mut Decoder,
) -> Result<()> {
    // Many nodes can share one mesh, so even an empty primitive must count.
    decoder.reserve(1, size_of::<Primitive>())?;
    let mode = primitive.mode.unwrap_or(TRIANGLES);
    let (Some(&positions), TRIANGLES..=FAN) = (primitive.attributes.get("POSITION"), mode) else { return Ok(()) };
    let accessor = decoder.accessor(positions)?;
    if primitive.extensions.draco.is_some() && accessor.buffer_view.is_none() {
        return Err(Error::unsupported(
            "the vertices are compressed with Draco, which is passed on but not decoded; \
             use a copy of the character without Draco where its surface is needed",
        ));
    }
    let count = accessor.count;
    decoder.reserve(count, size_of::<SkinVertex>())?;
    let positions = decoder.floats(positions, Shape::Vec3)?;
    let sets = if binding.rigid { Vec::new() } else { influence_sets(primitive, count, decoder)? };

    let first = surface.vertices.len() as u32;
    let mut pulls: Vec<(u32, f32)> = Vec::new();
    for (vertex, position) in positions.chunks_exact(3).enumerate() {
        pulls.clear();
        let all =
            sets.iter().flat_map(|(joints, weights)| (4 * vertex..4 * vertex + 4).map(|at| (joints[at], weights[at])));
        for (joint, weight) in all.filter(|pull| pull.1 > 0.0) {
            let bone = binding.bones.clone().nth(joint as usize).ok_or_else(|| {
                Error::malformed(format!("a vertex follows joint {joint} of a skin with {}", binding.bones.len()))
            })?;
            pulls.push((bone as u32, weight));
        }
        surface.vertices.push(SkinVertex::pulled(Vec3::from_slice(position), &mut pulls, binding.bones.start as u32));
    }

    let indices = match primitive.indices {
        Some(indices) => decoder.integers(indices, Shape::Scalar)?,
        None => (0..count as u32).collect(),
    };
    if let Some(index) = indices.iter().find(|&&index| index as usize >= count) {
        return Err(Error::malformed(format!("a triangle uses vertex {index} of {count}")));
    }
    let triangles = if mode == TRIANGLES { indices.len() / 3 } else { indices.len().saturating_sub(2) };
    decoder.reserve(triangles, size_of::<[u32; 3]>())?;
    surface.triangles.extend((0..triangles).map(|at| {
        let [a, b, c] = match mode {
            STRIP => [at, at + 1 + at % 2, at + 2 - at % 2],
            FAN => [at + 1, at + 2, 0],
            _ => [3 * at, 3 * at + 1, 3 * at + 2],
        };
        (if binding.mirrored { [a, c, b] } else { [a, b, c] }).map(|corner| first + indices[corner])
    }));
    Ok(())
}

/// Each set's joints and weights, four to a vertex.
fn influence_sets(primitive: &Primitive, vertices: usize, decoder: &mut Decoder) -> Result<Vec<(Vec<u32>, Vec<f32>)>> {
    let mut sets = Vec::new();
    let attribute = |name: &str, set: usize| primitive.attributes.get(&format!("{name}_{set}")).copied();
    while let (Some(joints), Some(weights)) = (attribute("JOINTS", sets.len()), attribute("WEIGHTS", sets.len())) {
        if decoder.accessor(joints)?.count != vertices || decoder.accessor(weights)?.count != vertices {
            return Err(Error::malformed("the vertices and their weights differ in number"));
        }
        sets.push((decoder.integers(joints, Shape::Vec4)?, decoder.floats(weights, Shape::Vec4)?));
    }
    Ok(sets)
}
