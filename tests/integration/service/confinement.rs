//! Who may ask, and what an upload can reach.

use std::io::{Cursor, ErrorKind};
use std::net::TcpListener;

use serde_json::{Value, json};

use super::client::{Form, MULTIPART, Server, nothing_is_left, zipped};
use crate::support::{Sandbox, bvh};

#[test]
fn a_server_that_would_be_open_does_not_start() {
    let sandbox = Sandbox::new();
    let serve = |flags: &str| {
        let mut command = sandbox.command(&format!("serve --data data {flags}"));
        crate::support::Ran::of(command.env_remove("RIGSHIFT_TOKEN")).exits(2)
    };
    serve("--listen 0.0.0.0:0").complains("needs a bearer token");
    serve("--listen 127.0.0.1:0 --token=").complains("the token must be");
    serve("--listen 127.0.0.1:0 --limit outside_files=true").complains("outside_files");
    assert!(sandbox.run("serve --help").stdout.contains("[default: 127.0.0.1:"));
}

#[test]
fn a_token_guards_every_job_and_its_cookie_opens_only_links() {
    let sandbox = Sandbox::with_clips(0);
    let server = Server::start(&sandbox, "--token sesame");
    let (token, form) = (("authorization", "Bearer sesame"), Form::new(&sandbox, 1));
    server.post(&form).refuses(401, "Bearer");
    let accepted = server.try_ask("POST", "/v1/jobs", &[token, ("content-type", MULTIPART)], &form.bytes());
    let path = accepted.unwrap().is(202).job_path();
    server.ask("GET", &format!("{path}/events"), &[token]).is(200);

    let list = server.ask("GET", "/v1/jobs", &[token, ("host", "farm.test")]).is(200);
    let cookie = ("cookie", list.header("set-cookie").split(';').next().unwrap());
    let of_job = |rest: &str| format!("{path}{rest}");
    let links = ["/result", "/report/", "/report/data/clips.js"].map(of_job);
    let others = [path.clone(), of_job("/events"), "/v1/jobs".to_owned(), "/metrics".to_owned()];
    for route in links.iter().chain(&others) {
        for wrong in [&[][..], &[("authorization", "Bearer sesam")], &[("cookie", "rigshift-0=sesame")]] {
            server.ask("GET", route, wrong).refuses(401, "Bearer");
        }
        server.ask("GET", route, &[cookie]).is(if links.contains(route) { 200 } else { 401 });
    }
    server.ask("DELETE", &path, &[cookie]).is(401);
    for open in ["/", "/healthz"] {
        server.get(open).is(200);
    }
    assert!(!String::from_utf8(sandbox.read("log")).unwrap().contains("sesame"));
}

#[test]
fn pages_on_other_origins_are_refused() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, "");
    let own = format!("http://{}", server.0);
    for (method, route) in [("GET", "/v1/jobs"), ("POST", "/v1/jobs"), ("OPTIONS", "/v1/jobs"), ("GET", "/")] {
        for origin in ["http://other.test", "null", "http://127.0.0.1:1"] {
            let reply = server.ask(method, route, &[("origin", origin)]).refuses(403, "other origins");
            assert!(!reply.headers.contains_key("access-control-allow-origin"));
        }
        server.ask(method, route, &[("sec-fetch-site", "same-site"), ("sec-fetch-dest", "script")]).is(403);
        // After DNS rebinding, a page is on the same origin as far as its browser knows.
        for name in ["other.test", "localhost.other.test", "127.0.0.1.other.test"] {
            let headers = [("host", name), ("origin", &format!("http://{name}"))];
            server.ask(method, route, &headers).refuses(403, "localhost");
        }
    }
    server.ask("GET", "/v1/jobs", &[("origin", &own), ("sec-fetch-site", "same-origin")]).is(200);
    server.ask("GET", "/v1/jobs", &[("host", "[::1]:9000")]).is(200);
    let linked = server.ask("GET", "/", &[("sec-fetch-site", "cross-site"), ("sec-fetch-dest", "document")]).is(200);
    assert!(linked.header("content-security-policy").contains("frame-ancestors 'none'"));
}

#[test]
fn no_name_leads_outside_the_job() {
    let sandbox = Sandbox::with_clips(0);
    let server = Server::start(&sandbox, "");
    let absolute = sandbox.path("escaped.bvh");
    for name in ["../../../../escaped.bvh", "a/../../escaped.bvh", "..\\escaped.bvh", absolute.to_str().unwrap()] {
        for part in ["target", "clips", "files", "profile"] {
            server.post(&Form::default().file(part, name, "x")).refuses(400, "outside the job");
        }
        let archive = zipped(&[(name, b"x")]);
        server.post(&Form::new(&sandbox, 1).file("clips", "a.zip", archive)).refuses(400, "outside the job");
    }
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    archive.add_symlink("a.glb", "../../../../other.glb", zip::write::SimpleFileOptions::default()).unwrap();
    let archive = archive.finish().unwrap().into_inner();
    server.post(&Form::new(&sandbox, 1).file("clips", "a.zip", archive)).refuses(400, "is a link");
    nothing_is_left(&sandbox);
    assert!(!sandbox.names("").iter().any(|name| name.contains("escaped")));

    let path = server.submit(&Form::new(&sandbox, 1).settings(r#"{"judge": true}"#));
    server.ends(&path, "done");
    for name in ["..%2F..%2F..%2Fjobs.sqlite", "../../../jobs.sqlite"] {
        server.get(&format!("{path}/report/{name}")).refuses(400, "outside the job");
    }
    server.get("/v1/jobs/..%2F..%2Fdata/result").refuses(404, "no such job");
}

#[test]
fn settings_name_only_uploaded_files_and_set_no_limits() {
    let sandbox = Sandbox::with_clips(0);
    let server = Server::start(&sandbox, "");
    let (good, absolute) = (Form::new(&sandbox, 1), sandbox.path("other.glb"));
    let with = |settings: Value| server.post(&good.clone().settings(&settings.to_string()));
    for file in ["../../../../other.glb", absolute.to_str().unwrap()] {
        for key in ["provider_rig", "retargeter", "source_rest", "target_rest", "hand_pose"] {
            with(json!({ key: file })).refuses(400, "outside the job");
            with(json!({ "clips": [{ "match": "*", key: file }] })).refuses(400, "outside the job");
            let profile = format!("{key} = '{file}'");
            server.post(&good.clone().file("profile", "p.toml", profile)).refuses(400, "outside the job");
        }
        with(json!({ "target": file })).refuses(400, "`target`");
        for key in ["source_rig", "target_rig"] {
            let form = good.clone().file("files", "r.toml", format!("{key} = '{file}'"));
            server.post(&form.settings(r#"{"route": "ik", "retargeter": "r.toml"}"#)).refuses(400, "outside the job");
        }
    }
    // This one lies in the server's working folder.
    with(json!({ "source_rest": "other.glb" })).refuses(400, "was not uploaded");
    with(json!({ "limits": { "outside_files": true } })).refuses(400, "`limits`");
    server.post(&good.clone().file("profile", "p.toml", "limits.frames = 9000000")).refuses(400, "`limits`");

    let form = good.file("files", "rest.bvh", bvh(1, 0)).settings(r#"{"source_rest": "rest.bvh"}"#);
    server.ends(&server.submit(&form), "done");
}

#[test]
fn a_gltf_reaches_only_what_came_with_it() {
    let sandbox = Sandbox::with_clips(1);
    sandbox.run("run clips --target hero.glb --out out").exits(0);
    let glb = sandbox.read("out/walk0.glb");
    let json_end = 20 + u32::from_le_bytes(glb[12..16].try_into().unwrap()) as usize;
    let (mut gltf, keys): (Value, _) = (serde_json::from_slice(&glb[20..json_end]).unwrap(), &glb[json_end + 8..]);
    sandbox.write("keys.bin", keys);
    let bait = TcpListener::bind("127.0.0.1:0").unwrap();
    bait.set_nonblocking(true).unwrap();

    let absolute = sandbox.path("keys.bin").display().to_string();
    let (file, http) = (format!("file://{absolute}"), format!("http://{}/keys.bin", bait.local_addr().unwrap()));
    let uris = ["keys.bin", "../../../../keys.bin", "..%2F..%2F..%2F..%2Fkeys.bin", &absolute, &file, &http];
    let mut form = Form::new(&sandbox, 0).file("clips", "keys.bin", keys);
    for (number, uri) in uris.into_iter().enumerate() {
        gltf["buffers"][0]["uri"] = uri.into();
        form = form.file("clips", &format!("{number}.gltf"), gltf.to_string());
    }
    let server = Server::start(&sandbox, "");
    let path = server.submit(&form);
    assert_eq!(server.ends(&path, "done")["failed"], 5);
    assert_eq!(server.get(&format!("{path}/result")).unzipped().into_keys().collect::<Vec<_>>(), ["0.glb"]);
    assert_eq!(bait.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}
