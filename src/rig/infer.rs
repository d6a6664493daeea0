//! Builds a T-pose for a rig whose file holds none, from how its joints move.
//!
//! Each joint's rotation follows from two directions in its own space. One is its bone. The other is averaged over
//! the clip: the hinge of a knee or an elbow, the hip or shoulder line, or the vertical over a planted foot. Where
//! a rig lays its bones along its joints' axes, these snap to an axis, which makes them the same for every clip.

use glam::{Quat, Vec3, Vec4};

use super::Limb;
use super::analysis::RestOrigin;
use super::axes::stood_at_origin;
use super::humanoid::HumanoidMap;
use crate::layouts;
use crate::math::{align_axes, degrees_apart, nearest_axis, percentile};
use crate::model::{Rigid, RigidPose, Skeleton};

/// The way that a neck leans at rest, about 11° forward.
const NECK_DIRECTION: Vec3 = Vec3::new(0.0, 1.0, 0.2);
/// The direction from ankle to toe, used if no planted frame shows it.
const FOOT_DIRECTION: Vec3 = Vec3::new(0.0, -0.45, 1.0);
/// If the sine of a limb's bend is below this, its hinge axis is taken from the way that the body faces.
const FAINT_BEND: f32 = 0.05;
/// A foot within this of its lowest is planted.
const PLANTED_CM: f32 = 1.5;

/// A T-pose with +Y up, facing +Z, standing at the origin. `base` gives bone lengths; `up` is that of `poses`.
pub(crate) fn infer_rest(
    skeleton: &Skeleton,
    humanoid: &HumanoidMap,
    base: &RigidPose,
    poses: &[RigidPose],
    up: Vec3,
) -> (RestOrigin, RigidPose) {
    let on_axis = |limb: &Limb| {
        let bones =
            limb.joints.into_iter().zip(limb.bones(base)).map(|(joint, bone)| base.rotation(joint).conjugate() * bone);
        bones.into_iter().all(|bone| degrees_apart(bone, nearest_axis(bone)) < 6.0)
    };
    let layout = BuiltInRest::soma(skeleton, humanoid);
    let origin = if layout.is_some() { RestOrigin::Layout("SOMA") } else { RestOrigin::Inferred };
    let snaps = humanoid.limbs().all(on_axis);
    let mut evidence = Evidence { humanoid, poses, snaps, layout, rotations: vec![None; skeleton.len()] };
    evidence.trunk();
    let mut locals: Vec<Rigid> = base.locals.clone();
    for (joint, local) in locals.iter_mut().enumerate() {
        local.rotation = mean_local(poses.iter(), joint);
    }
    for side in 0..2 {
        let outward = if side == 0 { Vec3::X } else { Vec3::NEG_X };
        let elbow = evidence.limb(&humanoid.arms[side], outward, 1.0);
        evidence.hand(side, outward, elbow);
        let knee = evidence.limb(&humanoid.legs[side], Vec3::NEG_Y, -1.0);
        let planted = evidence.foot(side, up, knee);
        if let (Some(toe), false) = (humanoid.toes[side], planted.is_empty()) {
            locals[toe].rotation = mean_local(planted.into_iter(), toe);
        }
    }
    let mut pose = RigidPose::new(skeleton, locals);
    for (joint, rotation) in evidence.rotations.iter().enumerate() {
        if let Some(rotation) = rotation {
            pose.rotate(skeleton, joint, *rotation * pose.rotation(joint).conjugate());
        }
    }
    (origin, stood_at_origin(skeleton, humanoid, &pose))
}

fn mean_local<'a>(poses: impl Iterator<Item = &'a RigidPose>, joint: usize) -> Quat {
    mean_rotation(poses.map(|pose| pose.locals[joint].rotation))
}

/// An approximate mean, which is good for rotations that lie near each other.
pub(super) fn mean_rotation(rotations: impl Iterator<Item = Quat>) -> Quat {
    let sum = rotations.map(Vec4::from).fold(Vec4::ZERO, |sum, next| sum + next * sum.dot(next).signum());
    Quat::from_vec4(sum.normalize_or(Vec4::W))
}

/// A built-in rest pose with the same joints, which knows each bone's true direction.
struct BuiltInRest {
    /// Its positions, indexed by the rig's own joints.
    positions: Vec<Option<Vec3>>,
}

impl BuiltInRest {
    fn soma(skeleton: &Skeleton, humanoid: &HumanoidMap) -> Option<Self> {
        let rest = layouts::soma77();
        let pose = rest.to_rigid();
        let positions: Vec<Option<Vec3>> =
            skeleton.joints().iter().map(|joint| Some(pose.at(rest.skeleton().find(joint.name())?))).collect();
        let has_all = humanoid.parts().iter().all(|(joint, _)| positions[*joint].is_some());
        (has_all && humanoid.neck.len() == 2).then_some(Self { positions })
    }
}

struct Evidence<'a> {
    humanoid: &'a HumanoidMap,
    poses: &'a [RigidPose],
    snaps: bool,
    layout: Option<BuiltInRest>,
    /// The model-space rotations found so far.
    rotations: Vec<Option<Quat>>,
}

impl<'a> Evidence<'a> {
    /// A model-space vector's mean in a joint's own space.
    fn mean(&self, joint: usize, vector: impl Fn(&RigidPose) -> Vec3) -> Vec3 {
        self.poses.iter().map(|pose| pose.rotation(joint).conjugate() * vector(pose)).sum::<Vec3>().normalize_or_zero()
    }

    fn snapped(&self, direction: Vec3, within_degrees: f32) -> Vec3 {
        let axis = nearest_axis(direction);
        if self.snaps && degrees_apart(axis, direction) < within_degrees { axis } else { direction }
    }

    /// The bone between two joints at rest, if a layout knows it.
    fn known(&self, from: usize, to: usize) -> Option<Vec3> {
        let positions = &self.layout.as_ref()?.positions;
        Some(positions[to]? - positions[from]?)
    }

    /// Points a joint's bone along `usual`, and rolls it so that its local `second` lies nearest `second_at_rest`.
    fn aim(&mut self, joint: usize, at: usize, usual: Vec3, [second, second_at_rest]: [Vec3; 2]) {
        let bone = self.mean(joint, |pose| pose.between(joint, at));
        let second = self.snapped(second.reject_from_normalized(bone), 35.0);
        self.rotations[joint] =
            Some(align_axes([bone, second], [self.known(joint, at).unwrap_or(usual), second_at_rest]));
    }

    fn trunk(&mut self) {
        let (humanoid, first) = (self.humanoid, &self.poses[0]);
        let shoulder_line =
            |pose: &RigidPose| pose.between(humanoid.shoulders()[1], humanoid.shoulders()[0]).normalize_or_zero();
        let hip_line = |pose: &RigidPose| humanoid.hip_line(pose).normalize_or_zero();
        for joint in [humanoid.pelvis, humanoid.leg_carrier] {
            let left = self.mean(joint, hip_line);
            let lower_back =
                humanoid.spine.get(1).or(humanoid.spine.first()).copied().unwrap_or(humanoid.shoulders()[0]);
            let up = self
                .mean(joint, |pose| pose.at(lower_back) - pose.midpoint(humanoid.thighs()))
                .reject_from_normalized(left);
            self.rotations[joint] =
                Some(align_axes([self.snapped(left, 10.0), self.snapped(up, 30.0)], [Vec3::X, Vec3::Y]));
        }
        let chain: Vec<usize> = humanoid.spine_to_head().chain(&humanoid.head_tip).copied().collect();
        for (index, &joint) in chain.iter().enumerate().filter(|(_, joint)| Some(**joint) != humanoid.head_tip) {
            let share = ((index + 1) as f32 / humanoid.spine.len().max(1) as f32).min(1.0);
            let left = self.mean(joint, |pose| hip_line(pose).lerp(shoulder_line(pose), share));
            let usual = if humanoid.neck.contains(&joint) { NECK_DIRECTION } else { Vec3::Y };
            match chain[index..]
                .iter()
                .find(|&&next| first.between(joint, next).length() > humanoid.units_per_cm(first))
            {
                Some(&next) => self.aim(joint, next, usual, [left, Vec3::X]),
                None => {
                    let up = self.snapped(self.mean(joint, |pose| humanoid.trunk(pose)), 30.0);
                    self.rotations[joint] = Some(align_axes([up, self.snapped(left, 35.0)], [Vec3::Y, Vec3::X]));
                }
            }
        }
        // Without a layout a clavicle rests at its mean, since its direction differs from rig to rig.
        for (clavicle, upper_arm) in humanoid.clavicles.into_iter().zip(humanoid.shoulders()) {
            if let Some((clavicle, bone)) =
                clavicle.and_then(|clavicle| Some((clavicle, self.known(clavicle, upper_arm)?)))
            {
                self.aim(clavicle, upper_arm, bone, [self.mean(clavicle, |pose| humanoid.trunk(pose)), Vec3::Y]);
            }
        }
    }

    /// `bends` is 1 for a limb that folds forwards and -1 for one that folds backwards. Returns the hinge in the
    /// space of the limb's end, and at rest.
    fn limb(&mut self, limb: &Limb, direction: Vec3, bends: f32) -> [Vec3; 2] {
        let humanoid = self.humanoid;
        let hinge = |pose: &RigidPose| {
            let [upper, lower] = limb.bones(pose).map(Vec3::normalize_or_zero);
            let forward = humanoid.hip_line(pose).cross(humanoid.trunk(pose)).normalize_or_zero();
            upper.cross(lower + forward * bends * FAINT_BEND)
        };
        let at_rest = direction.cross(Vec3::Z * bends);
        let [upper, middle, end] = limb.joints;
        let in_upper = self.snapped(self.mean(upper, hinge), 35.0);
        // A forearm's mean includes its roll, and rigs that snap give a limb's joints the same axes.
        let like_upper = |own: Vec3| if self.snaps && degrees_apart(own, in_upper) < 75.0 { in_upper } else { own };
        let (in_middle, in_end) = (like_upper(self.mean(middle, hinge)), like_upper(self.mean(end, hinge)));
        self.aim(upper, middle, direction, [in_upper, at_rest]);
        self.aim(middle, end, direction, [in_middle, at_rest]);
        [in_end, at_rest]
    }

    fn hand(&mut self, side: usize, outward: Vec3, [hinge, hinge_at_rest]: [Vec3; 2]) {
        let arm = &self.humanoid.arms[side];
        let along = self.snapped(self.mean(arm.joints[2], |pose| arm.bones(pose)[1]), 40.0);
        self.rotations[arm.joints[2]] = Some(align_axes([along, self.snapped(hinge, 35.0)], [outward, hinge_at_rest]));
    }

    /// Returns the poses in which the foot lies flat on the floor.
    fn foot(&mut self, side: usize, up: Vec3, hinge: [Vec3; 2]) -> Vec<&'a RigidPose> {
        let (humanoid, poses) = (self.humanoid, self.poses);
        let (ankle, front) = (humanoid.feet()[side], humanoid.toes[side].or(humanoid.foot_tips[side]));
        let units_per_cm = humanoid.units_per_cm(&poses[0]);
        let lowest = |joint: usize| percentile(poses.iter().map(|pose| pose.at(joint).dot(up)), 0.1).unwrap_or(0.0);
        let lows: Vec<(usize, f32)> = [ankle].into_iter().chain(front).map(|joint| (joint, lowest(joint))).collect();
        let is_planted = |pose: &&RigidPose| {
            let stands = degrees_apart(humanoid.legs[side].bones(pose)[1], -up) < 40.0;
            stands && lows.iter().all(|&(joint, low)| pose.at(joint).dot(up) < low + PLANTED_CM * units_per_cm)
        };
        let reaches_floor = lowest(ankle) < lowest(humanoid.feet()[1 - side]) + 3.0 * units_per_cm;
        let planted: Vec<&RigidPose> = poses.iter().filter(is_planted).filter(|_| reaches_floor).collect();

        let vertical: Vec3 = planted.iter().map(|pose| pose.rotation(ankle).conjugate() * up).sum();
        match front {
            Some(front) if planted.is_empty() || self.layout.is_some() => self.aim(ankle, front, FOOT_DIRECTION, hinge),
            Some(front) => {
                let ahead = self.mean(ankle, |pose| pose.between(ankle, front));
                self.rotations[ankle] = Some(align_axes([vertical, ahead], [Vec3::Y, Vec3::Z]));
            }
            None if planted.is_empty() => {}
            None => self.rotations[ankle] = Some(align_axes([vertical, hinge[0]], [Vec3::Y, hinge[1]])),
        }
        planted
    }
}
