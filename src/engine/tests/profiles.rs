//! Saved decisions, overrides, and clips that must join.

mod frozen;
mod joint_map;
mod pins;

use super::*;

/// The profile that `plan --save` writes.
fn saved_text(source: &Asset, target: &Asset, settings: Settings) -> String {
    let target = Target::new(target.clone(), settings).unwrap();
    target.profile(&Source::new(source, source.clips.first()), "profile.toml".as_ref()).unwrap()
}

fn from_text(text: &str) -> Settings {
    loaded(&tempfile::tempdir().unwrap(), text).unwrap()
}

/// The last result of a file's first clip, and its notes.
pub(super) fn with_notes(source: &Asset, target: &Asset, settings: Settings) -> (Played, String) {
    let target = Target::new(target.clone(), settings).unwrap();
    let prepared = target.prepare(&Source::new(source, source.clips.first())).unwrap().pop().unwrap();
    (Played::of(&prepared.finish(crate::cpu::run(&prepared.job)).unwrap()), prepared.notes.join("\n"))
}

fn loaded(folder: &tempfile::TempDir, text: &str) -> Result<Settings> {
    std::fs::write(folder.path().join("profile.toml"), text).unwrap();
    Settings::load(folder.path().join("profile.toml"))
}

#[test]
fn a_take_cut_in_two_joins_under_one_saved_profile() {
    let (folder, target) = (tempfile::tempdir().unwrap(), character(Build::LANKY));
    // Capture drifts, so each half would find a floor of its own.
    let take = without_rest(Build::ORDINARY, Action::TurningWalk, 2.2);
    let take = reposed(&take, |frame, pose| pose.locals[0].position.y += 5e-4 * frame.unwrap_or(0) as f32);
    let halves = [cut(&take, 0..=25), cut(&take, 25..=66)];
    let seam = |settings: Settings| {
        let target = Target::new(target.clone(), settings).unwrap();
        let [first, second] = halves
            .each_ref()
            .map(|half| Played::of(&Engine::new(Backend::Cpu).unwrap().retarget(half, &target).unwrap()[0]));
        gap(&first.frames[25], &second.frames[0])
    };
    let saved = loaded(&folder, &saved_text(&take, &target, Settings::default())).unwrap();
    assert!(seam(Settings::default()) > 2e-3);
    assert!(seam(saved.clone()) < 1e-5);

    let under_profile =
        Engine::new(Backend::Reference).unwrap().retarget(&take, &Target::new(target.clone(), saved).unwrap()).unwrap();
    assert!(Played::of(&under_profile[0]).distance_from(&retarget(&take, &target, "")) < 1e-3);
}

#[test]
fn an_animation_set_joins_with_no_profile() {
    let jump = performing(Build::ORDINARY, Action::Jump, 2.2);
    let played = Played::of(&jump.clips[0]);
    let top = (0..66).max_by(|&a, &b| played.at(a, "LeftFoot").y.total_cmp(&played.at(b, "LeftFoot").y)).unwrap();
    // The loop hangs with its feet still, a little above the floor, as if they were planted there.
    let low = (0..top).rfind(|&frame| played.at(frame, "LeftToeBase").y < 0.1).unwrap();
    let hanging =
        Clip::from_frames("loop", jump.rest(), 30.0, &jump.clips[0].locals_at(low as f64 / 30.0).repeat(20)).unwrap();
    let set = Asset {
        clips: vec![cut(&jump, 0..=low).clips.remove(0), hanging, cut(&jump, low..=66).clips.remove(0)],
        ..jump
    };
    let results: Vec<Played> = attempt(&set, &character(Build::STOCKY), "").unwrap().iter().map(Played::of).collect();
    for pair in results.windows(2) {
        assert!(gap(pair[0].frames.last().unwrap(), &pair[1].frames[0]) < 1e-5);
    }
}

#[test]
fn every_decision_can_be_overridden() {
    let (source, target) = (performing(Build::ORDINARY, Action::Walk, 1.0), character(Build::LANKY));
    let (plain, with) = (retarget(&source, &target, ""), |toml: &str| retarget(&source, &target, toml));
    let travel = |clip: &Played| {
        clip.at(30, "thigh_l").midpoint(clip.at(30, "thigh_r")) - clip.at(0, "thigh_l").midpoint(clip.at(0, "thigh_r"))
    };
    assert!(travel(&with("scale = 0.0")).length() < 1e-5);
    assert!(travel(&with("joints = { pelvis = { mode = 'rotation' } }")).length() < 0.05);
    assert!(travel(&with("facing = '-z'")).z < -0.9 * travel(&plain).z);
    assert!(
        (with("floor = -0.5\nscale = 1.0").at(0, "pelvis").y
            - with("floor = 0.0\nscale = 1.0").at(0, "pelvis").y
            - 0.5)
            .abs()
            < 1e-4
    );
    assert!(degrees_apart(with("up = 'z'").bone(0, "pelvis", "head"), Vec3::Y) > 75.0);

    let nodded = with("joints = { head = { offset = [20, 0, 0] } }");
    assert!((degrees_between(nodded.rotation(9, "head"), plain.rotation(9, "head")) - 20.0).abs() < 0.01);
    let paired = with("joints = { head = 'Hips' }");
    assert!(degrees_between(paired.rotation(9, "head"), plain.rotation(9, "pelvis")) < 0.01);
    let ignored = with("joints = { hand_l = { mode = 'ignored' } }");
    assert!(degrees_between(ignored.rotation(9, "hand_l"), ignored.rotation(9, "lowerarm_l")) < 0.01);
}

#[test]
fn clip_tables_hold_for_the_clips_that_match() {
    let body = Humanoid::new(Build::ORDINARY);
    let mut source = body.asset([Action::Walk, Action::Wave].map(|motion| body.clip(motion, 1.0, 30.0)).to_vec());
    source.path = "library/slow/take.glb".into();
    let rates =
        |toml| attempt(&source, &character(Build::LANKY), toml).unwrap().iter().map(Clip::rate).collect::<Vec<_>>();
    assert_eq!(rates("[[clips]]\nmatch = '*alk'\nfps = 10.0"), [10.0, 30.0]);
    assert_eq!(
        rates("[[clips]]\nmatch = 'slow/*.glb'\nfps = 10.0\n[[clips]]\nmatch = 'wave'\nfps = 20.0"),
        [10.0, 20.0]
    );
    assert_eq!(rates("[[clips]]\nmatch = 'fast/*'\nfps = 10.0"), [30.0, 30.0]);
}

#[test]
fn mistakes_get_their_line_and_a_suggestion() {
    let folder = tempfile::tempdir().unwrap();
    let error = |text| loaded(&folder, text).unwrap_err().to_string();
    assert!(error("fps = 30\nscael = 2.0").ends_with("line 2: unknown key `scael`; did you mean `scale`?"));
    assert!(error("[joints]\nhead = { sorce = 'Head' }").contains("did you mean `source`?"));
    assert!(error("root_motion = 'stirp'").contains("did you mean `strip`?"));
    assert!(error("version = 3\nfuture = 1").contains("format version 3"));
    assert!(error("[[clips]]\nfps = 30").contains("needs `match`"));

    let (source, target) = (performing(Build::ORDINARY, Action::Wave, 1.0), character(Build::LANKY));
    assert!(refusal(&source, &target, "joints = { upperarm_k = 'LeftArm' }").contains("did you mean `upperarm_"));
    assert!(refusal(&source, &target, "joints = { head = 'Haed' }").contains("did you mean `Head`?"));
}

#[test]
fn a_profile_as_people_save_it_reads_the_same() {
    let folder = tempfile::tempdir().unwrap();
    let clean =
        loaded(&folder, "target = \"hero.glb\"\nroute = \"ik\"\nfps = 30.0\n[joints]\n\"左 腕\" = \"Bip01 L Arm\"\n")
            .unwrap();
    let saved = loaded(
        &folder,
        "\u{feff}target\t= 'hero.glb'\r\n\r\nroute = \"IK\"\r\nfps = 3e1\r\n[joints]\r\n'左 腕' = 'Bip01 L Arm'",
    )
    .unwrap();
    assert_eq!(saved, clean);
    assert_eq!(clean.target, Some(folder.path().join("hero.glb")));
}

#[test]
fn names_stay_text_in_a_saved_profile() {
    let folder = tempfile::tempdir().unwrap();
    let source =
        renamed(&without_rest(Build::ORDINARY, Action::Walk, 1.0), |_, name| format!("{name}\"]\nscale = 9 # \\"));
    let saved = loaded(&folder, &saved_text(&source, &character(Build::LANKY), Settings::default())).unwrap();
    assert!(saved.scale.is_none() && saved.frozen.unwrap().reference.contains_key("Hips\"]\nscale = 9 # \\"));
}
