//! Reports the translation keys that a transfer leaves out.

use glam::Vec3;

use super::SourceAnalysis;
use crate::error::first_few;
use crate::model::{Clip, Skeleton};
use crate::plan::CompiledPlan;
use crate::rig::HumanoidMap;

/// A joint that moves less than this gets no note.
const LEAST_CM: f32 = 0.5;
/// A rig that is not a humanoid is taken to measure this much from its first joint to its farthest.
const RADIUS_CM: f32 = 100.0;
const MOST_NAMES: usize = 4;

/// Names the source joints whose translation keys reach no target joint. `clip` is on the analysed skeleton.
pub(crate) fn left_out_note(
    clip: &Clip,
    analysis: &SourceAnalysis,
    plan: &CompiledPlan,
    target: &Skeleton,
) -> Option<String> {
    let (skeleton, pose, humanoid) =
        (&analysis.reference.skeleton, &analysis.reference.pose, analysis.reference.humanoid.as_ref().ok());
    let least = LEAST_CM * humanoid.map_or_else(|| pose.radius() / RADIUS_CM, |humanoid| humanoid.units_per_cm(pose));

    let mut is_carried: Vec<bool> =
        (0..skeleton.len()).map(|joint| analysis.aims.iter().any(|aim| aim.follows(joint))).collect();
    for [[left, right], _] in plan.mappings.iter().flatten().filter_map(|mapping| mapping.translation) {
        let shared = skeleton.with_ancestors(left).filter(|&above| skeleton.is_within(right, above));
        shared.for_each(|above| is_carried[above] = true);
    }
    let slides = |joint: usize| {
        let keys = &analysis.motion.offsets[joint];
        let kept = &keys[analysis.first_key.min(keys.len() - 1)..];
        kept.iter().any(|key| key.distance_squared(kept[0]) > least * least)
    };
    // On a body joint, a constant key is just the bone's length. On a socket, it moves a prop.
    let is_displaced_socket = |joint: usize| {
        let shift = |key: Vec3| (key - clip.rest().locals()[joint].translation) * analysis.reference.scales[joint].0;
        clip.tracks()[joint].translation.as_ref().is_some_and(|track| shift(track.key(0)).length() > least)
            && target.find(skeleton.name(joint)).is_some()
            && humanoid.is_some_and(|humanoid| is_socket(skeleton, humanoid, joint))
    };
    // The target's own helper joints of these names are pinned to its limbs.
    let is_pinned = |joint: usize| plan.pins.iter().any(|&(pinned, _)| target.name(pinned) == skeleton.name(joint));
    let is_left_out =
        |&joint: &usize| !is_carried[joint] && (slides(joint) || is_displaced_socket(joint)) && !is_pinned(joint);
    let joints = listed(skeleton, (0..skeleton.len()).filter(is_left_out))?;
    Some(format!(
        "the translation keys of {joints} are left out, since bones keep the target's lengths; \
         to carry them, give a target joint the mode \"rotation+translation\" under [joints] in a profile"
    ))
}

/// Whether a joint is a socket: not a body joint, an ancestor of one, or an end marker.
fn is_socket(skeleton: &Skeleton, humanoid: &HumanoidMap, joint: usize) -> bool {
    let tips = humanoid.fingers.iter().flatten().filter_map(|finger| finger.tip).chain(humanoid.head_tip);
    !humanoid.joints().into_iter().chain(tips).any(|part| skeleton.is_within(part, joint))
}

/// The first few of these joints by name, and how many more there are. `None` if there are none.
pub(crate) fn listed(skeleton: &Skeleton, joints: impl Iterator<Item = usize>) -> Option<String> {
    first_few(joints.map(|joint| format!("`{}`", skeleton.name(joint))), MOST_NAMES)
}
