//! How a clip meets the floor: sinking, floating and skating.

use glam::Vec3;

use super::place::Paths;
use super::verdict::Found;
use crate::math::percentile;
use crate::model::Rigid;
use crate::rig::Body;

/// Speeds are taken over this long, so that a sensor's noise does not count.
const SPEED_SECONDS: f64 = 1.0 / 30.0;
/// With no source to say so, a foot is planted while it is within the first of its usual lowest, and within the
/// second of the floor.
const PLANTED_CM: [f32; 2] = [1.0, 5.0];
const LOWEST_SHARE: f32 = 0.1;
/// Planted feet that pass this fast under a body that stays where it is are on a treadmill.
const TREADMILL_CM_PER_SECOND: f32 = 25.0;

pub(super) struct Ground<'a> {
    pub(super) body: &'a Body,
    /// Each joint at rest, in centimetres.
    pub(super) rest: &'a [Rigid],
    pub(super) paths: &'a Paths,
    pub(super) rate: f64,
}

impl Ground<'_> {
    fn count(&self) -> usize {
        self.paths[self.body.pelvis].len()
    }

    /// The ankle and the toe.
    fn joints(&self, side: usize) -> [usize; 2] {
        let ankle = self.body.feet()[side];
        [ankle, self.body.toes[side].or(self.body.foot_tips[side]).unwrap_or(ankle)]
    }

    /// How far a foot's lower joint is above where it rests.
    fn rise(&self, side: usize, frame: usize) -> f32 {
        let [ankle, toe] = self.joints(side).map(|joint| self.paths[joint][frame].y - self.rest[joint].position.y);
        ankle.min(toe)
    }

    /// For a character with no surface: the height of its soles, or of any joint that is lower.
    pub(super) fn heights(&self, floor_cm: f32) -> Vec<f32> {
        let joints = || self.body.arms.iter().chain(&self.body.legs).flat_map(|limb| &limb.joints);
        let lowest = |frame: usize| {
            let soles = self.rise(0, frame).min(self.rise(1, frame));
            joints().map(|&joint| self.paths[joint][frame].y - floor_cm).fold(soles, f32::min)
        };
        (0..self.count()).map(lowest).collect()
    }

    /// Whether each foot is down in each frame, by its height alone.
    pub(super) fn planted(&self) -> Vec<[bool; 2]> {
        let highest = [0, 1].map(|side| {
            let mut rises: Vec<f32> = (0..self.count()).map(|frame| self.rise(side, frame)).collect();
            (percentile(&mut rises, LOWEST_SHARE).unwrap_or(0.0).max(0.0) + PLANTED_CM[0]).min(PLANTED_CM[1])
        });
        (0..self.count()).map(|frame| [0, 1].map(|side| self.rise(side, frame) < highest[side])).collect()
    }

    /// The mean speed of planted feet over the ground. A foot may roll about its ankle or its toe, so the stiller counts.
    ///
    /// Contacts that `are_guessed` from heights take in landings and low swings, so the worse foot's median counts then.
    pub(super) fn skate(&self, planted: &[[bool; 2]], are_guessed: bool) -> Found {
        let gap = ((SPEED_SECONDS * self.rate).round() as usize).max(1);
        let velocity = |joint: usize, frame: usize| {
            (self.paths[joint][frame + gap] - self.paths[joint][frame]).with_y(0.0) * (self.rate / gap as f64) as f32
        };
        let frames = (0..self.count().saturating_sub(gap)).flat_map(|frame| [(frame, 0), (frame, 1)]);
        let steps: Vec<((usize, usize), [Vec3; 2])> = frames
            .filter(|&(frame, side)| planted[frame][side] && planted[frame + gap][side])
            .map(|(frame, side)| ((frame, side), self.joints(side).map(|joint| velocity(joint, frame))))
            .collect();
        let belt = self.belt(&steps);
        let (mut timeline, mut speeds) = (vec![0.0_f32; self.count()], [Vec::new(), Vec::new()]);
        for &((frame, side), [ankle, toe]) in &steps {
            let speed = ankle.distance(belt).min(toe.distance(belt));
            timeline[frame] = timeline[frame].max(speed);
            speeds[side].push(speed);
        }
        let speed = match are_guessed {
            true => speeds.iter_mut().filter_map(|speeds| percentile(speeds, 0.5)).fold(0.0, f32::max),
            false => speeds.iter().flatten().sum::<f32>() / steps.len().max(1) as f32,
        };
        Found::new(speed, timeline)
    }

    /// The ground's velocity: zero, unless the clip steps on the spot.
    fn belt(&self, steps: &[((usize, usize), [Vec3; 2])]) -> Vec3 {
        let median = |axis: usize| {
            percentile(&mut steps.iter().map(|(_, [_, toe])| toe[axis]).collect::<Vec<f32>>(), 0.5).unwrap_or(0.0)
        };
        let (belt, pelvis) = (Vec3::new(median(0), 0.0, median(2)), &self.paths[self.body.pelvis]);
        let travel =
            (pelvis[pelvis.len() - 1] - pelvis[0]).with_y(0.0).length() * (self.rate / pelvis.len() as f64) as f32;
        if belt.length() > TREADMILL_CM_PER_SECOND && travel < 0.25 * belt.length() { belt } else { Vec3::ZERO }
    }
}

/// From the height of the body's lowest point in each frame.
pub(super) fn sinking(heights: &[f32]) -> Found {
    Found::peak(heights.iter().map(|height| (-height).max(0.0)).collect())
}

/// The usual height while the source has a foot down or, with no source, the least height in the clip.
pub(super) fn floating(heights: &[f32], planted_in_source: Option<&[[bool; 2]]>) -> Found {
    let counts = |frame: usize| planted_in_source.is_none_or(|planted| planted[frame].contains(&true));
    let timeline: Vec<f32> =
        (0..heights.len()).map(|frame| if counts(frame) { heights[frame].max(0.0) } else { 0.0 }).collect();
    let mut counted: Vec<f32> =
        (0..heights.len()).filter(|&frame| counts(frame)).map(|frame| timeline[frame]).collect();
    Found::new(percentile(&mut counted, if planted_in_source.is_some() { 0.5 } else { 0.0 }).unwrap_or(0.0), timeline)
}
