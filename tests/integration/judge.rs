//! `judge`, and `run --judge`.

use std::fs;

use crate::support::{DEMO, Sandbox};

/// With the demo's ordinary character as `hero.glb`, and its `jump` and `wave` in `clips`.
pub fn studio() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("hero.glb", fs::read(DEMO.join("characters/ordinary.glb")).unwrap());
    for (clip, from) in [("clips/jump.glb", "out/ordinary/jump.glb"), ("clips/wave.glb", "clips/wave.glb")] {
        sandbox.write(clip, fs::read(DEMO.join(from)).unwrap());
    }
    sandbox
}

#[test]
fn a_clip_that_misses_a_gate_is_set_apart_until_it_passes() {
    let (sandbox, run) = (studio(), "run clips --target hero.glb --out out --json");
    let passed = sandbox.run(&format!("{run} --judge")).exits(0).json();
    let pop =
        |clip: &str| passed.iter().find(|event| event["clip"] == clip).unwrap()["measures"]["pop_cm"].as_f64().unwrap();
    assert!(pop("jump") > pop("wave"));
    let gate = format!("--gate pop_cm={}", pop("jump").midpoint(pop("wave")));
    // The second time, the verdicts come from the record.
    for _ in 0..2 {
        let ran = sandbox.run(&format!("{run} {gate}")).exits(1).complains("worst at frame");
        assert_eq!(ran.sources("failed"), ["clips/jump.glb"]);
        assert_eq!(ran.json().last().unwrap()["rejected"], 1);
        assert_eq!(sandbox.names("out"), ["rejected/jump.glb", "wave.glb"]);
    }
    sandbox.run(&format!("{run} --gate pop_cm=off")).exits(0);
    assert_eq!(sandbox.names("out"), ["jump.glb", "wave.glb"]);

    sandbox.run(&format!("run clips --target hero.glb --out one/all.glb {gate}")).exits(1);
    assert_eq!(sandbox.names("one"), ["all.glb", "rejected/all.glb"]);
}

#[test]
fn saved_clips_measure_as_they_did_in_their_run() {
    let sandbox = studio();
    for format in ["glb", "fbx", "bvh"] {
        let run = sandbox.run(&format!("run clips --target hero.glb --out {format} --format {format} --judge --json"));
        let judged = sandbox.run(&format!("judge {format} --target hero.glb --source clips --json")).exits(0).json();
        assert_eq!(judged.len(), 3);
        for first in run.exits(0).json().iter().filter(|event| event["event"] == "clip") {
            let again = judged.iter().find(|event| event["clip"] == first["clip"]).unwrap();
            for name in ["penetration_cm", "floor_cm", "skate_cm_per_second", "pose_degrees", "path_cm"] {
                let [a, b] = [first, again].map(|event| event["measures"][name].as_f64().unwrap());
                assert!((a - b).abs() < 0.1, "{format}: {name} is {a}, then {b}");
            }
        }
    }
}

#[test]
fn names_stay_text_in_csv_and_what_is_unmeasured_says_so() {
    let sandbox = studio();
    sandbox.write("=1+1,a.glb", sandbox.read("clips/jump.glb"));
    let csv = sandbox.run("judge =1+1,a.glb --target hero.glb --csv").exits(0).stdout;
    // Scripts count columns, so later measures come last.
    let header: Vec<&str> = csv.lines().next().unwrap().split(',').collect();
    assert_eq!(header[18..], ["reason", "jitter_cm", "knee_backwards_degrees", "elbow_backwards_degrees"]);
    let row = csv.lines().nth(1).unwrap();
    assert!(row.starts_with(r#""'=1+1,a.glb","'=1+1,a",passed,121,"#) && row.contains("unmeasured"), "{row}");
    sandbox.run("judge clips/jump.glb --target hero.glb --gate path_cm=5").exits(1).complains("no source was given");
}

#[test]
fn wrong_gates_and_clips_of_another_rig_are_refused() {
    let sandbox = studio();
    sandbox
        .run("run clips --target hero.glb --out out --gate penetraton=3")
        .exits(2)
        .complains("mean `penetration_cm`");
    sandbox.run("judge clips --target hero.glb --gate pop_cm").exits(2).complains("NAME=LIMIT");
    sandbox.run("judge clips/wave.glb --target hero.glb").exits(1).complains("not on the target's rig");
}
