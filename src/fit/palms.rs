//! Carries a cupped palm onto a hand that cannot cup.
//!
//! Metacarpals move the knuckles, and with them the way that the palm faces. Where the target has none, its hand joint
//! must take that turn.

use std::sync::Arc;

use glam::{Quat, Vec3};

use super::Study;
use crate::math::turn_pair;
use crate::model::Rigid;
use crate::plan::{Plan, Recipe};
use crate::program::Motion;

/// A source hand that is to be turned to its knuckles, with its fingers left as they were.
#[derive(Clone, Debug)]
pub(crate) struct Palm {
    pub(crate) hand: usize,
    pub(crate) children: Vec<usize>,
    /// From each of the two outer knuckles up to the hand.
    chains: [Vec<usize>; 2],
    at_rest: [Vec3; 2],
}

impl Palm {
    pub(crate) fn all(study: &Study, plan: &Plan, recipe: &Recipe) -> Vec<Self> {
        let palm = |side: usize| {
            let (source, target) = (study.reference.body.as_ref().ok()?, recipe.character.body.as_ref().ok()?);
            let (skeleton, hand, fingers) = (&study.reference.skeleton, source.hands()[side], &source.fingers[side]);
            let is_lost = |finger: usize| {
                let is_posed = fingers[finger].metacarpal.is_some_and(|joint| study.reference.is_posed[joint]);
                is_posed && target.fingers[side][finger].metacarpal.is_none()
            };
            let outer = source.outer_fingers(target, side).filter(|outer| outer.iter().copied().any(is_lost))?;
            let chains = outer
                .map(|finger| skeleton.lineage(fingers[finger].joints[0]).take_while(|&joint| joint != hand).collect());
            Some(Self {
                hand,
                children: (hand..skeleton.len()).filter(|&joint| skeleton.parent(joint) == Some(hand)).collect(),
                at_rest: directions(&chains, |joint| plan.reference.locals[joint]),
                chains,
            })
        };
        (0..2).filter(|_| recipe.aligns()).filter_map(palm).collect()
    }

    /// In the hand's own space, given each joint's local transform. The hand takes it, and its children give it back.
    pub(crate) fn turn(&self, local: impl Fn(usize) -> Rigid) -> Quat {
        turn_pair(self.at_rest, directions(&self.chains, local))
    }

    pub(super) fn turn_keys(&self, motion: &mut Motion) {
        let turns: Vec<Quat> = (0..motion.key_count).map(|key| self.turn(|joint| motion.key(joint, key))).collect();
        let mut change = |joint: usize, turned: fn(Quat, Quat) -> Quat| {
            let keys = turns.iter().enumerate().map(|(key, &turn)| turned(motion.key(joint, key).rotation, turn));
            motion.rotations[joint] = Arc::new(keys.collect());
        };
        change(self.hand, |local, turn| local * turn);
        self.children.iter().for_each(|&child| change(child, |local, turn| turn.conjugate() * local));
    }
}

/// Along the hand and across its knuckles, in the hand's own space.
fn directions(chains: &[Vec<usize>; 2], local: impl Fn(usize) -> Rigid) -> [Vec3; 2] {
    let [first, last] =
        chains.each_ref().map(|chain| chain.iter().fold(Rigid::IDENTITY, |below, &joint| local(joint) * below).point());
    [first + last, first - last]
}
