//! `plan`, `inspect` and profiles, through the binary.

use crate::support::Sandbox;

#[test]
fn plan_opens_with_the_route_and_gives_every_decision() {
    let sandbox = Sandbox::with_clips(1);
    let plan = sandbox.run("plan clips/walk0.bvh --target hero.glb").exits(0).stdout;
    assert!(plan.starts_with("Clips import straight onto hero.glb.\n"), "{plan}");
    for heading in [
        "<- LeftForeArm",
        "Unmapped in the target",
        "Reference pose  the file's zero pose",
        "Up ",
        "Facing ",
        "Scale ",
        "Floor ",
    ] {
        assert!(plan.contains(heading), "no `{heading}` in: {plan}");
    }
    assert!(sandbox.names("").iter().all(|name| !name.starts_with("out")));
}

#[test]
fn a_saved_profile_runs_from_elsewhere_and_gives_the_same_clip() {
    let sandbox = Sandbox::with_clips(1);
    sandbox.write("settings/.keep", "");
    sandbox.run("plan clips/walk0.bvh --target hero.glb --save settings/hero.toml").exits(0);
    assert!(String::from_utf8(sandbox.read("settings/hero.toml")).unwrap().contains("target = \"../hero.glb\""));
    sandbox.run("run clips --profile settings/hero.toml --out saved").exits(0);
    sandbox.run("run clips --target hero.glb --out bare").exits(0);

    let [saved, bare] = ["saved/walk0.glb", "bare/walk0.glb"].map(|name| {
        let asset = rigshift::Asset::load(sandbox.path(name)).unwrap();
        let mut pose = asset.rest().pose();
        asset.clips()[0].sample(0.2, &mut pose).unwrap();
        asset.rest().model_matrices(pose.locals())
    });
    assert!(saved.iter().zip(bare).all(|(saved, bare)| saved.abs_diff_eq(bare, 1e-4)));
}

#[test]
fn a_wrong_profile_is_exit_2_with_a_suggestion() {
    let sandbox = Sandbox::with_clips(1);
    for (text, suggestion) in
        [("scael = 2", "`scale`"), ("[joints]\nhed = 'Head'", "did you mean"), ("up = 'yy'", "did you mean")]
    {
        sandbox.write("hero.toml", format!("target = 'hero.glb'\n{text}"));
        sandbox.run("run clips --profile hero.toml --out out").exits(2).complains(suggestion);
    }
    assert!(sandbox.names("out").is_empty());
}

#[test]
fn inspect_shows_the_tree_the_rest_poses_and_the_clips() {
    let shown = Sandbox::with_clips(1).run("inspect clips/walk0.bvh").exits(0).stdout;
    for line in [
        "\n  Hips  (pelvis)\n    LeftUpLeg  (left thigh)\n",
        "upright and symmetric",
        "centimetres",
        "walk0: 0.367 s, 12 frames at 30",
    ] {
        assert!(shown.contains(line), "no `{line}` in: {shown}");
    }
}
