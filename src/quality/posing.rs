//! Forward kinematics of a clip on a character: the twin of `posing.wgsl`.

use std::collections::BTreeSet;

use glam::{Quat, Vec3};

use crate::model::{Rigid, Skeleton};
use crate::program::Motion;

/// Poses a skeleton from its keys, in canonical space, in centimetres.
#[derive(Clone, Copy)]
pub(crate) struct Poser<'a> {
    pub(crate) skeleton: &'a Skeleton,
    pub(crate) to_canonical: Quat,
    /// One centimetre, in the skeleton's units.
    pub(crate) units_per_cm: f32,
}

impl Poser<'_> {
    /// Every joint's model transform, a fraction of the way from a key to the next.
    pub(crate) fn pose(&self, motion: &Motion, (key, fraction): (usize, f32), models: &mut Vec<Rigid>) {
        let (world, per_unit) = (Rigid::new(self.to_canonical, Vec3::ZERO), self.units_per_cm.recip());
        self.skeleton.forward_kinematics(world, models, |joint, _| {
            let local = motion.between_keys(joint, key, fraction);
            Rigid { position: local.position * per_unit, ..local }
        });
    }

    /// The positions of some joints at each time, and the rotations of a few.
    pub(crate) fn paths(
        &self,
        motion: &Motion,
        times: impl Iterator<Item = (usize, f32)>,
        joints: &[usize],
        oriented: &[usize],
    ) -> (Paths, Rotations) {
        let (mut paths, mut rotations) = (vec![Vec::new(); self.skeleton.len()], vec![Vec::new(); self.skeleton.len()]);
        let ([joints, oriented], mut models) =
            ([joints, oriented].map(|joints| BTreeSet::from_iter(joints.iter().copied())), Vec::new());
        for time in times {
            self.pose(motion, time, &mut models);
            joints.iter().for_each(|&joint| paths[joint].push(models[joint].point()));
            oriented.iter().for_each(|&joint| rotations[joint].push(models[joint].rotation));
        }
        (paths, rotations)
    }
}

/// Positions by joint and then by frame; empty for a joint that was not asked for.
pub(crate) type Paths = Vec<Vec<Vec3>>;
pub(crate) type Rotations = Vec<Vec<Quat>>;
