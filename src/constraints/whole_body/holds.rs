//! Goals that keep something in place: planted feet, hands and knees that bear weight, and what a user holds.

use glam::Vec3;

use super::contacts::{FIRM, LIMB_RESISTANCE, reported};
use crate::analysis::Trajectories;
use crate::plan::{Character, WholeBodyPlan};
use crate::program::{GoalKey, SolverGoal, Spring, Term};
use crate::rig::Effector;
use crate::settings::ops::{Hold, Pin};
use crate::signal::{ease_between, ramp, spans};

const PLANTED: Spring = Spring { stiffness: 300_000.0, most_force: 300.0 };
/// A planted foot keeps its height less firmly, since the ground has the last word on that.
const PLANTED_HEIGHT_SHARE: f32 = 0.03;
/// The most force for that, lying and standing. A stout body that lies down may not reach the ground with its heels.
const PLANTED_HEIGHT_FORCE: [f32; 2] = [1.5, 30.0];
const LEG_RESISTANCE: f32 = 20.0;
const BEARING: Spring = Spring { stiffness: 3000.0, most_force: 8.0 };
const HELD: Spring = Spring { stiffness: 100_000.0, most_force: 300.0 };
/// A hand or a knee slips rather than being pulled farther than this from where the rotations put it.
pub(super) const LEASH: f32 = 0.2;
pub(super) const EASE_SECONDS: f32 = 0.25;

/// Keeps a planted foot where the seed's IK put it.
pub(crate) fn plant(plan: &WholeBodyPlan, foot: &Effector, [share, upright]: [f32; 2], goals: &mut Vec<SolverGoal>) {
    for point in foot.contact_points().into_iter().filter(|_| share > 0.0).filter_map(|joint| plan.joint_on_body(joint))
    {
        let spring = PLANTED.eased(share, LEG_RESISTANCE);
        let goal = SolverGoal::point(point, (GoalKey::SEED, Vec3::ZERO), spring, Term::Guide);
        goals.push(SolverGoal {
            stiffness: goal.stiffness.with_y(0.0),
            key: GoalKey { term: reported(Term::Planting, share) as u8, ..goal.key },
            ..goal
        });
        goals.push(SolverGoal {
            stiffness: goal.stiffness * Vec3::Y * PLANTED_HEIGHT_SHARE,
            most_force: PLANTED_HEIGHT_FORCE[0] + (PLANTED_HEIGHT_FORCE[1] - PLANTED_HEIGHT_FORCE[0]) * upright,
            ..goal
        });
    }
}

/// A wrist, an elbow or a knee that is on the ground at times, and where it should be in each frame.
pub(super) struct Bearing {
    point: (u32, Vec3),
    places: Vec<Vec3>,
    shares: Vec<f32>,
}

impl Bearing {
    /// It travels over the ground only as the source's joint does. `scale` is in the target's units for each of those.
    pub(super) fn new(
        plan: &WholeBodyPlan,
        paths: &Trajectories,
        [source, joint]: [usize; 2],
        scale: f32,
        rests: &[f32],
    ) -> Option<Self> {
        let stays = spans(&rests.iter().map(|&share| share > FIRM).collect::<Vec<bool>>());
        let (to_metres, mut offsets) = (plan.volume.units_per_metre.recip(), vec![Vec3::ZERO; rests.len()]);
        let lead = |frame: usize| {
            (paths.source(source).positions.at(frame) * scale - paths.target_at(joint, frame)) * to_metres
        };
        for span in stays.first().map(|_| &stays)? {
            let middle = span.clone().map(|frame| lead(frame) - lead(span.start)).sum::<Vec3>() / span.len() as f32;
            span.clone().for_each(|frame| {
                offsets[frame] = (lead(frame) - lead(span.start) - middle).with_y(0.0).clamp_length_max(LEASH)
            });
        }
        ease_between(&mut offsets, &stays, paths.frames(EASE_SECONDS));
        let places =
            offsets.iter().enumerate().map(|(frame, offset)| paths.target_at(joint, frame) * to_metres + offset);
        Some(Self { point: plan.joint_on_body(joint)?, places: places.collect(), shares: rests.to_vec() })
    }

    pub(super) fn goal(&self, frame: usize) -> Option<SolverGoal> {
        bear(self.point, self.places[frame], self.shares[frame])
    }
}

/// Keeps a point that bears weight over its place on the ground.
pub(super) fn bear(point: (u32, Vec3), place: Vec3, share: f32) -> Option<SolverGoal> {
    let goal = SolverGoal::point(point, (GoalKey::WORLD, place), BEARING.eased(share, LIMB_RESISTANCE), Term::Guide);
    (share > 0.0).then_some(SolverGoal { stiffness: goal.stiffness.with_y(0.0), ..goal })
}

/// The hold that keeps a pinned hand or foot where its limb's IK put it. `None` for any other joint.
pub(super) fn of_pin(pin: &Pin, character: &Character) -> Option<Hold> {
    let (joint, to) = (character.skeleton().find(&pin.joint)?, character.skeleton().find(&pin.to)?);
    character.definition.as_ref()?.effectors().find(|end| end.joint() == joint)?;
    let at = character.to_canonical().conjugate() * character.rest.between(to, joint) * f32::from(pin.keep_offset);
    Some(Hold { to: Some(pin.to.clone()), at: Some(at.into()), weight: pin.weight, ..Hold::new(&pin.joint) })
}

/// A user's [`Hold`], ready for any frame.
#[derive(Clone, Debug)]
pub(super) struct Held {
    point: (u32, Vec3),
    target: (u8, Vec3),
    seconds: [f32; 2],
    ease_seconds: f32,
    weight: f32,
}

impl Held {
    /// `at_start` gives a joint's model transform when the hold begins, in the target's units.
    pub(super) fn new(
        op: &Hold,
        plan: &WholeBodyPlan,
        character: &Character,
        at_start: impl Fn(usize) -> crate::model::Rigid,
    ) -> Option<Self> {
        let (skeleton, to_metres) = (character.skeleton(), plan.volume.units_per_metre.recip());
        let joint = skeleton.find(&op.joint)?;
        let target = match (op.to.as_deref().map(|name| skeleton.find(name)), op.at.map(Vec3::from)) {
            (None, Some(at)) => (GoalKey::WORLD, character.to_canonical() * at * to_metres),
            (None, None) => (GoalKey::WORLD, at_start(joint).point() * to_metres),
            (Some(to), at) => {
                let (to, rest) = (to?, &character.rest);
                let as_begun = || rest.rotation(to) * at_start(to).relative(&at_start(joint)).point();
                let offset = at.map_or_else(as_begun, |at| character.to_canonical() * at);
                plan.on_body(to, (rest.at(to) + offset) * to_metres).map(|(body, point)| (body as u8, point))?
            }
        };
        let seconds = [op.start_seconds, op.end_seconds.unwrap_or(f32::MAX)];
        Some(Self {
            point: plan.joint_on_body(joint)?,
            target,
            seconds,
            ease_seconds: op.ease_seconds.max(1e-6),
            weight: op.weight,
        })
    }

    pub(super) fn goal(&self, seconds: f32) -> Option<SolverGoal> {
        let outside = (self.seconds[0] - seconds).max(seconds - self.seconds[1]);
        let share = self.weight * (1.0 - ramp(0.0, self.ease_seconds, outside));
        (share > 0.0).then(|| {
            SolverGoal::point(self.point, self.target, HELD.eased(share, LIMB_RESISTANCE), reported(Term::Hold, share))
        })
    }
}
