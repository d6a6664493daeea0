//! Standing in a Z-up world against lying in a Y-up one.

use super::super::profiles::with_notes;
use super::*;

const DOUBT: &str = "standing or lying down";

/// Mocap whose rest has +Y up, with every frame moved.
fn moved(source: &Asset, by: impl Fn(usize) -> Rigid) -> Asset {
    let skeleton = source.rig.skeleton();
    as_mocap(reposed(source, |frame, pose| *pose = frame.map_or(pose.clone(), |frame| pose.moved(skeleton, by(frame)))))
}

/// Turned about its own length, then laid along +Z: face down for no turn.
fn laid(turn_degrees: f32) -> Quat {
    Quat::from_rotation_x(FRAC_PI_2) * Quat::from_rotation_y(turn_degrees.to_radians())
}

fn result(source: &Asset) -> (Played, String) {
    with_notes(source, &character(Build::LANKY), Settings::default())
}

fn tilt_degrees(clip: &Played) -> f32 {
    degrees_apart(clip.bone(0, "pelvis", "head"), Vec3::Y)
}

#[test]
fn a_body_that_lies_stays_down_on_any_side_and_at_any_height() {
    let sources = [performing(Build::ORDINARY, Action::Wave, 1.0), without_rest(Build::ORDINARY, Action::Wave, 1.0)];
    // On the floor with its feet or its hips over the origin; with its hips at zero; on a bed; on a table.
    let places = [[0.2, 0.0], [0.12, -0.9], [0.0, -0.9], [0.6, -0.9], [0.95, 0.7]];
    for (source, [y, z]) in sources.iter().flat_map(|source| places.map(|place| (source, place))) {
        for turn in [0.0, 90.0, 180.0, 270.0] {
            let (clip, notes) = result(&moved(source, |_| Rigid::new(laid(turn), Vec3::new(0.0, y, z))));
            assert!(tilt_degrees(&clip) > 75.0 && notes.contains(DOUBT), "turned {turn}° at {y}, {z}: {notes}");
        }
    }
}

#[test]
fn a_swimmer_stays_down() {
    let kicking = performing(Build::ORDINARY, Action::Treadmill, 2.0);
    let swimming = moved(&kicking, |frame| Rigid::new(laid(0.0), Vec3::new(0.0, 0.5, frame as f32 / 30.0 - 1.0)));
    assert!(tilt_degrees(&result(&swimming).0) > 75.0);
}

#[test]
fn a_body_that_gets_up_late_was_lying() {
    let lying_share = |frame: usize| ((60.0 - frame as f32) / 12.0).min(1.0);
    let rising = moved(&performing(Build::ORDINARY, Action::Wave, 2.0), |frame| {
        Rigid::new(Quat::from_rotation_x(FRAC_PI_2 * lying_share(frame)), Vec3::Y * 0.12 * lying_share(frame))
    });
    assert!(tilt_degrees(&result(&rising).0) > 75.0);
}

#[test]
fn z_up_motion_is_found_whichever_way_it_faces_and_wherever_it_stands() {
    for motion in [Action::Walk, Action::Treadmill, Action::Jump, Action::Wave] {
        for source in [performing(Build::ORDINARY, motion, 2.2), without_rest(Build::ORDINARY, motion, 2.2)] {
            for (turn, y) in [(0.0, 0.0), (90.0, 0.0), (180.0, 0.6), (270.0, -2.0)] {
                let (clip, notes) = result(&moved(&source, |_| Rigid::new(laid(turn), Vec3::Y * y)));
                assert!(tilt_degrees(&clip) < 20.0 && !notes.contains(DOUBT), "{motion:?}, {turn}° at {y}: {notes}");
            }
        }
    }
    let walk = as_mocap(performing(Build::ORDINARY, Action::Walk, 2.0));
    assert!(result(&moved(&walk, |_| turned(laid(0.0)))).0.distance_from(&result(&walk).0) < 1e-3);
    // Along X at the height of a body that lies on its side; and with the floor a metre down.
    for by in [Rigid::new(laid(90.0), Vec3::Y * 0.15), Rigid::new(laid(0.0), Vec3::NEG_Z)] {
        assert!(tilt_degrees(&result(&moved(&walk, |_| by)).0) < 20.0);
    }
}
