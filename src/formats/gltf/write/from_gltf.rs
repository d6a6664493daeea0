//! The draft of a character that came as glTF.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::super::{GltfDocument, uri};
use super::draft::{Draft, inverted};
use crate::error::{Error, Result};
use crate::formats::Asset;
use crate::limits::Limits;
use crate::model::RestPose;

const NODE_KEYS_WITHOUT_MESH: [&str; 7] = ["name", "children", "matrix", "translation", "rotation", "scale", "extras"];
const MESHOPT_EXTENSIONS: [&str; 2] = ["EXT_meshopt_compression", "KHR_meshopt_compression"];
const IMAGE_SIGNATURES: [(&[u8], &str); 6] = [
    (b"\x89PNG", "image/png"),
    (b"\xff\xd8", "image/jpeg"),
    (b"RIFF", "image/webp"),
    (b"\xabKTX", "image/ktx2"),
    (b"DDS ", "image/vnd-ms.dds"),
    (b"\0\0\0", "image/avif"),
];

/// The whole file, with its buffers and images inside it.
pub(super) fn whole(character: &Asset, document: &GltfDocument, limits: &Limits) -> Result<Draft> {
    let mut draft = Draft { json: original(document)?, ..Draft::new(document.character.nodes.clone()) };
    merge_buffers(&mut draft, document)?;
    embed_images(&mut draft, document, &character.path, limits)?;
    if document.character.skins.is_empty() {
        add_rest_skin(&mut draft, document, character.rest());
    }
    Ok(draft)
}

/// The nodes and the skin alone.
pub(super) fn skeleton(character: &Asset, document: &GltfDocument, limits: &Limits) -> Result<Draft> {
    let (root, mut original) = (&document.root, original(document)?);
    let mut draft = Draft::new(document.character.nodes.clone());
    if let Some(copyright) = original.get("asset").and_then(|asset| asset.get("copyright")) {
        draft.json["asset"]["copyright"] = copyright.clone();
    }
    let mut nodes = original.shift_remove("nodes").unwrap_or_default();
    for node in objects(&mut nodes) {
        node.retain(|key, _| NODE_KEYS_WITHOUT_MESH.contains(&key.as_str()));
    }
    draft.json.insert("nodes".into(), nodes);

    let scene = root.scenes.get(root.scene.unwrap_or(0));
    let skeleton_roots = document.character.nodes.iter().map(|&node| document.tree.tops[node]);
    let shown = document.tree.marks(scene.iter().flat_map(|scene| scene.nodes.iter().copied()).chain(skeleton_roots));
    draft.set_scene(&document.tree.roots().filter(|&node| shown[node]).collect::<Vec<_>>());
    if let Some(name) = scene.and_then(|scene| scene.name.as_deref()) {
        draft.json["scenes"][0]["name"] = name.into();
    }

    let mut decoder = document.decoder(limits);
    for skin in document.character.covering_skins(root) {
        draft.push_skin(skin.name.as_deref(), &skin.joints, decoder.inverse_binds(skin)?.as_deref());
    }
    if document.character.skins.is_empty() {
        add_rest_skin(&mut draft, document, character.rest());
    }
    Ok(draft)
}

fn original(document: &GltfDocument) -> Result<Map<String, Value>> {
    serde_json::from_slice(&document.json)
        .map_err(|cause| Error::malformed(format!("the glTF's JSON is not valid: {cause}")))
}

fn objects(array: &mut Value) -> impl Iterator<Item = &mut Map<String, Value>> {
    array.as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut)
}

/// Without a skin, importers see no skeleton.
fn add_rest_skin(draft: &mut Draft, document: &GltfDocument, rest: &RestPose) {
    let joints = document.character.nodes.iter().zip(rest.model_matrices(&[]));
    let bones = joints.filter(|&(&node, _)| document.character.is_bone[node]);
    let (nodes, inverse_binds): (Vec<usize>, Vec<_>) = bones.map(|(&node, model)| (node, inverted(model))).unzip();
    draft.push_skin(None, &nodes, Some(&inverse_binds));
}

/// Joins all buffers that have data into the first, since a GLB holds only one.
fn merge_buffers(draft: &mut Draft, document: &GltfDocument) -> Result<()> {
    // The new index of each buffer, and where its data now starts.
    let mut moves: Vec<(usize, usize)> = Vec::new();
    for (buffer, data) in draft.take("buffers").into_iter().zip(&document.buffers) {
        let Value::Object(mut buffer) = buffer else { return Err(Error::malformed("a buffer is not a JSON object")) };
        buffer.shift_remove("uri");
        match data {
            Some(data) => {
                if draft.binary.is_empty() {
                    buffer.shift_remove("byteLength");
                    draft.buffer = buffer;
                }
                moves.push((0, draft.append(data)));
            }
            None => moves.push((1 + draft.push("buffers", buffer.into()), 0)),
        }
    }
    let repoint = |range: &mut Map<String, Value>| {
        let number = |key: &str| range.get(key).and_then(Value::as_u64);
        let offset = number("byteOffset").unwrap_or(0);
        let Some(&(buffer, start)) = number("buffer").and_then(|buffer| moves.get(buffer as usize)) else {
            return Err(Error::malformed("a buffer view refers to a buffer that the file does not have"));
        };
        range.insert("buffer".into(), buffer.into());
        if start > 0 {
            range.insert("byteOffset".into(), offset.saturating_add(start as u64).into());
        }
        Ok(())
    };
    for view in draft.json.get_mut("bufferViews").into_iter().flat_map(objects) {
        repoint(view)?;
        for name in MESHOPT_EXTENSIONS {
            if let Some(Value::Object(compressed)) = view.get_mut("extensions").and_then(|all| all.get_mut(name)) {
                repoint(compressed)?;
            }
        }
    }
    // With its fallback data left behind, the file can be read only through the extension.
    if document.root.buffers.iter().any(|buffer| buffer.is_fallback() && buffer.uri.is_some()) {
        let lists = |draft: &Draft, list: &str, name: &str| {
            draft.json.get(list).and_then(Value::as_array).is_some_and(|names| names.contains(&json!(name)))
        };
        for name in MESHOPT_EXTENSIONS {
            if lists(draft, "extensionsUsed", name) && !lists(draft, "extensionsRequired", name) {
                draft.push("extensionsRequired", name.into());
            }
        }
    }
    Ok(())
}

fn embed_images(draft: &mut Draft, document: &GltfDocument, path: &Path, limits: &Limits) -> Result<()> {
    let Some(mut images) = draft.json.shift_remove("images") else { return Ok(()) };
    for image in objects(&mut images) {
        let Some(Value::String(address)) = image.shift_remove("uri") else { continue };
        let bytes = document.image(&address, path, limits)?;
        limits.check_file_bytes((draft.binary.len() + bytes.len()) as u64)?;
        match IMAGE_SIGNATURES.iter().find(|(signature, _)| bytes.starts_with(signature)) {
            Some(&(_, media_type)) => drop(image.insert("mimeType".into(), media_type.into())),
            None if image.contains_key("mimeType") && !bytes.is_empty() => {}
            None => {
                let name = if uri::is_data(&address) { "in a data URI".into() } else { format!("`{address}`") };
                return Err(Error::unsupported(format!(
                    "the image {name} is in no format that glTF holds; save it as PNG"
                )));
            }
        }
        image.insert("bufferView".into(), draft.push_view(&bytes, None).into());
    }
    draft.json.insert("images".into(), images);
    Ok(())
}
