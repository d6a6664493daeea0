//! The humanoid map of a VRM 0.x, VRM 1.0 or VRMA file.

use std::collections::HashSet;

use serde_json::Value;

use super::json;
use super::schema::Root;

/// VRM 1.0 bone names with their nodes; each name and each node once.
pub(super) fn read(root: &Root, warnings: &mut Vec<String>) -> Vec<(String, usize)> {
    let extensions = &root.extensions;
    let Some(vrm) = [&extensions.vrma, &extensions.vrm1, &extensions.vrm0].into_iter().flatten().next() else {
        return Vec::new();
    };
    let stated: Vec<(String, &Value)> = match &vrm.humanoid["humanBones"] {
        Value::Object(bones) => bones.iter().map(|(name, bone)| (name.clone(), bone)).collect(),
        Value::Array(bones) => bones.iter().filter_map(|bone| Some((renamed(bone["bone"].as_str()?), bone))).collect(),
        _ => Vec::new(),
    };
    let (mut names, mut nodes) = (HashSet::new(), HashSet::new());
    let usable = |(name, bone): (String, &Value)| {
        // VRM 0.x marks a bone that the model lacks with -1.
        let node = json::index(&bone["node"])?;
        if node < root.nodes.len() && nodes.insert(node) && names.insert(name.clone()) {
            return Some((name, node));
        }
        warnings.push(format!("the humanoid map's `{name}` is ignored: node {node} is missing or already mapped"));
        None
    };
    stated.into_iter().filter_map(usable).collect()
}

/// A VRM 0.x bone's name in 1.0, where each of the thumb's names moved one joint out.
fn renamed(name: &str) -> String {
    name.replace("ThumbProximal", "ThumbMetacarpal").replace("ThumbIntermediate", "ThumbProximal")
}
