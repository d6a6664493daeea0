//! What is known of a job, as it is stored and as clients see it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::runner::{self, Event};
use crate::settings::Settings;

/// Where a job stands. It is `done` if it ran to its end and wrote something, even if some of its clips failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum JobStatus {
    Queued,
    Running,
    Done,
    Failed,
    Cancelled,
}

impl JobStatus {
    pub(super) const ALL: [Self; 5] = [Self::Queued, Self::Running, Self::Done, Self::Failed, Self::Cancelled];

    pub(super) fn word(self) -> &'static str {
        ["queued", "running", "done", "failed", "cancelled"][self as usize]
    }

    pub(super) fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

/// What an upload asks for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Order {
    /// Their paths start from the job's `files` folder, so that the data folder can be moved.
    pub(super) settings: Settings,
    pub(super) clip_bytes: u64,
}

/// A character, its clips, and what has become of them.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub(super) struct StoredJob {
    pub(super) id: String,
    pub(super) status: JobStatus,
    /// When it was accepted.
    #[schema(format = DateTime)]
    pub(super) created: String,
    /// When it ended.
    #[schema(format = DateTime)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) finished: Option<String>,
    #[serde(flatten)]
    pub(super) tally: Tally,
}

/// How far a job has come.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub(super) struct Tally {
    /// The character's file name.
    pub(super) target: String,
    /// The sentence that says how clips reach the character, once the job has started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) route: Option<String>,
    /// Clip files in all.
    pub(super) files: u64,
    /// Clip files that have been dealt with.
    pub(super) files_done: u64,
    /// Clips written.
    pub(super) done: u64,
    /// Clips and files that failed.
    pub(super) failed: u64,
    /// Those of the failed that missed a gate, once the job has started. They are in the result's `rejected` folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) rejected: Option<u64>,
    /// Files that hold no clip to take.
    pub(super) passed_over: u64,
    /// Frames written.
    pub(super) frames: u64,
    /// The time that it has run for.
    pub(super) seconds: f64,
    /// What was odd about the upload or the run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) warnings: Vec<String>,
    /// Why the job failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) error: Option<String>,
}

impl Tally {
    /// Resets it to what was known before the job first ran.
    pub(super) fn afresh(self) -> Self {
        Self { target: self.target, files: self.files, warnings: self.warnings, ..Self::default() }
    }

    pub(super) fn count(&mut self, event: &Event) {
        match event {
            Event::Start(start) => {
                (self.route, self.files, self.rejected) = (start.routes.first().cloned(), start.files, Some(0));
            }
            Event::Clip(clip) => match clip.status {
                runner::Status::Done => {
                    self.done += 1;
                    self.frames += clip.frames.unwrap_or(0);
                }
                runner::Status::Failed => {
                    self.failed += 1;
                    *self.rejected.get_or_insert(0) += u64::from(!clip.missed.is_empty());
                }
                runner::Status::Skipped => self.passed_over += 1,
            },
            Event::Progress(progress) => (self.files_done, self.seconds) = (progress.files_done, progress.seconds),
            Event::Summary(summary) => {
                self.seconds = summary.seconds;
                if !summary.cancelled {
                    self.files_done = self.files;
                    self.warnings.extend(summary.notices.iter().cloned());
                }
            }
        }
    }
}
