//! Gait analysis: how feet move under a body, and which could bear its weight. Lengths are centimetres, +Y is up.
//!
//! Weight bearing is judged from heights alone, so it works for a foot that slides, and on ground of any level.

use std::ops::Range;

use glam::Vec3;

use crate::signal::{around, opened};
use crate::vec3s::Vec3s;

/// Speeds are taken over this long, so that sensor noise does not count.
pub(crate) const SPEED_SECONDS: f64 = 1.0 / 30.0;
/// A body that travels at under this fraction of its treadmill's speed is stepping on the spot.
const ON_THE_SPOT_SHARE: f32 = 0.25;
/// If the lowest foot is raised for less than twice this long, the body is airborne and the ground has not risen.
const FLIGHT_SECONDS: f32 = 0.3;
/// A foot bears weight within this of the lowest foot and of the ground, while it rises or falls slowly.
const LOW_CM: f32 = 3.5;
const CLIMB_CM_PER_SECOND: f32 = 40.0;
/// A foot also bears weight if it climbs little faster than the ground's trend over this long either way.
const TREND_SECONDS: f32 = 0.5;
/// A body whose pelvis is nearer than this to the height of an ankle sits or lies.
const STANDING_CM: f32 = 20.0;
/// A step lifts an ankle this far above another.
const LIFTED_CM: f32 = 4.0;
const STEP_SECONDS: f32 = 0.3;

/// One point of a foot in every frame.
pub(crate) struct Point {
    pub(crate) heights: Vec<f32>,
    /// The velocity per second, measured from each frame to the one `gap` frames later.
    velocities: Vec3s,
    rest_height: f32,
}

impl Point {
    fn new(positions: Vec3s, rest_height: f32, gap: usize, rate: f32) -> Self {
        let velocities = positions.map_axes(|_, places| {
            let steps = places.iter().zip(&places[gap..]).map(|(from, to)| (to - from) * (rate / gap.max(1) as f32));
            let mut speeds = Vec::with_capacity(places.len());
            speeds.extend(steps);
            speeds.resize(places.len(), speeds[speeds.len() - 1]);
            speeds
        });
        Self { heights: positions.y, velocities, rest_height }
    }

    /// The horizontal velocity, per second.
    #[inline]
    pub(crate) fn velocity(&self, frame: usize) -> Vec3 {
        Vec3::new(self.velocities.x[frame], 0.0, self.velocities.z[frame])
    }

    /// That of each frame.
    #[inline]
    pub(crate) fn velocities(&self) -> impl Iterator<Item = Vec3> {
        self.velocities.iter().map(|velocity| velocity.with_y(0.0))
    }

    pub(crate) fn rise(&self, frame: usize) -> f32 {
        self.heights[frame] - self.rest_height
    }
}

pub(crate) struct Foot {
    /// The ankle, and the front of the foot.
    pub(crate) points: [Point; 2],
    /// In each frame, how far the lower of its two points is above its rest height.
    pub(crate) rises: Vec<f32>,
    /// Whether it rises or falls faster than the ground could.
    pub(crate) is_climbing: Vec<bool>,
    pub(crate) can_bear: Vec<bool>,
}

impl Foot {
    /// Its velocity relative to the ground. A foot rolls about its ankle or its front, so the stiller point counts.
    pub(crate) fn slip(&self, frame: usize, ground_velocity: Vec3) -> Vec3 {
        let [ankle, front] = &self.points;
        stiller(ankle.velocity(frame) - ground_velocity, front.velocity(frame) - ground_velocity)
    }

    /// The vertical speed of its stiller point, upwards.
    pub(crate) fn climb(&self, frame: usize) -> f32 {
        let [ankle, front] = self.points.each_ref().map(|point| point.velocities.y[frame]);
        if ankle.abs() < front.abs() { ankle } else { front }
    }

    /// `limits` are each frame's height of the ground, fastest climb, and height of the pelvis.
    fn new(points: [Point; 2], rises: Vec<f32>, [ground, most_climbs, pelvis]: [&[f32]; 3], gap: usize) -> Self {
        let [ankle, front] = &points;
        let climbs = ankle.velocities.y.iter().zip(&front.velocities.y).zip(most_climbs);
        let is_fast: Vec<bool> =
            climbs.map(|((ankle, front), &most)| (ankle.abs() > most) & (front.abs() > most)).collect();
        // In a fast run a foot may be down for a single frame, which only its rebound shows.
        let fast_rises: Vec<f32> =
            rises.iter().zip(&is_fast).map(|(&rise, &is_fast)| if is_fast { rise } else { f32::MIN }).collect();
        let [before, after] = around(&fast_rises, gap);
        let rebounds =
            rises.iter().zip(&before).zip(&after).map(|((rise, before), after)| (rise < before) & (rise < after));
        let is_climbing: Vec<bool> =
            is_fast.iter().zip(rebounds).map(|(is_fast, rebounds)| is_fast & !rebounds).collect();
        let is_low = rises.iter().zip(ground).map(|(&rise, ground)| rise < ground + LOW_CM);
        let stands = pelvis.iter().zip(&ankle.heights).map(|(pelvis, ankle)| pelvis - ankle > STANDING_CM);
        let can_bear =
            is_low.zip(stands).zip(&is_climbing).map(|((is_low, stands), climbs)| is_low & stands & !climbs).collect();
        Self { points, rises, is_climbing, can_bear }
    }
}

#[inline]
fn stiller(ankle: Vec3, front: Vec3) -> Vec3 {
    if ankle.length_squared() < front.length_squared() { ankle } else { front }
}

pub(crate) struct Gait {
    pub(crate) feet: Vec<Foot>,
    pelvis: Vec3s,
    rate: f32,
    /// The frames over which speeds are taken.
    pub(crate) gap: usize,
    /// In each frame, the stillest of the feet that could bear the body's weight, with its slip.
    pub(crate) supports: Vec<Option<(usize, Vec3)>>,
    /// Whether feet take turns to stand while another is lifted, as in a walk and not in a jump.
    pub(crate) takes_steps: bool,
}

impl Gait {
    /// `feet` gives each foot's ankle and front, each as a trajectory and its height at rest.
    pub(crate) fn new(pelvis: Vec3s, feet: impl Iterator<Item = [(Vec3s, f32); 2]>, rate: f32) -> Self {
        let count = pelvis.len();
        let gap = ((SPEED_SECONDS as f32 * rate).round() as usize).max(1).min(count - 1);
        let mut gait = Self { feet: Vec::new(), pelvis, rate, gap, supports: Vec::new(), takes_steps: false };
        let with_rises = |points: [(Vec3s, f32); 2]| {
            let [ankle, front] = points.map(|(positions, rest_height)| Point::new(positions, rest_height, gap, rate));
            let lower = |(heel, toe): (&f32, &f32)| (heel - ankle.rest_height).min(toe - front.rest_height);
            let rises: Vec<f32> = ankle.heights.iter().zip(&front.heights).map(lower).collect();
            ([ankle, front], rises)
        };
        let feet: Vec<([Point; 2], Vec<f32>)> = feet.map(with_rises).collect();

        let mut lowest = vec![f32::MAX; count];
        for (_, rises) in &feet {
            lowest.iter_mut().zip(rises).for_each(|(lowest, &rise)| *lowest = lowest.min(rise));
        }
        let (ground, reach) = (opened(&lowest, gait.frames(FLIGHT_SECONDS)), gait.frames(TREND_SECONDS));
        let [before, after] = around(&ground, reach);
        let most_climb = |(before, after): (&f32, &f32)| {
            CLIMB_CM_PER_SECOND.max(1.5 * (after - before).abs() * rate / (2 * reach).max(1) as f32)
        };
        let most_climbs: Vec<f32> = before.iter().zip(&after).map(most_climb).collect();
        let limits = [&ground[..], &most_climbs, &gait.pelvis.y];
        gait.feet = feet.into_iter().map(|(points, rises)| Foot::new(points, rises, limits, gap)).collect();
        gait.supports = gait.find_supports();
        gait.takes_steps = gait.feet_alternate();
        gait
    }

    pub(crate) fn len(&self) -> usize {
        self.pelvis.len()
    }

    /// A duration as a whole number of frames.
    pub(crate) fn frames(&self, seconds: f32) -> usize {
        (seconds * self.rate).round() as usize
    }

    pub(crate) fn seconds(&self, frames: usize) -> f32 {
        frames as f32 / self.rate
    }

    fn find_supports(&self) -> Vec<Option<(usize, Vec3)>> {
        let mut supports: Vec<Option<(usize, Vec3)>> = vec![None; self.len()];
        for (index, Foot { points: [ankle, front], can_bear, .. }) in self.feet.iter().enumerate() {
            let velocities = ankle.velocities().zip(front.velocities());
            for ((support, (ankle, front)), _) in
                supports.iter_mut().zip(velocities).zip(can_bear).filter(|frame| *frame.1)
            {
                let slip = stiller(ankle, front);
                if support.is_none_or(|(_, least)| slip.length_squared() < least.length_squared()) {
                    *support = Some((index, slip));
                }
            }
        }
        supports
    }

    /// The stances in order: each is a foot, and a run of frames in which it supports the body.
    pub(crate) fn stances(&self) -> Vec<(usize, Range<usize>)> {
        let mut stances: Vec<(usize, Range<usize>)> = Vec::new();
        for (frame, foot) in (0..self.len()).filter_map(|frame| Some((frame, self.supports[frame]?.0))) {
            match stances.last_mut() {
                Some((last, frames)) if *last == foot && frames.end == frame => frames.end += 1,
                _ => stances.push((foot, frame..frame + 1)),
            }
        }
        stances
    }

    /// The pelvis's mean horizontal velocity from frame `first` to frame `last + gap`.
    pub(crate) fn pelvis_velocity(&self, [first, last]: [usize; 2]) -> Vec3 {
        let last = (last + self.gap).min(self.len() - 1);
        let first = first.min(last.saturating_sub(self.gap));
        (self.pelvis.at(last) - self.pelvis.at(first)).with_y(0.0) / self.seconds((last - first).max(1))
    }

    /// Whether the body stays where it is between two frames, while the ground passes under it at this velocity.
    pub(crate) fn is_on_the_spot(&self, ends: [usize; 2], ground_velocity: Vec3) -> bool {
        self.pelvis_velocity(ends).length() < ON_THE_SPOT_SHARE * ground_velocity.length()
    }

    fn feet_alternate(&self) -> bool {
        let stands = |foot: &Foot, frame: usize| {
            let ankle = &foot.points[0];
            self.pelvis.y[frame] - ankle.heights[frame] > STANDING_CM
                && self.feet.iter().any(|other| other.points[0].rise(frame) > ankle.rise(frame) + LIFTED_CM)
        };
        let least = self.frames(STEP_SECONDS).min(self.len() / 12);
        let steps = |foot: &&Foot| (0..self.len()).filter(|&frame| stands(foot, frame)).nth(least).is_some();
        self.feet.iter().filter(steps).count() > 1
    }
}
