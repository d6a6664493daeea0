//! `rigshift run`: which files are taken, what the outputs are called, and the exit status.

use rigshift::Asset;

use crate::support::{Sandbox, bvh};

pub fn clip_names(sandbox: &Sandbox, file: &str) -> Vec<String> {
    Asset::load(sandbox.path(file)).unwrap().clips().iter().map(|clip| clip.name().to_owned()).collect()
}

/// `pack.glb`, with the clips `walk0` and `walk1`.
fn with_pack() -> Sandbox {
    let sandbox = Sandbox::with_clips(2);
    sandbox.run("run clips --target other.glb --out pack.glb").exits(0);
    sandbox
}

#[test]
fn a_broken_clip_fails_alone() {
    let sandbox = Sandbox::with_clips(3);
    sandbox.write("clips/walk1.bvh", &bvh(12, 1)[..300]);
    let ran = sandbox.run("run clips --target hero.glb --out out --json").exits(1).complains("walk1.bvh");
    assert_eq!(sandbox.names("out"), ["walk0.glb", "walk2.glb"]);
    assert_eq!(ran.sources("failed"), ["clips/walk1.bvh"]);
    let events = ran.json();
    let (summary, clips) = events.split_last().unwrap();
    assert_eq!((&summary["event"], &summary["done"], &summary["failed"]), (&"summary".into(), &2.into(), &1.into()));
    assert_eq!(clips.len(), 3);
    for clip in clips {
        match clip["output"].as_str() {
            Some(output) => assert!(sandbox.path(output).is_file() && clip["frames"] == 12),
            None => assert!(clip["error"].as_str().unwrap().contains("walk1.bvh")),
        }
    }
}

#[test]
fn a_result_does_not_depend_on_the_other_clips() {
    let sandbox = Sandbox::with_clips(2);
    sandbox.write("again/walk0.bvh", sandbox.read("clips/walk0.bvh"));
    sandbox.run("run clips/walk0.bvh --target hero.glb --out alone").exits(0);
    sandbox.run("run clips again --target hero.glb --out out").exits(0);
    assert_eq!(sandbox.names("out"), ["again/walk0.glb", "clips/walk0.glb", "walk1.glb"]);
    assert!(sandbox.read("out/clips/walk0.glb") == sandbox.read("alone/walk0.glb"));
    assert!(sandbox.read("out/again/walk0.glb") == sandbox.read("alone/walk0.glb"));
    assert_eq!(clip_names(&sandbox, "alone/walk0.glb"), ["walk0"]);
}

#[test]
fn a_file_that_is_named_twice_is_done_once() {
    let sandbox = Sandbox::with_clips(2);
    let ran = sandbox.run("run clips/walk0.bvh clips ./clips/walk0.bvh --target hero.glb --out out --json").exits(0);
    assert_eq!(ran.sources("done"), ["clips/walk0.bvh", "clips/walk1.bvh"]);
}

#[test]
fn folders_are_mirrored_and_what_is_not_a_clip_is_passed_over() {
    let sandbox = Sandbox::with_clips(1);
    sandbox.write("clips/歩く/v1.2 final.BVH", bvh(12, 1));
    sandbox.write("clips/character.glb", sandbox.read("other.glb"));
    for junk in ["notes.txt", "._walk0.bvh", ".draft.bvh", ".git/old.bvh"] {
        sandbox.write(&format!("clips/{junk}"), "junk");
    }
    for _ in 0..2 {
        let ran = sandbox.run("run clips --target hero.glb --out clips/out --force --json").exits(0);
        assert_eq!(sandbox.names("clips/out"), ["walk0.glb", "歩く/v1.2 final.glb"]);
        assert_eq!(ran.sources("skipped"), ["clips/.draft.bvh", "clips/character.glb"]);
        ran.complains("character.glb: it has a skeleton but no animation");
    }
    for named in ["character.glb", "notes.txt"] {
        sandbox.run(&format!("run clips/{named} --target hero.glb --out out")).exits(1).complains(named);
    }
}

#[test]
fn motion_in_a_format_that_cannot_be_read_gets_a_note() {
    let sandbox = Sandbox::with_clips(1);
    for name in ["clips/walk0.C3D", "clips/old/01.amc", "clips/notes.txt", "scenes/walk.blend"] {
        sandbox.write(name, "junk");
    }
    let ran = sandbox.run("run clips --target hero.glb --out out --json").exits(0);
    assert_eq!(ran.sources("skipped"), ["clips/old/01.amc", "clips/walk0.C3D"]);
    ran.complains("walk0.C3D: C3D files cannot be read");
    assert_eq!(sandbox.names("out"), ["walk0.glb"]);
    sandbox.run("run scenes --target hero.glb --out out").exits(2).complains("walk.blend: Blender files cannot");
}

#[test]
fn one_file_holds_the_character_with_every_clip() {
    let sandbox = with_pack();
    assert_eq!(clip_names(&sandbox, "pack.glb"), ["walk0", "walk1"]);
    let has_mesh = |file| sandbox.read(file).windows(8).any(|word| word == b"\"meshes\"");
    sandbox.run("run clips pack.glb --target hero.glb --out all.glb").exits(0);
    assert_eq!(clip_names(&sandbox, "all.glb"), ["walk0", "walk1", "walk0_2", "walk1_2"]);
    sandbox.run("run clips --target hero.glb --out bare").exits(0);
    sandbox.run("run clips --target hero.glb --out full --with-mesh").exits(0);
    assert!(has_mesh("all.glb") && has_mesh("full/walk0.glb") && !has_mesh("bare/walk0.glb"));
}

#[test]
fn the_extension_of_one_file_is_its_format() {
    let sandbox = Sandbox::with_clips(2);
    sandbox.run("run clips/walk0.bvh --target hero.glb --out one.bvh").exits(0);
    assert!(sandbox.read("one.bvh").starts_with(b"HIERARCHY"));
    sandbox.run("run clips --target hero.glb --out two.bvh").exits(2).complains("one clip to a file");
    sandbox.run("run clips --target hero.glb --out two.glb --format fbx").exits(2).complains("fbx");
    assert!(!sandbox.path("two.bvh").exists() && !sandbox.path("two.glb").exists());
}

#[test]
fn a_source_with_several_clips_has_a_folder_that_they_cannot_leave() {
    let sandbox = with_pack();
    let mut pack = sandbox.read("pack.glb");
    let at = pack.windows(5).position(|word| word == b"walk1").unwrap();
    pack[at..at + 5].copy_from_slice(b"../xy");
    sandbox.write("pack.glb", pack);
    sandbox.run("run pack.glb --target hero.glb --out out").exits(0);
    assert_eq!(sandbox.names("out"), ["pack/_xy.glb", "pack/walk0.glb"]);
    assert_eq!(clip_names(&sandbox, "pack.glb")[1], "../xy");
}

#[test]
fn a_clip_is_chosen_by_its_name_or_its_take_s() {
    let sandbox = with_pack();
    sandbox.run("run pack.glb clips --clip walk1 --target hero.glb --out out").exits(0);
    assert_eq!(sandbox.names("out"), ["pack/walk1.glb", "walk1.glb"]);
    sandbox.write("renamed.glb", sandbox.read("out/walk1.glb"));
    sandbox.run("run renamed.glb --clip walk1 --target hero.glb --out take").exits(0);
    assert_eq!(sandbox.names("take"), ["renamed.glb"]);
    sandbox.run("run pack.glb --clip wakl1 --target hero.glb --out none").exits(2).complains("did you mean `walk1`");
}

#[test]
fn an_input_is_never_replaced() {
    let sandbox = with_pack();
    sandbox.run("run clips/walk0.bvh --target other.glb --out clips/jump.glb").exits(0);
    sandbox.write("hero.bvh", bvh(12, 5));
    let before = sandbox.contents("");
    for arguments in
        ["clips/jump.glb --out clips", "clips --out clips/jump.glb", "clips --out hero.glb", "hero.bvh --out ."]
    {
        sandbox.run(&format!("run {arguments} --target hero.glb")).exits(2).complains("is an input");
    }
    sandbox.run("run clips --out clips/ --target hero.glb").exits(2).complains("folder of their own");
    assert!(before.iter().all(|(name, bytes)| sandbox.read(name) == *bytes));
}

#[test]
fn inputs_that_share_a_name_are_told_apart() {
    let sandbox = Sandbox::with_clips(1);
    sandbox.run("run clips/walk0.bvh --target other.glb --out clips/walk0.glb").exits(0);
    sandbox.run("run clips --target hero.glb --out out").exits(0);
    assert_eq!(sandbox.names("out"), ["walk0_bvh.glb", "walk0_glb.glb"]);
}

#[test]
fn several_targets_give_what_separate_runs_give() {
    let sandbox = Sandbox::with_clips(2);
    sandbox.write("slow.toml", "target = \"hero.glb\"\nfps = 15\n");
    sandbox.write("fast.toml", "target = \"hero.glb\"\nfps = 60\n");
    sandbox.run("run clips --profile slow.toml --profile fast.toml --target other.glb --out out").exits(0);
    for (folder, flags) in [("slow", "hero.glb --fps 15"), ("fast", "hero.glb --fps 60"), ("other", "other.glb")] {
        sandbox.run(&format!("run clips --target {flags} --out {folder}")).exits(0);
        assert_eq!(sandbox.names(folder).len(), 2);
        assert!(sandbox.contents(folder) == sandbox.contents(&format!("out/{folder}")), "{folder}");
    }
}

#[test]
fn flags_override_a_profile() {
    let sandbox = Sandbox::with_clips(1);
    sandbox.write("any.toml", "fps = 60\nmirror = \"both\"\n");
    let frames = |flags: &str| -> Vec<_> {
        let ran = sandbox.run(&format!("run clips --profile any.toml --target hero.glb --out out --json {flags}"));
        ran.exits(0).json().iter().filter(|event| event["event"] == "clip").map(|clip| clip["frames"].clone()).collect()
    };
    assert_eq!(frames(""), [23, 23]);
    assert_eq!(sandbox.names("out"), ["walk0.glb", "walk0_mirrored.glb"]);
    assert_eq!(frames("--fps 30 --mirror=off"), [12]);
}

#[test]
fn a_wrong_call_writes_nothing() {
    let sandbox = Sandbox::with_clips(1);
    sandbox.write("typo.toml", "target = \"hero.glb\"\nfsp = 30\n");
    sandbox.write("empty/notes.txt", "");
    for (arguments, cause) in [
        ("clips --target missing.glb", "missing.glb"),
        ("missing.bvh --target hero.glb", "missing.bvh"),
        ("empty --target hero.glb", "there is no BVH"),
        ("clips", "--target"),
        ("clips --profile typo.toml", "did you mean `fps`"),
        ("clips --target hero.glb --fps 0", "above zero"),
        ("clips --target hero.glb --shard 0/2", "counted from 1"),
        ("clips --target hero.glb --limit frame=5", "did you mean `frames`"),
        ("clips --target hero.glb --format bvh --with-mesh", "animation only"),
    ] {
        sandbox.run(&format!("run {arguments} --out out")).exits(2).complains(cause);
        assert!(!sandbox.path("out").exists(), "{arguments}");
    }
    sandbox.run("run clips --target hero.glb --out out --limit frames=5").exits(1).complains("--limit frames=N");
}

#[test]
fn every_back_end_passes_verification() {
    let sandbox = Sandbox::with_clips(8);
    for backend in ["cpu", "gpu"] {
        let ran = sandbox.run(&format!("run clips --target hero.glb --out out --verify --json --backend {backend}"));
        let events = ran.exits(0).json();
        assert_eq!(events.len(), 9);
        assert!(events[..8].iter().all(|clip| clip["measures"]["parity_degrees"].as_f64().unwrap() < 0.01));
        assert!(events[8]["backend"].as_str().unwrap().starts_with(backend));
    }
}
