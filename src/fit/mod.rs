//! What only the motion can tell. Every decision with a threshold is made here, once, for all back ends.

mod aim;
mod avoid;
mod contacts;
mod course;
mod floor;
mod frozen;
mod goals;
mod hands;
mod knees;
mod palms;
mod pins;
mod planting;
mod reference;
mod root;
mod slip;
mod stride;
mod study;
mod terrain;
mod translation;
mod upright;

use std::sync::Arc;

pub(crate) use aim::Aim;
use course::Course;
pub(crate) use floor::{Basis, Height, vertical_scale};
pub(crate) use frozen::bone_offsets;
use goals::Goals;
pub(crate) use palms::Palm;
pub(crate) use study::{Figures, Study};

use crate::error::{Error, Result};
use crate::model::{Clip, FootContacts};
use crate::plan::{GoalKind, Plan, Recipe};
use crate::program::{Frames, Goal, Job, Motion, Placement};

/// One clip, ready for a back end.
#[derive(Debug)]
pub(crate) struct Fitted {
    pub(crate) job: Job,
    pub(crate) height: Height,
    /// One entry per frame, if they were asked for or the IK route found them.
    pub(crate) contacts: Option<Arc<[FootContacts]>>,
    /// The times in the source of the first and the last frame.
    pub(crate) source_seconds: [f64; 2],
    /// What was done unasked, or could not be done.
    pub(crate) notes: Vec<String>,
}

pub(crate) fn fit(clip: &Clip, study: &Study, plan: &Plan, recipe: &Recipe, wants_contacts: bool) -> Result<Fitted> {
    check_something_moves(study, plan)?;
    let clip = study.joined_clip.as_ref().unwrap_or(clip);
    let kept = frames(study, recipe)?;
    // Ops look at the whole clip, so that trimming changes none of the frames that it keeps.
    let (frames, skipped) = if plan.goals.is_empty() { (kept, 0) } else { untrimmed(kept, study) };
    let own = skipped..skipped + kept.count;
    recipe.limits.check_frames(frames.count as u64, plan.program.target.len())?;
    let height = floor::height(study, plan, recipe);
    let placement = Placement { source_rotation: study.turn, root_offset: glam::Vec3::Y * height.shift };
    let mut job =
        Job { program: plan.program.clone(), motion: study.motion.clone(), frames, placement, goals: Vec::new() };
    // Blending between a clip's frames is not the same as its own curves and steps.
    if !frames.are_keys() && !Motion::is_exact_for(clip) {
        let seconds_per_key = clip.frame_seconds(1);
        let motion = Motion::sampled(clip, frames.count, |frame| frames.key_position(frame) * seconds_per_key);
        (job.motion, job.frames) = (Arc::new(study.in_own_terms(motion)), frames.one_to_one());
    }

    for palm in Palm::all(study, plan, recipe) {
        palm.turn_keys(Arc::make_mut(&mut job.motion));
    }

    let (mut contacts, mut notes) = (None, Vec::from_iter(height.note()));
    let bodies = study.reference.body.as_ref().ok().zip(recipe.character.body.as_ref().ok());
    if !plan.goals.is_empty() || (wants_contacts && bodies.is_some()) {
        let course = Course::new(&job, study, plan, recipe);
        let feet = bodies.map(|bodies| contacts::Feet::new(&course, bodies, study, recipe, &frames, &height));
        let goals = feet
            .as_ref()
            .zip(bodies)
            .and_then(|(feet, bodies)| Goals::new(&course, feet, bodies, plan, recipe, &height));
        let plants = goals.as_ref().is_some_and(|goals| goals.solved_legs().next().is_some());
        notes.extend(feet.iter().filter(|_| plants || wants_contacts).flat_map(|feet| feet.notes(plants)));
        contacts = feet.map(|feet| course.within(&feet.contacts)[own.clone()].into());
        let goals = |kind: &GoalKind| match (kind, &goals) {
            (GoalKind::Strip | GoalKind::Extract, _) => root::goals(&course, *kind, plan, recipe),
            (_, Some(goals)) => goals.track(*kind),
            (_, None) => vec![Goal::IDENTITY; frames.count],
        };
        job.goals = plan.goals.iter().map(|kind| goals(kind)[own.clone()].to_vec()).collect();
        if !bytemuck::cast_slice::<Goal, f32>(&job.goals.concat()).iter().all(|number| number.is_finite()) {
            return Err(Error::unsupported("the clip's positions are too large to work with"));
        }
    }
    job.frames = match job.frames == frames {
        true => kept,
        false => Frames { first_key: own.start as f64, last_key: (own.end - 1) as f64, ..kept },
    };
    notes.extend(pins::set_goals(&mut job, plan, recipe));
    notes.extend(translation::left_out_note(clip, study, plan, recipe));
    let source_seconds = [kept.first_key, kept.last_key].map(|key| key / study.rate);
    Ok(Fitted { job, height, contacts, source_seconds, notes })
}

/// A clip whose moving joints are all unmapped would come out frozen, and look like a failed import.
fn check_something_moves(study: &Study, plan: &Plan) -> Result<()> {
    let reference = &study.reference;
    let moves = |joint: usize| reference.moves[joint] || study.motion.offsets[joint].len() > 1;
    let drivers = plan.drives.iter().flatten().flat_map(|drive| reference.skeleton.lineage(drive.source));
    match reference.moves.iter().position(|&moves| moves) {
        Some(moving) if !drivers.into_iter().any(moves) => Err(Error::mismatch(format!(
            "the clip moves only joints that drive nothing, such as `{}`, so the result would be frozen; \
             pair them under [joints] in a profile",
            reference.skeleton.name(moving)
        ))),
        _ => Ok(()),
    }
}

fn frames(study: &Study, recipe: &Recipe) -> Result<Frames> {
    let (mut first, mut last) = (study.first_key as f64, (study.motion.key_count - 1) as f64);
    if let Some(trim) = recipe.settings.trim {
        // A time that is a key but for rounding is that key. Times count from the first frame that is kept.
        let key = |seconds: f64| {
            let key = study.first_key as f64 + seconds * study.rate;
            if (key - key.round()).abs() < 0.02 { key.round() } else { key }
        };
        if key(trim.start_seconds) >= last {
            let lasts = (last - first) / study.rate;
            return Err(Error::mismatch(format!("--trim {trim} leaves nothing of a clip that lasts {lasts:.3} s")));
        }
        (first, last) = (key(trim.start_seconds), key(trim.end_seconds).min(last));
    }
    Frames::spanning(first, last, (last - first) / study.rate, recipe.settings.fps.unwrap_or(study.rate))
}

/// The same frames, continued in step to both ends of the clip; and how many were added before them.
fn untrimmed(frames: Frames, study: &Study) -> (Frames, usize) {
    let step = frames.key_position(1) - frames.first_key;
    // A trim of a few thousandths of a key would make the whole clip millions of frames.
    if step * frames.rate < 0.4 * study.rate {
        return (frames, 0);
    }
    let before = ((frames.first_key - study.first_key as f64) / step) as usize;
    let after = (((study.motion.key_count - 1) as f64 - frames.last_key) / step) as usize;
    let (first_key, last_key) = (frames.first_key - before as f64 * step, frames.last_key + after as f64 * step);
    (
        Frames { count: before + frames.count + after, first_key: first_key.max(0.0), last_key, rate: frames.rate },
        before,
    )
}
