//! The other ways that valid glTF can be written.

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};

use super::*;

fn as_floats(value: &mut Value) {
    match value {
        Value::Number(number) => *value = number.as_f64().into(),
        Value::Array(items) => items.iter_mut().for_each(as_floats),
        Value::Object(members) => members.values_mut().for_each(as_floats),
        _ => {}
    }
}

#[test]
fn every_integer_may_have_a_fraction_of_zero_or_an_exponent() {
    let mut plain = File::character();
    plain.json["extensions"] = json!({"VRMC_vrm": {"humanoid": {"humanBones": {"hips": {"node": 0}}}}});
    let (mut all, mut only_the_map) = (plain.clone(), plain.clone());
    as_floats(&mut all.json);
    as_floats(&mut only_the_map.json["extensions"]);
    let text = all.embedded_text();
    assert!(text.contains(r#""count": 3.0"#) && text.contains("5126.0"));
    let (plain, limits) = (plain.load(), Limits::default());
    for asset in [all.load(), only_the_map.load(), read(text.replace("5126.0", "5.126E+3").as_bytes())] {
        assert_eq!((&asset.rig.humanoid, &asset.rig.bind), (&plain.rig.humanoid, &plain.rig.bind));
        assert_eq!(asset.clips[0].tracks(), plain.clips[0].tracks());
        assert_eq!(read(&write(&asset, true, &[])).mesh(&limits).unwrap(), plain.mesh(&limits).unwrap());
    }
    all.json["accessors"][0]["count"] = 2.5.into();
    assert_says(&all.refusal(), ErrorKind::Malformed, "`2.5`");
    let mut file = File::character();
    file.json["nodes"][0]["scale"] = json!([1.0, "big", 1.0]);
    assert_says(&file.refusal(), ErrorKind::Malformed, "at line 1");
}

#[test]
fn a_data_uri_may_be_percent_encoded_with_or_without_base64() {
    let file = File::character();
    let base64 =
        base64::prelude::BASE64_STANDARD.encode([&file.binary[..], &[0xfb; 4][..4 - file.binary.len() % 3]].concat());
    assert!(base64.contains('+') && base64.ends_with('='));
    for uri in [
        format!("data:application/gltf-buffer;BASE64,{}", percent_encode(base64.as_bytes(), NON_ALPHANUMERIC)),
        format!("data:application/octet-stream,{}", percent_encode(&file.binary, NON_ALPHANUMERIC)),
    ] {
        assert_eq!(read(file.text(&uri).as_bytes()).clips[0].tracks(), file.load().clips[0].tracks());
    }
}

#[test]
#[cfg(unix)]
fn a_colon_may_be_part_of_a_file_name() {
    let (folder, file) = (tempfile::tempdir().unwrap(), File::character());
    std::fs::write(folder.path().join("take:1.bin"), &file.binary).unwrap();
    for uri in ["take%3A1.bin", "./take:1.bin", "take:1.bin"] {
        let asset = Asset::from_bytes(file.text(uri).as_bytes(), folder.path().join("a.gltf"), &Limits::default());
        assert_eq!(asset.unwrap().clips[0].tracks(), file.load().clips[0].tracks());
    }
}
