//! The IK route.

use std::path::Path;

use super::*;
use crate::engine::create_rig;
use crate::layouts;

const IK: &str = "route = 'ik'";
/// Short thighs over long shins, and wide hips: nothing that orientations alone can plant.
const ODD: Build = Build { leg: [0.14, 0.29], hip_width: 0.2, ..Build::ORDINARY };

/// While the source's left foot stands flat and still: the target's greatest slide in a frame and height off the floor.
fn slide_and_hover(source: &Played, result: &Played) -> (f32, f32) {
    let step = |clip: &Played, frame: usize, joint| (clip.at(frame + 1, joint) - clip.at(frame, joint)).length();
    let planted: Vec<usize> = (0..source.frames.len() - 1)
        .filter(|&frame| step(source, frame, "LeftFoot") + step(source, frame, "LeftToeBase") < 1e-4)
        .collect();
    assert!(planted.len() > 10);
    let slide = |frame: usize| {
        ["LeftFoot", "LeftToeBase"]
            .map(|joint| (result.at(frame + 1, joint) - result.at(frame, joint)).with_y(0.0).length())
    };
    let hover = |frame: usize| (result.at(frame, "LeftFoot").y - result.rest.at(result.joint("LeftFoot")).y).abs();
    (
        planted.iter().map(|&frame| slide(frame)[0].min(slide(frame)[1])).fold(0.0, f32::max),
        planted.iter().map(|&frame| hover(frame)).fold(0.0, f32::max),
    )
}

#[test]
fn planted_feet_stay_put_on_the_floor_and_bones_keep_their_lengths() {
    let (source, target) = (performing(Build::ORDINARY, Action::TurningWalk, 4.0), character(ODD));
    let (original, result) = (Played::of(&source.clips[0]), retarget(&source, &target, IK));
    let (direct, planted) =
        (slide_and_hover(&original, &retarget(&source, &target, "")), slide_and_hover(&original, &result));
    assert!(direct.0 > 3e-3 && direct.1 > 5e-3, "{direct:?}");
    assert!(planted.0 < 3e-4 && planted.1 < 4e-3, "{planted:?}");
    for (from, to) in [("LeftUpLeg", "LeftLeg"), ("LeftLeg", "LeftFoot")] {
        let length = result.rest.between(result.joint(from), result.joint(to)).length();
        assert!(result.worst(|frame| (result.bone(frame, from, to).length() - length).abs()) < 1e-5);
    }
    for joint in ["LeftFoot", "RightToeBase", "LeftToe_End"] {
        assert!(
            result.worst(|frame| result.rest.at(result.joint(joint)).y - result.at(frame, joint).y) < 5e-3,
            "{joint}"
        );
    }
}

#[test]
fn knees_bend_forwards_and_do_not_pop() {
    let source = performing(Build::ORDINARY, Action::Walk, 3.0);
    let (direct, solved) = (retarget(&source, &character(ODD), ""), retarget(&source, &character(ODD), IK));
    let jolt = |clip: &Played| {
        (1..90)
            .map(|frame| {
                (clip.at(frame - 1, "LeftLeg") + clip.at(frame + 1, "LeftLeg") - 2.0 * clip.at(frame, "LeftLeg"))
                    .length()
            })
            .fold(0.0, f32::max)
    };
    assert!(jolt(&solved) < jolt(&direct) + 0.02);
    assert!(
        solved.worst(|frame| -solved
            .bone(frame, "LeftUpLeg", "LeftLeg")
            .cross(solved.bone(frame, "LeftLeg", "LeftFoot"))
            .x)
            < 1e-4
    );
}

#[test]
fn a_body_that_is_already_right_is_left_alone() {
    let (source, target) =
        (posing(Build::ORDINARY, &[("Head", Quat::from_rotation_y(0.4))]), character(Build::ORDINARY));
    assert!(retarget(&source, &target, IK).degrees_from(&retarget(&source, &target, "")) < 0.5);
}

#[test]
fn a_treadmill_is_not_pinned_and_a_loop_still_loops() {
    let source = performing(Build::ORDINARY, Action::Treadmill, 2.0);
    let (direct, solved) = (retarget(&source, &character(ODD), ""), retarget(&source, &character(ODD), IK));
    assert!(
        solved.worst(|frame| (solved.at(frame, "LeftFoot") - direct.at(frame, "LeftFoot")).with_y(0.0).length()) < 5e-3
    );
    assert!(solved.distance_from(&direct) > 5e-3 && gap(&solved.frames[0], &solved.frames[60]) < 1e-4);

    let skeleton = source.rig.skeleton().clone();
    let low = Played::of(&source.clips[0]);
    let strides = (0..60).map(|frame| low.at(frame, "LeftFoot").z - low.at(frame + 1, "LeftFoot").z);
    let speed = crate::math::percentile(strides, 0.75).unwrap();
    let travelling = reposed(&source, |frame, pose| {
        *pose = pose.moved(&skeleton, Rigid::new(Quat::IDENTITY, Vec3::Z * speed * frame.unwrap_or(0) as f32))
    });
    let solved = retarget(&travelling, &character(ODD), IK);
    let back = Rigid::new(Quat::IDENTITY, solved.at(0, "Hips") - solved.at(60, "Hips"));
    assert!(gap(&solved.frames[0], &solved.frames[60].moved(&solved.skeleton, back)) < 1e-4);
}

#[test]
fn a_files_own_contacts_win() {
    let mut source = performing(Build::ORDINARY, Action::Walk, 2.0);
    source.clips[0].contacts = Some(crate::model::Contacts::from_fn(0..61, 4, |_, _| false));
    assert!(retarget(&source, &character(ODD), IK).distance_from(&retarget(&source, &character(ODD), "")) < 1e-3);
}

#[test]
fn hands_that_meet_in_the_source_meet_on_the_target() {
    let (source, target) =
        (performing(Build::ORDINARY, Action::Clap, 2.0), character(Build { shoulder_width: 0.3, ..Build::ORDINARY }));
    let apart = |clip: &Played| clip.bone(30, "LeftHandMiddle1", "RightHandMiddle1").length();
    let met = apart(&Played::of(&source.clips[0]));
    assert!(apart(&retarget(&source, &target, "")) > met + 0.1);
    assert!((apart(&retarget(&source, &target, IK)) - met).abs() < 0.015);
}

#[test]
fn hands_that_rest_on_the_floor_do_so_on_the_target() {
    let turn = |degrees: f32| Quat::from_rotation_x(degrees.to_radians());
    let squat = [
        ("LeftUpLeg", turn(-110.0)),
        ("RightUpLeg", turn(-110.0)),
        ("LeftLeg", turn(140.0)),
        ("RightLeg", turn(140.0)),
        ("LeftFoot", turn(-30.0)),
        ("RightFoot", turn(-30.0)),
    ];
    let reach = [("Spine", turn(70.0)), ("LeftArm", Quat::from_rotation_z(-1.5))];
    let posed = cut(&posing(Build::ORDINARY, &[&squat[..], &reach].concat()), 1..=1);
    let played = Played::of(&posed.clips[0]);
    let sink = played.at(0, "LeftFoot").y - played.rest.at(played.joint("LeftFoot")).y;
    let source = reposed(&posed, |frame, pose| pose.locals[0].position.y -= frame.map_or(0.0, |_| sink));
    let height = Played::of(&source.clips[0]).at(0, "LeftHandMiddle1").y;
    assert!(height.abs() < 0.08, "{height}");

    let short_armed = character(Build { arm: [0.13, 0.12], ..Build::ORDINARY });
    assert!(retarget(&source, &short_armed, "").at(0, "LeftHandMiddle1").y > height + 0.08);
    assert!((retarget(&source, &short_armed, IK).at(0, "LeftHandMiddle1").y - height.max(0.0)).abs() < 0.025);
}

#[test]
fn every_back_end_gives_the_same_planted_walk() {
    let source = performing(Build::ORDINARY, Action::TurningWalk, 2.0);
    let target =
        Target::new(character(Build::LANKY), settings("route = 'ik'\nfps = 47.0\nroot_motion = 'extract'")).unwrap();
    assert_back_ends_agree(&source, &target);
}

/// A folder with the files of `rig create soma` for the lanky character.
fn created() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    write_glb(&character(Build::LANKY), &folder.path().join("hero.glb"));
    let target = Target::new(Asset::load(folder.path().join("hero.glb")).unwrap(), Settings::default()).unwrap();
    for (path, bytes) in create_rig(None, &target, folder.path()).unwrap() {
        std::fs::write(path, bytes).unwrap();
    }
    folder
}

fn through(folder: &Path, retargeter: &str) -> Result<Target> {
    let mut settings = Settings::load(folder.join("profile.toml"))?;
    settings.retargeter = Some(folder.join(retargeter));
    Target::load(settings)
}

/// A walk as Kimodo would give it, on one of its skeletons.
fn generated(rest: RestPose) -> Asset {
    let rig = Asset::new("walk.npz".as_ref(), Rig::new(rest), Vec::new(), Document::Plain(None));
    let clips = attempt(&performing(Build { fingers: false, ..Build::ORDINARY }, Action::Walk, 1.0), &rig, IK).unwrap();
    Asset { clips, ..rig }
}

fn run(source: &Asset, target: &Target) -> Result<Played> {
    Ok(Played::of(&Engine::new(Backend::Cpu)?.retarget(source, target)?[0]))
}

#[test]
fn a_created_profile_takes_30_and_77_joints_alike_with_relaxed_hands() {
    let folder = created();
    assert_eq!(
        through(folder.path(), "fk.toml").unwrap().describe(),
        "Clips arrive on soma.glb, then go through fk.toml onto hero.glb."
    );
    assert!(Asset::load(folder.path().join("soma.glb")).unwrap().mesh(&Default::default()).unwrap().is_some());
    let [fk, hand_ik] = ["fk.toml", "hand_ik.toml"].map(|variant| {
        let target = through(folder.path(), variant).unwrap();
        let [short, full] =
            [layouts::soma30_with_knuckles(), layouts::soma77()].map(|rest| run(&generated(rest), &target).unwrap());
        assert!(short.distance_from(&full) < 0.015, "{}", short.distance_from(&full));
        full
    });
    assert!(
        fk.at(9, "hand_l").distance(hand_ik.at(9, "hand_l")) > 0.005
            && fk.at(9, "foot_l").distance(hand_ik.at(9, "foot_l")) < 1e-4
    );

    // Fingertips curl towards the palm, which faces down at rest.
    for (hand, knuckle, tip) in [("hand_l", "middle_01_l", "middle_03_l"), ("hand_r", "middle_01_r", "middle_03_r")] {
        let (curled, straight) = (
            fk.rotation(0, hand).inverse() * fk.bone(0, knuckle, tip),
            fk.rest.between(fk.joint(knuckle), fk.joint(tip)),
        );
        assert!(degrees_apart(curled, straight) > 15.0 && curled.y < straight.y, "{hand}");
    }
}

#[test]
fn what_does_not_fit_the_provider_is_refused_with_the_reason() {
    let folder = created();
    let target = through(folder.path(), "fk.toml").unwrap();
    let refusal = |source: &Asset| run(source, &target).err().unwrap().to_string();
    assert!(refusal(&performing(Build::ORDINARY, Action::Walk, 1.0)).contains("it has no `Chest`"));
    let soma = generated(layouts::soma77());
    let shin = soma.rig.skeleton().find("LeftFoot").unwrap();
    assert!(
        refusal(&reposed(&soma, |_, pose| pose.locals[shin].position *= 1.2))
            .contains("`LeftShin` to `LeftFoot` is 0.5")
    );

    write_glb(&character(Build::ORDINARY), &folder.path().join("soma.glb"));
    assert!(through(folder.path(), "fk.toml").unwrap_err().cause().contains("not SOMA's skeleton"));
}

#[test]
fn a_provider_rig_without_a_retargeter_stops_short() {
    let error = Target::new(character(Build::LANKY), settings("provider_rig = 'soma.glb'")).unwrap_err();
    assert!(error.cause().contains("a route that stops short") && error.cause().contains("add `retargeter"));
}

#[test]
fn a_stack_that_cannot_work_is_refused_and_one_that_can_is_obeyed() {
    let (folder, source) = (created(), generated(layouts::soma77()));
    let stack = |ops: &[&str]| {
        std::fs::write(
            folder.path().join("own.toml"),
            ops.iter().map(|op| format!("[[ops]]\nop = {op}\n")).collect::<String>(),
        )
        .unwrap();
        through(folder.path(), "own.toml")
    };
    let refusals: [(&[&str], &str); 6] = [
        (&[], "empty"),
        (&["'floor'", "'ik_chains'"], "no op in the stack can move the target"),
        (&["'fk_chains'", "'floor'"], "no `ik_chains`"),
        (&["'fk_chain'"], "did you mean `fk_chains`?"),
        (&["'fk_chains'", "'ik_chains'\nweight = 2.0"], "op 2: `weight` must be from 0 to 1"),
        (&["'fk_chains'", "'pin'\njoint = 'root'\nto = 'hand_l'"], "which it carries"),
    ];
    for (ops, reason) in refusals {
        let error = stack(ops).unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }

    let with = |ops: &[&str]| run(&source, &stack(ops).unwrap()).unwrap();
    let plain = with(&["'pelvis_motion'", "'fk_chains'"]);
    let slow = with(&[
        "'pelvis_motion'\nhorizontal_scale = 0.5",
        "'fk_chains'\nmode = 'one_to_one'",
        "'pin'\njoint = 'ik_hand_gun'\nto = 'head'",
    ]);
    let travel = |clip: &Played| clip.at(30, "pelvis").z - clip.at(0, "pelvis").z;
    assert!((travel(&slow) / travel(&plain) - 0.5).abs() < 0.02);
    assert!(slow.worst(|frame| slow.bone(frame, "ik_hand_gun", "head").length()) < 1e-4);
    let weightless =
        with(&["'pelvis_motion'", "'fk_chains'", "'foot_planting'", "'floor'", "'ik_chains'\nweight = 0.0"]);
    assert!(weightless.distance_from(&plain) < 1e-4);
}
