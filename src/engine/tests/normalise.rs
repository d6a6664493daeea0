//! Trimming, root motion and mirroring, none of which may turn a clip.

use super::*;

const ROUTES: [&str; 2] = ["route = 'direct'\n", "route = 'ik'\n"];

fn walk() -> (Asset, Asset) {
    (performing(Build::ORDINARY, Action::TurningWalk, 3.0), character(Build::LANKY))
}

#[test]
fn trimming_leaves_every_pose_as_it_was() {
    let (source, target) = walk();
    for route in ROUTES {
        let (mut whole, part) =
            (retarget(&source, &target, route), retarget(&source, &target, &format!("{route}trim = '0.5..2'")));
        whole.frames = whole.frames[15..=60].to_vec();
        assert!(part.degrees_from(&whole) < 0.01 && part.distance_from(&whole) < 1e-4, "{route}");
    }
    assert!(refusal(&source, &target, "trim = '4..'").contains("leaves nothing"));
}

#[test]
fn stripping_takes_the_travel_and_leaves_rotations_bob_and_sway() {
    let (source, target) = walk();
    for route in ROUTES {
        let (kept, stripped) =
            (retarget(&source, &target, route), retarget(&source, &target, &format!("{route}root_motion = 'strip'")));
        assert!(stripped.degrees_from(&kept) < 0.01);
        assert!(kept.worst(|frame| (kept.at(frame, "pelvis").y - stripped.at(frame, "pelvis").y).abs()) < 1e-4);
        let away = |clip: &Played| clip.worst(|frame| clip.at(frame, "pelvis").with_y(0.0).length());
        assert!(away(&kept) > 2.0 && (0.01..0.2).contains(&away(&stripped)), "{}", away(&stripped));
    }
}

#[test]
fn extracting_moves_the_root_and_leaves_every_body_joint_where_it_was() {
    let (source, target) = walk();
    for (route, choices) in
        [(ROUTES[0], ""), (ROUTES[0], "root_heading = true\nroot_height = true"), (ROUTES[1], "root_heading = true")]
    {
        let (kept, extracted) = (
            retarget(&source, &target, route),
            retarget(&source, &target, &format!("{route}root_motion = 'extract'\n{choices}")),
        );
        for joint in (0..kept.skeleton.len()).filter(|&joint| kept.skeleton.is_within(joint, kept.joint("pelvis"))) {
            let name = kept.skeleton.name(joint);
            assert!(kept.worst(|frame| kept.at(frame, name).distance(extracted.at(frame, name))) < 1e-4, "{name}");
            assert!(
                kept.worst(|frame| degrees_between(kept.rotation(frame, name), extracted.rotation(frame, name)) as f32)
                    < 0.01,
                "{name}"
            );
        }
        assert!(extracted.worst(|frame| extracted.bone(frame, "root", "pelvis").with_y(0.0).length()) < 0.2);
        let heading = degrees_between(extracted.rotation(90, "root"), Quat::IDENTITY);
        assert!(if choices.is_empty() { heading < 0.01 } else { heading > 80.0 }, "{heading}");
    }
}

#[test]
fn the_roots_height_is_a_choice_of_its_own() {
    let (jump, target) = (performing(Build::ORDINARY, Action::Jump, 2.2), character(Build::LANKY));
    let highest = |toml| {
        let result = retarget(&jump, &target, toml);
        result.worst(|frame| result.at(frame, "root").y.abs())
    };
    assert!(highest("root_motion = 'extract'") < 1e-5 && highest("root_motion = 'extract'\nroot_height = true") > 0.08);
}

#[test]
fn extracting_needs_a_root_joint() {
    let error = Target::new(character(Build::ORDINARY), settings("root_motion = 'extract'")).unwrap_err();
    assert!(error.cause().contains("needs a root joint above `Hips`"));
}

#[test]
fn a_mirrored_clip_is_the_mirror_image() {
    let (source, target) = walk();
    for route in ROUTES {
        let clips = attempt(&source, &target, &format!("{route}mirror = 'both'")).unwrap();
        assert_eq!(clips.iter().map(Clip::name).collect::<Vec<_>>(), ["turning_walk", "turning_walk_mirrored"]);
        let (plain, mirrored) = (Played::of(&clips[0]), Played::of(&clips[1]));
        for (joint, image) in
            [("hand_l", "hand_r"), ("ball_r", "ball_l"), ("index_03_l", "index_03_r"), ("head", "head")]
        {
            assert!(
                plain
                    .worst(|frame| (plain.at(frame, joint) * Vec3::new(-1.0, 1.0, 1.0))
                        .distance(mirrored.at(frame, image)))
                    < 1e-3,
                "{joint}"
            );
        }
        assert!(retarget(&source, &target, &format!("{route}mirror = 'only'")).distance_from(&mirrored) < 1e-6);
    }
}
