//! How far a clip is from its source: in pose, in the path of its root, and in heading.

use glam::{Quat, Vec3};

use super::footing::Footing;
use super::ground::gait;
use super::posing::{Paths, Poser};
use super::verdict::Measurement;
use crate::analysis::vertical_scale;
use crate::engine::Prepared;
use crate::math::degrees_apart;
use crate::model::JointKind;
use crate::program::Frames;
use crate::rig::{HumanoidMap, RigDefinition};
use crate::settings::RootMotion;

/// The source's trajectories in canonical space, at the result's frames and the target's size.
pub(crate) struct Original<'a> {
    pub(crate) prepared: &'a Prepared,
    pub(crate) paths: Paths,
    /// The joints that have trajectories.
    pub(crate) joints: Vec<usize>,
}

impl<'a> Original<'a> {
    /// `units_per_cm` is in the target's units.
    pub(super) fn new(prepared: &'a Prepared, count: usize, units_per_cm: f32) -> Self {
        let (reference, job) = (&prepared.analysis.reference, &prepared.job);
        let skeleton = &reference.skeleton;
        let (joints, units_per_cm) = match &reference.humanoid {
            Ok(humanoid) => {
                let trunk = humanoid.spine_to_head().chain(&humanoid.head_tip);
                let knuckles = humanoid.fingers.iter().filter_map(|hand| hand[2].joints.first());
                let more = trunk.chain(humanoid.clavicles.iter().flatten()).chain(knuckles).copied();
                (humanoid.landmarks().into_iter().chain(more).collect(), humanoid.units_per_cm(&reference.pose))
            }
            Err(_) => {
                let is_container = |joint: &usize| skeleton.kind(*joint) == JointKind::Container;
                let joints = (0..skeleton.len()).filter(|joint| !is_container(joint));
                let own = reference.definition.as_ref().map(RigDefinition::units_per_cm);
                let landmarks = reference.definition.iter().flat_map(RigDefinition::landmarks);
                let joints: Vec<usize> = joints.chain(landmarks.filter(is_container)).collect();
                (joints, own.unwrap_or(units_per_cm / prepared.plan.scale.max(f32::EPSILON)))
            }
        };
        let (poser, frames) = (
            Poser { skeleton, to_canonical: job.placement.source_rotation, units_per_cm },
            Frames { count, ..job.frames },
        );
        let (paths, _) = poser.paths(&job.motion, (0..count).map(|frame| frames.locate(frame)), &joints, &[]);
        Self { prepared, paths, joints }
    }

    /// When the source's feet are down and on what level, in the target's centimetres. `None` if it has no feet.
    pub(super) fn footing(&self, rate: f64, units_per_cm: f32) -> Option<Footing> {
        let Prepared { analysis, plan, job, .. } = self.prepared;
        let (rig, rest) = (analysis.reference.definition.as_ref()?, &analysis.reference.pose);
        let own_per_cm = rig.units_per_cm();
        let gait = gait(rig, &self.paths, |joint| rest.at(joint).y / own_per_cm, rate);
        let scale = (vertical_scale(plan) * own_per_cm).max(f32::MIN_POSITIVE);
        let mut footing =
            Footing::new(&gait, -job.placement.root_offset.y / scale, analysis.states_floor && analysis.is_authored);
        footing.levels.iter_mut().for_each(|level| *level *= scale / units_per_cm);
        Some(footing)
    }

    /// Pose, path and heading error.
    pub(super) fn errors(
        &self,
        humanoid: &HumanoidMap,
        paths: &Paths,
        units_per_cm: f32,
    ) -> [Result<Measurement, String>; 3] {
        let Prepared { analysis, config, plan, .. } = self.prepared;
        let Ok(source) = &analysis.reference.humanoid else {
            return std::array::from_fn(|_| Err("the source is no humanoid".to_owned()));
        };
        let stack = config.retargeter.as_ref().and_then(|stack| stack.pelvis_motion());
        let stride =
            plan.scale * stack.map_or(1.0, |op| op.horizontal_scale) * source.units_per_cm(&analysis.reference.pose)
                / units_per_cm;
        let (mut pose, mut worst, mut path, mut heading) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let limbs = humanoid.limbs().flat_map(|limb| [limb.joints[0], limb.joints[1]]);
        let bone_joints: Vec<usize> = [humanoid.chest()].into_iter().chain(limbs).collect();
        let starts = [BodyFrame::at(source, &self.paths, 0).root, BodyFrame::at(humanoid, paths, 0).root];
        for frame in 0..paths[humanoid.pelvis].len() {
            let (theirs, ours) = (BodyFrame::at(source, &self.paths, frame), BodyFrame::at(humanoid, paths, frame));
            let yaw = theirs.yaw_to(&ours);
            let rotation = Quat::from_rotation_y(yaw);
            let angles =
                theirs.bones.iter().zip(ours.bones).map(|(&theirs, ours)| degrees_apart(rotation * theirs, ours));
            worst.extend(angles.clone().zip(&bone_joints).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, &joint)| joint));
            pose.push(angles.sum::<f32>() / ours.bones.len() as f32);
            path.push(((ours.root - starts[1]) - (theirs.root - starts[0]) * stride).with_y(0.0).length());
            heading.push(yaw.abs().to_degrees());
        }
        let path = match config.options.root_motion {
            Some(RootMotion::Strip) => Err("the root's travel is stripped".to_owned()),
            _ => Ok(Measurement::peak(path)),
        };
        [Ok(Measurement::mean(pose).blaming(worst.into_iter())), path, Ok(Measurement::mean(heading))]
    }
}

/// A humanoid's position and bone directions in one frame.
struct BodyFrame {
    /// The midpoint of the thighs.
    root: Vec3,
    hip_line: Vec3,
    /// The directions of the trunk and of each limb's two bones.
    bones: [Vec3; 9],
}

impl BodyFrame {
    fn at(humanoid: &HumanoidMap, paths: &Paths, frame: usize) -> Self {
        let at = |joint: usize| paths[joint][frame];
        let ([left, right], shoulders) = (humanoid.thighs().map(at), humanoid.shoulders().map(at));
        let (root, limbs) =
            (left.midpoint(right), [&humanoid.arms[0], &humanoid.arms[1], &humanoid.legs[0], &humanoid.legs[1]]);
        let bone = |index: usize| match index.checked_sub(1) {
            None => shoulders[0].midpoint(shoulders[1]) - root,
            Some(bone) => at(limbs[bone / 2].joints[bone % 2 + 1]) - at(limbs[bone / 2].joints[bone % 2]),
        };
        Self {
            root,
            hip_line: (left - right).normalize_or_zero(),
            bones: std::array::from_fn(|index| bone(index).normalize_or_zero()),
        }
    }

    /// The rotation about +Y that best takes this hip line and trunk onto the other's. They cannot both be vertical, so
    /// this works for a body that lies or tumbles too.
    fn yaw_to(&self, other: &Self) -> f32 {
        let pairs = [(self.hip_line, other.hip_line), (self.bones[0], other.bones[0])];
        let sine: f32 = pairs.iter().map(|(from, to)| from.z * to.x - from.x * to.z).sum();
        sine.atan2(pairs.iter().map(|(from, to)| from.x * to.x + from.z * to.z).sum())
    }
}
