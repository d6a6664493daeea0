//! A clip between its analysis and its result: the job for a back end, and all that makes a clip of its poses.

use std::sync::Arc;

use super::face::CarriedFace;
use super::scales::ScaleTracks;
use super::stand_in::OnRobot;
use crate::analysis::SourceAnalysis;
use crate::constraints::whole_body;
use crate::error::Result;
use crate::model::{Clip, Contacts};
use crate::plan::{CompiledPlan, Config};
use crate::program::{Job, Poses};

/// A clip that is ready for a back end.
#[derive(Debug)]
pub(crate) struct Prepared {
    pub(crate) job: Job,
    /// Set for a robot, whose `job` then runs on its links and not on the character.
    pub(crate) on_robot: Option<OnRobot>,
    pub(crate) name: String,
    /// What the name of its file gains: nothing, or the mirror suffix.
    pub(crate) suffix: String,
    /// What was done unasked, and what may be wrong.
    pub(crate) notes: Vec<String>,
    pub(crate) plan: Arc<CompiledPlan>,
    pub(crate) analysis: Arc<SourceAnalysis>,
    pub(crate) config: Arc<Config>,
    pub(crate) contacts: Option<Contacts>,
    pub(super) height: crate::analysis::Height,
    pub(super) source_seconds: [f64; 2],
    pub(super) events: Option<serde_json::Value>,
    pub(super) scales: ScaleTracks,
    pub(super) face: Option<CarriedFace>,
}

impl Prepared {
    /// Whether it is a face with no body, whose job is of the character standing still.
    pub(crate) fn is_face_alone(&self) -> bool {
        self.face.as_ref().is_some_and(|face| face.explanation.is_alone)
    }

    /// Gives up the job with its hold on the source's keys. It can then be finished, but not judged or computed.
    #[cfg(feature = "runner")]
    pub(crate) fn take_job(&mut self) -> Job {
        if let Some(analysis) = Arc::get_mut(&mut self.analysis) {
            (analysis.motion, analysis.repaired_clip) = Default::default();
        }
        let (motion, goals) = (std::mem::take(&mut self.job.motion), std::mem::take(&mut self.job.goals));
        Job { motion, goals, ..self.job.clone() }
    }

    /// The clip on the target, from a back end's result for `job`.
    pub(crate) fn finish(&self, poses: Poses) -> Result<Clip> {
        let misses = self.plan.whole_body.iter().flat_map(|_| whole_body::notes(&poses.misses, self.job.frames.rate));
        let misses: Vec<String> = misses.collect();
        let mut clip = match self.on_robot.as_ref().zip(self.config.robot.as_ref()) {
            Some((on_robot, target)) => on_robot.clip(&self.name, &target.robot, &poses)?,
            None => self.plan.output.clip(&self.name, &self.job.program, poses, self.job.frames.rate)?,
        };
        if !self.scales.is_empty() {
            let mut tracks = clip.tracks().to_vec();
            self.scales.iter().for_each(|(joint, track)| tracks[*joint].scale = Some(track.clone()));
            clip = clip.with_tracks(clip.rest().clone(), tracks)?;
        }
        if let Some(face) = &self.face {
            clip = face.add_to(clip, self.job.frames.rate)?;
        }
        clip.notes.splice(..0, self.notes.iter().cloned().chain(misses));
        clip.events.clone_from(&self.events);
        clip.contacts.clone_from(&self.contacts);
        clip.source_seconds = Some(self.source_seconds);
        match &self.config.character.repaired {
            Some(repaired) => repaired.to_file.clip(&clip),
            None => Ok(clip),
        }
    }
}
