//! Humanoid maps, and writing VRMA.

use super::super::VrmaWriter;
use super::*;
use crate::formats::TPose;

fn map(asset: &Asset) -> Vec<(&str, &str)> {
    asset.rig.humanoid.iter().map(|(bone, joint)| (bone.as_str(), asset.rig.skeleton().name(*joint))).collect()
}

#[test]
fn version_0_thumbs_take_their_version_1_names() {
    let mut file = File::chain();
    file.json["extensions"] = json!({"VRM": {"humanoid": {"humanBones": [
        {"bone": "leftThumbProximal", "node": 0}, {"bone": "leftThumbIntermediate", "node": 1},
        {"bone": "leftThumbDistal", "node": 2}, {"bone": "jaw", "node": -1},
    ]}}});
    let asset = file.load();
    assert_eq!(
        map(&asset),
        [("leftThumbMetacarpal", "hips"), ("leftThumbProximal", "spine"), ("leftThumbDistal", "head")]
    );
    assert!(asset.warnings.is_empty());
}

#[test]
fn a_map_makes_a_skeleton_without_a_skin() {
    for extension in ["VRMC_vrm", "VRMC_vrm_animation"] {
        let mut file = File::new(json!([
            {"name": "top", "children": [1]}, {"name": "a", "children": [2]}, {"name": "between", "children": [3]},
            {"name": "b"}, {"name": "lookAt", "children": [5]}, {"name": "happy"},
        ]));
        let bones = json!({"hips": {"node": 1}, "leftThumbProximal": {"node": 3}, "head": {"node": 99}});
        file.json["extensions"] = json!({extension: {"humanoid": {"humanBones": bones}}});
        let asset = file.load();
        assert_eq!(map(&asset), [("hips", "a"), ("leftThumbProximal", "b")]);
        assert_eq!(
            (names(&asset, JointKind::Container), names(&asset, JointKind::Bone)),
            (vec!["top"], vec!["a", "between", "b"])
        );
        assert!(asset.warnings.len() == 1 && asset.warnings[0].contains("`head`"));
    }
}

/// In centimetres and facing -Z, with a root, a joint between two bones, and a thigh that hangs from the spine.
fn written_vrma() -> (Asset, Mat4, Vec<u8>) {
    let turned = Quat::from_rotation_x(0.4).to_array();
    let mut file = File::new(json!([
        {"name": "Armature", "scale": [0.01, 0.01, 0.01], "children": [1]},
        {"name": "root", "children": [2]},
        {"name": "pelvis", "translation": [0, 90, 0], "rotation": turned, "children": [3]},
        {"name": "back", "translation": [0, 10, 0], "children": [4, 7, 8]},
        {"name": "between", "translation": [0, 20, 0], "children": [5]},
        {"name": "skull", "translation": [0, 20, 0], "rotation": turned, "children": [6]},
        {"name": "eye"}, {"name": "thigh", "translation": [-9, -10, 0]}, {"name": "fingertip"},
    ]));
    file.skin(&[1, 2, 3, 4, 5, 6, 7, 8], &[Mat4::IDENTITY; 8]);
    file.channel(1, "translation", "LINEAR", &[0.0, 1.0], &[Vec3::ZERO, Vec3::new(20.0, 0.0, -100.0)]);
    file.channel(1, "rotation", "LINEAR", &[0.0, 1.0], &[0.0, 1.0].map(Quat::from_rotation_y));
    file.channel(4, "rotation", "LINEAR", &[0.0, 1.0], &[0.0, 0.5].map(Quat::from_rotation_z));
    file.channel(6, "rotation", "LINEAR", &[0.0, 1.0], &[0.0, 0.5].map(Quat::from_rotation_y));
    let asset = file.load();
    let to_vrm_space = Mat4::from_translation(Vec3::Y * 0.05) * Mat4::from_rotation_y(2.0 * QUARTER);
    let bones = [("head", 5), ("leftEye", 6), ("leftUpperLeg", 7), ("leftIndexDistal", 8), ("spine", 3), ("hips", 2)];
    let bones = bones.map(|(name, joint)| (name.to_owned(), joint)).into();
    let writer = VrmaWriter::new(&asset, TPose { pose: asset.rest().clone(), to_vrm_space, bones }).unwrap();
    let bytes = writer.encode(&asset.clips[0]).unwrap();
    (asset, to_vrm_space, bytes)
}

#[test]
fn vrma_keeps_to_its_specification() {
    let bytes = written_vrma().2;
    let (json, back) = (File::from_glb(&bytes).json, read(&bytes));
    assert_eq!(json["extensionsUsed"], json!(["VRMC_vrm_animation"]));
    assert_eq!(json["extensions"]["VRMC_vrm_animation"]["specVersion"], "1.0");
    assert_eq!(map(&back), [("hips", "pelvis"), ("spine", "back"), ("leftUpperLeg", "thigh"), ("head", "skull")]);
    let skeleton = back.rig.skeleton();
    assert_eq!(skeleton.parent(skeleton.find("thigh").unwrap()), skeleton.find("pelvis"));
    assert_near(back.rest().locals()[0].translation, Vec3::Y * 0.95);
    for (joint, (tracks, rest)) in back.clips[0].tracks().iter().zip(back.rest().locals()).enumerate() {
        assert!(tracks.scale.is_none() && rest.scale == Vec3::ONE && tracks.translation.is_some() == (joint == 0));
    }
}

#[test]
fn what_moves_above_and_between_bones_reaches_them() {
    let (asset, to_vrm_space, bytes) = written_vrma();
    let back = read(&bytes);
    for joint in ["pelvis", "back", "thigh", "skull"] {
        let expected = Transform::from_matrix(to_vrm_space * model(&asset.clips[0], joint, 1.0));
        let found = Transform::from_matrix(model(&back.clips[0], joint, 1.0));
        assert_turned(found.rotation, expected.rotation);
        if joint != "skull" {
            assert_near(found.translation, expected.translation);
        }
    }
    assert_near(local(&back, "pelvis", 1.0).translation, Vec3::new(-0.2, 0.95, 1.0));
}
