//! A joint map that a program builds for itself.

use std::collections::BTreeMap;

use super::Character;
use super::compile::{Mapping, PairedBy};
use super::ops::helper_pins;
use super::pairing::{modes_for, pair_bodies};
use crate::error::{Error, Result};
use crate::formats::Asset;
use crate::model::{RestPose, Rig, RigidPose, Skeleton};
use crate::rig::{HumanoidMap, RepairedRig, RigAnalysis, aligned};
use crate::settings::{JointMode, JointRule};

/// Which source joint drives each target joint, and how.
#[derive(Clone, Debug, PartialEq)]
pub struct JointMap {
    pub(super) source: Skeleton,
    pub(super) target: Skeleton,
    pub(super) mappings: Vec<Option<Mapping>>,
}

impl JointMap {
    /// A map that drives nothing yet.
    pub fn new(source: &Skeleton, target: &Skeleton) -> Self {
        Self { source: source.clone(), target: target.clone(), mappings: vec![None; target.len()] }
    }

    /// Pairs the joints whose names are equal once `prefix` (which may be empty) is stripped from either.
    ///
    /// The pelvis, where the pairs first branch, and any pairs above it also translate.
    pub fn by_name(source: &Skeleton, target: &Skeleton, prefix: &str) -> Self {
        let bare = |name| str::strip_prefix(name, prefix).unwrap_or(name);
        let namesake = |joint: usize| {
            let name = Some(bare(target.name(joint))).filter(|_| target.is_bone(joint))?;
            source.joints().iter().position(|other| bare(other.name()) == name)
        };
        let sources: Vec<Option<usize>> = (0..target.len()).map(namesake).collect();
        Self { mappings: mappings_of(target, &sources, PairedBy::Name), ..Self::new(source, target) }
    }

    /// Pairs two humanoids part by part, whatever their joints are called. Spines and necks of different lengths
    /// share the motion out, and twist joints take their share of the roll.
    ///
    /// Fails, saying why, if either is no humanoid.
    pub fn humanoid(source: &RestPose, target: &RestPose) -> Result<Self> {
        let (from, to) = (RestingBody::of(source, "source")?, RestingBody::of(target, "target")?);
        let paired = pair_bodies((&from.humanoid, &from.pose), (&to.humanoid, &to.pose), false);
        let mapping = |joint: usize| {
            let mapping = paired[to.body_joint(joint)]?;
            let second = mapping.second.map(|(second, share)| (from.own_joint(second), share));
            let mapping = Mapping { source: from.own_joint(mapping.source), second, ..mapping };
            // The bare formula moves the pelvis joint itself.
            Some(if mapping.translation.is_some() { mapping.translating(joint) } else { mapping })
        };
        let mappings = (0..target.skeleton().len()).map(mapping).collect();
        Ok(Self { mappings, ..Self::new(source.skeleton(), target.skeleton()) })
    }

    /// Makes the source joint drive the target joint. An unknown name is an error with a suggestion.
    pub fn set(&mut self, target_joint: &str, source_joint: &str, mode: JointMode) -> Result<()> {
        let (target, source) =
            (self.target.require(target_joint, "target")?, self.source.require(source_joint, "source")?);
        self.mappings[target] = drive_in(mode, source, target, PairedBy::Stated);
        Ok(())
    }

    /// The index of the source joint that drives the target joint with this index, and how; `None` if it is ignored.
    /// For a joint that is shared between two, this is the first.
    pub fn get(&self, target_joint: usize) -> Option<(usize, JointMode)> {
        let mapping = (*self.mappings.get(target_joint)?)?;
        Some((
            mapping.source,
            if mapping.translation.is_some() { JointMode::RotationTranslation } else { JointMode::Rotation },
        ))
    }

    /// Writes the map into a profile's `[joints]`, whose offsets stay. Those go by name, so a mapped joint needs its own.
    pub(crate) fn state_in(&self, rules: &mut BTreeMap<String, JointRule>, asset: &Asset) -> Result<()> {
        let (target, character) = (asset.rig.skeleton(), Character::of(asset)?);
        let helpers: Vec<usize> = helper_pins(&character).map(|pin| pin.joint).collect();
        let is_helper = |joint: usize| helpers.contains(&character.joint_of(joint));
        if let Some(difference) = self.target.difference_from(target) {
            return Err(Error::mismatch(format!("the joint map is for another target: {difference}")));
        }
        let own_name = |skeleton: &Skeleton, joint: usize| {
            let name = skeleton.name(joint);
            match skeleton.joints().iter().filter(|other| other.name() == name).count() {
                1 => Ok(name.to_owned()),
                count => {
                    Err(Error::mismatch(format!("the joint map has `{name}`, which is the name of {count} joints")))
                }
            }
        };
        for (joint, mapping) in self.mappings.iter().enumerate() {
            let (name, source, mode) = match (mapping, own_name(target, joint)) {
                (Some(mapping), name) => {
                    // With no mode, a pair that is also found keeps its share of a bend or a roll.
                    let is_stated = matches!(mapping.found, PairedBy::Stated | PairedBy::Name);
                    let mode = self.get(joint).filter(|_| is_stated).map(|(_, mode)| mode);
                    (name?, Some(own_name(&self.source, mapping.source)?), mode)
                }
                (None, Ok(name)) if target.is_bone(joint) && !is_helper(joint) => {
                    (name, None, Some(JointMode::Ignored))
                }
                (None, _) => continue,
            };
            let rule = rules.entry(name).or_default();
            (rule.source, rule.mode) = (source, mode);
        }
        Ok(())
    }
}

pub(super) fn drive_in(mode: JointMode, source: usize, target: usize, found: PairedBy) -> Option<Mapping> {
    match mode {
        JointMode::Ignored => None,
        JointMode::Rotation => Some(Mapping::new(source, found)),
        JointMode::RotationTranslation => Some(Mapping::new(source, found).translating(target)),
    }
}

/// Makes mappings from each target joint's source joint, with the modes that suit their places in the hierarchy.
pub(super) fn mappings_of(target: &Skeleton, sources: &[Option<usize>], found: PairedBy) -> Vec<Option<Mapping>> {
    let pairs = sources.iter().zip(modes_for(target, sources)).enumerate();
    pairs.map(|(joint, (source, mode))| drive_in(mode, (*source)?, joint, found)).collect()
}

/// The humanoid that is detected in a caller's rest pose.
pub(super) struct RestingBody {
    pub(super) humanoid: HumanoidMap,
    pub(super) pose: RigidPose,
    /// Set if its arms lack wrists. `humanoid` and `pose` then refer to this hierarchy.
    with_wrists: Option<RepairedRig>,
}

impl RestingBody {
    /// `whose` is "source" or "target".
    pub(super) fn of(rest: &RestPose, whose: &str) -> Result<Self> {
        let own = Rig::new(rest.clone());
        // Other repairs need translation keys to keep the parts together, which a plain `Retarget` does not write.
        let with_wrists = RepairedRig::of(&own).filter(RepairedRig::adds_wrists);
        let rig = RepairedRig::rig_or(with_wrists.as_ref(), &own);
        let pose = rig.nodes.to_rigid();
        match RigAnalysis::in_poses(rig, std::slice::from_ref(&pose)).humanoid {
            Ok(humanoid) => Ok(Self { humanoid, pose, with_wrists }),
            Err(why) => Err(Error::mismatch(format!("the {whose} is not a humanoid: {why}"))),
        }
    }

    pub(super) fn leg_length(&self) -> f32 {
        self.humanoid.leg_length(&self.pose)
    }

    /// Poses `rest`, which this humanoid was detected in, like another humanoid.
    pub(super) fn aligned(&self, rest: &RestPose, like: &Self) -> Result<RestPose> {
        let nodes = self.with_wrists.as_ref().map_or(rest, |repaired| &repaired.rig.nodes);
        let pose = aligned(nodes.skeleton(), (&self.humanoid, &self.pose), (&like.humanoid, &like.pose));
        let locals = pose.to_transforms(nodes.skeleton(), nodes.locals());
        rest.posed(self.with_wrists.as_ref().map(|repaired| repaired.to_file.pose(&locals)).unwrap_or(locals))
    }

    /// Converts a joint index to one of the caller's skeleton. An added wrist gives its forearm.
    fn own_joint(&self, joint: usize) -> usize {
        self.with_wrists.as_ref().map_or(joint, |repaired| repaired.from_file.origin(joint))
    }

    fn body_joint(&self, own: usize) -> usize {
        self.with_wrists.as_ref().map_or(own, |repaired| repaired.to_file.origin(own))
    }
}
