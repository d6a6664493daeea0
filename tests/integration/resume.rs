//! Repeated, interrupted, concurrent and sharded runs.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::Value;

use crate::support::{Ran, Sandbox, bvh};

const RUN: &str = "run clips --target hero.glb --backend cpu --json --out";
/// Enough that their events overflow a pipe, so that a run whose events are not read cannot finish.
const MANY: usize = 300;

fn redone(sandbox: &Sandbox, flags: &str) -> Vec<String> {
    sandbox.run(&format!("{RUN} out {flags}")).exits(0).sources("done")
}

fn record(sandbox: &Sandbox) -> Vec<Value> {
    assert_eq!(sandbox.names("out/.rigshift"), ["lock", "record.jsonl"]);
    let text = String::from_utf8(sandbox.read("out/.rigshift/record.jsonl")).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// A library with long names, and its undisturbed outputs in `expected`.
fn library() -> Sandbox {
    let sandbox = Sandbox::with_clips(0);
    for take in 0..MANY {
        sandbox.write(&format!("clips/{take:0200}.bvh"), bvh(4, take));
    }
    sandbox.run(&format!("{RUN} expected")).exits(0);
    sandbox
}

/// A run that has written its first clip, and cannot finish until its stdout is read.
fn midway(sandbox: &Sandbox) -> Child {
    let mut run = sandbox.command(&format!("{RUN} out")).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::with_capacity(1, run.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    run
}

/// What is there is right, and the same command does the rest.
#[track_caller]
fn assert_can_be_finished(sandbox: &Sandbox) -> Ran {
    let expected = sandbox.contents("expected");
    assert!(sandbox.contents("out").iter().all(|(name, bytes)| expected.get(name) == Some(bytes)));
    let ran = sandbox.run(&format!("{RUN} out")).exits(0);
    assert!(sandbox.contents("out") == expected);
    assert_eq!(record(sandbox).len(), expected.len());
    ran
}

#[test]
fn a_repeat_redoes_just_what_changed() {
    let sandbox = Sandbox::with_clips(4);
    assert_eq!(redone(&sandbox, "").len(), 4);
    let first = sandbox.contents("out");
    sandbox.write("clips/walk3.bvh", sandbox.read("clips/walk3.bvh"));
    assert_eq!(sandbox.run(&format!("{RUN} out")).exits(0).sources("skipped").len(), 4);

    let mut damaged = first["walk1.glb"].clone();
    *damaged.last_mut().unwrap() ^= 1;
    sandbox.write("out/walk1.glb", damaged);
    fs::remove_file(sandbox.path("out/walk2.glb")).unwrap();
    assert_eq!(redone(&sandbox, ""), ["clips/walk1.bvh", "clips/walk2.bvh"]);
    assert_eq!(redone(&sandbox, "--force").len(), 4);
    assert!(sandbox.contents("out") == first);

    sandbox.write("clips/walk0.bvh", bvh(12, 0).replace("0 98 ", "0 97 "));
    assert_eq!(redone(&sandbox, ""), ["clips/walk0.bvh"]);
    assert_eq!(redone(&sandbox, "--fps 60").len(), 4);
    assert_eq!(redone(&sandbox, "--fps 60").len(), 0);
    sandbox.write("hero.glb", sandbox.read("other.glb"));
    assert_eq!(redone(&sandbox, "--fps 60").len(), 4);
}

#[test]
fn a_change_to_a_source_s_buffer_counts() {
    let sandbox = Sandbox::with_clips(1);
    sandbox.run("run clips --target other.glb --out made").exits(0);
    let glb = sandbox.read("made/walk0.glb");
    let json_end = 20 + u32::from_le_bytes(glb[12..16].try_into().unwrap()) as usize;
    let mut json: Value = serde_json::from_slice(&glb[20..json_end]).unwrap();
    json["buffers"][0]["uri"] = "data/split.bin".into();
    sandbox.write("clips/split.gltf", json.to_string());
    sandbox.write("clips/data/split.bin", &glb[json_end + 8..]);
    assert_eq!(redone(&sandbox, "").len(), 2);
    assert_eq!(redone(&sandbox, "").len(), 0);
    sandbox.write("clips/data/split.bin", [&glb[json_end + 8..], &[0; 4]].concat());
    assert_eq!(redone(&sandbox, ""), ["clips/split.gltf"]);
}

#[test]
fn the_record_lists_failures_and_they_fail_again() {
    let sandbox = Sandbox::with_clips(1);
    sandbox.write("clips/broken.bvh", "HIERARCHY");
    for _ in 0..2 {
        assert_eq!(sandbox.run(&format!("{RUN} out")).exits(1).sources("failed"), ["clips/broken.bvh"]);
        let mut listed: Vec<_> =
            record(&sandbox).iter().map(|line| format!("{} {}", line["version"], line["clips"][0]["status"])).collect();
        listed.sort();
        assert_eq!(listed, ["1 \"done\"", "1 \"failed\""]);
    }
}

#[test]
fn a_torn_record_costs_one_clip_and_a_newer_one_is_left_alone() {
    let sandbox = Sandbox::with_clips(3);
    redone(&sandbox, "");
    let whole = sandbox.read("out/.rigshift/record.jsonl");
    sandbox.write("out/.rigshift/record.jsonl", &whole[..whole.len() - 40]);
    assert_eq!(redone(&sandbox, "").len(), 1);
    assert_eq!(record(&sandbox).len(), 3);
    sandbox.write("out/.rigshift/record.jsonl", "{\"version\":2}\n");
    sandbox.run(&format!("{RUN} out")).exits(2).complains("newer rigshift");
    assert_eq!(record(&sandbox), [serde_json::json!({"version": 2})]);
}

#[test]
fn a_killed_run_is_finished_by_the_next() {
    let sandbox = library();
    let mut run = midway(&sandbox);
    run.kill().unwrap();
    run.wait().unwrap();
    sandbox.write("out/.rigshift/run-0-0.part", "half a file");
    let ran = assert_can_be_finished(&sandbox);
    assert!(!ran.sources("done").is_empty() && !ran.sources("skipped").is_empty());
}

#[cfg(unix)]
#[test]
fn an_interrupted_run_sums_up_and_is_finished_by_the_next() {
    let sandbox = library();
    let run = midway(&sandbox);
    Ran::of(std::process::Command::new("sh").args(["-c", &format!("kill -INT {}", run.id())])).exits(0);
    let ran = Ran::from(run.wait_with_output().unwrap()).exits(130).complains("run the same command again");
    let summary = ran.json().pop().unwrap();
    assert_eq!(summary["cancelled"], true);
    assert_eq!(summary["done"], assert_can_be_finished(&sandbox).sources("skipped").len());
}

/// A limit on the size of files makes a write stop partway and fail, as a full disk does.
#[cfg(unix)]
#[test]
fn a_full_disk_leaves_no_partial_file() {
    let sandbox = Sandbox::with_clips(2);
    sandbox.write("clips/long.bvh", bvh(1000, 0));
    sandbox.run(&format!("{RUN} expected")).exits(0);
    for (blocks, written) in [(0, 0), (1, 0), (128, 2)] {
        let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" {RUN} out");
        let mut shell = std::process::Command::new("sh");
        shell.current_dir(sandbox.path("")).args(["-c", &script, env!("CARGO_BIN_EXE_rigshift")]);
        Ran::of(&mut shell).exits(1).complains("long.glb: cannot be written");
        assert_eq!(sandbox.names("out").len(), written);
    }
    assert_eq!(assert_can_be_finished(&sandbox).sources("done"), ["clips/long.bvh"]);
}

#[test]
fn two_runs_share_a_folder() {
    let sandbox = library();
    for run in [midway(&sandbox), midway(&sandbox)] {
        Ran::from(run.wait_with_output().unwrap()).exits(0);
    }
    assert_eq!(assert_can_be_finished(&sandbox).sources("skipped").len(), MANY);
}

#[test]
fn shards_have_no_overlap_and_no_gap() {
    let sandbox = Sandbox::with_clips(20);
    sandbox.write("clips/WALK0.bvh", bvh(12, 50));
    let all = sandbox.run(&format!("{RUN} expected")).exits(0).sources("done");
    let start = |part| sandbox.command(&format!("{RUN} out --shard {part}/3")).stdout(Stdio::piped()).spawn().unwrap();
    let parts = [1, 2, 3].map(start).map(|run| Ran::from(run.wait_with_output().unwrap()).exits(0).sources("done"));
    let mut together = parts.concat();
    together.sort();
    assert!(together == all && parts.iter().all(|part| !part.is_empty()));
    assert_eq!(assert_can_be_finished(&sandbox).sources("skipped"), all);

    sandbox.write("clips/added.bvh", bvh(12, 60));
    assert_eq!(sandbox.run(&format!("{RUN} out --shard 2/3")).exits(0).sources("skipped"), parts[1]);
}
