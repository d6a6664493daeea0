//! A skeleton's named chains and goals, as a file that a user can correct.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, suggestion};
use crate::model::{Rig, Skeleton};
use crate::rig::stated::{ARMS, CLAVICLES, FINGERS, LEGS, NECK_CHAIN, SPINE_CHAIN, TOES};
use crate::rig::{FINGER_NAMES, HumanoidMap, SIDES};
use crate::settings::{FORMAT_VERSION, read_toml};

/// The chains that can have goals, in the order of [`GoalKind::Limb`](super::GoalKind).
const LIMBS: [&str; 4] = ["left_leg", "right_leg", "left_arm", "right_arm"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Chain {
    name: String,
    /// From the body outwards.
    joints: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct GoalEntry {
    name: String,
    chain: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct IkRig {
    version: Option<u32>,
    #[serde(default)]
    chains: Vec<Chain>,
    #[serde(default)]
    goals: Vec<GoalEntry>,
}

type JointsOf = Box<dyn Fn(&HumanoidMap) -> Vec<usize>>;

/// One kind of chain: its name, the humanoid bone that each of its joints is, and where a body has it.
struct Kind {
    name: String,
    bones: Vec<&'static str>,
    joints: JointsOf,
}

fn kinds() -> Vec<Kind> {
    fn kind(
        name: impl Into<String>,
        bones: &[&'static str],
        joints: impl Fn(&HumanoidMap) -> Vec<usize> + 'static,
    ) -> Kind {
        Kind { name: name.into(), bones: bones.to_vec(), joints: Box::new(joints) }
    }
    let mut kinds = vec![
        kind("pelvis", &["hips"], |humanoid| vec![humanoid.pelvis]),
        kind("spine", &[SPINE_CHAIN; 32], |humanoid| humanoid.spine.clone()),
        kind("neck", &[NECK_CHAIN; 32], |humanoid| humanoid.neck.clone()),
        kind("head", &["head"], |humanoid| Vec::from_iter(humanoid.head)),
    ];
    for (side, word) in SIDES.into_iter().enumerate() {
        kinds.push(kind(format!("{word}_clavicle"), &[CLAVICLES[side]], move |humanoid| {
            Vec::from_iter(humanoid.clavicles[side])
        }));
        kinds.push(kind(format!("{word}_arm"), &ARMS[side], move |humanoid| humanoid.arms[side].joints.to_vec()));
        kinds.push(kind(format!("{word}_leg"), &LEGS[side], move |humanoid| humanoid.legs[side].joints.to_vec()));
        kinds.push(kind(format!("{word}_toe"), &[TOES[side]], move |humanoid| Vec::from_iter(humanoid.toes[side])));
        for (number, finger) in FINGER_NAMES.into_iter().enumerate() {
            kinds.push(kind(format!("{word}_{finger}"), &FINGERS[number][side], move |humanoid| {
                humanoid.fingers[side][number].joints.clone()
            }));
        }
    }
    kinds
}

impl IkRig {
    /// With goals for the feet, and for the hands if asked.
    pub(crate) fn of(skeleton: &Skeleton, humanoid: &HumanoidMap, hand_goals: bool) -> Self {
        let names =
            |kind: &Kind| (kind.joints)(humanoid).into_iter().map(|joint| skeleton.name(joint).to_owned()).collect();
        let chains = kinds().into_iter().map(|kind| Chain { joints: names(&kind), name: kind.name });
        let goal = |chain: &&str| GoalEntry {
            name: chain.replace("leg", "foot").replace("arm", "hand"),
            chain: (*chain).to_owned(),
        };
        Self {
            version: Some(FORMAT_VERSION),
            chains: chains.filter(|chain| !chain.joints.is_empty()).collect(),
            goals: LIMBS[..if hand_goals { 4 } else { 2 }].iter().map(goal).collect(),
        }
    }

    /// Fails unless its chains are known ones, and are chains of `skeleton` (where that is known yet).
    pub(crate) fn load(path: &Path, skeleton: Option<&Skeleton>, whose: &str) -> Result<Self> {
        let ik_rig: Self = read_toml(path)?;
        ik_rig.check(skeleton, whose).map_err(|error| error.in_file(path))?;
        Ok(ik_rig)
    }

    fn check(&self, skeleton: Option<&Skeleton>, whose: &str) -> Result<()> {
        let kinds = kinds();
        for Chain { name, joints } in &self.chains {
            let Some(kind) = kinds.iter().find(|kind| kind.name == *name) else {
                let nearest = suggestion(name, kinds.iter().map(|kind| kind.name.as_str()));
                return Err(Error::settings(format!("there is no chain called `{name}`{nearest}")));
            };
            let most = kind.bones.len();
            if joints.len() > most || (LIMBS.contains(&name.as_str()) && joints.len() < most) {
                return Err(Error::settings(format!("chain `{name}` takes {most} joints, and has {}", joints.len())));
            }
            let Some(skeleton) = skeleton else { continue };
            let joints = joints.iter().map(|joint| skeleton.require(joint, whose)).collect::<Result<Vec<usize>>>()?;
            if let Some(pair) =
                joints.windows(2).find(|pair| pair[0] == pair[1] || !skeleton.is_within(pair[1], pair[0]))
            {
                let [above, below] = [pair[0], pair[1]].map(|joint| skeleton.name(joint));
                return Err(Error::settings(format!("in chain `{name}`, `{below}` does not lie under `{above}`")));
            }
        }
        if let Some(missing) = LIMBS.iter().find(|limb| self.chains.iter().all(|chain| chain.name != **limb)) {
            return Err(Error::settings(format!("there is no `{missing}` chain, so that limb would stay at rest")));
        }
        match self.goals.iter().find(|goal| !LIMBS.contains(&goal.chain.as_str())) {
            Some(goal) => Err(Error::settings(format!("goal `{}` must be on one of {}", goal.name, LIMBS.join(", ")))),
            None => Ok(()),
        }
    }

    /// The rig with these chains as its humanoid map. Joints that it lacks, such as fingers, are passed over.
    pub(crate) fn stated_on(&self, rig: &Rig) -> Rig {
        let mut humanoid = Vec::new();
        for kind in kinds() {
            let names = self.chains.iter().filter(|chain| chain.name == kind.name).flat_map(|chain| &chain.joints);
            let stated =
                names.zip(kind.bones).filter_map(|(name, bone)| Some((bone.to_owned(), rig.skeleton().find(name)?)));
            humanoid.extend(stated);
        }
        Rig { humanoid, ..rig.clone() }
    }

    /// Whether each leg, then each arm, has a goal.
    pub(super) fn goals(&self) -> [bool; 4] {
        LIMBS.map(|limb| self.goals.iter().any(|goal| goal.chain == limb))
    }
}
