//! Tells whether an earlier run's outputs can stand.

use std::path::Path;

use super::fingerprints::Fingerprints;
use super::inputs::Input;
use super::record::{Entry, Record};
use super::setup::{Destination, Run};
use super::{Outcome, Status};
use crate::formats::names_file;

/// What a source holds, which says whether it has changed.
#[derive(Debug, Default)]
pub(super) struct SourceVersion {
    /// Empty if it cannot be read.
    pub(super) hash: String,
    pub(super) fingerprint: Option<u64>,
}

impl SourceVersion {
    /// For an object that is as one of these entries found it, and so need not be downloaded.
    pub(super) fn vouched(run: &Run, input: &Input, earlier: &[Option<Entry>]) -> Option<Self> {
        let vouched = earlier.iter().flatten().find_map(|entry| entry.fingerprints.vouch(&input.path, &run.listed));
        vouched.map(|(hash, fingerprint)| Self { hash, fingerprint: Some(fingerprint) })
    }
}

/// The earlier entry, if its source, cache key and outputs are all unchanged. Files are compared by content, since
/// copies and checkouts change times but not bytes, and damage changes bytes but not times.
pub(super) fn up_to_date(
    run: &Run,
    record: &Record,
    mut entry: Entry,
    input: &Input,
    source: &SourceVersion,
    destination: &Destination,
) -> Option<Entry> {
    let mut found = Fingerprints::default();
    found.note(source.fingerprint, &source.hash);
    let mut holds = |path: &Path, recorded: &str| match entry.fingerprints.vouch(path, &run.listed) {
        Some((hash, fingerprint)) => {
            found.note(Some(fingerprint), &hash);
            hash == recorded
        }
        None => found.hash(path).is_some_and(|hash| hash == recorded),
    };
    let is_same_source = entry.recipe == destination.recipe
        && entry.source_hash == source.hash
        && entry.companions.iter().all(|(name, recorded)| holds(&input.path.with_file_name(name), recorded));
    let is_whole = |clip: &Outcome| match (&clip.output, &clip.output_hash) {
        (Some(output), Some(recorded)) => {
            let path = run.outputs.path(output);
            holds(&path, recorded) && names_file(&path).is_none_or(|names| run.listed.is_file(&names))
        }
        _ => false,
    };
    let written = || entry.clips.iter().filter(|clip| !clip.is_passed_over());
    let is_current = is_same_source
        && written().next().is_some()
        && written().all(is_whole)
        && run.report.as_ref().is_none_or(|report| {
            written().all(|clip| clip.motion.as_deref().is_some_and(|name| report.has_motion(name)))
        });
    // Objects that were copied or uploaded again have had to be read, and the next run is spared that.
    if is_current && !found.is_empty() && found != entry.fingerprints {
        entry.fingerprints = found;
        record.append([&entry].into_iter()).unwrap_or_else(|error| run.notices.add(error));
    }
    for clip in &mut entry.clips {
        (clip.source, clip.target) = (input.path.clone(), destination.character().to_owned());
        if clip.status == Status::Done {
            clip.skip("up to date");
        }
    }
    is_current.then_some(entry)
}
