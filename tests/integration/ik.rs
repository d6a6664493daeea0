//! The IK route's files, through the binary.

use crate::support::Sandbox;

#[test]
fn a_rig_made_from_any_skeleton_takes_its_clips_and_refuses_others() {
    let sandbox = Sandbox::with_clips(2);
    sandbox.run("rig create --from clips/walk0.bvh --target hero.glb --out rig").exits(0);
    let ran = sandbox.run("run clips --profile rig/profile.toml --out out").exits(0);
    assert!(
        (ran.stdout + &ran.stderr).contains("Clips arrive on provider.glb, then go through fk.toml onto hero.glb.")
    );
    assert_eq!(sandbox.names("out"), ["walk0.glb", "walk1.glb"]);

    sandbox.run("rig create soma --target hero.glb --out soma").exits(0);
    sandbox
        .run("run clips --profile soma/profile.toml --out misfits")
        .exits(1)
        .complains("does not fit the provider rig");
}

#[test]
fn a_route_that_stops_short_or_an_empty_stack_is_exit_2_before_any_work() {
    let sandbox = Sandbox::with_clips(1);
    sandbox.run("rig create soma --target hero.glb --out rig").exits(0);
    sandbox.write("rig/short.toml", "target = '../hero.glb'\nprovider_rig = 'soma.glb'");
    sandbox.run("run clips --profile rig/short.toml --out out").exits(2).complains("a route that stops short");
    sandbox.write("rig/fk.toml", "version = 1");
    sandbox
        .run("run clips --profile rig/profile.toml --out out")
        .exits(2)
        .complains("fk.toml: the stack of ops is empty");
    assert!(sandbox.names("out").is_empty());
}
