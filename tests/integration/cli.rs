//! The commands other than `run`, and the command line's manners.

use std::process::Stdio;

use rigshift::Asset;

use crate::support::{Ran, Sandbox, demo_files};

#[test]
fn the_demo_puts_every_clip_on_every_character() {
    let (characters, clips) = (demo_files("characters"), demo_files("clips"));
    assert!(characters.len() >= 2 && clips.len() >= 2);
    for character in characters {
        let outputs = demo_files(&format!("out/{}", character.file_stem().unwrap().display()));
        assert_eq!(outputs.len(), clips.len());
        assert!(outputs.iter().all(|output| Asset::load(output).unwrap().clips()[0].frame_count() > 10));
    }
}

#[test]
fn run_and_plan_open_with_the_same_sentence() {
    let sandbox = Sandbox::with_clips(1);
    let run = sandbox.run("run clips --target hero.glb --out out").exits(0);
    let plan = sandbox.run("plan clips/walk0.bvh --target hero.glb").exits(0);
    for ran in [&run, &plan] {
        assert_eq!(ran.stdout.lines().next(), Some("Clips import straight onto hero.glb."));
    }
    assert_eq!(run.stdout.lines().count(), 2);
    assert!(plan.stdout.contains("LeftForeArm"));
}

#[test]
fn a_saved_plan_runs_from_any_folder() {
    let sandbox = Sandbox::with_clips(1);
    sandbox.run("plan clips/walk0.bvh --target hero.glb --fps 60 --save profiles/hero.toml").exits(0);
    let ran = sandbox.run("run clips --profile profiles/hero.toml --out out --json").exits(0);
    assert_eq!(ran.json()[0]["frames"], 23);
    sandbox.run("plan clips/walk0.bvh --target hero.glb --save hero.glb").exits(2).complains("is an input");
}

#[test]
fn plan_and_inspect_print_json_and_tell_a_bad_file_from_a_bad_call() {
    let sandbox = Sandbox::with_clips(1);
    sandbox.write("broken.bvh", "HIERARCHY");
    for command in ["inspect", "plan --target hero.glb"] {
        let json = sandbox.run(&format!("{command} clips/walk0.bvh --json")).exits(0).json();
        assert!(json.len() == 1 && json[0].to_string().contains("LeftForeArm"));
        sandbox.run(&format!("{command} broken.bvh")).exits(1).complains("broken.bvh");
        sandbox.run(&format!("{command} missing.bvh")).exits(2).complains("missing.bvh");
    }
}

#[test]
fn a_pipe_gets_no_colour_and_no_commands_from_names() {
    let sandbox = Sandbox::with_clips(1);
    let ran = Ran::of(sandbox.command("run clips --target hero.glb --out out --clip").arg("\x1b[2J")).exits(2);
    assert!(ran.stderr.contains("error: ") && !(ran.stdout + &ran.stderr).contains(['\x1b', '\r']));
    let coloured = |no_color| {
        let mut command = sandbox.command("inspect missing.bvh");
        Ran::of(command.env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color)).stderr.contains('\x1b')
    };
    assert!(coloured("") && !coloured("1"));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let sandbox = Sandbox::with_clips(3);
    for arguments in ["inspect hero.glb", "completions bash", "run clips --target hero.glb --out out --json"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = Ran::of(sandbox.command(arguments).stdout(Stdio::from(writer))).exits(0);
        assert!(!ran.stderr.contains("error"), "{}", ran.stderr);
    }
    assert_eq!(sandbox.names("out").len(), 3);
}

#[test]
fn help_has_examples_and_completions_know_the_flags() {
    let sandbox = Sandbox::new();
    for command in ["", "run", "plan", "inspect", "rig create", "demo"] {
        assert!(sandbox.run(&format!("{command} --help")).exits(0).stdout.contains("Example"), "{command}");
    }
    assert!(sandbox.run("completions fish").exits(0).stdout.contains("root-motion"));
}
