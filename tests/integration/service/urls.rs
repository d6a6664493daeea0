//! Nothing that a client sends makes the server use its own access to object storage.

use std::io::ErrorKind;
use std::net::TcpListener;

use serde_json::json;

use super::client::{Form, Server, zipped};
use crate::support::{Sandbox, bvh};

#[test]
fn a_job_cannot_reach_a_url() {
    let (sandbox, storage) = (Sandbox::with_clips(0), TcpListener::bind("127.0.0.1:0").unwrap());
    let endpoint = format!("http://{}", storage.local_addr().unwrap());
    let access = [
        ("AWS_ENDPOINT_URL", endpoint.as_str()),
        ("AWS_ENDPOINT_URL_S3", endpoint.as_str()),
        ("AWS_ALLOW_HTTP", "true"),
        ("AWS_ACCESS_KEY_ID", "test"),
        ("AWS_SECRET_ACCESS_KEY", "test"),
    ];
    let server = Server::start_with(&sandbox, "", &access);
    let (form, url) = (Form::new(&sandbox, 1), "s3://bucket/rig.bvh");
    // As a path, the URL could name a file that has been uploaded.
    let twin = form.clone().file("files", "s3:/bucket/rig.bvh", bvh(2, 0));
    let retargeter = format!("source_rig = '{url}'\ntarget_rig = '{url}'");
    let forms = [
        twin,
        form.clone().file("clips", url, bvh(2, 0)),
        form.clone().file("clips", "clips.zip", zipped(&[(url, b"HIERARCHY")])),
        Form::default().file("target", url, bvh(2, 0)).file("clips", "walk.bvh", bvh(2, 0)),
        form.clone().settings(&json!({ "source_rest": url }).to_string()),
        form.clone().settings(&json!({ "source_rest": format!("./{url}") }).to_string()),
        form.clone().settings(&json!({ "clips": [{ "match": "*", "face": url }] }).to_string()),
        form.clone().file("profile", "hero.toml", format!("provider_rig = '{url}'")),
        form.clone().file("files", "ik.toml", retargeter).settings(r#"{"retargeter": "ik.toml"}"#),
    ];
    for form in forms {
        server.post(&form).refuses(400, "is a URL, which is never fetched");
    }

    let gltf = |uri: &str| json!({ "asset": { "version": "2.0" }, "buffers": [{ "uri": uri, "byteLength": 4 }] });
    let naming = (form.file("clips", "plain.gltf", gltf(url).to_string()))
        .file("clips", "escaped.gltf", gltf(&url.replace(':', "%3A")).to_string())
        .file("clips", "shot.usda", format!("#usda 1.0\n(\nsubLayers = [@{url}@]\n)\n"));
    let job = server.wait_for(&server.submit(&naming), |job| job["finished"].is_string());
    assert_eq!(job["status"], "done", "{job}");

    storage.set_nonblocking(true).unwrap();
    assert_eq!(storage.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}
