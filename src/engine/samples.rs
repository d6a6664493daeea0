//! The demo's characters and clips, for examples and tests that have no files.

use crate::demo::{Action, Build, Humanoid};
use crate::formats::Asset;

const CLIP_SECONDS: f64 = 4.0;
const CLIP_RATE: f64 = 30.0;

impl Asset {
    /// A made-up skinned humanoid. Each number gives other proportions, and three in a row give three different
    /// skeletons. The shapes may change between releases.
    pub fn demo_character(number: u64) -> Self {
        let like = Build::READY_MADE[(number % Build::READY_MADE.len() as u64) as usize];
        let mut random = fastrand::Rng::with_seed(number);
        let mut varied = |size: f32, spread: f32| size * (1.0 + spread * (2.0 * random.f32() - 1.0));
        let build = Build {
            height_metres: varied(like.height_metres, 0.15),
            leg: like.leg.map(|bone| varied(bone, 0.1)),
            arm: like.arm.map(|bone| varied(bone, 0.12)),
            shoulder_width: varied(like.shoulder_width, 0.1),
            head: varied(like.head, 0.15),
            girth: varied(like.girth, 0.2),
            ..like
        };
        Humanoid::new(build).asset(Vec::new())
    }

    /// A made-up performer with clips of a few seconds: walks, jumps and gestures. They may change between releases.
    pub fn demo_clips() -> Self {
        let performer = Humanoid::new(Build::ORDINARY);
        performer.asset(Action::ALL.map(|motion| performer.clip(motion, CLIP_SECONDS, CLIP_RATE)).into())
    }
}
