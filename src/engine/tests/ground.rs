//! Ground that is not flat or not still: what the IK route plants on it, and what the judge makes of it.

use super::*;

use crate::quality::{Judge, Reading, Verdict};
use crate::signal::ramp;

const IK: &str = "route = 'ik'";

fn walk() -> Asset {
    performing(Build::ORDINARY, Action::Walk, 4.0)
}

/// The same clip with the whole body moved in each frame, by the frame and the pelvis's place.
fn moved(asset: &Asset, by: impl Fn(f32, Vec3) -> Vec3) -> Asset {
    let skeleton = asset.rig.skeleton();
    let hips = skeleton.find("Hips").unwrap();
    reposed(asset, |frame, pose| {
        if let Some(frame) = frame {
            *pose = pose.moved(skeleton, Rigid::new(Quat::IDENTITY, by(frame as f32, pose.at(hips))));
        }
    })
}

/// A walk along +Z that sets each foot down on a slope, and keeps it still there.
fn on_slope(slope: f32) -> Asset {
    let flat = walk();
    let skeleton = flat.rig.skeleton();
    let joint = |name: &str| skeleton.find(name).unwrap();
    reposed(&flat, |frame, pose| {
        if frame.is_none() {
            return;
        }
        let before = pose.clone();
        *pose = pose.moved(skeleton, Rigid::new(Quat::IDENTITY, Vec3::Y * (slope * pose.at(joint("Hips")).z - 0.14)));
        for side in ["Left", "Right"] {
            let [hip, knee, ankle, toe] =
                ["UpLeg", "Leg", "Foot", "ToeBase"].map(|part| joint(&format!("{side}{part}")));
            let reach = before.at(ankle) + Vec3::Y * slope * before.at(toe).z - pose.at(hip);
            super::creature::reach_for(pose, skeleton, [hip, knee, ankle], reach, Vec3::Z);
            pose.rotate(skeleton, ankle, before.rotation(ankle) * pose.rotation(ankle).inverse());
        }
    })
}

/// The share of frames with a contact, and the clip's notes.
fn contacts_and_notes(source: &Asset, toml: &str) -> (f32, String) {
    let target = Target::new(character(Build::ORDINARY), settings(toml)).unwrap();
    let prepared = prepared(source, &target);
    let flags = prepared.contacts.iter().flat_map(|contacts| contacts.flags.chunks(4));
    let share = flags.filter(|flags| flags.contains(&true)).count() as f32 / prepared.job.frames.count as f32;
    (share, prepared.notes.join("\n"))
}

/// With the source, and without.
fn verdicts(source: &Asset, toml: &str) -> [Verdict; 2] {
    let judge = Judge::new(Target::new(character(Build::ORDINARY), settings(toml)).unwrap()).unwrap();
    let engine = Engine::new(Backend::Cpu).unwrap();
    let clip = engine.retarget(source, judge.target()).unwrap().remove(0);
    [judge.measure_against(&engine, &clip, source, &source.clips[0]).unwrap(), judge.measure(&engine, &clip).unwrap()]
}

#[track_caller]
fn assert_misses(source: &Asset, toml: &str, expected: &[&str]) {
    for verdict in verdicts(source, toml) {
        let missed: Vec<&Reading> = verdict.missed().collect();
        assert!(missed.iter().map(|reading| reading.name()).eq(expected.iter().copied()), "{missed:?}");
    }
}

fn figure(verdict: &Verdict, name: &str) -> f64 {
    verdict.reading(name).unwrap().value().unwrap()
}

#[test]
fn feet_are_planted_up_and_down_a_slope_and_the_judge_follows_it() {
    assert_eq!(contacts_and_notes(&walk(), IK), (1.0, String::new()));
    for slope in [0.2, -0.2] {
        let source = on_slope(slope);
        let (share, notes) = contacts_and_notes(&source, IK);
        assert!(share > 0.95 && notes.contains("ground changes height"), "{slope}: {share}, {notes}");
        // On the same body, the direct route has the feet where the source has them.
        let [theirs, ours] = ["", IK].map(|route| retarget(&source, &character(Build::ORDINARY), route));
        let off = ours.worst(|frame| (ours.at(frame, "LeftToeBase").y - theirs.at(frame, "LeftToeBase").y).abs());
        assert!(off < 0.04, "{slope}: {off}");
        assert_misses(&source, IK, &[]);
    }
}

#[test]
fn a_loop_that_ends_on_another_level_keeps_its_contacts() {
    let cycles =
        moved(&performing(Build::ORDINARY, Action::Treadmill, 3.0), |frame, _| Vec3::Y * 0.2 * ramp(40.0, 48.0, frame));
    let (share, notes) = contacts_and_notes(&cycles, IK);
    assert!(
        share > 0.9 && notes.contains("by 20 cm") | notes.contains("by 21 cm") && !notes.contains("slide"),
        "{share}, {notes}"
    );
}

#[test]
fn a_floor_that_drifts_is_followed_with_a_note_and_fails_the_judge() {
    let rising = moved(&walk(), |frame, _| Vec3::Y * 0.004 * frame);
    let (share, notes) = contacts_and_notes(&rising, IK);
    assert!(share > 0.95 && notes.contains("planted feet follow it"), "{share}, {notes}");
    assert_misses(&rising, "", &["floating_cm"]);
    let (share, _) = contacts_and_notes(&moved(&walk(), |frame, _| Vec3::Y * 0.017 * frame), IK);
    assert!(share > 0.8, "{share}");
    let sinking = moved(&walk(), |frame, _| Vec3::NEG_Y * 0.0025 * frame);
    assert!(verdicts(&sinking, "").iter().all(|verdict| verdict.missed().count() > 0));
}

#[test]
fn a_source_that_slides_fails_the_judge_unless_it_is_planted() {
    for motion in [Action::Walk, Action::TurningWalk] {
        let sliding = moved(&performing(Build::ORDINARY, motion, 4.0), |_, hips| hips.with_y(0.0) * 0.4);
        assert_misses(&sliding, "", &["skate_cm_per_second"]);
        let (share, notes) = contacts_and_notes(&sliding, IK);
        assert!(share > 0.95 && notes.contains("feet slide at"), "{share}, {notes}");
        let [planted, _] = verdicts(&sliding, IK);
        assert!(figure(&planted, "skate_cm_per_second") < 3.0, "{planted:?}");
    }
}

#[test]
fn a_skid_is_left_to_slide() {
    let skidding = moved(&walk(), |frame, _| Vec3::Z * 0.2 * frame);
    assert!(!contacts_and_notes(&skidding, IK).1.contains("feet slide at"));
}

#[test]
fn a_bounding_run_on_the_spot_has_contacts_and_does_not_float() {
    let fast = performing(Build::ORDINARY, Action::Treadmill, 2.0);
    // Each foot touches for one frame, twice a second, and the clip starts and ends in the air.
    let bounding = moved(&fast, |frame, _| Vec3::Y * 0.3 * (frame * std::f32::consts::PI / 15.0).cos().abs());
    assert!(contacts_and_notes(&bounding, IK).0 > 0.05);
    assert!(verdicts(&bounding, "").iter().all(|verdict| figure(verdict, "floating_cm") < 5.0));
}

#[test]
fn a_slide_that_the_legs_cannot_take_up_gets_a_note() {
    let notes = |more: f32| contacts_and_notes(&moved(&walk(), |_, hips| hips.with_y(0.0) * more), IK).1;
    assert!(notes(1.5).contains("still slides") && !notes(0.4).contains("still slides"));
}

#[test]
fn a_slide_is_planted_though_it_changes_direction_from_step_to_step() {
    let swaying = moved(&walk(), |frame, _| Vec3::X * 0.22 * (frame / 16.5 % 2.0 - 1.0).abs());
    let [[direct, _], [planted, _]] = ["", IK].map(|route| verdicts(&swaying, route));
    let [direct, planted] = [direct, planted].map(|verdict| figure(&verdict, "skate_cm_per_second"));
    assert!(direct > 30.0 && planted < 5.0, "{direct} {planted}");
    assert!(contacts_and_notes(&swaying, IK).1.contains("feet slide at"));
}

#[test]
fn a_slide_in_one_part_of_a_long_clip_is_not_averaged_away() {
    let source = moved(&performing(Build::ORDINARY, Action::Walk, 12.0), |frame, _| Vec3::Z * 0.02 * frame.min(75.0));
    assert_misses(&source, "", &["skate_cm_per_second"]);
}

#[test]
fn steps_on_the_spot_pass_and_so_does_a_turn_whose_travel_is_stripped() {
    assert_misses(&performing(Build::ORDINARY, Action::Treadmill, 2.0), IK, &[]);
    assert_misses(&performing(Build::ORDINARY, Action::TurningWalk, 4.0), "root_motion = 'strip'", &[]);
}

#[test]
fn steps_with_no_contact_get_a_note() {
    let mut source = walk();
    source.clips[0].contacts = Some(crate::model::Contacts::from_fn(0..121, 4, |_, _| false));
    assert!(contacts_and_notes(&source, IK).1.contains("no foot is ever still"));
    let gliding = moved(&performing(Build::ORDINARY, Action::Wave, 2.0), |frame, _| Vec3::Z * 0.03 * frame);
    assert!(contacts_and_notes(&gliding, IK).1.contains("no foot is ever still"));
}

#[test]
fn a_body_in_the_air_has_no_contacts_and_its_skate_is_unmeasured() {
    let hanging = moved(&performing(Build::ORDINARY, Action::Wave, 2.0), |_, _| Vec3::Y * 0.4);
    assert_eq!(contacts_and_notes(&hanging, IK), (0.0, String::new()));
    let [verdict, _] = verdicts(&hanging, "gates = { skate_cm_per_second = 2 }");
    let skate = verdict.reading("skate_cm_per_second").unwrap();
    assert!(skate.value().is_err() && !skate.passes(), "{skate}");
    assert!(verdict.reading("floating_cm").unwrap().value().is_err());
}

#[test]
fn a_jump_is_no_ground() {
    let jump = performing(Build::ORDINARY, Action::Jump, 2.2);
    let (share, notes) = contacts_and_notes(&jump, IK);
    assert!((0.7..0.9).contains(&share) && notes.is_empty(), "{share}, {notes}");
}

#[test]
fn a_walk_above_the_floor_that_its_rest_states_is_put_down_with_a_note() {
    let lowest = |source: &Asset| {
        let result = retarget(source, &character(Build::ORDINARY), "");
        (0..result.frames.len())
            .map(|frame| result.at(frame, "LeftFoot").y - result.rest.at(result.joint("LeftFoot")).y)
            .fold(f32::MAX, f32::min)
    };
    let raised = |metres: f32| moved(&walk(), |_, _| Vec3::Y * metres);
    for source in [raised(0.13), as_mocap(raised(0.13)), as_mocap(raised(0.9))] {
        assert!(
            lowest(&source).abs() < 0.01 && contacts_and_notes(&source, "").1.contains("above the floor of its rest")
        );
        assert!(contacts_and_notes(&source, IK).0 > 0.95);
    }
    // An animator's walk on a platform stays there.
    assert!((lowest(&raised(0.9)) - 0.9).abs() < 0.01);
}
