//! What a run tells its caller. As JSON, these are the lines of `--json`.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value};

use crate::error::{Error, ErrorKind};

/// One piece of news from a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// The targets are loaded and the inputs are listed. Comes before any clip.
    Start(Start),
    /// What became of one clip on one target.
    Clip(Box<Outcome>),
    /// Comes ten times a second whatever else happens, so that a caller can show a heartbeat or cancel.
    Progress(Progress),
    /// The last event.
    Summary(Summary),
}

/// What a run is about to do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Start {
    /// For each target, the sentence that says how clips reach it.
    pub routes: Vec<String>,
    /// The back end in words.
    pub backend: String,
    /// The number of files to look at.
    pub files: u64,
}

/// How far a run has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Progress {
    /// Files that have been dealt with.
    pub files_done: u64,
    /// Files in all; zero until they are listed.
    pub files: u64,
    /// Frames written so far.
    pub frames: u64,
    /// The time since the start.
    pub seconds: f64,
}

/// How a clip fared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// It was written to `output`.
    Done,
    /// It went wrong, as `error` says.
    Failed,
    /// Nothing was done, as `reason` says: `output` is up to date or, with no `output`, the file holds no clip to take.
    Skipped,
}

/// What became of one clip on one target, or of a file that gave no clip.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The input file.
    #[serde(serialize_with = "as_text")]
    pub source: PathBuf,
    /// The clip's name, if the file could be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clip: Option<String>,
    /// The character's file.
    #[serde(serialize_with = "as_text")]
    pub target: PathBuf,
    /// How it fared.
    pub status: Status,
    /// The file that holds the result.
    #[serde(default, skip_serializing_if = "Option::is_none", serialize_with = "as_optional_text")]
    pub output: Option<PathBuf>,
    /// The XXH3 (64 bits, in hexadecimal) of the output's bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) output_hash: Option<String>,
    /// The result's frames.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub frames: Option<u64>,
    /// The GPU that computed it, if one did. Back ends agree within a tolerance, not to the bit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub adapter: Option<String>,
    /// The file and the cause of a failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip)]
    pub(crate) error_kind: Option<ErrorKind>,
    /// Whether the failure is a bug in rigshift, and no fault of the file.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub internal_error: bool,
    /// Why it was skipped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// What was odd about the file but did not stop it being read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// What was decided for this clip, and any warnings about it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// What was measured on the result, by name.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub measures: Map<String, Value>,
    /// The gates that it missed. It has then failed, and its `output` is in the `rejected` subfolder.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missed: Vec<String>,
    /// The name of its data in the report.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) motion: Option<String>,
}

impl Outcome {
    pub(crate) fn new(source: &Path, target: &Path) -> Self {
        Self {
            source: source.to_owned(),
            clip: None,
            target: target.to_owned(),
            status: Status::Done,
            output: None,
            output_hash: None,
            frames: None,
            adapter: None,
            error: None,
            error_kind: None,
            internal_error: false,
            reason: None,
            warnings: Vec::new(),
            notes: Vec::new(),
            measures: Map::new(),
            missed: Vec::new(),
            motion: None,
        }
    }

    /// The message always starts with the source, even when another file is the cause.
    pub(crate) fn fail(&mut self, error: &Error) {
        let error = &error.for_command_line();
        self.missed.clear();
        (self.status, self.error_kind) = (Status::Failed, Some(error.kind()));
        self.internal_error = error.kind() == ErrorKind::Internal;
        self.error = Some(match error.file() == Some(&self.source) {
            true => error.to_string(),
            false => format!("{}: {error}", self.source.display()),
        });
    }

    pub(super) fn skip(&mut self, reason: &str) {
        self.status = Status::Skipped;
        self.reason = Some(reason.to_owned());
    }

    pub(crate) fn is_passed_over(&self) -> bool {
        self.status == Status::Skipped && self.output.is_none()
    }
}

/// A run's totals. A clip counts once for each target.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// Clips written.
    pub done: u64,
    /// Clips and files that failed.
    pub failed: u64,
    /// Those of the failed that missed a gate.
    #[serde(default)]
    pub rejected: u64,
    /// Clips that were up to date.
    pub skipped: u64,
    /// Files that look like clips by their names, but hold none to take.
    pub passed_over: u64,
    /// Frames written.
    pub frames: u64,
    /// The time from start to end.
    pub seconds: f64,
    /// Whether the run was cancelled before it had finished. The same run again does the rest.
    pub cancelled: bool,
    /// Whether object storage failed, which ended the run. `errors` has the cause, and the same run again does the rest.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub storage_failed: bool,
    /// For each target, the sentence that says how clips reach it.
    pub routes: Vec<String>,
    /// The back end in words.
    pub backend: String,
    /// What the user should know about the run as a whole, such as that the GPU was lost.
    pub notices: Vec<String>,
    /// Those of the notices that make the run a failure whatever became of its clips: the report could not be
    /// finished, an outdated output could not be removed, or object storage failed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<String>,
    /// The report's page, if one was written.
    #[serde(default, skip_serializing_if = "Option::is_none", serialize_with = "as_optional_text")]
    pub report: Option<PathBuf>,
}

impl Summary {
    pub(crate) fn count(&mut self, outcome: &Outcome) {
        self.rejected += u64::from(!outcome.missed.is_empty());
        match outcome.status {
            Status::Done => {
                self.done += 1;
                self.frames += outcome.frames.unwrap_or(0);
            }
            Status::Failed => self.failed += 1,
            Status::Skipped if outcome.is_passed_over() => self.passed_over += 1,
            Status::Skipped => self.skipped += 1,
        }
    }
}

/// Serde refuses a path that is not UTF-8, and one such name must not cost the whole line.
fn as_text<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}

fn as_optional_text<S: Serializer>(path: &Option<PathBuf>, serializer: S) -> Result<S::Ok, S::Error> {
    path.as_deref().map(Path::to_string_lossy).serialize(serializer)
}
