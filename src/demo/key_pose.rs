//! One frame of motion, described as an animator would: where the hips, feet and hands are.

use glam::{Quat, Vec3};

use super::humanoid::SideJoints;
use super::mannequin::HEEL_SHARE;
use super::{Humanoid, SIDES};
use crate::math::{align_axes, slerp};
use crate::model::Transform;

/// A rotation in degrees: to the left, then bowing forwards, then leaning to the right.
pub(super) fn turned(yaw: f32, pitch: f32, roll: f32) -> Quat {
    Quat::from_euler(glam::EulerRot::YXZ, yaw.to_radians(), pitch.to_radians(), roll.to_radians())
}

#[derive(Clone, Copy, Debug)]
pub(super) struct FootPose {
    /// The point of the sole that is under the ankle when the foot is flat.
    pub(super) print: Vec3,
    pub(super) heading_degrees: f32,
    /// Above zero the foot rolls onto its ball, and below zero onto its heel.
    pub(super) roll_degrees: f32,
    /// From 0, where the toes stay flat while the heel is up, to 1, where they follow the foot.
    pub(super) toes_free: f32,
}

/// An arm, in the chest's frame and as if it were the left one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Arm {
    /// The wrist's offset from the shoulder, in arm lengths.
    pub(super) wrist: Vec3,
    pub(super) elbow_towards: Vec3,
    /// The hand's rotation from the T-pose, and its weight against following the forearm.
    pub(super) hand: (Quat, f32),
    pub(super) finger_curl_degrees: f32,
}

impl Arm {
    pub(super) fn blend(self, to: Self, share: f32) -> Self {
        // The wrist swings round the shoulder; a straight line could pass through it.
        let reach = self.wrist.length() + (to.wrist.length() - self.wrist.length()) * share;
        Self {
            wrist: self.wrist.lerp(to.wrist, share).normalize() * reach,
            elbow_towards: self.elbow_towards.lerp(to.elbow_towards, share),
            hand: (to.hand.0, to.hand.1 * share),
            finger_curl_degrees: self.finger_curl_degrees + (to.finger_curl_degrees - self.finger_curl_degrees) * share,
        }
    }
}

/// Turns are in model space, away from the T-pose.
#[derive(Clone, Copy, Debug)]
pub(super) struct KeyPose {
    /// The midpoint of the hip joints.
    pub(super) centre: Vec3,
    pub(super) hips: Quat,
    pub(super) chest: Quat,
    pub(super) head: Quat,
    pub(super) feet: [FootPose; 2],
    pub(super) arms: [Arm; 2],
}

impl Humanoid {
    /// An arm that hangs clear of the body, swung forwards and bent at the elbow by these degrees.
    pub(super) fn hanging_arm(&self, swing: f32, bend: f32) -> Arm {
        let [upper, lower] = self.build().arm.map(|bone| bone / (self.build().arm[0] + self.build().arm[1]));
        let shoulder = turned(0.0, -swing, 3.0 + 7.0 * self.build().girth);
        let wrist = shoulder * (Vec3::NEG_Y * upper + turned(0.0, -bend, 0.0) * Vec3::NEG_Y * lower);
        let elbow_towards = shoulder * Vec3::new(0.2, 0.0, -1.0);
        Arm { wrist, elbow_towards, hand: (Quat::IDENTITY, 0.0), finger_curl_degrees: 18.0 }
    }

    /// At ease over the origin, with the knees not quite locked.
    pub(super) fn standing(&self) -> KeyPose {
        let hip = self.t_position(self.parts().sides[0].leg[0]);
        let foot = |sign: f32| FootPose {
            print: Vec3::X * sign * 1.2 * hip.x,
            heading_degrees: sign * 7.0,
            roll_degrees: 0.0,
            toes_free: 0.0,
        };
        KeyPose {
            centre: Vec3::new(0.0, hip.y - 0.008 * self.leg_metres(), 0.02 * self.leg_metres()),
            hips: Quat::IDENTITY,
            chest: Quat::IDENTITY,
            head: Quat::IDENTITY,
            feet: SIDES.map(foot),
            arms: [self.hanging_arm(-3.0, 16.0); 2],
        }
    }

    pub(super) fn hip_joint(&self, key_pose: &KeyPose, side: usize) -> Vec3 {
        key_pose.centre + key_pose.hips * Vec3::X * self.t_position(self.parts().sides[side].leg[0]).x
    }

    /// The foot turns about its ball joint or the back of its sole, which therefore stay where they are.
    pub(super) fn ankle(&self, foot: &FootPose) -> Vec3 {
        let side = &self.parts().sides[0];
        let [ankle, ball] = [side.leg[2], side.toe].map(|joint| self.t_position(joint).with_x(0.0));
        let pivot = if foot.roll_degrees > 0.0 { ball } else { Vec3::NEG_Z * HEEL_SHARE * ball.z };
        let rolled = pivot + turned(0.0, foot.roll_degrees, 0.0) * (ankle - pivot);
        foot.print + turned(foot.heading_degrees, 0.0, 0.0) * rolled
    }

    pub(super) fn pose(&self, key_pose: &KeyPose) -> Vec<Transform> {
        let parts = self.parts();
        let mut rotations = vec![None; self.rig().skeleton().len()];
        rotations[parts.hips] = Some(key_pose.hips);
        let neck_and_head = [&parts.neck[..], &[parts.head]].concat();
        for (chain, from, to) in
            [(&parts.spine, key_pose.hips, key_pose.chest), (&neck_and_head, key_pose.chest, key_pose.head)]
        {
            for (step, &joint) in (1..).zip(chain) {
                rotations[joint] = Some(slerp(from, to, step as f32 / chain.len() as f32));
            }
        }
        for (index, side) in parts.sides.iter().enumerate() {
            let foot = &key_pose.feet[index];
            let toe_degrees = foot.roll_degrees.min(0.0) + foot.roll_degrees.max(0.0) * foot.toes_free;
            let reach = self.ankle(foot) - self.hip_joint(key_pose, index);
            let forwards = turned(foot.heading_degrees, 0.0, 0.0) * Vec3::Z;
            let [thigh, shin] = self.bend(side.leg, Vec3::Z, reach, forwards);
            rotations[side.leg[0]] = Some(thigh);
            rotations[side.leg[1]] = Some(shin);
            rotations[side.leg[2]] = Some(turned(foot.heading_degrees, foot.roll_degrees, 0.0));
            rotations[side.toe] = Some(turned(foot.heading_degrees, toe_degrees, 0.0));

            let mirror = |turn: Quat| Quat::from_xyzw(turn.x, SIDES[index] * turn.y, SIDES[index] * turn.z, turn.w);
            self.pose_arm(side, &key_pose.arms[index], |joint, turn| {
                rotations[joint] = Some(key_pose.chest * mirror(turn))
            });
        }
        let above_centre = self.t_position(parts.hips).y - self.t_position(parts.sides[0].leg[0]).y;
        self.locals(&rotations, key_pose.centre + key_pose.hips * Vec3::Y * above_centre)
    }

    fn pose_arm(&self, side: &SideJoints, arm: &Arm, mut set: impl FnMut(usize, Quat)) {
        let left = self.parts().sides[0].arm;
        let length = self.t_position(left[0]).distance(self.t_position(left[2]));
        let [upper_arm, forearm] = self.bend(left, Vec3::NEG_Z, arm.wrist * length, arm.elbow_towards);
        let hand = slerp(forearm, arm.hand.0, arm.hand.1);
        side.arm.into_iter().zip([upper_arm, forearm, hand]).for_each(|(joint, turn)| set(joint, turn));
        for (finger, joints) in side.fingers.iter().enumerate() {
            let curl = arm.finger_curl_degrees * [0.3, 0.8, 1.0, 1.1, 1.25][finger];
            (1..).zip(joints).for_each(|(step, &joint)| set(joint, hand * turned(0.0, 0.0, -curl * step as f32)));
        }
    }

    /// The rotations of a limb's two bones that put its end at `reach` from its start, with the middle joint pointing
    /// `towards`. In the T-pose it would point along `t_towards`.
    fn bend(&self, limb: [usize; 3], t_towards: Vec3, reach: Vec3, towards: Vec3) -> [Quat; 2] {
        let [start, middle, end] = limb.map(|joint| self.t_position(joint));
        let (upper, lower) = (start.distance(middle), middle.distance(end));
        let (distance, along) = (reach.length().min(upper + lower), reach.normalize());
        let hinge = along.cross(towards).normalize();
        let run = (distance * distance + upper * upper - lower * lower) / (2.0 * distance);
        let bent = along * run + hinge.cross(along) * (upper * upper - run * run).max(0.0).sqrt();
        let t_frame = [end - start, (end - start).cross(t_towards)];
        [bent, along * distance - bent].map(|bone| align_axes(t_frame, [bone, hinge]))
    }
}
