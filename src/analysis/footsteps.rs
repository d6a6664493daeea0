//! Samples a source's feet sparsely: enough to find its floor, at a cost that does not grow with the clip.

use glam::{Quat, Vec3, Vec3Swizzles};

use crate::gait::SPEED_SECONDS;
use crate::math::percentile;
use crate::model::{Rigid, Skeleton};
use crate::program::Motion;
use crate::rig::{Effector, RigDefinition};

const MOST_SAMPLES: usize = 160;
/// An ankle or toe that is this slow, and this near its lowest, is planted.
const PLANTED_CM_PER_SECOND: f32 = 15.0;
const PLANTED_CM: f32 = 3.0;
/// A foot this far above its lowest is in the air.
const LIFTED_CM: f32 = 4.0;
const HELD_UP_CM: f32 = 20.0;
/// The percentile of a joint's heights that counts as its "lowest", so that one bad frame does not set it.
pub(crate) const LOWEST_SHARE: f32 = 0.05;

/// One foot at one key, in canonical space, in centimetres.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FootSample {
    pub(crate) key: usize,
    pub(crate) foot: usize,
    /// The heights of the ankle and the toe. A foot with no toe has its ankle's twice.
    pub(crate) heights: [f32; 2],
    rotation: Quat,
    /// The horizontal movement in one speed interval of the stiller of ankle and toe, and then of the pelvis.
    foot_travel: Vec3,
    pelvis_travel: Vec3,
    is_low: bool,
    is_lifted: bool,
    is_planted: bool,
}

/// The samples of every foot at a sparse set of keys.
#[derive(Clone, Debug, Default)]
pub(crate) struct Footsteps {
    samples: Vec<FootSample>,
    foot_count: usize,
}

impl Footsteps {
    /// `to_canonical` rotates the source's world into canonical space.
    pub(crate) fn new(
        skeleton: &Skeleton,
        rig: &RigDefinition,
        motion: &Motion,
        first_key: usize,
        rate: f64,
        to_canonical: Quat,
    ) -> Self {
        let (keys, foot_count, units_per_cm) = (motion.key_count - first_key, rig.feet.len(), rig.units_per_cm());
        let gap = ((SPEED_SECONDS * rate).round() as usize).max(1).min(keys - 1);
        let stride = gap.max(keys.div_ceil(MOST_SAMPLES));
        let under = |top: Rigid, from: Option<usize>, joint: usize, key: usize| {
            let chain = skeleton.with_ancestors(joint).take_while(|&above| Some(above) != from);
            top * chain.fold(Rigid::IDENTITY, |below, above| motion.key(above, key) * below)
        };
        // `feet` is the buffer of an earlier call, since an allocation for each key would show in a run's time.
        let at = |key: usize, mut feet: Vec<(Quat, [Vec3; 2])>| {
            let pelvis = under(Rigid::new(to_canonical, Vec3::ZERO), None, rig.root, key);
            let foot = |foot: &Effector| {
                let ankle = under(pelvis, Some(rig.root), foot.joint(), key);
                let toe = foot.toe.map_or(ankle, |toe| under(ankle, Some(foot.joint()), toe, key));
                (ankle.rotation, [ankle, toe].map(|joint| joint.point() / units_per_cm))
            };
            feet.clear();
            feet.extend(rig.feet.iter().map(foot));
            (key, pelvis.point() / units_per_cm, feet)
        };
        let most_travel = PLANTED_CM_PER_SECOND * (gap.max(1) as f64 / rate) as f32;
        let mut samples = Vec::with_capacity(foot_count * keys.div_ceil(stride));
        let (mut later, mut spare) = (at(first_key, Vec::new()), Vec::new());
        for key in (first_key..motion.key_count - gap).step_by(stride) {
            let now = if later.0 == key { later } else { at(key, later.2) };
            later = at(key + gap, spare);
            for (foot, (&(rotation, points), (_, then))) in now.2.iter().zip(&later.2).enumerate() {
                let travels = [0, 1].map(|point| (then[point] - points[point]).with_y(0.0));
                let sample = FootSample {
                    key,
                    foot,
                    heights: points.map(|point| point.y),
                    rotation,
                    foot_travel: if travels[0].length() < travels[1].length() { travels[0] } else { travels[1] },
                    pelvis_travel: (later.1 - now.1).with_y(0.0),
                    is_low: false,
                    is_lifted: true,
                    is_planted: false,
                };
                samples.push((sample, travels.map(|travel| travel.xz().length() < most_travel)));
            }
            spare = now.2;
        }
        for (foot, point) in (0..foot_count).flat_map(|foot| [(foot, 0), (foot, 1)]) {
            let heights = samples.chunks(foot_count).map(|feet| feet[foot].0.heights[point]);
            let lowest = percentile(heights, LOWEST_SHARE).unwrap_or(0.0);
            for (sample, is_still) in samples.chunks_mut(foot_count).map(|feet| &mut feet[foot]) {
                let above = sample.heights[point] - lowest;
                sample.is_low |= above < PLANTED_CM / 2.0;
                sample.is_lifted &= above > LIFTED_CM;
                sample.is_planted |= above < PLANTED_CM && is_still[point];
            }
        }
        Self { samples: samples.into_iter().map(|(sample, _)| sample).collect(), foot_count }
    }

    fn by_key(&self) -> std::slice::Chunks<'_, FootSample> {
        self.samples.chunks(self.foot_count.max(1))
    }

    /// A copy in which foot `i` has the samples of foot `others[i]`, for mirroring.
    pub(crate) fn reordered(&self, others: &[usize]) -> Self {
        let samples = self
            .by_key()
            .flat_map(|feet| others.iter().enumerate().map(|(foot, &other)| FootSample { foot, ..feet[other] }));
        Self { samples: samples.collect(), ..*self }
    }

    /// The samples that are on the floor: those that are planted or, on a treadmill, those that are lowest. A foot that
    /// is held still well above another does not count.
    pub(crate) fn grounded(&self) -> Vec<&FootSample> {
        let down = self.by_key().flat_map(|feet| {
            feet.iter().filter(|sample| feet.iter().all(|other| sample.heights[0] <= other.heights[0] + HELD_UP_CM))
        });
        let planted: Vec<&FootSample> = down.clone().filter(|sample| sample.is_planted).collect();
        let low = down.filter(|sample| sample.is_low);
        if planted.len() >= 8 || 3 * planted.len() >= low.clone().count() { planted } else { low.collect() }
    }

    /// Whether each foot at some time stands while another is in the air, as in a walk and not in a jump.
    pub(crate) fn alternate(&self) -> bool {
        let stands = |foot: usize| {
            self.by_key().filter(move |feet| feet[foot].is_low && feet.iter().any(|other| other.is_lifted))
        };
        self.foot_count > 1 && (0..self.foot_count).all(|foot| stands(foot).count() * 12 > self.by_key().len())
    }

    /// Whether the feet alternate, and stand at one height and not on stairs.
    pub(crate) fn walk_on_one_level(&self) -> bool {
        let level = |foot: usize| {
            let low = self.by_key().map(|feet| feet[foot]).filter(|sample| sample.is_low);
            percentile(low.map(|sample| sample.heights[0]), 0.5).unwrap_or_default()
        };
        self.alternate() && (1..self.foot_count).all(|foot| (level(foot) - level(0)).abs() < LIFTED_CM)
    }

    /// The median roll of a grounded sole, positive with its left edge up, given the foot's rest rotation.
    pub(crate) fn planted_roll_degrees(&self, foot: usize, rest: Quat) -> Option<f32> {
        let left = rest.conjugate() * Vec3::X;
        let steps = self.grounded().into_iter().filter(|step| step.foot == foot);
        let sine = percentile(steps.map(|step| (step.rotation * left).y), 0.5)?;
        Some(sine.clamp(-1.0, 1.0).asin().to_degrees())
    }

    /// The factor on the pelvis's translation that makes planted feet stand still; `None` if it hardly moves.
    pub(crate) fn travel_scale(&self) -> Option<f32> {
        let standing = self
            .samples
            .iter()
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
