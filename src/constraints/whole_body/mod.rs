//! The whole-body solver's goals for a clip. Its seed is the result of the IK ops, so feet are planted already.

mod contacts;
mod holds;
mod live;
mod misses;

use std::ops::Range;
use std::sync::Arc;

use contacts::{ContactGoals, standing};
use holds::{Bearing, Held, plant};
pub(super) use live::LiveSolver;
pub(crate) use misses::notes;

use super::Goals;
use crate::analysis::{Cue, Height, Performer, Trajectories, vertical_scale};
use crate::kernels::FrameBuffers;
use crate::plan::{Character, CompiledPlan, Retargeter, WholeBodyPlan};
use crate::program::{Job, Pass, Solve, SolverGoals};
use crate::rig::RigDefinition;
use crate::rig::volume::Part;
use crate::settings::ops::RetargetOp;
use crate::signal::smoothed;

/// A source whose pelvis is this many legs under its ground is not on it: it swims, or climbs out of a pit.
const SUBMERGED_LEGS: [f32; 2] = [0.05, 0.3];
/// The floor of a creature that has none is lowered by this many legs.
const NO_FLOOR_LEGS: f32 = 100.0;

/// Each pass's share of the smoothing time, its steps and its smoothness. The first finds each frame's own answer. Later
/// ones keep ever closer to the smoothed corrections, so that only the stiffest goals can still put a kink in them.
const PASSES: [(f32, u32, f32); 5] = [(0.0, 6, 0.0), (1.0, 2, 2.0), (1.0, 2, 10.0), (0.7, 2, 50.0), (0.5, 4, 550.0)];

/// One clip, as the solver's goals are made from it.
pub(crate) struct WholeBody<'a> {
    pub(crate) paths: &'a Trajectories,
    pub(crate) source: &'a RigDefinition,
    /// Only a person has one.
    pub(crate) performer: Option<Performer>,
    pub(crate) height: &'a Height,
    /// The IK ops' goals, if there are any.
    pub(crate) feet: Option<&'a Goals<'a>>,
    pub(crate) plan: &'a CompiledPlan,
    pub(crate) whole: &'a WholeBodyPlan,
    pub(crate) character: &'a Character,
    pub(crate) stack: &'a Retargeter,
}

impl WholeBody<'_> {
    /// The frames that must be solved for the result to have these.
    pub(crate) fn frames_for(&self, own: &Range<usize>) -> Range<usize> {
        let count = self.paths.own.len();
        let halo = if self.paths.is_loop { count } else { Pass::halo(&self.passes()) };
        own.start.saturating_sub(halo)..count.min(own.end + halo)
    }

    fn passes(&self) -> Vec<Pass> {
        let frames = self.stack.whole_body().unwrap_or_default().smoothing_seconds * self.paths.rate;
        let pass = |(share, steps, smoothness): (f32, u32, f32)| Pass {
            radius: (share * frames).round() as u32,
            steps,
            smoothness,
            padding: 0,
        };
        PASSES.map(pass).to_vec()
    }

    /// `job` is of the clip's frames `wide`, and `own` are the result's. Also gives notes.
    pub(crate) fn solve(&self, job: &Job, wide: Range<usize>, own: Range<usize>) -> (Solve, Vec<String>) {
        let (paths, whole, first) = (self.paths, self.whole, self.paths.own.start);
        let (terrain, depths) = (self.terrain(), self.depths());
        let to_source = vertical_scale(self.plan).max(1e-9).recip();
        let source_ground = |frame: usize| self.height.source_floor + terrain[frame] * to_source - depths[frame];
        let strengths =
            self.performer.as_ref().map_or_else(Vec::new, |performer| performer.strengths(paths, &source_ground));
        let (bearings, held) = (self.bearings(&strengths), self.held(first + own.start));
        let contacts = self.performer.as_ref().map(|performer| ContactGoals {
            plan: whole,
            performer,
            stack: self.stack,
            height_scale: vertical_scale(self.plan) / whole.volume.units_per_metre,
        });

        let upright = self.performer.iter().flat_map(|performer| &performer.cues).position(|cue| *cue == Cue::Upright);
        let (mut now, frames) = (Vec::new(), first + wide.start..first + wide.end);
        let goals = SolverGoals::from_fn(frames.clone(), |frame, goals| {
            now.clear();
            now.extend(strengths.iter().map(|track| track[frame]));
            match &contacts {
                Some(contacts) => {
                    contacts.add(&|joint| paths.source(joint).at(frame), source_ground(frame), &now, goals)
                }
                None => goals.extend(standing(1.0)),
            }
            let upright = upright.map_or(1.0, |cue| now[cue]);
            if let Some(feet) = self.feet {
                feet.rig
                    .feet
                    .iter()
                    .zip(&feet.holds)
                    .for_each(|(foot, holds)| plant(whole, foot, [holds[frame], upright], goals));
            }
            goals.extend(bearings.iter().filter_map(|bearing| bearing.goal(frame)));
            goals.extend(
                held.iter().filter_map(|held| held.goal((frame as f32 - (first + own.start) as f32) / paths.rate)),
            );
        });

        let ground = |(index, floor): (usize, &f32)| {
            let of_foot = self.feet.and_then(|feet| feet.ground.get(index.checked_sub(1)?));
            let height = |frame: usize| of_foot.unwrap_or(&terrain)[frame] - depths[frame] / to_source;
            frames.clone().map(|frame| floor + height(frame) / whole.volume.units_per_metre).collect()
        };
        let seed = Job { program: whole.seed.clone(), goals: job.goals[..whole.first_slot].to_vec(), ..job.clone() };
        let is_submerged = depths[first + own.start..first + own.end].iter().any(|&depth| depth > 0.0);
        let note = match self.plan.is_by_chains {
            true => "where the source flies, swims or goes under its own floor, the floor does not stop the result",
            false => "the source's body goes well under its own floor, so the floor does not stop the result there",
        };
        let solve = Solve {
            solver: Arc::clone(&whole.solver),
            grounds: whole.floors.iter().enumerate().map(ground).collect(),
            passes: self.passes(),
            is_loop: paths.is_loop,
            own: own.start - wide.start..own.end - wide.start,
            first_slot: whole.first_slot,
            seed,
            goals,
        };
        (solve, Vec::from_iter(is_submerged.then(|| note.to_owned())))
    }

    /// The ground under the body in each frame: the lowest under any foot, in the target's units.
    fn terrain(&self) -> Vec<f32> {
        let lowest = |frame: usize| self.feet?.ground.iter().map(|heights| heights[frame]).reduce(f32::min);
        (0..self.paths.len()).map(|frame| lowest(frame).unwrap_or(0.0)).collect()
    }

    /// How far the ground is lowered in each frame, in the source's units, to let a source that is under it be.
    fn depths(&self) -> Vec<f32> {
        let (leg, scale) = (self.source.leg_length, vertical_scale(self.plan).max(1e-9));
        // A creature that never stands flies or swims, and its wings may beat far below where its feet would rest.
        let stands = self.feet.is_some_and(|feet| feet.holds.iter().flatten().any(|&hold| hold > 0.0));
        if self.plan.is_by_chains && !stands {
            return vec![NO_FLOOR_LEGS * leg; self.paths.len()];
        }
        let depth = |(root_height, terrain): (&f32, f32)| {
            submerged_depth(self.height.source_floor + terrain / scale - root_height, leg)
        };
        let depths: Vec<f32> =
            self.paths.source(self.source.root).positions.y.iter().zip(self.terrain()).map(depth).collect();
        smoothed(&depths, self.paths.frames(0.1))
    }

    fn bearings(&self, strengths: &[Vec<f32>]) -> Vec<Bearing> {
        let scale = self.plan.program.translations.first().map_or(self.plan.scale, |rule| rule.scale.x);
        let bearing = |(cue, rests): (&Cue, &Vec<f32>)| {
            let Cue::Rest(part @ (Part::End(_) | Part::Lower(_))) = *cue else { return None };
            let joints = [part.joint(self.source)?, part.joint(self.character.definition.as_ref()?)?];
            Bearing::new(self.whole, self.paths, joints, scale, rests)
        };
        let cues = self.performer.iter().filter(|_| self.stack.ground().is_some_and(|op| op.rest > 0.0));
        cues.flat_map(|performer| &performer.cues).zip(strengths).filter_map(bearing).collect()
    }

    /// `zero` is the frame of the trajectories from which a hold's times count.
    fn held(&self, zero: usize) -> Vec<Held> {
        let (job, program) = (&self.paths.job, &*self.plan.program);
        let held = |op: &RetargetOp| {
            let op = &match op {
                RetargetOp::Hold(op) => op.clone(),
                RetargetOp::Pin(pin) => holds::of_pin(pin, self.character)?,
                _ => return None,
            };
            let start = (zero - self.paths.own.start).saturating_add(self.paths.frames(op.start_seconds));
            let mut frame = FrameBuffers::new(program);
            frame.sample(program, &job.motion, job.frames.locate(start.min(job.frames.count - 1)));
            frame.transfer(program, &job.placement);
            Held::new(op, self.whole, self.character, |joint| {
                frame.target_models[program.target_node(joint).unwrap_or(0)]
            })
        };
        self.stack.ops.iter().filter_map(held).collect()
    }
}

/// How far the ground is lowered for a source whose pelvis is `under` it.
fn submerged_depth(under: f32, leg: f32) -> f32 {
    (under + 2.0 * leg) * crate::signal::ramp(SUBMERGED_LEGS[0], SUBMERGED_LEGS[1], under / leg)
}
