//! Detects ground that moves under the feet: a treadmill's belt, or a source whose root outruns its steps.

use std::ops::Range;

use glam::Vec3;

use crate::gait::Gait;
use crate::math::median_vector;
use crate::signal::{smoothed, spans};

/// The ground's velocity is found for each stretch of this length, from the frames within `REACH_SECONDS` of it.
const STRETCH_SECONDS: f32 = 0.1;
const REACH_SECONDS: f32 = 0.5;
/// A shorter slide is part of the performance, such as a skid or a pivot.
const LEAST_SECONDS: f32 = 1.0;
/// A foot that supports the body for less than this may only be skimming past.
const STANCE_SECONDS: f32 = 0.2;
/// Feet whose velocities differ by this much, for long enough, are stepping and not gliding side by side.
const STEPPING_CM_PER_SECOND: f32 = 40.0;
const STEPPING_SHARE: f32 = 0.15;
/// A foot that steps passes under the body at this share of its slide or more. One that keeps pace is meant to slide.
const PASSING_SHARE: f32 = 0.3;

/// The ground's motion in each frame, in centimetres per second.
pub(crate) struct Slip {
    /// Zero wherever supporting feet stand still.
    pub(crate) ground_velocities: Vec<Vec3>,
    /// Whether the body steps on the spot. In other frames, a moving ground means that the source's feet slide.
    pub(crate) on_treadmill: Vec<bool>,
}

impl Slip {
    /// A foot that is slower than `still_cm_per_second` stands still.
    pub(crate) fn new(gait: &Gait, still_cm_per_second: f32) -> Self {
        let count = gait.len();
        let mut slip = Self { ground_velocities: vec![Vec3::ZERO; count], on_treadmill: vec![false; count] };
        if !gait.takes_steps {
            return slip;
        }
        let slips = |frames: &Range<usize>| gait.supports[frames.clone()].iter().flatten().map(|&(_, slip)| slip);
        let is_stepping = |frame: &usize| {
            let velocities = || gait.feet.iter().map(|foot| foot.points[0].velocity(*frame));
            velocities().zip(velocities().skip(1)).any(|(a, b)| a.distance(b) > STEPPING_CM_PER_SECOND)
        };
        let steps = |frames: &Range<usize>| {
            frames.clone().filter(is_stepping).count() as f32 > STEPPING_SHARE * frames.len() as f32
        };
        // A running sum, which rises over frames in which under a third of the supports stand still.
        let mut votes = vec![0_i32; count + 1];
        for (frame, support) in gait.supports.iter().enumerate() {
            let is_still = support.map(|(_, slip)| slip.length_squared() < still_cm_per_second.powi(2));
            votes[frame + 1] = votes[frame] + is_still.map_or(0, |is_still| if is_still { -2 } else { 1 });
        }
        let velocity_over = |frames: Range<usize>| {
            let usual = (votes[frames.end] > votes[frames.start]).then(|| median_vector(slips(&frames)))?;
            let pelvis = gait.pelvis_velocity([frames.start, frames.end - 1]);
            usual.filter(|velocity| {
                velocity.length() > still_cm_per_second && velocity.distance(pelvis) > PASSING_SHARE * velocity.length()
            })
        };
        let least = gait.frames(LEAST_SECONDS).min(count / 2);
        let (stretch, reach) = (gait.frames(STRETCH_SECONDS).max(1), gait.frames(REACH_SECONDS));
        for (velocities, first) in slip.ground_velocities.chunks_mut(stretch).zip((0_usize..).step_by(stretch)) {
            let around = first.saturating_sub(reach)..count.min(first + stretch + reach);
            velocities.fill(velocity_over(around).unwrap_or_default());
        }

        let moves: Vec<bool> = slip.ground_velocities.iter().map(|velocity| *velocity != Vec3::ZERO).collect();
        for span in spans(&moves) {
            if !steps(&span) || span.len() < least {
                slip.ground_velocities[span].fill(Vec3::ZERO);
                continue;
            }
            // Test each stride separately, since a walk in a circle also ends where it began.
            let strides = span.clone().step_by(2 * reach.max(1));
            let on_the_spot = strides.clone().filter(|&first| {
                gait.is_on_the_spot([first, (first + 2 * reach).min(count - 1)], slip.ground_velocities[first])
            });
            slip.on_treadmill[span].fill(2 * on_the_spot.count() >= strides.count());
        }

        // A slide that turns with the body, or comes and goes, shows only when each stance is tested alone.
        let slides = |frames: &Range<usize>| {
            let is_long = frames.len() >= gait.frames(STANCE_SECONDS) && !slip.on_treadmill[frames.start];
            let velocity = is_long.then(|| velocity_over(frames.clone())).flatten();
            velocity.is_some_and(|velocity| !gait.is_on_the_spot([frames.start, frames.end - 1], velocity))
                && steps(frames)
        };
        let sliding: Vec<Range<usize>> = gait.stances().into_iter().map(|(_, frames)| frames).filter(slides).collect();
        if 2 * sliding.iter().map(Range::len).sum::<usize>() >= least {
            for frames in sliding {
                let own: Vec<Vec3> = slips(&frames).collect();
                slip.ground_velocities[frames].copy_from_slice(&smoothed(&own, stretch / 2));
            }
        }
        slip
    }

    /// The source's mean sliding speed within `frames`, and the number of frames in which it slides.
    pub(crate) fn slide(&self, frames: Range<usize>) -> Option<(f32, usize)> {
        let speeds =
            frames.filter(|&frame| !self.on_treadmill[frame]).map(|frame| self.ground_velocities[frame].length());
        let (sum, count) =
            speeds.filter(|&speed| speed > 0.0).fold((0.0, 0), |(sum, count), speed| (sum + speed, count + 1));
        (count > 0).then(|| (sum / count as f32, count))
    }
}
