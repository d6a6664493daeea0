//! The server is killed, stopped, or started on data that is not its own to use.

use std::io::Write;
use std::net::TcpStream;
use std::process::Command;

use super::client::{Form, SLOW, Server, eventually, rest_of};
use crate::support::Sandbox;

const CLIPS: usize = 150;

fn terminate(server: &Server) {
    assert!(Command::new("sh").arg("-c").arg(format!("kill {}", server.process.id())).status().unwrap().success());
    eventually(|| TcpStream::connect(&server.0).err());
}

fn database(sandbox: &Sandbox) -> rusqlite::Connection {
    rusqlite::Connection::open(sandbox.path("data/jobs.sqlite")).unwrap()
}

fn status_on_disk(sandbox: &Sandbox, path: &str) -> String {
    let id = path.rsplit('/').next().unwrap();
    database(sandbox).query_row("SELECT status FROM jobs WHERE id = ?", [id], |row| row.get(0)).unwrap()
}

#[test]
fn a_job_survives_a_kill_and_a_stop_with_the_same_result() {
    let sandbox = Sandbox::with_clips(0);
    let (server, form) = (Server::start(&sandbox, ""), Form::new(&sandbox, CLIPS).settings(SLOW));
    let undisturbed = server.submit(&form);
    let expected = server.ends(&undisturbed, "done");
    let path = server.submit(&form);
    let mut half_uploaded = server.begin_upload("content-length: 90000000");
    half_uploaded.write_all(&form.bytes()[..5000]).unwrap();
    server.wait_for(&path, |job| job["files_done"] != 0);
    drop(server);
    assert_eq!(status_on_disk(&sandbox, &path), "running");
    sandbox.write("data/jobs/notes.txt", "not the server's");
    sandbox.write("data/jobs/00000000-0000-4000-8000-000000000000/clips/a.bvh", "never accepted");

    let mut server = Server::start(&sandbox, "--drain 0s");
    assert_eq!(["scratch", "jobs"].map(|name| sandbox.path("data").join(name).read_dir().unwrap().count()), [0, 3]);
    terminate(&server);
    assert!(server.process.wait().unwrap().success());
    assert_eq!(status_on_disk(&sandbox, &path), "queued");

    let server = Server::start(&sandbox, "");
    let job = server.ends(&path, "done");
    assert!(["done", "failed", "passed_over", "frames"].iter().all(|key| job[key] == expected[key]), "{job}");
    assert_eq!(job["clips"].as_array().unwrap().len(), CLIPS);
    let result = |path: &str| server.get(&format!("{path}/result")).is(200).body;
    assert!(result(&path) == result(&undisturbed));
}

#[test]
fn sigterm_lets_running_jobs_and_uploads_finish() {
    let sandbox = Sandbox::with_clips(0);
    let mut server = Server::start(&sandbox, "--drain 2m");
    let body = Form::new(&sandbox, 1).bytes();
    let mut upload = server.begin_upload(&format!("content-length: {}", body.len()));
    eventually(|| sandbox.path("data/scratch").read_dir().unwrap().flatten().next());
    let path = server.submit(&Form::new(&sandbox, CLIPS / 2).settings(SLOW));
    let events = server.send(&format!("GET {path}/events HTTP/1.1\r\nhost: localhost\r\n\r\n"));
    events.peek(&mut [0]).unwrap();
    server.wait_for(&path, |job| job["status"] != "queued");
    terminate(&server);

    upload.write_all(&body).unwrap();
    let answer = rest_of(upload);
    assert!(answer.starts_with("HTTP/1.1 202"), "{answer}");
    let told = rest_of(events);
    assert!(told.contains(r#""event":"progress""#) && told.contains(r#""event":"status","status":"done""#));
    assert!(server.process.wait().unwrap().success());
    let late = answer.lines().find_map(|line| line.strip_prefix("location: ")).unwrap();
    assert_eq!([&path, late].map(|path| status_on_disk(&sandbox, path)), ["done", "queued"]);
    Server::start(&sandbox, "").ends(late, "done");
}

#[test]
fn a_job_that_the_server_keeps_dying_on_is_given_up() {
    let sandbox = Sandbox::with_clips(0);
    let path = Server::start(&sandbox, "").submit(&Form::new(&sandbox, 1));
    database(&sandbox).execute("UPDATE jobs SET status = 'running', finished = NULL, crashes = 9", []).unwrap();
    assert!(Server::start(&sandbox, "").ends(&path, "failed")["error"].as_str().unwrap().contains("died 10 times"));
}

#[test]
fn data_that_is_in_use_or_newer_is_refused() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, "");
    sandbox.run("serve --listen 127.0.0.1:0 --data data").exits(2).complains("another `rigshift serve`");
    sandbox.run(&format!("serve --listen {} --data more", server.0)).exits(2).complains("cannot listen on");
    drop(server);
    database(&sandbox).execute_batch("PRAGMA user_version = 2").unwrap();
    sandbox.run("serve --listen 127.0.0.1:0 --data data").exits(2).complains("schema version 2");
}
