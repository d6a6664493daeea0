//! A sparse look at a source's feet: enough to find its floor, at a cost that does not grow with the clip.

use glam::{Quat, Vec3, Vec3Swizzles};

use crate::gait::SPEED_SECONDS;
use crate::math::percentile;
use crate::model::{Rigid, Skeleton};
use crate::program::Motion;
use crate::rig::HumanoidMap;

const MOST_SAMPLES: usize = 160;
/// An ankle or toe that is this slow, and this near its lowest, is planted.
const PLANTED_CM_PER_SECOND: f32 = 15.0;
const PLANTED_CM: f32 = 3.0;
/// A foot this far above its lowest is in the air.
const LIFTED_CM: f32 = 4.0;
/// The share of a joint's heights that lie below its "lowest", so that one bad frame does not set it.
pub(crate) const LOWEST_SHARE: f32 = 0.05;

/// One foot at one key, in canonical space, in centimetres.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FootSample {
    pub(crate) key: usize,
    pub(crate) side: usize,
    /// Of the ankle and of the toe, which is the ankle again if there is none.
    pub(crate) heights: [f32; 2],
    rotation: Quat,
    /// Over the ground in one speed interval: the stiller of ankle and toe, and the pelvis.
    foot_travel: Vec3,
    pelvis_travel: Vec3,
    is_low: bool,
    is_lifted: bool,
    is_planted: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Footsteps(Vec<[FootSample; 2]>);

impl Footsteps {
    pub(crate) fn new(
        skeleton: &Skeleton,
        humanoid: &HumanoidMap,
        motion: &Motion,
        first_key: usize,
        rate: f64,
        turn: Quat,
        units_per_cm: f32,
    ) -> Self {
        let keys = motion.key_count - first_key;
        let gap = ((SPEED_SECONDS * rate).round() as usize).max(1).min(keys - 1);
        let stride = gap.max(keys.div_ceil(MOST_SAMPLES));
        let under = |top: Rigid, from: Option<usize>, joint: usize, key: usize| {
            let chain = skeleton.with_ancestors(joint).take_while(|&above| Some(above) != from);
            top * chain.fold(Rigid::IDENTITY, |below, above| motion.key(above, key) * below)
        };
        let at = |key: usize| {
            let pelvis = under(Rigid::new(turn, Vec3::ZERO), None, humanoid.pelvis, key);
            let foot = |side: usize| {
                let ankle = under(pelvis, Some(humanoid.pelvis), humanoid.feet()[side], key);
                let toe = humanoid.toes[side].map_or(ankle, |toe| under(ankle, Some(humanoid.feet()[side]), toe, key));
                (ankle.rotation, [ankle, toe].map(|joint| joint.point() / units_per_cm))
            };
            (key, pelvis.point() / units_per_cm, [foot(0), foot(1)])
        };
        let most_travel = PLANTED_CM_PER_SECOND * (gap.max(1) as f64 / rate) as f32;
        let (mut samples, mut later) = (Vec::new(), at(first_key));
        for key in (first_key..motion.key_count - gap).step_by(stride) {
            let now = if later.0 == key { later } else { at(key) };
            later = at(key + gap);
            samples.push([0, 1].map(|side| {
                let (rotation, points) = now.2[side];
                let travels = [0, 1].map(|point| (later.2[side].1[point] - points[point]).with_y(0.0));
                let step = FootSample {
                    key,
                    side,
                    heights: points.map(|point| point.y),
                    rotation,
                    foot_travel: if travels[0].length() < travels[1].length() { travels[0] } else { travels[1] },
                    pelvis_travel: (later.1 - now.1).with_y(0.0),
                    is_low: false,
                    is_lifted: true,
                    is_planted: false,
                };
                (step, travels.map(|travel| travel.xz().length() < most_travel))
            }));
        }
        for (side, point) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let mut heights: Vec<f32> = samples.iter().map(|feet| feet[side].0.heights[point]).collect();
            let lowest = percentile(&mut heights, LOWEST_SHARE).unwrap_or(0.0);
            for (step, is_still) in samples.iter_mut().map(|feet| &mut feet[side]) {
                let above = step.heights[point] - lowest;
                step.is_low |= above < PLANTED_CM / 2.0;
                step.is_lifted &= above > LIFTED_CM;
                step.is_planted |= above < PLANTED_CM && is_still[point];
            }
        }
        Self(samples.into_iter().map(|feet| feet.map(|(step, _)| step)).collect())
    }

    pub(crate) fn sides_swapped(&self) -> Self {
        Self(
            self.0
                .iter()
                .map(|&[left, right]| [FootSample { side: 0, ..right }, FootSample { side: 1, ..left }])
                .collect(),
        )
    }

    /// The steps that are on the floor: those that are planted or, on a treadmill, those that are lowest.
    /// A foot that is held still well above the other is on nothing.
    pub(crate) fn grounded(&self) -> Vec<&FootSample> {
        let (mut planted, mut low) = (Vec::with_capacity(2 * self.0.len()), Vec::with_capacity(2 * self.0.len()));
        for [left, right] in &self.0 {
            for (step, other) in [(left, right), (right, left)] {
                let is_held_up = step.heights[0] > other.heights[0] + 20.0;
                if step.is_planted && !is_held_up {
                    planted.push(step);
                }
                if step.is_low && !is_held_up {
                    low.push(step);
                }
            }
        }
        if planted.len() >= 8 || 3 * planted.len() >= low.len() { planted } else { low }
    }

    /// Whether each foot at some time stands while the other is in the air, as in a walk and not in a jump.
    pub(crate) fn alternate(&self) -> bool {
        [0, 1].into_iter().all(|side| {
            self.0.iter().filter(|feet| feet[side].is_low && feet[1 - side].is_lifted).count() * 12 > self.0.len()
        })
    }

    /// Whether the feet alternate, and stand at one height and not on two stairs.
    pub(crate) fn walk_on_one_level(&self) -> bool {
        let level = |side: usize| {
            let low = self.0.iter().map(|feet| feet[side]).filter(|step| step.is_low);
            percentile(&mut low.map(|step| step.heights[0]).collect::<Vec<f32>>(), 0.5)
        };
        self.alternate() && level(0).zip(level(1)).is_some_and(|(left, right)| (left - right).abs() < LIFTED_CM)
    }

    /// The median tilt of a sole on the floor, left edge up, if its foot rests at this rotation.
    pub(crate) fn planted_roll_degrees(&self, side: usize, rest: Quat) -> Option<f32> {
        let left = rest.conjugate() * Vec3::X;
        let steps = self.grounded().into_iter().filter(|step| step.side == side);
        let sine = percentile(&mut steps.map(|step| (step.rotation * left).y).collect::<Vec<f32>>(), 0.5)?;
        Some(sine.clamp(-1.0, 1.0).asin().to_degrees())
    }

    /// What the pelvis's travel must be multiplied by for planted feet to stand still; `None` if it hardly travels.
    pub(crate) fn travel_scale(&self) -> Option<f32> {
        let standing = self
            .0
            .iter()
            .flatten()
            .filter(|step| step.is_low && step.foot_travel.length() < 0.5 * step.pelvis_travel.length());
        let (mut slip, mut travel, mut distance) = (0.0, 0.0, 0.0);
        for step in standing {
            slip += step.foot_travel.dot(step.pelvis_travel);
            travel += step.pelvis_travel.length_squared();
            distance += step.pelvis_travel.length();
        }
        (distance > 15.0).then(|| (1.0 - slip / travel).clamp(0.7, 1.4))
    }
}
