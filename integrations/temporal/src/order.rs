//! What a workflow is given and what it gives back. Temporal stores both.

use std::time::Duration;

use rigshift::runner::{Options, Summary};
use serde::{Deserialize, Serialize};

/// Keeps a workflow's history, at up to six events a shard, well under Temporal's limit of 51,200.
pub const MOST_SHARDS: u32 = 4000;
/// From version 2, a long list of inputs is kept in a file.
pub(crate) const FORMAT_VERSION: u32 = 2;
/// Temporal limits the size of a result, and the output folder's record has every clip.
pub(crate) const MOST_MESSAGES: usize = 20;
const FILES_PER_SHARD: u64 = 1000;
/// Every shard lists the whole library, so beyond this it is better that shards grow.
const MOST_AUTOMATIC_SHARDS: u64 = 128;

/// A run for many machines.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Order {
    pub(crate) version: u32,
    /// Its paths must mean the same on every worker, and `out` must be a folder.
    pub options: Options,
    /// The number of parts, up to [`MOST_SHARDS`]. By default, one for each 1,000 files, up to 128.
    pub shards: Option<u32>,
    /// How long a worker may be silent before its shards go to another.
    pub heartbeat_timeout: Duration,
}

impl Order {
    /// With the default shards, and a heartbeat timeout of 30 seconds.
    pub fn new(options: Options) -> Self {
        Self { version: FORMAT_VERSION, options, shards: None, heartbeat_timeout: Duration::from_secs(30) }
    }

    pub(crate) fn shards_for(&self, files: u64) -> u32 {
        let automatic = files.div_ceil(FILES_PER_SHARD).min(MOST_AUTOMATIC_SHARDS) as u32;
        self.shards.unwrap_or(automatic).clamp(1, MOST_SHARDS)
    }
}

/// What came of a run. A clip counts once for each target.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Totals {
    /// Clips written.
    pub done: u64,
    /// Clips and files that failed.
    pub failed: u64,
    /// Clips that were up to date, with those that a lost worker had finished.
    pub skipped: u64,
    /// Files that hold no clip to take.
    pub passed_over: u64,
    /// Frames written.
    pub frames: u64,
    /// The parts that the library was split into.
    pub shards: u32,
    /// The times that a shard was started again.
    pub retries: u32,
    /// The first few failed clips, each with its cause.
    pub errors: Vec<String>,
    /// What the user should know about the run as a whole.
    pub notices: Vec<String>,
}

impl Totals {
    pub(crate) fn of_shard(summary: Summary, errors: Vec<String>, retries: u32) -> Self {
        let Summary { done, failed, skipped, passed_over, frames, notices, .. } = summary;
        Self { done, failed, skipped, passed_over, frames, shards: 1, retries, errors, notices }
    }

    pub(crate) fn plus(mut self, other: Self) -> Self {
        self.done += other.done;
        self.failed += other.failed;
        self.skipped += other.skipped;
        self.passed_over += other.passed_over;
        self.frames += other.frames;
        self.shards += other.shards;
        self.retries += other.retries;
        for (own, more) in [(&mut self.errors, other.errors), (&mut self.notices, other.notices)] {
            own.extend(more);
            own.sort();
            own.dedup();
            own.truncate(MOST_MESSAGES);
        }
        self
    }
}
