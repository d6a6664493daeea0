//! What the source does in each frame, in the terms that a robot can follow.

use glam::{Quat, Vec3};

use crate::analysis::Trajectories;
use crate::cpu::ModelTrack;
use crate::model::RigidPose;
use crate::rig::HumanoidMap;
use crate::rig::robot::{Robot, StandIn};
use crate::signal::ramp;

/// Between these sines of a limb's bend, its own plane takes over from its upper bone's roll.
const CLEARLY_BENT: [f32; 2] = [0.25, 0.7];

/// A reference pose that leans by more than this is taken to be posed so, and not built so.
const MOST_BUILD_DEGREES: f32 = 3.0;

/// One limb in one frame. Directions are unit vectors in canonical space.
#[derive(Clone, Copy, Debug)]
pub(super) struct LimbPose {
    pub(super) bones: [Vec3; 2],
    /// At a right angle to the upper bone.
    pub(super) bend_axis: Vec3,
    /// The hand's or foot's rotation from a T-pose.
    pub(super) end: Quat,
    /// How much a foot is flat on the ground, from 0 to 1.
    pub(super) flatness: f32,
}

/// Every list is by frame of the trajectories.
pub(super) struct Performance<'a> {
    /// Its position is the point between the hips.
    pub(super) pelvis: &'a ModelTrack,
    pub(super) chest: &'a ModelTrack,
    pub(super) head: &'a ModelTrack,
    /// The directions from the hips to the shoulders, from the right hip to the left, and likewise for the shoulders.
    pub(super) trunk: Vec<[Vec3; 3]>,
    /// In the order of the robot's limbs.
    pub(super) limbs: Vec<Vec<LimbPose>>,
}

impl<'a> Performance<'a> {
    /// `reference` is the source's, as it was aligned.
    pub(super) fn new(
        paths: &'a Trajectories,
        (robot, stand_in): (&Robot, &StandIn),
        (source, reference): (&HumanoidMap, &RigidPose),
    ) -> Self {
        // Where shoulders sit over hips is a matter of build, so an upright source leaves the robot upright.
        let lean = |trunk: Vec3| trunk.z.atan2(trunk.y);
        let of_source =
            lean(source.trunk(reference)).clamp(-MOST_BUILD_DEGREES.to_radians(), MOST_BUILD_DEGREES.to_radians());
        let build = lean(robot.between_shoulders().at - robot.between_hips().at) - of_source;
        let trunk = |frame: usize| {
            let [hips, shoulders] = [source.thighs(), source.shoulders()]
                .map(|pair| pair.map(|joint| paths.source(joint).positions.at(frame)));
            let [hip_line, shoulder_line] = [hips, shoulders].map(|[left, right]| (left - right).normalize_or(Vec3::X));
            let spine = (shoulders[0] + shoulders[1] - hips[0] - hips[1]).normalize_or(Vec3::Y);
            [Quat::from_axis_angle(shoulder_line, build) * spine, hip_line, shoulder_line]
        };
        let limbs = robot.limbs().zip(stand_in.limbs.iter().flatten()).map(|(limb, joints)| {
            let ([upper, lower, end], [along, bend_axis]) = (joints.map(|joint| paths.target(joint)), limb.in_t_pose);
            let pose = |frame: usize| {
                let bones = [upper.rotations[frame] * along, lower.rotations[frame] * along];
                LimbPose {
                    bones,
                    bend_axis: true_bend_axis(bones, upper.rotations[frame] * bend_axis),
                    end: end.rotations[frame],
                    flatness: 0.0,
                }
            };
            (0..paths.len()).map(pose).collect()
        });
        Self {
            pelvis: paths.target(stand_in.pelvis),
            chest: paths.target(stand_in.chest),
            head: paths.target(stand_in.head),
            trunk: (0..paths.len()).map(trunk).collect(),
            limbs: limbs.collect(),
        }
    }
}

/// A source's elbow or knee need not be a hinge. The plane of its bones counts where it is bent, and where it is nearly
/// straight, or a little past that, the axis that its upper bone's `roll` gives.
fn true_bend_axis([upper, lower]: [Vec3; 2], roll: Vec3) -> Vec3 {
    let normal = upper.cross(lower);
    let is_straight =
        if upper.dot(lower) > 0.0 { 1.0 - ramp(CLEARLY_BENT[0], CLEARLY_BENT[1], normal.length()) } else { 0.0 };
    (normal + roll * (0.02 + is_straight * (0.3 - normal.dot(roll).min(0.0)))).normalize_or(roll)
}
