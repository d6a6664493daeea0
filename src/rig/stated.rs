//! Humanoid maps that a file states, in VRM 1.0's bone names.

use super::anatomy::complete;
use super::humanoid::{Finger, HumanoidMap, SIDES};
use super::limbs::FourLimbs;
use super::shape::Shape;
use super::{ChainRole, FINGER_NAMES};
use crate::model::{Rig, RigidPose};

macro_rules! sided {
    ($($part:literal),*) => { [[$(concat!("left", $part)),*], [$(concat!("right", $part)),*]] };
}

pub(crate) const ARMS: [[&str; 3]; 2] = sided!("UpperArm", "LowerArm", "Hand");
pub(crate) const LEGS: [[&str; 3]; 2] = sided!("UpperLeg", "LowerLeg", "Foot");
pub(crate) const CLAVICLES: [&str; 2] = ["leftShoulder", "rightShoulder"];
pub(crate) const TOES: [&str; 2] = ["leftToes", "rightToes"];
pub(crate) const FINGERS: [[[&str; 3]; 2]; 5] = [
    sided!("ThumbMetacarpal", "ThumbProximal", "ThumbDistal"),
    sided!("IndexProximal", "IndexIntermediate", "IndexDistal"),
    sided!("MiddleProximal", "MiddleIntermediate", "MiddleDistal"),
    sided!("RingProximal", "RingIntermediate", "RingDistal"),
    sided!("LittleProximal", "LittleIntermediate", "LittleDistal"),
];

/// These two are not VRM names: an IK rig lists every joint of the spine and the neck under them.
const SPINE_CHAIN: &str = "spineChain";
const NECK_CHAIN: &str = "neckChain";

/// A humanoid's chains: the name and role of each, and the bone that each of its joints is.
pub(crate) fn humanoid_chains() -> Vec<(String, ChainRole, Vec<&'static str>)> {
    let mut chains = vec![
        ("pelvis".to_owned(), ChainRole::Pelvis, vec!["hips"]),
        ("spine".to_owned(), ChainRole::Spine, vec![SPINE_CHAIN; 32]),
        ("neck".to_owned(), ChainRole::Neck, vec![NECK_CHAIN; 32]),
        ("head".to_owned(), ChainRole::Head, vec!["head"]),
    ];
    for (side, word) in SIDES.into_iter().enumerate() {
        let limbs = [
            ("clavicle", ChainRole::Clavicle, &CLAVICLES[side..=side]),
            ("arm", ChainRole::Arm, &ARMS[side]),
            ("leg", ChainRole::Leg, &LEGS[side]),
            ("toe", ChainRole::Toe, &TOES[side..=side]),
        ];
        let fingers =
            FINGER_NAMES.into_iter().zip(&FINGERS).map(|(name, bones)| (name, ChainRole::Finger, &bones[side][..]));
        chains.extend(
            limbs
                .into_iter()
                .chain(fingers)
                .map(|(part, role, bones)| (format!("{word}_{part}"), role, bones.to_vec())),
        );
    }
    chains
}

/// The humanoid that the rig's own map describes. What the map leaves out is detected from the shape.
pub(super) fn stated_body(rig: &Rig, pose: &RigidPose) -> Result<HumanoidMap, String> {
    let (shape, skeleton) = (Shape::new(rig, pose), rig.skeleton());
    let stated = |bone: &str| rig.humanoid.iter().find(|(name, _)| name == bone).map(|(_, joint)| *joint);
    let pair = |names: [[&str; 3]; 2]| -> Result<[[usize; 3]; 2], String> {
        let mut limbs = [[0; 3]; 2];
        for (side, limb) in limbs.iter_mut().enumerate() {
            for (joint, bone) in limb.iter_mut().zip(names[side]) {
                *joint = stated(bone).ok_or_else(|| format!("its own humanoid map has no `{bone}`"))?;
            }
            let is_bone =
                |pair: &[usize]| skeleton.is_within(pair[1], pair[0]) && shape.distance(pair[0], pair[1]) > 0.0;
            if !limb.windows(2).all(is_bone) {
                return Err(format!(
                    "in its own humanoid map, the {} limb from `{}` is no chain",
                    SIDES[side], names[side][0]
                ));
            }
        }
        Ok(limbs)
    };
    let limbs = FourLimbs { arms: pair(ARMS)?, legs: pair(LEGS)? };
    let mut humanoid = complete(&shape, &limbs).ok_or("the limbs of its own humanoid map do not meet")?;

    if let Some(hips) = stated("hips").filter(|&hips| skeleton.is_within(humanoid.pelvis, hips)) {
        humanoid.leg_carrier = if humanoid.leg_carrier == humanoid.pelvis { hips } else { humanoid.leg_carrier };
        humanoid.pelvis = hips;
    }
    if let Some(head) =
        stated("head").filter(|&head| head != humanoid.chest() && skeleton.is_within(head, humanoid.chest()))
    {
        humanoid.head_tip = humanoid.head_tip.filter(|_| humanoid.head == Some(head));
        (humanoid.neck, humanoid.head) = (shape.between(humanoid.chest(), head), Some(head));
    }
    for (chain, bone) in [(&mut humanoid.spine, SPINE_CHAIN), (&mut humanoid.neck, NECK_CHAIN)] {
        let listed: Vec<usize> =
            rig.humanoid.iter().filter(|(name, _)| name == bone).map(|(_, joint)| *joint).collect();
        if !listed.is_empty() {
            *chain = listed;
        }
    }
    for side in 0..2 {
        let (upper_arm, hand, foot) = (limbs.arms[side][0], limbs.arms[side][2], limbs.legs[side][2]);
        let under =
            |bone: &str, top: usize| stated(bone).filter(|&joint| joint != top && skeleton.is_within(joint, top));
        let clavicle = under(CLAVICLES[side], humanoid.chest())
            .filter(|&joint| joint != upper_arm && skeleton.is_within(upper_arm, joint));
        humanoid.clavicles[side] = clavicle.or(humanoid.clavicles[side]);
        // A toe that the map leaves out is not to be moved, but still shows where the foot ends.
        let toe = under(TOES[side], foot);
        if toe != humanoid.toes[side] {
            humanoid.foot_tips[side] = toe.map_or(humanoid.toes[side], |toe| shape.main_child(toe));
            humanoid.toes[side] = toe;
        }
        let chains =
            FINGERS.map(|names| names[side].iter().filter_map(|bone| under(bone, hand)).collect::<Vec<usize>>());
        if chains.iter().all(Vec::is_empty) {
            continue;
        }
        for (finger, joints) in humanoid.fingers[side].iter_mut().zip(chains) {
            if !finger.joints.starts_with(&joints) || joints.is_empty() {
                *finger =
                    Finger { metacarpal: None, tip: joints.last().and_then(|&last| shape.main_child(last)), joints };
            }
        }
    }
    Ok(humanoid)
}

/// The humanoid in VRM 1.0's bone names. A longer spine or neck has unnamed joints between the named ones.
pub(crate) fn vrm_bones(humanoid: &HumanoidMap) -> Vec<(&'static str, usize)> {
    let mut bones = vec![("hips", humanoid.pelvis)];
    match *humanoid.spine.as_slice() {
        [] => {}
        [spine] => bones.push(("spine", spine)),
        [spine, chest] => bones.extend([("spine", spine), ("chest", chest)]),
        [spine, .., top] => {
            bones.extend([("spine", spine), ("chest", humanoid.spine[humanoid.spine.len() / 2]), ("upperChest", top)])
        }
    }
    bones.extend(humanoid.neck.first().map(|&neck| ("neck", neck)));
    bones.extend(humanoid.head.map(|head| ("head", head)));
    for side in 0..2 {
        bones.extend(humanoid.clavicles[side].map(|joint| (CLAVICLES[side], joint)));
        bones.extend(ARMS[side].into_iter().zip(humanoid.arms[side].joints));
        bones.extend(LEGS[side].into_iter().zip(humanoid.legs[side].joints));
        bones.extend(humanoid.toes[side].map(|joint| (TOES[side], joint)));
        for (names, finger) in FINGERS.iter().zip(&humanoid.fingers[side]) {
            bones.extend(names[side].into_iter().zip(finger.joints.iter().copied()));
        }
    }
    bones
}
