//! A joint map that a program builds for itself.

use super::compile::{Drive, Found};
use super::pairing::{modes_for, pair_bodies};
use crate::error::{Error, Result};
use crate::model::{JointKind, RestPose, Rig, RigidPose, Skeleton};
use crate::rig::{Body, Figure};
use crate::settings::Mode;

/// Which source joint drives each target joint, and how.
#[derive(Clone, Debug, PartialEq)]
pub struct JointMap {
    pub(super) source: Skeleton,
    pub(super) target: Skeleton,
    pub(super) drives: Vec<Option<Drive>>,
}

impl JointMap {
    /// A map that drives nothing yet.
    pub fn new(source: &Skeleton, target: &Skeleton) -> Self {
        Self { source: source.clone(), target: target.clone(), drives: vec![None; target.len()] }
    }

    /// Pairs the joints whose names are equal once `prefix` (which may be empty) is stripped from either.
    ///
    /// The pelvis, where the pairs first branch, and any pairs above it also translate.
    pub fn by_name(source: &Skeleton, target: &Skeleton, prefix: &str) -> Self {
        let bare = |name| str::strip_prefix(name, prefix).unwrap_or(name);
        let namesake = |joint: usize| {
            let name = Some(bare(target.name(joint))).filter(|_| target.kind(joint) == JointKind::Bone)?;
            source.joints().iter().position(|other| bare(other.name()) == name)
        };
        let sources: Vec<Option<usize>> = (0..target.len()).map(namesake).collect();
        Self { drives: drives_of(target, &sources, Found::Name), ..Self::new(source, target) }
    }

    /// Pairs two humanoids part by part, whatever their joints are called. Spines and necks of different lengths
    /// share the motion out, and twist joints take their share of the roll.
    ///
    /// Fails, saying why, if either is no humanoid.
    pub fn humanoid(source: &RestPose, target: &RestPose) -> Result<Self> {
        let (from, to) = (body_of(source, "source")?, body_of(target, "target")?);
        let mut drives = pair_bodies((&from.0, &from.1), (&to.0, &to.1), false);
        // The bare formula moves the pelvis joint itself.
        drives[to.0.pelvis] = drives[to.0.pelvis].map(|drive| drive.travelling(to.0.pelvis));
        Ok(Self { drives, ..Self::new(source.skeleton(), target.skeleton()) })
    }

    /// Makes the source joint drive the target joint. An unknown name is an error with a suggestion.
    pub fn set(&mut self, target_joint: &str, source_joint: &str, mode: Mode) -> Result<()> {
        let (target, source) =
            (self.target.require(target_joint, "target")?, self.source.require(source_joint, "source")?);
        self.drives[target] = drive_in(mode, source, target, Found::Stated);
        Ok(())
    }

    /// The index of the source joint that drives the target joint with this index, and how; `None` if it is ignored.
    /// For a joint that is shared between two, this is the first.
    pub fn get(&self, target_joint: usize) -> Option<(usize, Mode)> {
        let drive = (*self.drives.get(target_joint)?)?;
        Some((drive.source, if drive.travel.is_some() { Mode::RotationTranslation } else { Mode::Rotation }))
    }
}

pub(super) fn drive_in(mode: Mode, source: usize, target: usize, found: Found) -> Option<Drive> {
    match mode {
        Mode::Ignored => None,
        Mode::Rotation => Some(Drive::new(source, found)),
        Mode::RotationTranslation => Some(Drive::new(source, found).travelling(target)),
    }
}

/// From each target joint's source joint, with the modes that suit their places.
pub(super) fn drives_of(target: &Skeleton, sources: &[Option<usize>], found: Found) -> Vec<Option<Drive>> {
    let pairs = sources.iter().zip(modes_for(target, sources)).enumerate();
    pairs.map(|(joint, (source, mode))| drive_in(mode, (*source)?, joint, found)).collect()
}

/// The body of a rest pose, with that pose.
pub(super) fn body_of(rest: &RestPose, whose: &str) -> Result<(Body, RigidPose)> {
    let pose = RigidPose::from_transforms(rest.skeleton(), rest.locals());
    match Figure::in_poses(&Rig::new(rest.clone()), std::slice::from_ref(&pose)).body {
        Ok(body) => Ok((body, pose)),
        Err(why) => Err(Error::mismatch(format!("the {whose} is not a humanoid: {why}"))),
    }
}
