//! How a clip meets the ground: sinking, floating and skating.

use glam::Vec3;

use super::footing::{Footing, STILL_CM_PER_SECOND, Stance};
use super::posing::Paths;
use super::verdict::Measurement;
use crate::gait::Gait;
use crate::math::{median_vector, percentile};
use crate::model::Rigid;
use crate::rig::{ChainRole, Effector, RigDefinition};

/// An animator's treadmill does not run evenly, so a foot may differ from its speed by this fraction.
const UNEVEN_SHARE: f32 = 0.1;
/// A slide that lasts this long is reported, however still the feet are in the rest of the clip.
const STRETCH_SECONDS: f32 = 2.0;
const NEVER_DOWN: &str = "no foot ever bears the body's weight";

/// A body's gait, from paths and rest heights in centimetres.
pub(super) fn gait(rig: &RigDefinition, paths: &Paths, rest_height: impl Fn(usize) -> f32, rate: f64) -> Gait {
    let foot = |foot: &Effector| foot.contact_points().map(|joint| (paths[joint][..].into(), rest_height(joint)));
    Gait::new(paths[rig.root][..].into(), rig.feet.iter().map(foot), rate as f32)
}

/// A clip together with the ground that its footing shows.
pub(super) struct Ground<'a> {
    rig: &'a RigDefinition,
    gait: &'a Gait,
    footing: &'a Footing,
    /// In each frame: the height of the body's lowest point over the floor, and the joint that is nearest to it.
    lowest: Vec<(f32, usize)>,
}

impl<'a> Ground<'a> {
    /// `surface_cm` is the height of the mesh's lowest point in each frame. With none, soles and joints stand in.
    pub(super) fn new(
        (rig, rest, paths): (&'a RigDefinition, &[Rigid], &Paths),
        (gait, footing): (&'a Gait, &'a Footing),
        floor_cm: f32,
        surface_cm: Option<Vec<f32>>,
    ) -> Self {
        let soles = rig.feet.iter().flat_map(Effector::contact_points).map(|joint| (joint, rest[joint].position.y));
        let limbs = rig.effectors().flat_map(|end| end.limb.joints);
        let others = limbs.chain(rig.joints_of(&[ChainRole::Pelvis, ChainRole::Head])).map(|joint| (joint, floor_cm));
        let joints: Vec<(usize, f32)> = soles.chain(others).collect();
        let lowest = |frame: usize| {
            let heights = joints.iter().map(|&(joint, grounded)| (paths[joint][frame].y - grounded, joint));
            let (height, joint) = heights.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
            (surface_cm.as_ref().map_or(height, |surface| surface[frame] - floor_cm), joint)
        };
        Self { rig, gait, footing, lowest: (0..gait.len()).map(lowest).collect() }
    }

    /// The greatest depth under the floor, or under a stair that is below it.
    pub(super) fn sinking(&self) -> Measurement {
        let depths =
            self.lowest.iter().zip(&self.footing.levels).map(|((height, _), level)| (level.min(0.0) - height).max(0.0));
        Measurement::peak(depths.collect()).blaming(self.lowest.iter().map(|lowest| lowest.1))
    }

    /// The typical height above the ground while a foot is down.
    pub(super) fn floating(&self) -> Result<Measurement, String> {
        let (mut timeline, mut counted) = (vec![0.0; self.gait.len()], Vec::new());
        for &frame in self.footing.stances.iter().flat_map(|stance| &stance.frames) {
            timeline[frame] = (self.lowest[frame].0 - self.footing.levels[frame]).max(0.0);
            counted.push(timeline[frame]);
        }
        let usual = percentile(counted, 0.5).ok_or(NEVER_DOWN)?;
        Ok(Measurement::new(usual, timeline).blaming(self.lowest.iter().map(|lowest| lowest.1)))
    }

    /// The mean speed of planted feet over the ground, or that of the worst stretch in which they slide.
    pub(super) fn skate(&self, is_stripped: bool) -> Result<Measurement, String> {
        let count = self.gait.len();
        if count < 2 {
            return Err("a single pose has no speed".to_owned());
        }
        let (mut worst, mut means) = (vec![(0.0, 0); count], Vec::new());
        for stance in &self.footing.stances {
            let belt = self.belt(stance, is_stripped);
            for &frame in &stance.frames {
                // A second foot is down only where it stands still, which on a treadmill is where it turns round.
                let counts =
                    |foot: &usize| *foot == stance.foot || self.footing.planted[*foot][frame] && belt == Vec3::ZERO;
                let speed = |foot: usize| {
                    (self.gait.feet[foot].slip(frame, belt).length() - UNEVEN_SHARE * belt.length()).max(0.0)
                };
                let speeds =
                    || (0..self.rig.feet.len()).filter(counts).map(|foot| (speed(foot), self.rig.feet[foot].joint()));
                worst[frame] = speeds().max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
                means.push(speeds().map(|speed| speed.0).sum::<f32>() / speeds().count() as f32);
            }
        }
        if means.is_empty() {
            return Err(NEVER_DOWN.to_owned());
        }
        let mean = |speeds: &[f32]| speeds.iter().sum::<f32>() / speeds.len() as f32;
        let stretch = self.gait.frames(STRETCH_SECONDS).max(4);
        let slides = means.windows(stretch).step_by(stretch / 4).map(mean).filter(|&speed| speed > STILL_CM_PER_SECOND);
        let found = Measurement::new(slides.fold(mean(&means), f32::max), worst.iter().map(|worst| worst.0).collect());
        Ok(found.blaming(worst.iter().map(|worst| worst.1)))
    }

    /// The ground's velocity during a stance: zero, unless the body steps on the spot.
    fn belt(&self, stance: &Stance, is_stripped: bool) -> Vec3 {
        let foot = &self.gait.feet[stance.foot];
        let belt = median_vector(stance.frames.iter().map(|&frame| foot.slip(frame, Vec3::ZERO))).unwrap_or_default();
        let ends = [stance.frames[0], stance.frames[stance.frames.len() - 1]];
        let steps_on_the_spot =
            stance.is_stride && belt.length() > STILL_CM_PER_SECOND && self.gait.is_on_the_spot(ends, belt);
        if is_stripped || steps_on_the_spot { belt } else { Vec3::ZERO }
    }
}
