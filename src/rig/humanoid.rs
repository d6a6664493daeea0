//! The parts of a humanoid, as joints of its skeleton.

use glam::Vec3;

use crate::model::RigidPose;

/// Pairs are indexed left, then right.
pub(crate) const SIDES: [&str; 2] = ["left", "right"];
pub(crate) const FINGER_NAMES: [&str; 5] = ["thumb", "index", "middle", "ring", "little"];
/// Lengths in centimetres, wherever they are stated, are those of a body whose leg is this long.
const STANDARD_LEG_CM: f32 = 85.0;

/// A joint that lies along a limb's bone and takes a share of its roll.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Twist {
    pub(crate) joint: usize,
    /// From 0 at the bone's start to 1 at its end.
    pub(crate) along: f32,
    /// Whether the rest of the limb hangs from it.
    pub(crate) in_chain: bool,
}

/// An arm or a leg.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Limb {
    /// Upper arm, forearm and hand; or thigh, shin and foot.
    pub(crate) joints: [usize; 3],
    /// On the upper bone, and on the lower; each from its start.
    pub(crate) twists: [Vec<Twist>; 2],
}

impl Limb {
    pub(crate) fn length(&self, pose: &RigidPose) -> f32 {
        self.bones(pose).iter().map(|bone| bone.length()).sum()
    }

    /// The upper and the lower bone as model-space vectors.
    pub(crate) fn bones(&self, pose: &RigidPose) -> [Vec3; 2] {
        [pose.between(self.joints[0], self.joints[1]), pose.between(self.joints[1], self.joints[2])]
    }

    /// The last joint of the upper bone's chain, which has all its roll, and so the hinge's axis.
    pub(crate) fn hinge_carrier(&self) -> usize {
        self.twists[0].iter().rfind(|twist| twist.in_chain).map_or(self.joints[0], |twist| twist.joint)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Finger {
    /// A joint inside the palm.
    pub(crate) metacarpal: Option<usize>,
    /// Up to three, from the knuckle; none where the hand lacks this finger.
    pub(crate) joints: Vec<usize>,
    pub(crate) tip: Option<usize>,
}

impl Finger {
    /// The joint that the `index`-th points at.
    pub(crate) fn after(&self, index: usize) -> Option<usize> {
        self.joints.get(index + 1).copied().or(self.tip)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = usize> + '_ {
        self.metacarpal.iter().chain(&self.joints).copied()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct HumanoidMap {
    /// The joint that carries both the legs and the spine.
    pub(crate) pelvis: usize,
    /// The joint that the thighs turn with: the pelvis, or a child of it that carries only the legs.
    pub(crate) leg_carrier: usize,
    /// From above the pelvis to the chest. It may be empty.
    pub(crate) spine: Vec<usize>,
    pub(crate) neck: Vec<usize>,
    pub(crate) head: Option<usize>,
    pub(crate) head_tip: Option<usize>,
    pub(crate) clavicles: [Option<usize>; 2],
    pub(crate) arms: [Limb; 2],
    /// For each hand, from thumb to little finger.
    pub(crate) fingers: [[Finger; 5]; 2],
    pub(crate) legs: [Limb; 2],
    pub(crate) toes: [Option<usize>; 2],
    /// The marker at the front of each foot, beyond the toe if there is one.
    pub(crate) foot_tips: [Option<usize>; 2],
}

impl HumanoidMap {
    pub(crate) fn chest(&self) -> usize {
        self.spine.last().copied().unwrap_or(self.pelvis)
    }

    pub(crate) fn thighs(&self) -> [usize; 2] {
        self.legs.each_ref().map(|leg| leg.joints[0])
    }

    pub(crate) fn feet(&self) -> [usize; 2] {
        self.legs.each_ref().map(|leg| leg.joints[2])
    }

    /// A foot's ankle and its front: the toe, or else its tip, or else the ankle again.
    pub(crate) fn foot_points(&self, side: usize) -> [usize; 2] {
        let ankle = self.feet()[side];
        [ankle, self.toes[side].or(self.foot_tips[side]).unwrap_or(ankle)]
    }

    pub(crate) fn shoulders(&self) -> [usize; 2] {
        self.arms.each_ref().map(|arm| arm.joints[0])
    }

    pub(crate) fn hands(&self) -> [usize; 2] {
        self.arms.each_ref().map(|arm| arm.joints[2])
    }

    /// The joints that place the body in the world: the pelvis, the limbs, and the fronts of the feet.
    pub(crate) fn landmarks(&self) -> Vec<usize> {
        let limbs = self.arms.iter().chain(&self.legs).flat_map(|limb| limb.joints);
        limbs.chain(self.toes.into_iter().chain(self.foot_tips).flatten()).chain([self.pelvis]).collect()
    }

    /// Every joint that has a part, in an order that tells two bodies on one skeleton apart.
    pub(crate) fn joints(&self) -> Vec<usize> {
        let trunk =
            self.spine.iter().chain(&self.neck).chain(&self.head).chain(self.clavicles.iter().flatten()).copied();
        let twists =
            self.arms.iter().chain(&self.legs).flat_map(|limb| limb.twists.iter().flatten()).map(|twist| twist.joint);
        let fingers = self.fingers.iter().flatten().flat_map(Finger::all);
        self.landmarks().into_iter().chain([self.leg_carrier]).chain(trunk).chain(twists).chain(fingers).collect()
    }

    /// Thigh plus shin, the mean of both sides.
    pub(crate) fn leg_length(&self, pose: &RigidPose) -> f32 {
        self.legs[0].length(pose).midpoint(self.legs[1].length(pose))
    }

    pub(crate) fn arm_length(&self, pose: &RigidPose) -> f32 {
        self.arms[0].length(pose).midpoint(self.arms[1].length(pose))
    }

    /// The rig's units in one centimetre of a body with an 85 cm leg. Thresholds are stated in these.
    pub(crate) fn units_per_cm(&self, pose: &RigidPose) -> f32 {
        self.leg_length(pose) / STANDARD_LEG_CM
    }

    /// From the right thigh to the left.
    pub(crate) fn hip_line(&self, pose: &RigidPose) -> Vec3 {
        pose.between(self.thighs()[1], self.thighs()[0])
    }

    /// From between the thighs to between the shoulders.
    pub(crate) fn trunk(&self, pose: &RigidPose) -> Vec3 {
        pose.midpoint(self.shoulders()) - pose.midpoint(self.thighs())
    }

    /// The two fingers farthest apart that both bodies have on one hand, which span the palm. The thumb does not count.
    pub(crate) fn outer_fingers(&self, other: &Self, side: usize) -> Option<[usize; 2]> {
        let mut shared = (1..5)
            .filter(|&finger| [self, other].iter().all(|humanoid| !humanoid.fingers[side][finger].joints.is_empty()));
        Some([shared.next()?, shared.next_back()?])
    }

    /// The same joints with left and right exchanged.
    pub(crate) fn sides_swapped(&self) -> Self {
        let mut humanoid = self.clone();
        humanoid.clavicles.reverse();
        humanoid.arms.reverse();
        humanoid.fingers.reverse();
        humanoid.legs.reverse();
        humanoid.toes.reverse();
        humanoid.foot_tips.reverse();
        humanoid
    }

    /// Every joint that has a part, with the part's name.
    pub(crate) fn parts(&self) -> Vec<(usize, String)> {
        let numbered = |joints: &[usize], part: &str| -> Vec<(usize, String)> {
            joints.iter().zip(1..).map(|(&joint, number)| (joint, format!("{part} {number}"))).collect()
        };
        let mut parts = vec![(self.pelvis, "pelvis".to_owned())];
        parts.extend((self.leg_carrier != self.pelvis).then(|| (self.leg_carrier, "lower body".to_owned())));
        parts.extend(numbered(&self.spine, "spine"));
        parts.extend(numbered(&self.neck, "neck"));
        parts.extend(self.head.map(|head| (head, "head".to_owned())));
        for (side, word) in SIDES.iter().enumerate() {
            parts.extend(self.clavicles[side].map(|joint| (joint, format!("{word} clavicle"))));
            for (limb, names) in
                [(&self.arms[side], ["upper arm", "forearm", "hand"]), (&self.legs[side], ["thigh", "shin", "foot"])]
            {
                parts.extend(limb.joints.into_iter().zip(names).map(|(joint, name)| (joint, format!("{word} {name}"))));
                for (twists, name) in limb.twists.iter().zip(names) {
                    let joints: Vec<usize> = twists.iter().map(|twist| twist.joint).collect();
                    parts.extend(numbered(&joints, &format!("{word} {name} twist")));
                }
            }
            parts.extend(self.toes[side].map(|joint| (joint, format!("{word} toe"))));
            for (finger, name) in self.fingers[side].iter().zip(FINGER_NAMES) {
                parts.extend(finger.metacarpal.map(|joint| (joint, format!("{word} {name} metacarpal"))));
                parts.extend(numbered(&finger.joints, &format!("{word} {name}")));
            }
        }
        parts
    }
}
