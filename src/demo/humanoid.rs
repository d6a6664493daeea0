//! The skeleton of a [`Build`].
//!
//! It is laid out as a T-pose in metres. Any other pose, the rest included, is given as each joint's
//! model-space turn away from that, so motion need know nothing of a rig's axes or units.

use glam::{Quat, Vec3};

use super::mannequin::mannequin_of_girth;
use super::{Build, JointAxes, Naming, Rest, SIDES, Units};
use crate::math::align_axes;
use crate::model::{Joint, JointKind, RestPose, Rig, Skeleton, SkinnedMesh, Transform};

/// Each finger's name, where it starts and where it points in a left hand, and its length, in forearms.
const FINGERS: [(&str, [f32; 3], [f32; 3], f32); 5] = [
    ("Thumb", [0.09, -0.03, 0.08], [0.75, -0.15, 0.65], 0.38),
    ("Index", [0.35, 0.0, 0.108], [1.0, 0.0, 0.06], 0.31),
    ("Middle", [0.36, 0.0, 0.036], [1.0, 0.0, 0.0], 0.34),
    ("Ring", [0.35, 0.0, -0.036], [1.0, 0.0, -0.05], 0.31),
    ("Pinky", [0.33, 0.0, -0.105], [1.0, 0.0, -0.12], 0.25),
];

/// The joints of one side of the body.
#[derive(Clone, Debug, Default)]
pub(crate) struct SideJoints {
    /// Upper arm, forearm and hand.
    pub(crate) arm: [usize; 3],
    /// Thigh, shin and foot.
    pub(crate) leg: [usize; 3],
    pub(crate) toe: usize,
    /// Three joints each, thumb first.
    pub(crate) fingers: Vec<[usize; 3]>,
}

/// Which joint is which.
#[derive(Clone, Debug, Default)]
pub(crate) struct BodyJoints {
    pub(crate) hips: usize,
    pub(crate) spine: Vec<usize>,
    pub(crate) neck: Vec<usize>,
    pub(crate) head: usize,
    /// Left, then right.
    pub(crate) sides: [SideJoints; 2],
}

/// The joints in the T-pose.
#[derive(Clone, Debug, Default)]
struct TPoseJoints {
    joints: Vec<Joint>,
    positions: Vec<Vec3>,
    parts: BodyJoints,
}

/// A character made from a [`Build`].
#[derive(Clone, Debug)]
pub(crate) struct Humanoid {
    build: Build,
    layout: TPoseJoints,
    /// Each joint's model-space rotation in the T-pose.
    t_rotations: Vec<Quat>,
    rig: Rig,
}

impl Humanoid {
    pub(crate) fn new(build: Build) -> Self {
        let mut layout = TPoseJoints::of(&build);
        let mut rest_turns = vec![None; layout.joints.len()];
        let (lowered, bent): (f32, f32) = match build.rest {
            Rest::T => (0.0, 0.0),
            Rest::A => (45.0, 15.0),
            Rest::ArmsDown => (80.0, 0.0),
        };
        for (side, sign) in layout.parts.sides.iter().zip(SIDES) {
            let upper_arm = Quat::from_rotation_z(-sign * lowered.to_radians());
            rest_turns[side.arm[0]] = Some(upper_arm);
            rest_turns[side.arm[1]] = Some(upper_arm * Quat::from_rotation_y(-sign * bent.to_radians()));
        }
        let rest_turns = layout.inherited(&rest_turns);
        layout.rest_ik_joints(&rest_turns);
        let t_rotation = |joint: usize| match (layout.joints[joint].kind, build.axes) {
            (JointKind::Container, _) => Quat::from_rotation_x(std::f32::consts::FRAC_PI_2),
            (_, JointAxes::Identity) => rest_turns[joint].inverse(),
            (_, JointAxes::AlongBones) => layout.along_bone(joint, build.naming),
        };
        let t_rotations: Vec<Quat> = (0..layout.joints.len()).map(t_rotation).collect();

        let mut locals = layout.locals(build.units, &t_rotations, &rest_turns, layout.positions[layout.parts.hips]);
        for local in locals.iter_mut().filter(|local| local.rotation.abs_diff_eq(Quat::IDENTITY, 1e-6)) {
            local.rotation = Quat::IDENTITY;
        }
        let rest = Skeleton::new(layout.joints.clone()).and_then(|skeleton| RestPose::new(skeleton, locals));
        let mut rig = Rig::new(rest.expect("a build's proportions are finite"));
        for (joint, model) in rig.nodes.model_matrices(&[]).into_iter().enumerate() {
            rig.bind[joint] = (layout.joints[joint].kind == JointKind::Bone).then_some(model);
        }
        Self { build, layout, t_rotations, rig }
    }

    pub(crate) fn build(&self) -> &Build {
        &self.build
    }

    pub(crate) fn rig(&self) -> &Rig {
        &self.rig
    }

    pub(crate) fn parts(&self) -> &BodyJoints {
        &self.layout.parts
    }

    pub(crate) fn mesh(&self) -> SkinnedMesh {
        mannequin_of_girth(&self.rig.nodes, self.build.girth)
    }

    /// From hip joint to ankle.
    pub(crate) fn leg_metres(&self) -> f32 {
        (self.build.leg[0] + self.build.leg[1]) * self.build.height_metres
    }

    pub(super) fn t_position(&self, joint: usize) -> Vec3 {
        self.layout.positions[joint]
    }

    /// The pose with the hips at a position and these rotations. A joint with no rotation follows its parent.
    pub(super) fn locals(&self, turns: &[Option<Quat>], hips: Vec3) -> Vec<Transform> {
        let mut locals = self.layout.locals(self.build.units, &self.t_rotations, &self.layout.inherited(turns), hips);
        for ((local, rest), turn) in locals.iter_mut().zip(self.rig.nodes.locals()).zip(turns) {
            if turn.is_none() {
                local.rotation = rest.rotation;
            }
        }
        locals
    }
}

impl TPoseJoints {
    fn of(build: &Build) -> Self {
        let mut layout = Self::default();
        let (height, unreal) = (build.height_metres, build.naming == Naming::Unreal);
        let mut top = None;
        if build.units == Units::Centimetres {
            top = Some(layout.add("Armature", None, Vec3::ZERO));
            layout.joints[0].kind = JointKind::Container;
        }
        if unreal {
            top = Some(layout.add("root", top, Vec3::ZERO));
        }
        let thigh_y = (0.045 + build.leg[0] + build.leg[1]) * height;
        let head_y = (1.0 - build.head) * height;
        let (hips_y, neck_y) = (thigh_y + 0.035 * height, head_y - 0.052 * height);

        layout.parts.hips = layout.add(if unreal { "pelvis" } else { "Hips" }, top, Vec3::Y * hips_y);
        let numbered = |stem: &str, index: usize| match (unreal, index) {
            (true, _) => format!("{}_{:02}", stem.to_lowercase(), index + 1),
            (false, 0) => stem.to_owned(),
            (false, _) => format!("{stem}{index}"),
        };
        let mut below = layout.parts.hips;
        for index in 0..build.spine_joints {
            let y = hips_y + (neck_y - hips_y) * (index as f32 + 0.8) / (build.spine_joints as f32 + 1.0);
            below = layout.add(numbered("Spine", index), Some(below), Vec3::Y * y);
            layout.parts.spine.push(below);
        }
        let chest = below;
        for index in 0..build.neck_joints {
            let y = neck_y + (head_y - neck_y) * index as f32 / build.neck_joints as f32;
            below = layout.add(numbered("Neck", index), Some(below), Vec3::Y * y);
            layout.parts.neck.push(below);
        }
        layout.parts.head = layout.add(if unreal { "head" } else { "Head" }, Some(below), Vec3::Y * head_y);
        if !unreal {
            layout.add("HeadTop_End", Some(layout.parts.head), Vec3::Y * height);
        }
        layout.parts.sides = [0, 1]
            .map(|side| layout.add_side(build, side, chest, thigh_y, neck_y - (0.022 + 0.02 * build.girth) * height));
        if unreal {
            layout.add_ik_joints(top);
        }
        layout
    }

    fn add_side(&mut self, build: &Build, side: usize, chest: usize, thigh_y: f32, shoulder_y: f32) -> SideJoints {
        let (height, unreal) = (build.height_metres, build.naming == Naming::Unreal);
        let hips = self.parts.hips;
        let mut add = |mixamo: &str, unreal_name: &str, parent: usize, left: Vec3| {
            let name = match unreal {
                true => format!("{unreal_name}_{}", ["l", "r"][side]),
                false => format!("{}{mixamo}", ["Left", "Right"][side]),
            };
            self.add(name, Some(parent), left * Vec3::new(SIDES[side], 1.0, 1.0))
        };
        let shoulder = Vec3::new(0.5 * build.shoulder_width * height, shoulder_y, 0.0);
        let elbow = shoulder + Vec3::X * build.arm[0] * height;
        let wrist = elbow + Vec3::X * build.arm[1] * height;
        let clavicle =
            add("Shoulder", "clavicle", chest, Vec3::new(0.15 * shoulder.x, shoulder_y + 0.008 * height, 0.0));
        let upper_arm = add("Arm", "upperarm", clavicle, shoulder);
        let forearm = add("ForeArm", "lowerarm", upper_arm, elbow);
        let hand = add("Hand", "hand", forearm, wrist);
        let mut fingers = Vec::new();
        for (finger, start, direction, length) in FINGERS.into_iter().filter(|_| build.fingers) {
            let at = |share: f32| {
                wrist + (Vec3::from(start) + Vec3::from(direction).normalize() * length * share) * wrist.distance(elbow)
            };
            let mut parent = hand;
            fingers.push([(1, 0.0), (2, 0.44), (3, 0.74)].map(|(number, share)| {
                let unreal_name = format!("{}_{number:02}", finger.to_lowercase());
                parent = add(&format!("Hand{finger}{number}"), &unreal_name, parent, at(share));
                parent
            }));
            if !unreal {
                add(&format!("Hand{finger}4"), "", parent, at(1.0));
            }
        }
        if unreal {
            add("", "lowerarm_twist_01", forearm, elbow.lerp(wrist, 0.5));
            add("", "upperarm_twist_01", upper_arm, shoulder.lerp(elbow, 0.3));
        }

        let hip = Vec3::new(0.5 * build.hip_width * height, thigh_y, 0.0);
        let knee = hip - Vec3::Y * build.leg[0] * height;
        let ankle = knee - Vec3::Y * build.leg[1] * height;
        let ball = Vec3::new(hip.x, 0.012 * height, 0.075 * height);
        let thigh = add("UpLeg", "thigh", hips, hip);
        let shin = add("Leg", "calf", thigh, knee);
        let foot = add("Foot", "foot", shin, ankle);
        let toe = add("ToeBase", "ball", foot, ball);
        if unreal {
            add("", "calf_twist_01", shin, knee.lerp(ankle, 0.5));
            add("", "thigh_twist_01", thigh, hip.lerp(knee, 0.5));
        } else {
            add("Toe_End", "", toe, ball + Vec3::Z * 0.036 * height);
        }
        SideJoints { arm: [upper_arm, forearm, hand], leg: [thigh, shin, foot], toe, fingers }
    }

    /// No made clip moves these.
    fn add_ik_joints(&mut self, root: Option<usize>) {
        let [left, right] =
            self.parts.sides.clone().map(|side| [side.leg[2], side.arm[2]].map(|end| self.positions[end]));
        let feet = self.add("ik_foot_root", root, Vec3::ZERO);
        self.add("ik_foot_l", Some(feet), left[0]);
        self.add("ik_foot_r", Some(feet), right[0]);
        let hands = self.add("ik_hand_root", root, Vec3::ZERO);
        let gun = self.add("ik_hand_gun", Some(hands), right[1]);
        self.add("ik_hand_l", Some(gun), left[1]);
        self.add("ik_hand_r", Some(gun), right[1]);
    }

    fn add(&mut self, name: impl Into<String>, parent: Option<usize>, position: Vec3) -> usize {
        self.joints.push(Joint::new(name, parent));
        self.positions.push(position);
        self.joints.len() - 1
    }

    /// Moves the hands' `ik_*` joints from the T-pose to where the hands rest.
    fn rest_ik_joints(&mut self, turns: &[Quat]) {
        let mut rested = self.positions.clone();
        for (joint, parent) in self.joints.iter().enumerate().filter_map(|(joint, each)| Some((joint, each.parent?))) {
            rested[joint] = rested[parent] + turns[parent] * (self.positions[joint] - self.positions[parent]);
        }
        for (name, side) in [("ik_hand_l", 0), ("ik_hand_r", 1), ("ik_hand_gun", 1)] {
            if let Some(joint) = self.joints.iter().position(|joint| joint.name == name) {
                self.positions[joint] = rested[self.parts.sides[side].arm[2]];
            }
        }
    }

    fn inherited(&self, turns: &[Option<Quat>]) -> Vec<Quat> {
        let mut all: Vec<Quat> = Vec::with_capacity(turns.len());
        for (joint, turn) in self.joints.iter().zip(turns) {
            all.push(turn.or(joint.parent.map(|parent| all[parent])).unwrap_or(Quat::IDENTITY));
        }
        all
    }

    /// A rotation that lays the family's bone axis towards the first child, or on from the parent.
    fn along_bone(&self, joint: usize, naming: Naming) -> Quat {
        let here = self.positions[joint];
        let child = self.joints.iter().position(|other| other.parent == Some(joint));
        let along = match (child, self.joints[joint].parent) {
            _ if self.parts.sides.iter().any(|side| side.arm[2] == joint) => Vec3::X * here.x,
            (Some(child), _) => self.positions[child] - here,
            (None, parent) => here - parent.map_or(here, |parent| self.positions[parent]),
        };
        let across = if along.abs().max_position() == 2 { Vec3::Y } else { Vec3::Z };
        match naming {
            Naming::Mixamo => align_axes([Vec3::Y, Vec3::Z], [along, across]),
            Naming::Unreal if here.x < 0.0 => align_axes([Vec3::NEG_X, Vec3::NEG_Y], [along, across]),
            Naming::Unreal => align_axes([Vec3::X, Vec3::Y], [along, across]),
        }
    }

    fn locals(&self, units: Units, t_rotations: &[Quat], turns: &[Quat], hips: Vec3) -> Vec<Transform> {
        let per_metre = if units == Units::Centimetres { 100.0 } else { 1.0 };
        let local = |(index, joint): (usize, &Joint)| {
            let rotation = turns[index] * t_rotations[index];
            // Whatever is above the hips stays at the origin.
            let position = if index == self.parts.hips { hips } else { self.positions[index] };
            match joint.parent {
                Some(parent) => Transform::new(
                    t_rotations[parent].inverse() * (position - self.positions[parent]) * per_metre,
                    ((turns[parent] * t_rotations[parent]).inverse() * rotation).normalize(),
                ),
                None => Transform { translation: position, rotation, scale: Vec3::splat(1.0 / per_metre) },
            }
        };
        self.joints.iter().enumerate().map(local).collect()
    }
}
