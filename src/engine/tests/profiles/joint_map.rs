//! A saved joint map, uncommented.

use super::*;

fn uncommented(profile: &str) -> Settings {
    let settings = from_text(&profile.replace("\n# \"", "\n\""));
    assert!(settings.joints.len() > 10);
    settings
}

fn assert_changes_nothing(saved_from: &Asset, source: &Asset, target: &Asset, toml: &str) {
    let profile = saved_text(saved_from, target, settings(toml));
    let [plain, stated] =
        [from_text(&profile), uncommented(&profile)].map(|settings| with_notes(source, target, settings));
    assert!(stated.0.frames == plain.0.frames, "{toml}: {}°", stated.0.degrees_from(&plain.0));
    assert_eq!(stated.1, plain.1);
}

#[test]
fn it_changes_nothing_between_any_two_rigs() {
    let builds = [Build::ORDINARY, Build::LANKY, Build { spine_joints: 2, fingers: false, ..Build::STOCKY }];
    for (from, to) in builds.into_iter().flat_map(|from| builds.map(|to| (from, to))) {
        let (source, target) = (performing(from, Action::Wave, 0.5), character(to));
        for toml in ["", "route = 'ik'", "mirror = 'only'", "mirror = 'both'"] {
            assert_changes_nothing(&source, &source, &target, toml);
        }
    }
}

#[test]
fn it_changes_nothing_where_joints_share_a_name() {
    let shared = |asset: &Asset| renamed(asset, |_, name| if name.contains("_03_") { "tip" } else { name }.to_owned());
    let (source, target) = (performing(Build::LANKY, Action::Wave, 0.5), character(Build::LANKY));
    for (source, target) in [(&shared(&source), &target), (&source, &shared(&target))] {
        assert_changes_nothing(source, source, target, "");
    }
}

#[test]
fn it_changes_nothing_for_a_clip_that_poses_other_joints() {
    let target = character(Build { spine_joints: 3, ..Build::LANKY });
    let [plain, twisted] =
        ["hand_l", "lowerarm_twist_01_l"].map(|joint| posing(Build::LANKY, &[(joint, Quat::from_rotation_x(0.8))]));
    assert_changes_nothing(&plain, &twisted, &target, "");
    assert_changes_nothing(&twisted, &plain, &target, "");
}

#[test]
fn a_mode_makes_a_twist_joint_copy_its_one_source() {
    let source = posing(Build::ORDINARY, &[("LeftHand", Quat::from_rotation_x(1.5))]);
    let roll = |rule: &str| {
        let result =
            retarget(&source, &character(Build::LANKY), &format!("joints = {{ lowerarm_twist_01_l = {rule} }}"));
        degrees_between(result.rotation(0, "lowerarm_twist_01_l"), result.rotation(1, "lowerarm_twist_01_l"))
    };
    assert!(roll("'LeftForeArm'") > 20.0 && roll("{ source = 'LeftForeArm', mode = 'rotation' }") < 0.01);
}
