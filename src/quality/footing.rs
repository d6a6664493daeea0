//! The judge's own contact detection: when feet are down, and on what level.
//!
//! It takes nothing from the solver or from a file's contacts, and a foot is down by its height however fast it slides.

use std::ops::Range;

use glam::Vec3;

use crate::gait::Gait;
use crate::math::{median_vector, percentile};

/// A foot that is slower than this stands still.
pub(super) const STILL_CM_PER_SECOND: f32 = 15.0;
/// A foot whose velocity differs from its stance's by this fraction is landing or lifting off.
const STEADY_SHARE: f32 = 0.25;
/// A shorter stance says nothing about the ground, since the foot may only be skimming past.
const STANCE_SECONDS: f32 = 0.12;
/// The least height of a stair.
const STAIR_CM: f32 = 4.0;
/// A body that stays farther than this from the floor does not stand on it.
const FLOOR_CM: f32 = 6.0;

/// A run of frames in which one foot supports the body.
pub(super) struct Stance {
    pub(super) foot: usize,
    /// Its frames, without those in which the foot lands and lifts off.
    pub(super) frames: Vec<usize>,
    /// Whether the body passes over the foot, or the foot under the body, as in a step.
    pub(super) is_stride: bool,
}

pub(super) struct Footing {
    pub(super) stances: Vec<Stance>,
    /// Whether each foot is planted in each frame.
    pub(super) planted: Vec<Vec<bool>>,
    /// The height of the ground over the floor in each frame: that of the stair that bears the body, or the lower of two.
    pub(super) levels: Vec<f32>,
}

impl Footing {
    /// `floor_cm` is the rise of a sole on the floor. If that `is_certain`, a body that stays above it is in the air.
    pub(super) fn new(gait: &Gait, floor_cm: f32, is_certain: bool) -> Self {
        let (count, mut runs) = (gait.len(), gait.stances());
        let is_airborne =
            |(foot, span): &(usize, Range<usize>)| gait.feet[*foot].rises[span.start] > floor_cm + FLOOR_CM;
        if is_certain && runs.iter().all(is_airborne) && !gait.takes_steps {
            runs.clear();
        }

        let stances = stances(gait, &runs);
        let mut planted = vec![vec![false; count]; gait.feet.len()];
        for Stance { foot: support, frames, .. } in &stances {
            for &frame in frames {
                for (index, foot) in gait.feet.iter().enumerate() {
                    let is_still = foot.can_bear[frame] && foot.slip(frame, Vec3::ZERO).length() < STILL_CM_PER_SECOND;
                    planted[index][frame] = index == *support || is_still;
                }
            }
        }
        Self { stances, planted, levels: levels(gait, &runs, floor_cm) }
    }
}

fn stances(gait: &Gait, runs: &[(usize, Range<usize>)]) -> Vec<Stance> {
    let stance = |(index, span): &(usize, Range<usize>)| {
        let slip = |frame: usize| gait.feet[*index].slip(frame, Vec3::ZERO);
        let usual = median_vector(span.clone().map(slip)).unwrap_or_default();
        let is_steady =
            |frame: &usize| slip(*frame).distance(usual) < STILL_CM_PER_SECOND.max(STEADY_SHARE * usual.length());
        let passing = usual - gait.pelvis_velocity([span.start, span.end - 1]);
        let is_stride = gait.takes_steps && passing.length() > STILL_CM_PER_SECOND / 2.0;
        let skims = usual.length() > STILL_CM_PER_SECOND && span.len() < gait.frames(STANCE_SECONDS);
        (Stance { foot: *index, frames: span.clone().filter(is_steady).collect(), is_stride }, skims)
    };
    let stances: Vec<(Stance, bool)> =
        runs.iter().map(stance).filter(|(stance, _)| !stance.frames.is_empty()).collect();
    let frames = |skims: bool| {
        stances.iter().filter(|stance| stance.1 == skims).map(|stance| stance.0.frames.len()).sum::<usize>()
    };
    // A sprint has only short stances.
    let keeps_short = frames(true) > frames(false);
    stances.into_iter().filter(|(_, skims)| keeps_short || !skims).map(|(stance, _)| stance).collect()
}

/// A stance that is long enough to tell the ground's height.
struct Tread {
    frames: Range<usize>,
    height_cm: f32,
    climb_cm_per_second: f32,
}

/// The ground changes level only from one stance to the next. What a foot gains while it bears weight is floating.
fn levels(gait: &Gait, runs: &[(usize, Range<usize>)], floor_cm: f32) -> Vec<f32> {
    let tread = |(foot, frames): &(usize, Range<usize>)| {
        let foot = &gait.feet[*foot];
        let median = |of: &dyn Fn(usize) -> f32| percentile(frames.clone().map(of), 0.5);
        let (height_cm, climb_cm_per_second) =
            (median(&|frame| foot.rises[frame])?, median(&|frame| foot.climb(frame))?);
        Some(Tread { frames: frames.clone(), height_cm, climb_cm_per_second })
    };
    let treads: Vec<Tread> =
        runs.iter().filter(|(_, span)| span.len() >= gait.frames(STANCE_SECONDS / 2.0)).filter_map(tread).collect();
    let off_floor = |index: &usize| (treads[*index].height_cm - floor_cm).abs();
    let Some(anchor) = (0..treads.len()).min_by(|a, b| off_floor(a).total_cmp(&off_floor(b))) else {
        return vec![0.0; gait.len()];
    };
    let is_stair = |before: &Tread, after: &Tread| {
        let change = after.height_cm - before.height_cm;
        let drift = (before.climb_cm_per_second * change.signum()).min(after.climb_cm_per_second * change.signum());
        let seconds =
            gait.seconds(after.frames.start + after.frames.end - before.frames.start - before.frames.end) / 2.0;
        change.abs() > STAIR_CM.max(3.0 * drift * seconds)
    };
    // A flight of stairs need not start on the floor, but level ground that is off it is a fault.
    let is_raised = off_floor(&anchor) > FLOOR_CM && treads.windows(2).any(|pair| is_stair(&pair[0], &pair[1]));
    let mut heights = vec![if is_raised { treads[anchor].height_cm - floor_cm } else { 0.0 }; treads.len()];
    let later = (anchor + 1..treads.len()).map(|index| (index, index - 1));
    for (index, from) in later.chain((0..anchor).rev().map(|index| (index, index + 1))) {
        let own = treads[index].height_cm - floor_cm;
        heights[index] = match is_stair(&treads[index.min(from)], &treads[index.max(from)]) {
            _ if own.abs() < STAIR_CM => 0.0,
            // One misjudged stair must not excuse all the drift before it.
            true => {
                let climbed = heights[from] + treads[index].height_cm - treads[from].height_cm;
                own.clamp(climbed - STAIR_CM / 2.0, climbed + STAIR_CM / 2.0)
            }
            false => heights[from],
        };
    }

    let (mut levels, mut last) = (Vec::with_capacity(gait.len()), heights[0]);
    for (tread, height) in treads.iter().zip(heights) {
        levels.resize(tread.frames.start, last.min(height));
        levels.resize(tread.frames.end, height);
        last = height;
    }
    levels.resize(gait.len(), last);
    levels
}
