//! Decides which of the files that are already in an output folder a run may replace or remove.

use std::path::{Path, PathBuf};

use super::files::Protected;
use super::record::Record;
use super::storage::{hash_file, is_absent_or_empty};
use crate::error::{Error, Result};
use crate::storage::join;

/// An input is never replaced. In a folder that also holds inputs, other files may be the user's too, and only those
/// that the record vouches for are replaced.
#[derive(Debug)]
pub(super) struct OverwritePolicy {
    /// The folder that outputs' names start from.
    pub(super) folder: PathBuf,
    /// Whether an input lies in the folder, or the folder in an input.
    pub(super) holds_inputs: bool,
    pub(super) protected: Protected,
}

impl OverwritePolicy {
    /// Where the output of this name is.
    pub(super) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        join(&self.folder, name)
    }

    /// Fails unless a file whose hash is `new_hash` may be written at `name`.
    pub(super) fn check_write(&self, name: &str, new_hash: &str, record: &Record) -> Result<()> {
        let path = self.path(name);
        self.protected.check(&path)?;
        // An empty file is what a power cut leaves of an output, and the same bytes what a kill leaves unrecorded.
        let is_same = || hash_file(&path).is_some_and(|hash| hash == new_hash);
        if !self.holds_inputs || is_absent_or_empty(&path)? || is_same() || record.written().vouches_for(name, &path) {
            return Ok(());
        }
        let what = match record.written().lists(name) {
            true => "has changed since a run wrote it",
            false => "was not written by a run",
        };
        let cause = format!(
            "this file {what}, and is in a folder that holds inputs, so it is not replaced; move or delete it, or \
             write somewhere else"
        );
        Err(Error::settings(cause).in_file(&path))
    }

    /// Whether the file at `name`, where this run might have written, may be removed as an earlier run's.
    pub(super) fn may_remove(&self, name: &str, record: Option<&Record>) -> bool {
        let path = self.path(name);
        self.protected.check(&path).is_ok()
            && (!self.holds_inputs || record.is_some_and(|record| record.written().vouches_for(name, &path)))
    }
}
