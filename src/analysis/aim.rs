//! Aims a limb's bones at the joints that end them, where those joints have translation keys.
//!
//! The transfer reads rotations only, so a wrist that translation keys swing about its elbow would be lost unless the
//! forearm is first aimed at it. No joint changes its position, and the hand or foot keeps its orientation.

use std::sync::Arc;

use glam::{Quat, Vec3};

use crate::math::swing;
use crate::model::{Rigid, RigidPose, Skeleton};
use crate::program::{Motion, Program};
use crate::rig::RigDefinition;

/// A swing below this fraction of the bone's length (0.5°) is an exporter's rounding.
const LEAST_SWING: f32 = 0.009;

#[derive(Clone, Debug)]
pub(crate) struct Aim {
    /// The joint at the bone's start.
    joint: usize,
    /// The bone's end joint, then any twist joints up to its start, each with its offset in the reference pose.
    chain: Vec<(usize, Vec3)>,
}

/// What aiming changes at one key.
struct AimChange {
    /// The rotation added to the bone's start joint, in that joint's space.
    rotation: Quat,
    /// The rotation that undoes it for the bone's end joint, in its parent's space.
    counter_rotation: Quat,
    /// The bone's length over its length in the reference pose.
    stretch: f32,
}

impl Aim {
    /// Finds every limb bone that translation keys swing.
    pub(crate) fn all(skeleton: &Skeleton, rig: &RigDefinition, reference: &RigidPose, motion: &Motion) -> Vec<Self> {
        let limbs = rig.hands.iter().chain(&rig.feet).map(|end| &end.limb);
        let bones = limbs.flat_map(|limb| [0, 1].map(|bone| [limb.joints[bone], limb.joints[bone + 1]]));
        let aim = |[joint, end]: [usize; 2]| {
            let chain = || skeleton.with_ancestors(end).take_while(|&above| above != joint);
            if !skeleton.is_within(end, joint) || chain().all(|link| motion.offsets[link].len() == 1) {
                return None;
            }
            let aim = Self { joint, chain: chain().map(|link| (link, reference.locals[link].point())).collect() };
            let swings = |key: usize| {
                let (keyed, at_rest, _) = aim.bone(|link| motion.key(link, key));
                keyed.cross(at_rest).length_squared() > (LEAST_SWING * at_rest.length_squared()).powi(2)
            };
            (0..motion.key_count).any(swings).then_some(aim)
        };
        bones.filter_map(aim).collect()
    }

    /// Whether this follows the translation keys of a joint.
    pub(crate) fn follows(&self, joint: usize) -> bool {
        self.chain.iter().any(|&(link, _)| link == joint)
    }

    /// Returns the keyed bone, the bone with reference offsets, and the end's parent rotation, in the start's space.
    fn bone(&self, local: impl Fn(usize) -> Rigid) -> (Vec3, Vec3, Quat) {
        let (end, offset) = self.chain[0];
        let own = (local(end).point(), offset, Quat::IDENTITY);
        self.chain[1..].iter().fold(own, |(keyed, at_rest, parent), &(link, offset)| {
            let link = local(link);
            (link.point() + link.rotation * keyed, offset + link.rotation * at_rest, link.rotation * parent)
        })
    }

    fn aimed(&self, local: impl Fn(usize) -> Rigid) -> AimChange {
        let (keyed, at_rest, parent) = self.bone(local);
        let rotation = swing(at_rest, keyed);
        let stretch = keyed.length() / at_rest.length().max(f32::MIN_POSITIVE);
        AimChange { rotation, counter_rotation: parent.conjugate() * rotation.conjugate() * parent, stretch }
    }

    pub(crate) fn rotate_keys(&self, motion: &mut Motion) {
        let keys: Vec<AimChange> =
            (0..motion.key_count).map(|key| self.aimed(|joint| motion.key(joint, key))).collect();
        let mut change = |joint: usize, turned: fn(Quat, &AimChange) -> Quat| {
            let turned = keys.iter().enumerate().map(|(key, aimed)| turned(motion.key(joint, key).rotation, aimed));
            motion.rotations[joint] = Arc::new(turned.collect());
        };
        change(self.joint, |local, aimed| local * aimed.rotation);
        change(self.chain[0].0, |local, aimed| aimed.counter_rotation * local);
        for &(link, offset) in &self.chain {
            motion.offsets[link] = Arc::new(keys.iter().map(|aimed| offset * aimed.stretch).collect());
        }
    }

    /// Aims the bone in one pose. `locals` has an entry for each of the program's source nodes.
    pub(crate) fn rotate_pose(&self, program: &Program, locals: &mut [Rigid]) {
        // Every joint of a limb has a node.
        let node = |joint: usize| program.source_node(joint).unwrap_or_default();
        let AimChange { rotation, counter_rotation, stretch } = self.aimed(|joint| locals[node(joint)]);
        let end = node(self.chain[0].0);
        locals[node(self.joint)].rotation *= rotation;
        locals[end].rotation = counter_rotation * locals[end].rotation;
        self.chain.iter().for_each(|&(link, offset)| locals[node(link)].position = (offset * stretch).into());
    }
}

pub(crate) fn aim_note(skeleton: &Skeleton, aims: &[Aim]) -> Option<String> {
    let ends = super::translation::listed(skeleton, aims.iter().map(|aim| aim.chain[0].0))?;
    Some(format!("translation keys swing {ends}, so the bone above was turned to follow; it keeps the target's length"))
}
