//! Builds a clip's job from its analysis and its plan: timeline, height, contacts, then goals.

use std::cell::LazyCell;
use std::ops::Range;
use std::sync::Arc;

use super::stand_in::{OnRobot, RobotJob};
use crate::analysis::{self, Feet, Height, Performer, SourceAnalysis, Trajectories};
use crate::constraints::whole_body::WholeBody;
use crate::constraints::{ArmSpace, Corrections, Goals, Palm, pins, root_motion};
use crate::error::{Error, Result};
use crate::formats::Asset;
use crate::model::{Clip, ContactList, Contacts};
use crate::plan::{CompiledPlan, Config, GoalKind};
use crate::program::{Goal, Job, Placement};
use crate::timeline::Timeline;

/// One clip, ready for a back end.
#[derive(Debug)]
pub(crate) struct ClipJob {
    pub(crate) job: Job,
    pub(crate) on_robot: Option<OnRobot>,
    pub(crate) height: Height,
    /// One entry per frame, if they were asked for or the IK route found them.
    pub(crate) contacts: Option<Contacts>,
    /// The times in the source of the first and the last frame.
    pub(crate) source_seconds: [f64; 2],
    /// Notes on what was done without being asked for, or could not be done.
    pub(crate) notes: Vec<String>,
}

pub(crate) fn build_job(
    (asset, clip): (&Asset, &Clip),
    analysis: &SourceAnalysis,
    plan: &CompiledPlan,
    config: &Config,
) -> Result<ClipJob> {
    check_something_moves(analysis, plan)?;
    let clip = analysis.repaired_clip.as_ref().unwrap_or(clip);
    let has_goals = !plan.goals.is_empty() || config.robot.is_some();
    let timeline = Timeline::new(analysis, config.options.trim, config.options.fps, has_goals)?;
    let (frames, own) = (timeline.whole, &timeline.own);
    config.limits.check_frames(frames.count as u64, plan.program.target.len())?;
    let height = analysis::height(analysis, plan, &config.character);
    let placement = Placement { source_rotation: analysis.world_rotation, root_offset: glam::Vec3::Y * height.offset };
    let (motion, [whole, kept]) = timeline.keys(clip, analysis);
    let mut job =
        Job { program: plan.program.clone(), motion, frames: whole, placement, goals: Vec::new(), solve: None };
    for palm in Palm::all(analysis, plan, &config.character) {
        palm.rotate_keys(Arc::make_mut(&mut job.motion));
    }
    if let Some(tail) = plan.tail {
        let keys = Arc::make_mut(&mut Arc::make_mut(&mut job.motion).rotations[tail.joint]);
        keys.iter_mut().for_each(|key| *key = tail.rotation * *key);
    }

    let root = root_motion::Root::new(analysis, plan, config, own.start)?;
    root.iter().for_each(|root| root.place(&mut job));
    let mut notes: Vec<String> = height.note().into_iter().chain(root.iter().flat_map(|root| root.note())).collect();

    let list =
        config.output.lists_contacts.then(|| contact_list(asset, &job, (analysis, plan, config), &height, &timeline));
    let with_list = |contacts: Contacts| Contacts { list: list.flatten().map(Arc::new), ..contacts };
    let performed = job.motion.clone();
    if let Some(space) = ArmSpace::new(&analysis.reference, plan, config) {
        space.rotate_keys(Arc::make_mut(&mut job.motion));
    }

    let source_seconds = [timeline.kept.first_key, timeline.kept.last_key].map(|key| key / analysis.rate);
    if let Some(robot) = &config.robot {
        let RobotJob { job, on_robot, contacts, notes: of_robot } =
            robot.job(&job, (analysis, plan, config), &height, (&frames, kept, own.clone()))?;
        notes.extend(of_robot);
        return Ok(ClipJob {
            job,
            on_robot: Some(on_robot),
            height,
            contacts: Some(with_list(contacts)),
            source_seconds,
            notes,
        });
    }

    let wants_contacts = config.output.with_contacts;
    let mut contacts = None;
    let rigs = analysis.reference.definition.as_ref().zip(config.character.definition.as_ref());
    let rigs = rigs.filter(|_| plan.legs.sources.iter().any(Option::is_some));
    if !plan.goals.is_empty() || (wants_contacts && rigs.is_some()) {
        let mut paths = Trajectories::as_performed(&job, &performed, &analysis.reference, &config.character, plan);
        let op = config.retargeter.as_ref().and_then(|stack| stack.foot_planting()).unwrap_or_default();
        let feet = rigs.map(|rigs| Feet::new(&paths, rigs, &plan.legs, analysis, &op, &frames, &height));
        let goals = feet.as_ref().zip(config.retargeter.as_ref()).and_then(|(feet, stack)| {
            let target = (&config.character, config.proxies.as_ref());
            Goals::new(&paths, feet, &analysis.reference, plan, target, stack, &height)
        });
        let plants = goals.as_ref().is_some_and(|goals| !goals.solved_feet().is_empty());
        notes.extend(feet.iter().filter(|_| plants || wants_contacts).flat_map(|feet| feet.notes(plants)));
        notes.extend(goals.iter().flat_map(Goals::note));
        contacts = feet.map(|feet| feet.contacts(paths.own.start + own.start..paths.own.start + own.end));
        let solver =
            plan.whole_body.as_ref().zip(config.retargeter.as_ref()).zip(analysis.reference.definition.as_ref());
        let solver = solver.map(|((whole, stack), source)| WholeBody {
            paths: &paths,
            performer: Performer::of(asset, analysis, plan, &config.limits),
            height: &height,
            feet: goals.as_ref(),
            character: &config.character,
            source,
            plan,
            whole,
            stack,
        });
        let of_root = |kind: &GoalKind| match kind {
            GoalKind::Strip | GoalKind::Extract | GoalKind::Hold(_) => Some(root.as_ref()?.goals(&paths, *kind)),
            _ => None,
        };
        let of_root = plan.goals.iter().map(of_root).collect();
        if let Some(solver) = solver {
            let (wide, corrections) = (solver.frames_for(own), goals.as_ref().map(|goals| &goals.corrections));
            job.goals = goal_tracks(plan, &paths, (corrections, of_root), &wide)?;
            job.frames = if wide == *own { kept } else { whole.part(wide.clone()) };
            notes.extend(pins::set_goals(&mut job, plan, &config.character));
            let (solve, of_solver) = solver.solve(&job, wide, own.clone());
            for track in job.goals.iter_mut().filter(|track| track.len() > own.len()) {
                *track = Arc::new(track[solve.own.clone()].to_vec());
            }
            job.solve = Some(Arc::new(solve));
            notes.extend(of_solver);
        } else {
            // A long clip's trajectories and its goals each take about as much memory as its keys.
            let corrections = goals.map(|goals| goals.corrections);
            paths.forget_joints();
            (job.goals, job.frames) = (goal_tracks(plan, &paths, (corrections.as_ref(), of_root), own)?, kept);
            notes.extend(pins::set_goals(&mut job, plan, &config.character));
        }
    }
    job.frames = kept;
    notes.extend(analysis::left_out_note(analysis, plan, config.character.skeleton()));
    notes.extend(ArmSpace::left_out_note(&analysis.reference, config));
    if config.output.lists_contacts && contacts.is_none() {
        notes.push("no contacts are found, since the two bodies have no legs that are paired".to_owned());
    }
    Ok(ClipJob { job, on_robot: None, height, contacts: contacts.map(with_list), source_seconds, notes })
}

/// The plan's goals in some of the clip's own frames. `of_root` has, for each, its track if root motion makes it.
fn goal_tracks(
    plan: &CompiledPlan,
    paths: &Trajectories,
    (corrections, of_root): (Option<&Corrections>, Vec<Option<Vec<Goal>>>),
    frames: &Range<usize>,
) -> Result<Vec<Arc<Vec<Goal>>>> {
    let unchanged = LazyCell::new(|| Arc::new(vec![Goal::IDENTITY; frames.len()]));
    let track = |(&kind, of_root): (&GoalKind, Option<Vec<Goal>>)| {
        let corrected = || Some(corrections.filter(|_| kind != GoalKind::Solved)?.track(paths, kind));
        let Some(all) = of_root.or_else(corrected) else { return Ok(Arc::clone(&unchanged)) };
        let goals = if all.len() == frames.len() { all } else { all[frames.clone()].to_vec() };
        match crate::math::are_finite(bytemuck::cast_slice(&goals)) {
            true => Ok(Arc::new(goals)),
            false => Err(Error::unsupported("the clip's positions are too large to work with")),
        }
    };
    plan.goals.iter().zip(of_root).map(track).collect()
}

/// What the source rests on, touches and grips, whatever the route. `job` has the untrimmed frames.
fn contact_list(
    asset: &Asset,
    job: &Job,
    (analysis, plan, config): (&SourceAnalysis, &CompiledPlan, &Config),
    height: &Height,
    timeline: &Timeline,
) -> Option<ContactList> {
    let rigs = analysis.reference.definition.as_ref().zip(config.character.definition.as_ref());
    let rigs = rigs.filter(|_| plan.legs.sources.iter().any(Option::is_some))?;
    let paths = Trajectories::new(job, &analysis.reference, &config.character, plan);
    let op = config.retargeter.as_ref().and_then(|stack| stack.foot_planting()).unwrap_or_default();
    let feet = Feet::new(&paths, rigs, &plan.legs, analysis, &op, &timeline.whole, height);
    let kept = paths.own.start + timeline.own.start..paths.own.start + timeline.own.end;
    let performer = Performer::of(asset, analysis, plan, &config.limits);
    Some(analysis::list_contacts((&paths, kept), rigs, (&feet, performer.as_ref()), height))
}

/// A clip whose moving joints are all unmapped would come out frozen, and look like a failed import.
fn check_something_moves(analysis: &SourceAnalysis, plan: &CompiledPlan) -> Result<()> {
    let reference = &analysis.reference;
    let moves = |joint: usize| reference.moves[joint] || analysis.motion.offsets[joint].len() > 1;
    let drivers = plan.mappings.iter().flatten().flat_map(|mapping| reference.skeleton.with_ancestors(mapping.source));
    match reference.moves.iter().position(|&moves| moves) {
        Some(moving) if !drivers.into_iter().any(moves) => Err(Error::mismatch(format!(
            "the clip moves only joints that drive nothing, such as `{}`, so the result would be frozen; \
             pair them under [joints] in a profile",
            reference.skeleton.name(moving)
        ))),
        _ => Ok(()),
    }
}
