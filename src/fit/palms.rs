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

/// The motion with each such hand turned to its knuckles, and its fingers left as they were. `None` if there is none.
pub(super) fn with_true_palms(motion: &Motion, study: &Study, plan: &Plan, recipe: &Recipe) -> Option<Motion> {
    let (source, target) = (study.reference.body.as_ref().ok()?, recipe.character.body.as_ref().ok()?);
    let (skeleton, mut changed) = (&study.reference.skeleton, None);
    for side in (0..2).filter(|_| recipe.aligns()) {
        let (hand, fingers) = (source.hands()[side], &source.fingers[side]);
        let Some(outer) = source.outer_fingers(target, side) else { continue };
        let is_lost = |finger: usize| {
            let is_posed = fingers[finger].metacarpal.is_some_and(|joint| study.reference.is_posed[joint]);
            is_posed && target.fingers[side][finger].metacarpal.is_none()
        };
        if !outer.into_iter().any(is_lost) {
            continue;
        }
        let palm = |local: &dyn Fn(usize) -> Rigid| -> [Vec3; 2] {
            let [first, last] = outer.map(|finger| {
                let chain = skeleton.lineage(fingers[finger].joints[0]).take_while(|&joint| joint != hand);
                chain.fold(Rigid::IDENTITY, |below, joint| local(joint) * below).point()
            });
            [first + last, first - last]
        };
        let at_rest = palm(&|joint| plan.reference.locals[joint]);
        let turns: Vec<Quat> =
            (0..motion.key_count).map(|key| turn_pair(at_rest, palm(&|joint| motion.key(joint, key)))).collect();
        let keys = |joint: usize, turned: fn(Quat, Quat) -> Quat| {
            Arc::new(
                turns.iter().enumerate().map(|(key, &turn)| turned(motion.key(joint, key).rotation, turn)).collect(),
            )
        };
        let rotations = &mut changed.get_or_insert_with(|| motion.clone()).rotations;
        rotations[hand] = keys(hand, |local, turn| local * turn);
        for child in (hand..skeleton.len()).filter(|&joint| skeleton.parent(joint) == Some(hand)) {
            rotations[child] = keys(child, |local, turn| turn.conjugate() * local);
        }
    }
    changed
}
