//! The ways in which a retarget goes wrong and says nothing.

use std::f32::consts::FRAC_PI_2;

use super::*;
use crate::demo::JointAxes;
use crate::engine::inspect;

/// Four legs under a level back, with a tail.
pub(super) fn dog(prefix: &str, size: f32) -> Asset {
    let mut joints = vec![
        ("hips".to_owned(), None, Vec3::Y),
        ("back".to_owned(), Some(0), Vec3::Z * 0.6),
        ("chest".to_owned(), Some(1), Vec3::Z * 0.6),
    ];
    let mut chain = |name: &str, mut parent: usize, offsets: &[Vec3]| {
        for (number, offset) in offsets.iter().enumerate() {
            joints.push((format!("{name}{number}"), Some(parent), *offset));
            parent = joints.len() - 1;
        }
    };
    chain("tail", 0, &[Vec3::NEG_Z * 0.3; 3]);
    chain("neck", 2, &[Vec3::new(0.0, 0.2, 0.2); 2]);
    for (name, parent, x) in [("hind_l", 0, 0.2), ("hind_r", 0, -0.2), ("fore_l", 2, 0.2), ("fore_r", 2, -0.2)] {
        chain(
            name,
            parent,
            &[Vec3::X * x, Vec3::new(0.0, -0.45, 0.05), Vec3::new(0.0, -0.45, -0.05), Vec3::new(0.0, -0.1, 0.1)],
        );
    }
    let skeleton =
        Skeleton::new(joints.iter().map(|(name, parent, _)| Joint::new(format!("{prefix}{name}"), *parent)).collect())
            .unwrap();
    let rest = RestPose::new(
        skeleton,
        joints.iter().map(|joint| crate::Transform::new(joint.2 * size, Quat::IDENTITY)).collect(),
    )
    .unwrap();
    let mut frames = rest.locals().repeat(2);
    frames[joints.len()].translation.z += size;
    frames[joints.len() + 3].rotation = Quat::from_rotation_y(0.5);
    let wag = Clip::from_frames("wag", &rest, 30.0, &frames).unwrap();
    Asset::new("dog.glb".as_ref(), Rig::new(rest), vec![wag], Document::Plain(None))
}

#[test]
fn a_yaw_on_the_pelvis_turns_neither_torso_nor_head() {
    let (source, target) = (performing(Build::ORDINARY, Action::Wave, 1.0), character(Build::LANKY));
    let skeleton = source.rig.skeleton().clone();
    let yawed = reposed(&source, |_, pose| pose.rotate(&skeleton, 0, Quat::from_rotation_y(FRAC_PI_2)));
    let result = retarget(&yawed, &target, "");
    assert!(result.degrees_from(&retarget(&source, &target, "")) < 0.05);
    for joint in ["pelvis", "spine_05", "head"] {
        assert!(degrees_apart(result.rotation(0, joint) * Vec3::Z, Vec3::Z) < 10.0, "{joint}");
    }
}

#[test]
fn only_the_sources_reference_is_adjusted() {
    let target = character(Build::LANKY);
    let held_still = Asset {
        clips: vec![Clip::from_frames("rest", target.rest(), 30.0, target.rest().locals()).unwrap()],
        ..target.clone()
    };
    let skeleton = target.rig.skeleton().clone();
    let source = reposed(&held_still, |frame, pose| {
        if frame.is_none() {
            pose.rotate(&skeleton, skeleton.find("upperarm_l").unwrap(), Quat::from_rotation_z(0.7));
            pose.rotate(&skeleton, skeleton.find("upperarm_r").unwrap(), Quat::from_rotation_z(-0.7));
        }
    });
    let clip = attempt(&source, &target, "").unwrap().remove(0);
    assert_eq!(clip.rest().locals(), target.rest().locals());
    let result = Played::of(&clip);
    assert!(gap(&result.frames[0], &result.rest) < 1e-4);
}

#[test]
fn a_bind_pose_slightly_off_is_reported_and_not_cancelled_through() {
    let (clean, target) = (performing(Build::ORDINARY, Action::Wave, 1.0), character(Build::LANKY));
    let (skeleton, mut bound) = (clean.rig.skeleton(), Played::of(&clean.clips[0]).rest);
    bound.rotate(skeleton, skeleton.find("Spine2").unwrap(), Quat::from_rotation_x(3.4_f32.to_radians()));
    let bound = bound.moved(skeleton, Rigid::new(Quat::IDENTITY, Vec3::Z * 0.029));
    let mut source = clean.clone();
    source.rig.bind = bound
        .models
        .iter()
        .map(|model| Some(glam::Mat4::from_rotation_translation(model.rotation, model.point())))
        .collect();

    assert!(retarget(&source, &target, "").distance_from(&retarget(&clean, &target, "")) < 1e-5);
    let plan =
        Target::new(target, Settings::default()).unwrap().explain(&Source::new(&source, source.clips.first())).unwrap();
    for report in [plan.to_string(), inspect(&source).to_string()] {
        assert!(report.contains("by 3.4° at `Spine2`, with the hips 0.029 units apart"), "{report}");
    }
    assert!(inspect(&clean).to_string().contains("the same as the default pose"));
}

/// A profile line for a file in which the left index finger of `build` is bent.
fn hand_pose(folder: &tempfile::TempDir, build: Build) -> String {
    let path = folder.path().join("fist.glb");
    write_glb(&posing(build, &[("LeftHandIndex1", Quat::from_rotation_z(-1.0))]), &path);
    format!("hand_pose = '{}@0.0333333'", path.display())
}

#[test]
fn a_hand_pose_fills_untracked_fingers_on_both_routes_and_never_a_moving_one() {
    let (folder, target) = (tempfile::tempdir().unwrap(), character(Build::ORDINARY));
    let bend = |source: &Asset, route: &str| {
        let result = retarget(source, &target, &format!("route = '{route}'\n{}", hand_pose(&folder, Build::ORDINARY)));
        degrees_between(result.rotation(1, "LeftHandIndex1"), result.rotation(1, "LeftHand"))
    };
    let wrist = ("LeftHand", Quat::from_rotation_y(0.3));
    let (no_fingers, still_fingers) = (posing(Build::STOCKY, &[wrist]), posing(Build::ORDINARY, &[wrist]));
    let moving_finger = posing(Build::ORDINARY, &[("LeftHandIndex1", Quat::from_rotation_z(-0.2))]);
    for route in ["direct", "ik"] {
        assert!((bend(&no_fingers, route) - 1.0_f64.to_degrees()).abs() < 0.1);
        assert!((bend(&still_fingers, route) - 1.0_f64.to_degrees()).abs() < 0.1);
        assert!((bend(&moving_finger, route) - 0.2_f64.to_degrees()).abs() < 0.1);
    }
}

#[test]
fn a_hand_pose_with_the_same_names_and_another_rest_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let other_rest = hand_pose(&folder, Build { axes: JointAxes::AlongBones, ..Build::ORDINARY });
    let error = Target::new(character(Build::ORDINARY), settings(&other_rest)).unwrap_err();
    assert_eq!(error.kind(), crate::ErrorKind::Settings);
    assert!(error.to_string().contains("fist.glb") && error.cause().contains("claw"), "{error}");
}

#[test]
fn nothing_is_ever_quietly_frozen() {
    let (human, wave) = (character(Build::ORDINARY), performing(Build::ORDINARY, Action::Wave, 1.0));
    assert!(refusal(&dog("", 1.0), &human, "").contains("not a humanoid (it stands on four legs)"));
    assert!(refusal(&wave, &dog("", 1.0), "").contains("names match"));
    assert!(refusal(&dog("", 1.0), &human, "joints = { Hips = 'hips' }").contains("would be frozen at rest"));
    let fingers_only = posing(Build::ORDINARY, &[("LeftHandIndex2", Quat::from_rotation_z(-0.5))]);
    assert!(refusal(&fingers_only, &character(Build::STOCKY), "").contains("moves only joints that drive nothing"));

    let target = Target::new(human, settings("joints = { LeftArm = { mode = 'ignored' } }")).unwrap();
    let notes = &prepared(&wave, &target).notes;
    assert!(notes.iter().any(|note| note.contains("left upper arm stays at rest")), "{notes:?}");
}

#[test]
fn other_creatures_go_by_name_or_by_a_written_map() {
    let by_name = retarget(&dog("rig:", 1.0), &dog("", 2.0), "");
    assert!((by_name.at(1, "hips") - by_name.at(0, "hips")).distance(Vec3::Z * 2.0) < 1e-4);
    assert!(degrees_between(by_name.rotation(1, "tail0"), Quat::from_rotation_y(0.5)) < 0.01);

    let written = retarget(&dog("", 1.0), &dog("wolf_", 1.0), "joints = { wolf_hips = 'hips', wolf_tail1 = 'tail0' }");
    assert!(degrees_between(written.rotation(1, "wolf_tail1"), Quat::from_rotation_y(0.5)) < 0.01);
    assert!(degrees_between(written.rotation(1, "wolf_tail0"), Quat::IDENTITY) < 0.01);
    assert!(written.at(1, "wolf_hips").z > 0.9);
}
