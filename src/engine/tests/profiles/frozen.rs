//! What a profile froze holds for its own rig, and for no other.

use std::f32::consts::FRAC_PI_2;

use super::*;

const AFRESH: &str = "worked out afresh";
/// As the release saved it for `splayed()`, less the commented joint map.
const VERSION_1: &str = include_str!("version_1.toml");

fn walk(build: Build) -> Asset {
    as_mocap(performing(Build { fingers: false, ..build }, Action::Walk, 2.0))
}

/// A walk in other units, a little above its floor, whose rest has its legs apart.
fn splayed() -> Asset {
    let walk = walk(Build::ORDINARY);
    let skeleton = walk.rig.skeleton();
    reposed(&walk, |frame, pose| {
        // As in BVH, the splay lies in the offsets and no joint is turned at rest.
        for (thigh, degrees) in [("LeftUpLeg", 20.0_f32), ("RightUpLeg", -20.0)] {
            let (thigh, splay) = (skeleton.find(thigh).unwrap(), Quat::from_rotation_z(degrees.to_radians()));
            for joint in (thigh + 1..skeleton.len()).filter(|&joint| skeleton.is_within(joint, thigh)) {
                let local = &mut pose.locals[joint];
                *local = Rigid::new(splay * local.rotation * splay.inverse(), splay * local.point());
            }
            pose.locals[thigh].rotation *= frame.map_or(Quat::IDENTITY, |_| splay.inverse());
        }
        pose.locals[0].position.y += frame.map_or(0.0, |_| 0.04);
        pose.locals.iter_mut().for_each(|local| local.position *= 17.0);
    })
}

fn z_up(source: &Asset) -> Asset {
    reposed(source, |_, pose| *pose = pose.moved(source.rig.skeleton(), turned(Quat::from_rotation_x(FRAC_PI_2))))
}

fn heap() -> Asset {
    without_rest(Build { fingers: false, ..Build::ORDINARY }, Action::Walk, 2.0)
}

/// Rigs with the names of `splayed()` and with others.
fn other_rigs() -> [Asset; 5] {
    let authored = performing(Build::ORDINARY, Action::Wave, 1.0);
    [walk(Build::ORDINARY), heap(), z_up(&walk(Build::STOCKY)), walk(Build::LANKY), authored]
}

fn under(source: &Asset, settings: &Settings) -> (Played, String) {
    with_notes(source, &character(Build::LANKY), settings.clone())
}

fn saved_from(source: &Asset, settings: Settings) -> Settings {
    from_text(&saved_text(source, &character(Build::LANKY), settings))
}

fn assert_afresh(source: &Asset, profile: &Settings) {
    let (result, notes) = under(source, profile);
    assert!(notes.contains(AFRESH), "{notes}");
    assert_eq!(result.distance_from(&under(source, &Settings::default()).0), 0.0);
}

fn assert_own(source: &Asset, profile: &Settings) {
    let ((result, notes), plain) = (under(source, profile), under(source, &Settings::default()));
    assert_eq!(notes, plain.1);
    assert!(result.distance_from(&plain.0) < 1e-3 && result.degrees_from(&plain.0) < 0.05);
}

/// The profile as version 1 holds it, with no comments.
fn as_version_1(settings: &Settings) -> Settings {
    from_text(&toml::to_string(&Settings { version: Some(1), ..settings.with_frozen() }).unwrap())
}

#[test]
fn other_rigs_are_worked_out_afresh() {
    let (own, profile) = (splayed(), saved_from(&splayed(), Settings::default()));
    assert_own(&own, &profile);
    other_rigs().iter().for_each(|other| assert_afresh(other, &profile));
    let shin = own.rig.skeleton().find("LeftFoot").unwrap();
    assert_afresh(&reposed(&own, |_, pose| pose.locals[shin].position *= 1.03), &profile);
    assert_afresh(&z_up(&own), &profile);
}

#[test]
fn what_the_user_states_wins_and_holds_for_every_rig() {
    let profile = saved_from(&splayed(), settings("floor = -1.0"));
    let other = walk(Build::STOCKY);
    assert_eq!(under(&other, &profile).0.distance_from(&under(&other, &settings("floor = -1.0")).0), 0.0);

    for profile in [saved_from(&splayed(), Settings::default()), from_text(VERSION_1)] {
        for source in [splayed(), other.clone()] {
            let hips = |toml| under(&source, &profile.overridden_by(&settings(toml))).0.at(0, "pelvis").y;
            assert!((hips("floor = -0.5\nscale = 1.0") - hips("floor = 0.0\nscale = 1.0") - 0.5).abs() < 1e-4);
        }
    }
    let by_hand = from_text("version = 1\nup = 'z'\nfloor = 0.0");
    assert!(degrees_apart(under(&other, &by_hand).0.bone(0, "pelvis", "head"), Vec3::Y) > 75.0);
}

#[test]
fn a_version_1_profile_opens_whole_and_holds_for_its_own_rig_alone() {
    let (profile, as_written) = (from_text(VERSION_1), settings(VERSION_1));
    assert_eq!(Settings { frozen: None, target: as_written.target.clone(), ..profile.clone() }, as_written);
    assert_own(&splayed(), &profile);
    // Another take of the rig keeps the frozen floor, which it would not find for itself.
    let lower = reposed(&splayed(), |frame, pose| pose.locals[0].position.y -= frame.map_or(0.0, |_| 0.3));
    assert!(under(&lower, &profile).0.frames == under(&lower, &as_written).0.frames);
    assert!(under(&lower, &profile).0.distance_from(&under(&lower, &Settings::default()).0) > 0.01);
    other_rigs().iter().for_each(|other| assert_afresh(other, &profile));
}

#[test]
fn each_value_of_a_version_1_profile_is_tried_on_the_clip() {
    let lifted =
        |source: &Asset, by: f32| reposed(source, |frame, pose| pose.locals[0].position.y += frame.map_or(0.0, |_| by));
    let plain = walk(Build::ORDINARY);
    let in_centimetres =
        reposed(&lifted(&plain, 0.0123457), |_, pose| pose.locals.iter_mut().for_each(|local| local.position *= 100.0));
    // A whole reference, an up axis, and a floor in other units.
    for own in [heap(), z_up(&in_centimetres), in_centimetres.clone()] {
        let profile = as_version_1(&saved_from(&own, Settings::default()));
        assert_own(&own, &profile);
        assert_afresh(&plain, &profile);
    }
    let profile = as_version_1(&saved_from(&in_centimetres, Settings::default()));
    assert!(under(&lifted(&in_centimetres, 6.0), &profile).1.contains("cm above the profile's floor"));
}

#[test]
fn saving_again_keeps_what_holds_and_drops_what_does_not() {
    let old = from_text(VERSION_1);
    let new = saved_from(&cut(&splayed(), 20..=50), old.clone());
    let frozen = new.frozen.clone().unwrap();
    assert!(frozen.names_rig() && new.floor.is_none() && new.reference.is_empty());
    assert_eq!((frozen.floor, frozen.facing, frozen.reference), (old.floor, old.facing, old.reference.clone()));
    for profile in [old, new] {
        assert_eq!(saved_from(&heap(), profile).frozen, saved_from(&heap(), Settings::default()).frozen);
    }
}
