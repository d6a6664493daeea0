//! Reading keys and times.

use std::sync::Arc;

use super::*;
use crate::model::KeyTimes;

fn moved_along_x(interpolation: &str, times: &[f32], values: &[f32]) -> Asset {
    let mut file = File::chain();
    file.channel(0, "translation", interpolation, times, &values.iter().map(|&x| Vec3::X * x).collect::<Vec<_>>());
    file.load()
}

fn x_at(asset: &Asset, seconds: f64) -> f32 {
    local(asset, "hips", seconds).translation.x
}

#[test]
fn normalised_rotations_are_decoded() {
    fn decoded<T: Pod>(key: [T; 4], component_type: u32) -> Quat {
        let mut file = File::chain();
        let output = file.channel(0, "rotation", "LINEAR", &[0.0], &[key]);
        file.json["accessors"][output]["componentType"] = component_type.into();
        file.json["accessors"][output]["normalized"] = true.into();
        local(&file.load(), "hips", 0.0).rotation
    }
    assert_turned(decoded([0i16, 0, 23170, 23170], 5122), Quat::from_rotation_z(QUARTER));
    assert_turned(decoded([0u16, 0, 46340, 46340], 5123), Quat::from_rotation_z(QUARTER));
    assert_turned(decoded([0u8, 0, 180, 180], 5121), Quat::from_rotation_z(QUARTER));
    // The lowest value is -1 too, not a little beyond it.
    assert_turned(decoded([0i8, 0, -128, 127], 5120), Quat::from_rotation_z(-QUARTER));
}

#[test]
fn sparse_accessors_override_their_base_or_zeros() {
    let mut file = File::chain();
    let output = file.channel(0, "translation", "LINEAR", &[0.0, 1.0, 2.0], &[Vec3::X; 3]);
    let (indices, values) = (file.view(&[1]), file.view(cast_slice(&[Vec3::X * 5.0])));
    file.json["accessors"][output]["sparse"] = json!({"count": 1, "indices": {"bufferView": indices, "componentType": 5121}, "values": {"bufferView": values}});
    assert_eq!([0.0, 1.0, 2.0].map(|seconds| x_at(&file.load(), seconds)), [1.0, 5.0, 1.0]);
    file.json["accessors"][output].as_object_mut().unwrap().remove("bufferView");
    assert_eq!([0.0, 1.0, 2.0].map(|seconds| x_at(&file.load(), seconds)), [0.0, 5.0, 0.0]);
    file.binary[file.json["bufferViews"][indices]["byteOffset"].as_u64().unwrap() as usize] = 3;
    assert_says(&file.refusal(), ErrorKind::Malformed, "sets element 3");
}

#[test]
fn strided_keys_skip_their_gaps() {
    let mut file = File::chain();
    let output = file.channel(0, "translation", "LINEAR", &[0.0, 1.0], &[[1f32, 0.0, 0.0, 9.0], [2.0, 0.0, 0.0, 9.0]]);
    file.json["bufferViews"][output]["byteStride"] = 16.into();
    assert_near(local(&file.load(), "hips", 1.0).translation, Vec3::X * 2.0);
}

#[test]
fn meshopt_keys_are_decompressed() {
    let keys: Vec<Vec3> = (0..40).map(|key| Vec3::X * key as f32).collect();
    let times: Vec<f32> = (0..40).map(|key| key as f32).collect();
    for extension in ["EXT_meshopt_compression", "KHR_meshopt_compression"] {
        let mut file = File::chain();
        let output = file.channel(0, "translation", "LINEAR", &times, &[Vec3::ZERO; 40]);
        let encoded = file.view(&meshopt::encode_vertex_buffer(&keys).unwrap());
        let mut compressed = file.json["bufferViews"][encoded].clone();
        (compressed["byteStride"], compressed["count"], compressed["mode"]) =
            (12.into(), 40.into(), "ATTRIBUTES".into());
        let fallback = file.push("buffers", json!({"byteLength": 480, "extensions": {extension: {"fallback": true}}}));
        file.json["bufferViews"][output] =
            json!({"buffer": fallback, "byteLength": 480, "extensions": {extension: compressed}});
        file.json["extensionsRequired"] = json!([extension]);
        assert_eq!(x_at(&file.load(), 17.0), 17.0);
        assert_eq!(x_at(&read(&write(&file.load(), true, &[])), 17.0), 17.0);

        for (key, value) in [
            ("byteStride", json!(13)),
            ("mode", json!("TRIANGLES")),
            ("filter", json!("QUATERNION")),
            ("byteLength", json!(9)),
        ] {
            let mut damaged = file.clone();
            damaged.json["bufferViews"][output]["extensions"][extension][key] = value;
            assert_says(&damaged.refusal(), ErrorKind::Malformed, "meshopt");
        }
    }
}

#[test]
fn splines_use_their_tangents_and_give_unit_rotations() {
    assert_eq!(x_at(&moved_along_x("CUBICSPLINE", &[0.0, 2.0], &[0.0, 0.0, 1.0, 0.0, 1.0, 0.0]), 1.0), 0.75);
    let (mut file, flat) = (File::chain(), Quat::from_array([0.0; 4]));
    file.channel(
        0,
        "rotation",
        "CUBICSPLINE",
        &[0.0, 1.0],
        &[flat, Quat::IDENTITY, flat, flat, Quat::from_rotation_z(2.0), flat],
    );
    assert!(local(&file.load(), "hips", 0.5).rotation.abs_diff_eq(Quat::from_rotation_z(1.0), 1e-6));
}

#[test]
fn steps_hold_until_the_next_key() {
    let asset = moved_along_x("STEP", &[0.0, 1.0], &[0.0, 1.0]);
    assert_eq!([x_at(&asset, 0.99), x_at(&asset, 1.0)], [0.0, 1.0]);
}

#[test]
fn rotations_are_normalised_and_blend_the_short_way() {
    let mut file = File::chain();
    file.channel(0, "rotation", "LINEAR", &[0.0, 1.0], &[[0f32, 0.0, 0.0, 1.0], [0.0, 0.0, -2.0, -2.0]]);
    let halfway = local(&file.load(), "hips", 0.5).rotation;
    assert!(halfway.abs_diff_eq(Quat::from_xyzw(0.0, 0.0, 0.3827, 0.9239), 1e-4), "{halfway}");
}

#[test]
fn what_has_no_channel_keeps_its_node_transform() {
    assert_eq!(local(&moved_along_x("LINEAR", &[0.0, 1.0], &[0.0, 1.0]), "spine", 0.5).translation, Vec3::Y);
}

#[test]
fn a_clip_starts_at_its_earliest_key() {
    let asset = moved_along_x("LINEAR", &[1.0, 2.0, 3.0].map(|frame| frame / 30.0), &[5.0, 6.0, 7.0]);
    assert_eq!((asset.clips[0].frame_count(), asset.clips[0].rate(), x_at(&asset, 0.0)), (3, 30.0, 5.0));
}

#[test]
fn a_short_channel_holds_its_nearest_key() {
    let mut file = File::chain();
    file.channel(1, "scale", "LINEAR", &[0.0, 3.0], &[Vec3::ONE; 2]);
    file.channel(0, "translation", "LINEAR", &[1.0, 2.0], &[Vec3::X, Vec3::X * 2.0]);
    assert_eq!([0.0, 1.5, 3.0].map(|seconds| x_at(&file.load(), seconds)), [1.0, 1.5, 2.0]);
}

#[test]
fn equal_times_are_stored_once() {
    let mut file = File::chain();
    for node in 0..2 {
        file.channel(node, "translation", "LINEAR", &[0.0, 1.0], &[Vec3::X; 2]);
    }
    let asset = file.load();
    let timelines = [0, 1].map(|joint| &asset.clips[0].tracks()[joint].translation.as_ref().unwrap().timeline);
    assert!(matches!(timelines, [KeyTimes::Listed(a), KeyTimes::Listed(b)] if Arc::ptr_eq(a, b)));
}

#[test]
fn clips_have_names_and_events_and_move_a_joint() {
    let mut file = File::character();
    let mut unnamed = file.json["animations"][0].clone();
    (unnamed["name"], unnamed["extras"]) = ("".into(), json!({"events": [{"time": 0.5, "name": "step"}]}));
    let mut elsewhere = unnamed.clone();
    elsewhere["channels"] = json!([{"sampler": 0, "target": {"node": 3, "path": "rotation"}}, {"sampler": 0, "target": {"node": 0, "path": "weights"}}]);
    file.push("animations", elsewhere);
    file.push("animations", unnamed);
    let asset = file.load();
    assert_eq!(asset.clips.iter().map(Clip::name).collect::<Vec<_>>(), ["take", "animation_2"]);
    assert_eq!(asset.clips[1].events().unwrap()["events"][0]["name"], "step");
}

#[test]
fn a_pointer_to_a_transform_is_a_channel() {
    let mut file = File::chain();
    file.channel(0, "translation", "LINEAR", &[0.0], &[Vec3::X]);
    file.json["animations"][0]["channels"][0]["target"] =
        json!({"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": "/nodes/0/translation"}}});
    assert_eq!(x_at(&file.load(), 0.0), 1.0);
}

#[test]
fn text_as_people_save_it_reads_as_the_binary_does() {
    let file = File::character();
    let saved = format!("\u{feff}\r\n{}\r\n", file.embedded_text().replace('\n', "\r\n").replace("  ", "\t"));
    let text = Asset::from_bytes(saved.as_bytes(), "test.GLTF", &Limits::default()).unwrap();
    assert_eq!(text.clips[0].tracks(), file.load().clips[0].tracks());

    let padded = container::begin(&format!("{:4000}\0\0\0\0", file.json.to_string()), file.binary.len()).unwrap();
    assert_eq!(read(&[padded, file.binary].concat()).clips[0].tracks(), text.clips[0].tracks());
}
