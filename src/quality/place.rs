//! Forward kinematics of a clip on a character: the twin of `shaders/place.wgsl`.

use std::collections::BTreeSet;

use glam::{Quat, Vec3};

use crate::model::{Rigid, Skeleton};
use crate::program::Motion;

/// Puts a skeleton's keys on the stage, in centimetres.
#[derive(Clone, Copy)]
pub(crate) struct Placer<'a> {
    pub(crate) skeleton: &'a Skeleton,
    pub(crate) to_stage: Quat,
    /// In the skeleton's units.
    pub(crate) centimetre: f32,
}

impl Placer<'_> {
    /// Every joint's model transform, a fraction of the way from a key to the next.
    pub(crate) fn place(&self, motion: &Motion, (key, fraction): (usize, f32), models: &mut Vec<Rigid>) {
        let (stage, per_unit) = (Rigid::new(self.to_stage, Vec3::ZERO), self.centimetre.recip());
        models.clear();
        for joint in 0..self.skeleton.len() {
            let local = motion.between_keys(joint, key, fraction);
            let parent = self.skeleton.parent(joint).map_or(stage, |parent| models[parent]);
            models.push(parent * Rigid { position: local.position * per_unit, ..local });
        }
    }

    /// Where some joints are at each moment, and how a few are turned.
    pub(crate) fn paths(
        &self,
        motion: &Motion,
        moments: impl Iterator<Item = (usize, f32)>,
        joints: &[usize],
        turned: &[usize],
    ) -> (Paths, Rotations) {
        let (mut paths, mut rotations) = (vec![Vec::new(); self.skeleton.len()], vec![Vec::new(); self.skeleton.len()]);
        let ([joints, turned], mut models) =
            ([joints, turned].map(|joints| BTreeSet::from_iter(joints.iter().copied())), Vec::new());
        for moment in moments {
            self.place(motion, moment, &mut models);
            joints.iter().for_each(|&joint| paths[joint].push(models[joint].point()));
            turned.iter().for_each(|&joint| rotations[joint].push(models[joint].rotation));
        }
        (paths, rotations)
    }
}

/// By joint and then by frame; empty for a joint that is not watched.
pub(crate) type Paths = Vec<Vec<Vec3>>;
pub(crate) type Rotations = Vec<Vec<Quat>>;
