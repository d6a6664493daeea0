//! A skeleton's named chains and goals, as a file that a user can correct.
//!
//! Chains with the humanoid's names correct what the detector finds. Chains that state their roles define any body.

use std::path::Path;

use glam::Vec3;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, suggestion};
use crate::model::{Rig, RigidPose, Skeleton};
use crate::rig::stated::humanoid_chains;
use crate::rig::{Chain, ChainRole, Effector, Limb, RigDefinition};
use crate::settings::{FORMAT_VERSION, read_toml};

const HUMANOID_LIMBS: [&str; 4] = ["left_leg", "right_leg", "left_arm", "right_arm"];
/// A limb rests straight if its middle joint is within this fraction of its length of the line through its ends.
const STRAIGHT_SHARE: f32 = 0.02;

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ChainEntry {
    name: String,
    role: Option<ChainRole>,
    /// The joints, from the body outwards.
    joints: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct GoalEntry {
    name: String,
    chain: String,
}

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct IkRig {
    version: Option<u32>,
    #[serde(default)]
    chains: Vec<ChainEntry>,
    #[serde(default)]
    goals: Vec<GoalEntry>,
}

impl IkRig {
    /// A humanoid's IK rig, with goals for the feet, and for the hands if asked.
    pub(crate) fn of(skeleton: &Skeleton, rig: &RigDefinition, hand_goals: bool) -> Self {
        let chain = |chain: &Chain| ChainEntry {
            name: chain.name.clone(),
            role: None,
            joints: chain.joints.iter().map(|&joint| skeleton.name(joint).to_owned()).collect(),
        };
        let goal = |end: &Effector| GoalEntry {
            name: end.name.replace("leg", "foot").replace("arm", "hand"),
            chain: end.name.clone(),
        };
        Self {
            version: Some(FORMAT_VERSION),
            chains: rig.chains.iter().map(chain).collect(),
            goals: rig.feet.iter().chain(rig.hands.iter().filter(|_| hand_goals)).map(goal).collect(),
        }
    }

    /// Fails unless its chains define a body and, if `skeleton` is given, are chains of that skeleton.
    pub(crate) fn load(path: &Path, skeleton: Option<&Skeleton>, whose: &str) -> Result<Self> {
        let ik_rig: Self = read_toml(path)?;
        let check = || {
            if ik_rig.is_humanoid() { ik_rig.check_humanoid() } else { ik_rig.check_roles() }?;
            let chains = skeleton.iter().flat_map(|&skeleton| ik_rig.chains.iter().map(move |chain| (chain, skeleton)));
            chains.into_iter().try_for_each(|(chain, skeleton)| chain.joints_in(skeleton, whose).map(drop))
        };
        check().map_err(|error| error.in_file(path))?;
        Ok(ik_rig)
    }

    pub(crate) fn is_humanoid(&self) -> bool {
        self.chains.iter().all(|chain| chain.role.is_none())
    }

    fn check_humanoid(&self) -> Result<()> {
        let known = humanoid_chains();
        for ChainEntry { name, joints, .. } in &self.chains {
            let Some((_, _, bones)) = known.iter().find(|(known, ..)| known == name) else {
                let nearest = suggestion(name, known.iter().map(|(known, ..)| known.as_str()));
                return Err(Error::settings(format!(
                    "there is no chain called `{name}`{nearest} (for a body that is no humanoid, give each chain a `role`)"
                )));
            };
            let most = bones.len();
            if joints.len() > most || (HUMANOID_LIMBS.contains(&name.as_str()) && joints.len() < most) {
                return Err(Error::settings(format!("chain `{name}` takes {most} joints, and has {}", joints.len())));
            }
        }
        match HUMANOID_LIMBS.iter().find(|limb| self.chains.iter().all(|chain| chain.name != **limb)) {
            Some(missing) => {
                Err(Error::settings(format!("there is no `{missing}` chain, so that limb would stay at rest")))
            }
            None => self.check_goals(&HUMANOID_LIMBS),
        }
    }

    fn check_roles(&self) -> Result<()> {
        let refuse = |why: String| Err(Error::settings(why));
        for (index, ChainEntry { name, role, joints }) in self.chains.iter().enumerate() {
            if role.is_none() || joints.is_empty() || self.chains[..index].iter().any(|other| other.name == *name) {
                return refuse(format!("chain `{name}` needs a `role`, a joint, and a name of its own"));
            }
        }
        let of = |role: ChainRole| self.chains.iter().filter(move |chain| chain.role == Some(role));
        if of(ChainRole::Pelvis).map(|chain| chain.joints.len()).ne([1]) {
            return refuse("there must be one chain with the role `pelvis`, of one joint".to_owned());
        }
        if of(ChainRole::Leg).all(|leg| leg.joints.len() < 3) {
            return refuse("there must be a chain with the role `leg`, of three joints or more".to_owned());
        }
        let limbs = of(ChainRole::Leg).chain(of(ChainRole::Arm)).filter(|limb| limb.joints.len() >= 3);
        self.check_goals(&limbs.map(|limb| limb.name.as_str()).collect::<Vec<&str>>())
    }

    fn check_goals(&self, limbs: &[&str]) -> Result<()> {
        match self.goals.iter().find(|goal| !limbs.contains(&goal.chain.as_str())) {
            Some(goal) => Err(Error::settings(format!("goal `{}` must be on one of {}", goal.name, limbs.join(", ")))),
            None => Ok(()),
        }
    }

    /// Returns `rig` with these chains as its stated humanoid map. Joints that it lacks, such as fingers, are skipped.
    pub(crate) fn stated_on(&self, rig: &Rig) -> Rig {
        let mut humanoid = Vec::new();
        for (name, _, bones) in humanoid_chains() {
            let names = self.chains.iter().filter(|chain| chain.name == name).flat_map(|chain| &chain.joints);
            humanoid.extend(
                names.zip(bones).filter_map(|(name, bone)| Some((bone.to_owned(), rig.skeleton().find(name)?))),
            );
        }
        Rig { humanoid, ..rig.clone() }
    }

    /// The rig definition that chains with roles give. `rest` is in canonical space.
    pub(crate) fn definition(&self, skeleton: &Skeleton, rest: &RigidPose, whose: &str) -> Result<RigDefinition> {
        let mut chains = Vec::new();
        for (entry, role) in self.chains.iter().filter_map(|entry| Some((entry, entry.role?))) {
            chains.push(Chain { name: entry.name.clone(), role, joints: entry.joints_in(skeleton, whose)? });
        }
        chains.sort_by(|a, b| a.name.cmp(&b.name));
        let root = chains.iter().find(|chain| chain.role == ChainRole::Pelvis).map_or(0, |chain| chain.joints[0]);
        if let Some(Chain { name, .. }) = chains.iter().find(|chain| !skeleton.is_within(chain.joints[0], root)) {
            return Err(Error::settings(format!("in the {whose}, chain `{name}` does not lie under the pelvis")));
        }
        let effector = |Chain { name, role, joints }: &Chain| {
            let (top, end) = (joints[0], joints[joints.len() - 1]);
            let line = rest.between(top, end);
            let off_line = |joint: usize| rest.between(top, joint).reject_from_normalized(line.normalize_or_zero());
            // IK bends a longer chain at its most bent joint, in the direction in which it is already bent.
            let middle = joints[1..joints.len() - 1]
                .iter()
                .max_by(|a, b| off_line(**a).length().total_cmp(&off_line(**b).length()));
            let limb = Limb { joints: [top, middle.copied().unwrap_or(top), end], twists: Default::default() };
            if limb.bones(rest).contains(&Vec3::ZERO) {
                return Err(Error::settings(format!("in the {whose}, chain `{name}` has a bone of no length")));
            }
            let bend = Some(off_line(limb.joints[1])).filter(|bend| bend.length() > STRAIGHT_SHARE * line.length());
            let fold =
                bend.map_or(if *role == ChainRole::Leg { Vec3::NEG_Z } else { Vec3::Z }, |bend| -bend.normalize());
            let toes = chains.iter().find(|toes| {
                toes.role == ChainRole::Toe && toes.joints[0] != end && skeleton.is_within(toes.joints[0], end)
            });
            let [toe, tip] = [0, 1].map(|index| toes.and_then(|toes| toes.joints.get(index).copied()));
            Ok(Effector { name: name.clone(), limb, fold, toe, tip })
        };
        let [feet, hands] = [ChainRole::Leg, ChainRole::Arm].map(|role| {
            chains
                .iter()
                .filter(|chain| chain.role == role && chain.joints.len() >= 3)
                .map(effector)
                .collect::<Result<Vec<_>>>()
        });
        Ok(RigDefinition::new(root, chains, [feet?, hands?], rest))
    }

    pub(super) fn has_goal(&self, chain: &str) -> bool {
        self.goals.iter().any(|goal| goal.chain == chain)
    }
}

impl ChainEntry {
    fn joints_in(&self, skeleton: &Skeleton, whose: &str) -> Result<Vec<usize>> {
        let joints = self.joints.iter().map(|joint| skeleton.require(joint, whose)).collect::<Result<Vec<usize>>>()?;
        if let Some(pair) = joints.windows(2).find(|pair| pair[0] == pair[1] || !skeleton.is_within(pair[1], pair[0])) {
            let [above, below] = [pair[0], pair[1]].map(|joint| skeleton.name(joint));
            return Err(Error::settings(format!("in chain `{}`, `{below}` does not lie under `{above}`", self.name)));
        }
        Ok(joints)
    }
}
