//! A character's morph targets, and the expressions and look-at that a VRM builds on them.

use serde_json::Value;

use super::accessor::Decoder;
use super::character::GltfCharacter;
use super::json::index;
use super::schema::{Mesh, Root};
use super::tree::Tree;
use crate::error::Result;
use crate::limits::MORPH_BYTES;
use crate::model::{Expression, FaceRig, LookAt, MorphedMesh, Override, RangeMap};

/// VRM 0.x's presets, with their names in 1.0.
const OLD_PRESETS: [(&str, &str); 17] = [
    ("neutral", "neutral"),
    ("a", "aa"),
    ("i", "ih"),
    ("u", "ou"),
    ("e", "ee"),
    ("o", "oh"),
    ("blink", "blink"),
    ("blink_l", "blinkLeft"),
    ("blink_r", "blinkRight"),
    ("joy", "happy"),
    ("angry", "angry"),
    ("sorrow", "sad"),
    ("fun", "relaxed"),
    ("lookleft", "lookLeft"),
    ("lookright", "lookRight"),
    ("lookup", "lookUp"),
    ("lookdown", "lookDown"),
];

/// One character's face, with the node of each of its meshes.
#[derive(Debug, Default)]
pub(super) struct GltfFace {
    pub(super) rig: FaceRig,
    pub(super) nodes: Vec<usize>,
}

impl Mesh {
    fn morph_count(&self) -> usize {
        self.primitives.first().and_then(|first| first.targets.as_array()).map_or(0, Vec::len)
    }
}

/// The nodes whose meshes have morph targets.
pub(super) fn morphed_nodes(root: &Root) -> impl Iterator<Item = (usize, &Mesh)> {
    let meshes = root.nodes.iter().enumerate().filter_map(|(index, node)| Some((index, root.meshes.get(node.mesh?)?)));
    meshes.filter(|(_, mesh)| mesh.morph_count() > 0)
}

/// One for each character. What belongs to none of them is the first's.
pub(super) fn read(
    root: &Root,
    tree: &Tree,
    characters: &[GltfCharacter],
    decoder: &mut Decoder,
) -> Result<Vec<GltfFace>> {
    let mut faces: Vec<GltfFace> = characters.iter().map(|_| GltfFace::default()).collect();
    let mut carried: Option<Vec<Vec<bool>>> = None;
    for (node, mesh) in morphed_nodes(root) {
        let carried = carried
            .get_or_insert_with(|| characters.iter().map(|of| tree.with_descendants(of.is_bone.clone())).collect());
        let owns = |at: &usize| match root.nodes[node].skin {
            Some(skin) => characters[*at].skins.contains(&skin),
            None => carried[*at][node],
        };
        let face = &mut faces[(0..characters.len()).find(owns).unwrap_or(0)];
        face.rig.meshes.push(morphed_mesh(root, node, mesh, decoder)?);
        face.nodes.push(node);
    }
    let first = &mut faces[0];
    if let Some(vrm) = &root.extensions.vrm1 {
        let groups = ["preset", "custom"].into_iter().filter_map(|group| vrm.expressions[group].as_object());
        let expressions = groups.flatten().map(|(name, json)| expression(first, name, json, decoder));
        first.rig.expressions = expressions.collect::<Result<_>>()?;
        let maps = ["rangeMapHorizontalInner", "rangeMapHorizontalOuter", "rangeMapVerticalDown", "rangeMapVerticalUp"];
        first.rig.look_at = look_at(&vrm.look_at, ["type", "inputMaxValue", "outputScale"], maps);
    } else if let Some(vrm) = &root.extensions.vrm0 {
        let groups = vrm.blend_shape_master["blendShapeGroups"].as_array().into_iter().flatten();
        let expressions = groups.map(|json| old_expression(root, first, json, decoder));
        first.rig.expressions = expressions.collect::<Result<_>>()?;
        let maps = ["lookAtHorizontalInner", "lookAtHorizontalOuter", "lookAtVerticalDown", "lookAtVerticalUp"];
        first.rig.look_at = look_at(&vrm.first_person, ["lookAtTypeName", "xRange", "yRange"], maps);
    }
    Ok(faces)
}

fn number(json: &Value) -> Option<f32> {
    json.as_f64().map(|number| number as f32).filter(|number| number.abs() < 1e6)
}

/// A morph target with no name is called after its node, so that it is taken for no other character's.
fn morphed_mesh(root: &Root, node: usize, mesh: &Mesh, decoder: &mut Decoder) -> Result<MorphedMesh> {
    let name = root.node_name(node);
    let morph = |target: usize| {
        // Older VRM exporters name them on the primitive.
        let stated = [&mesh.extras, &mesh.primitives[0].extras].map(|extras| extras["targetNames"][target].as_str());
        let stated = stated.into_iter().flatten().next();
        decoder.reserve(1, MORPH_BYTES + stated.map_or(name.len(), str::len))?;
        let weight = number(&root.nodes[node].weights[target]).or(number(&mesh.weights[target])).unwrap_or(0.0);
        Ok((stated.map_or_else(|| format!("{name}.morph_{target}"), str::to_owned), weight))
    };
    let morphs = (0..mesh.morph_count()).map(morph).collect::<Result<_>>()?;
    Ok(MorphedMesh { name, morphs })
}

/// The morph targets that a list of binds names, each once. `mesh_of` gives a bind's place among the face's meshes.
fn binds(
    face: &GltfFace,
    (list, full_weight): (&Value, f32),
    mesh_of: impl Fn(&Value) -> Option<usize>,
    decoder: &mut Decoder,
) -> Result<Vec<(String, f32)>> {
    let mut binds = std::collections::BTreeMap::new();
    for bind in list.as_array().into_iter().flatten() {
        let morph = || face.rig.meshes[mesh_of(bind)?].morphs.get(index(&bind["index"])?);
        if let Some(((name, _), weight)) = morph().zip(number(&bind["weight"]).filter(|weight| *weight != 0.0)) {
            decoder.reserve(1, MORPH_BYTES + name.len())?;
            binds.insert(name.clone(), weight / full_weight);
        }
    }
    Ok(binds.into_iter().collect())
}

fn has_items(json: &Value) -> bool {
    json.as_array().is_some_and(|items| !items.is_empty())
}

fn expression(face: &GltfFace, name: &str, json: &Value, decoder: &mut Decoder) -> Result<Expression> {
    let mesh_of = |bind: &Value| face.nodes.binary_search(&index(&bind["node"])?).ok();
    Ok(Expression {
        name: name.to_owned(),
        binds: binds(face, (&json["morphTargetBinds"], 1.0), mesh_of, decoder)?,
        changes_materials: has_items(&json["materialColorBinds"]) || has_items(&json["textureTransformBinds"]),
        is_binary: json["isBinary"] == true,
        overrides: ["overrideBlink", "overrideLookAt", "overrideMouth"].map(|key| match json[key].as_str() {
            Some("block") => Override::Block,
            Some("blend") => Override::Blend,
            _ => Override::None,
        }),
    })
}

fn old_expression(root: &Root, face: &GltfFace, json: &Value, decoder: &mut Decoder) -> Result<Expression> {
    let mesh_of = |bind: &Value| face.nodes.iter().position(|&node| root.nodes[node].mesh == index(&bind["mesh"]));
    let preset = OLD_PRESETS.iter().find(|(old, _)| json["presetName"] == *old).map(|(_, new)| *new);
    Ok(Expression {
        name: preset.or(json["name"].as_str()).unwrap_or_default().to_owned(),
        binds: binds(face, (&json["binds"], 100.0), mesh_of, decoder)?,
        changes_materials: has_items(&json["materialValues"]),
        is_binary: json["isBinary"] == true,
        overrides: Default::default(),
    })
}

fn look_at(json: &Value, [kind, input, output]: [&str; 3], maps: [&str; 4]) -> Option<LookAt> {
    let is_by_expression = matches!(json.as_object()?.get(kind)?.as_str()?, "expression" | "BlendShape");
    let [inner, outer, down, up] = maps.map(|map| RangeMap {
        most_degrees: number(&json[map][input]).unwrap_or(90.0),
        most_output: number(&json[map][output]).unwrap_or(if is_by_expression { 1.0 } else { 10.0 }),
    });
    Some(LookAt { is_by_expression, inner, outer, down, up })
}
