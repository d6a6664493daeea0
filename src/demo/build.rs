//! The description of a body, and three ready-made ones.

/// How the arms are held at rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rest {
    T,
    /// 45° down, with the elbows a little bent.
    A,
    /// 80° down.
    ArmsDown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Naming {
    /// `Hips`, `LeftUpLeg`, `LeftForeArm`, with joints for the tips of the head, fingers and toes.
    Mixamo,
    /// `pelvis`, `thigh_l`, `lowerarm_l`, with a `root` on the floor, twist joints and `ik_*` joints.
    Unreal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum JointAxes {
    /// No joint is turned at rest, as in BVH and VRM 0.x.
    Identity,
    /// Each joint has an axis along its bone: Y with Mixamo's names, X with Unreal's.
    AlongBones,
}

/// The units of the joints' translations. Model space is in metres with +Y up either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Units {
    Metres,
    /// Under an `Armature` node that is scaled by 0.01 and turned 90°, as exports from Blender are.
    Centimetres,
}

/// A humanoid that faces +Z with its soles on y = 0. Proportions are shares of its height.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Build {
    pub(crate) name: &'static str,
    pub(crate) height_metres: f32,
    /// From hip to knee, and from knee to ankle.
    pub(crate) leg: [f32; 2],
    /// From shoulder to elbow, and from elbow to wrist.
    pub(crate) arm: [f32; 2],
    /// Between the shoulder joints.
    pub(crate) shoulder_width: f32,
    /// Between the hip joints.
    pub(crate) hip_width: f32,
    /// From the head joint to the crown.
    pub(crate) head: f32,
    /// The thickness of trunk and limbs; 1 is ordinary.
    pub(crate) girth: f32,
    pub(crate) rest: Rest,
    pub(crate) naming: Naming,
    /// There is at least one.
    pub(crate) spine_joints: usize,
    pub(crate) neck_joints: usize,
    pub(crate) fingers: bool,
    pub(crate) axes: JointAxes,
    pub(crate) units: Units,
}

impl Build {
    pub(crate) const ORDINARY: Self = Self {
        name: "ordinary",
        height_metres: 1.76,
        leg: [0.245, 0.238],
        arm: [0.162, 0.148],
        shoulder_width: 0.205,
        hip_width: 0.102,
        head: 0.1,
        girth: 1.0,
        rest: Rest::T,
        naming: Naming::Mixamo,
        spine_joints: 3,
        neck_joints: 1,
        fingers: true,
        axes: JointAxes::Identity,
        units: Units::Metres,
    };

    pub(crate) const LANKY: Self = Self {
        name: "lanky",
        height_metres: 2.1,
        leg: [0.255, 0.28],
        arm: [0.18, 0.168],
        shoulder_width: 0.168,
        hip_width: 0.08,
        head: 0.085,
        girth: 0.76,
        rest: Rest::A,
        naming: Naming::Unreal,
        spine_joints: 5,
        neck_joints: 2,
        fingers: true,
        axes: JointAxes::AlongBones,
        units: Units::Centimetres,
    };

    pub(crate) const STOCKY: Self = Self {
        name: "stocky",
        height_metres: 1.25,
        leg: [0.2, 0.17],
        arm: [0.155, 0.145],
        shoulder_width: 0.33,
        hip_width: 0.16,
        head: 0.145,
        girth: 1.62,
        rest: Rest::ArmsDown,
        naming: Naming::Mixamo,
        spine_joints: 2,
        neck_joints: 1,
        fingers: false,
        axes: JointAxes::AlongBones,
        units: Units::Metres,
    };

    pub(crate) const READY_MADE: [Self; 3] = [Self::ORDINARY, Self::LANKY, Self::STOCKY];
}
