//! Rigs and clips that read cleanly and make no sense: each gives an error or a finite clip, and never a panic.

use super::*;
use crate::engine::{Source, inspect};

const SETTINGS: [&str; 5] = [
    "",
    "route = 'ik'\nmirror = 'both'",
    "route = 'ik'\nfps = 7.0\nroot_motion = 'strip'\ntrim = '0.01..'",
    "align = 'none'\nroot_motion = 'extract'\nroot_heading = true\nroot_height = true",
    "route = 'ik'\nscale = 0.0\nformat = 'vrma'",
];

fn damaged(asset: &Asset, random: &mut fastrand::Rng) -> Asset {
    let sizes = [0.0, 1e-30, 1e-6, -1.0, 7.0, 1e12, 1e30];
    let joints = asset.rig.skeleton().len();
    let whole = if random.u8(..4) == 0 { sizes[random.usize(1..sizes.len())] } else { 1.0 };
    let faults: Vec<_> = (0..random.usize(..8))
        .map(|_| {
            (
                random.usize(..joints),
                sizes[random.usize(..sizes.len())],
                Quat::from_rotation_z(random.f32() * 6.3),
                random.u8(..3),
            )
        })
        .collect();
    let mut asset = reposed(asset, |frame, pose| {
        for &(joint, size, turn, when) in &faults {
            if when == 0 || (when == 1) == frame.is_none() {
                pose.locals[joint] = Rigid {
                    rotation: turn * pose.locals[joint].rotation,
                    position: pose.locals[joint].position * size,
                };
            }
        }
        pose.locals.iter_mut().for_each(|local| {
            local.position = (local.position * whole).clamp(glam::Vec3A::splat(-1e35), glam::Vec3A::splat(1e35))
        });
    });
    asset.rig.states_axes = random.bool();
    asset.rig.average_body = random.bool();
    asset
}

#[test]
fn no_rig_or_clip_can_panic_a_retarget() {
    let mut random = fastrand::Rng::with_seed(3);
    let takes =
        Build::READY_MADE.map(|build| performing(Build { fingers: build == Build::LANKY, ..build }, Action::Walk, 0.4));
    let (mut done, mut refused) = (0, 0);
    for round in 0..300 {
        let mut pick = || {
            let take = cut(&takes[random.usize(..3)], 0..=[0, 1, 2, 4, 12][random.usize(..5)]);
            if random.u8(..3) == 0 { take } else { damaged(&take, &mut random) }
        };
        let (source, character) = (pick(), pick());
        assert!(!inspect(&source).to_string().is_empty());
        let result = Target::new(character, settings(SETTINGS[round % SETTINGS.len()])).and_then(|target| {
            target.profile(&Source::new(&source, source.clips.first()), "saved.toml".as_ref())?;
            // A clip cannot hold a value that is not finite.
            target.encode(&Engine::new(Backend::Cpu)?.retarget(&source, &target)?[..1])
        });
        *(if result.is_ok() { &mut done } else { &mut refused }) += 1;
    }
    assert!(done > 75 && refused > 15, "{done} done, {refused} refused");
}
