//! Gathers a run's clips for `--out FILE`, which holds them all.

use std::io::Seek;
use std::path::Path;
use std::sync::Mutex;

use super::Outcome;
use super::clip_names::taken_note;
use super::files::{cannot_write, hash_stream};
use super::judging::REJECTED;
use super::names::Taken;
use super::record::{Entry, OutputFile, Record, has_record};
use super::setup::{Destination, Run};
use super::storage::{self, Draft, hash_file, remove_abandoned_drafts, scratch_for};
use crate::error::{Result, locked};
use crate::formats::{Spool, SpooledClip, names_file};
use crate::storage::is_file;

/// Holds clips, with their keys on disk, and their outcomes, since none is done until the file is written.
pub(super) struct Bundle {
    /// For each destination, its file's path from the output folder.
    files: Vec<String>,
    /// Whether the files lie in a folder that is searched for clips.
    is_among_inputs: bool,
    pub(super) spool: Spool,
    held: Mutex<Vec<BundledClip>>,
}

pub(super) struct BundledClip {
    pub(super) destination: usize,
    /// The input's place in the run, which puts the clips in an order that does not depend on timing.
    pub(super) input: usize,
    pub(super) clip: SpooledClip,
    pub(super) outcome: Outcome,
}

impl Bundle {
    pub(super) fn new(out: &Path, files: Vec<String>, is_among_inputs: bool) -> Result<Self> {
        Ok(Self { files, is_among_inputs, spool: Spool::new(scratch_for(out)?, out), held: Mutex::default() })
    }

    pub(super) fn hold(&self, held: BundledClip) {
        locked(&self.held).push(held);
    }

    /// Writes each destination's file, and one in the `rejected` subfolder beside it. Where one of the two has no
    /// clip, an earlier run's is removed.
    pub(super) fn write(&self, run: &Run) -> Vec<Outcome> {
        let mut held = std::mem::take(&mut *locked(&self.held));
        held.sort_by_key(|held| held.input);
        // A lone file needs no record, and nobody wants one beside it.
        let needs_record = self.is_among_inputs || held.iter().any(|held| !held.outcome.missed.is_empty());
        let wants_record = !held.is_empty() && (needs_record || has_record(&run.outputs.folder));
        let record = match wants_record.then(|| Record::open(&run.outputs.folder)).transpose() {
            Ok(record) => record,
            Err(error) => {
                held.iter_mut().for_each(|held| held.outcome.fail(&error));
                return held.into_iter().map(|held| held.outcome).collect();
            }
        };
        let mut all = Vec::new();
        for (index, (destination, name)) in run.destinations.iter().zip(&self.files).enumerate() {
            let own: Vec<BundledClip> = held.extract_if(.., |held| held.destination == index).collect();
            let (passed, rejected) = own.into_iter().partition(|held| held.outcome.missed.is_empty());
            let mut files = Files::new(run, destination, record.as_ref(), name, self.is_among_inputs);
            all.append(&mut files.write_both(passed, rejected));
        }
        record.map_or(Ok(()), |record| record.close()).unwrap_or_else(|error| run.notices.add(error));
        all
    }
}

/// One destination's two files.
struct Files<'a> {
    run: &'a Run,
    destination: &'a Destination,
    record: Option<&'a Record>,
    /// The file that the user named, from the output folder.
    named: &'a str,
    entry: Entry,
}

impl<'a> Files<'a> {
    fn new(
        run: &'a Run,
        destination: &'a Destination,
        record: Option<&'a Record>,
        named: &'a str,
        is_among_inputs: bool,
    ) -> Self {
        // No source's name starts with a `/`.
        let mut entry = Entry::new(format!("/{named}"), &destination.recipe);
        entry.among_inputs = is_among_inputs;
        let earlier = record.and_then(|record| record.earlier(&entry.name)).unwrap_or_default();
        let is_there = |output: &OutputFile| hash_file(&run.outputs.path(&output.path)).as_ref() == Some(&output.hash);
        entry.other_outputs = earlier.outputs().filter(is_there).collect();
        Self { run, destination, record, named, entry }
    }

    fn write_both(&mut self, passed: Vec<BundledClip>, rejected: Vec<BundledClip>) -> Vec<Outcome> {
        let apart = match self.named.rsplit_once('/') {
            Some((folder, file)) => format!("{folder}/{REJECTED}/{file}"),
            None => format!("{REJECTED}/{}", self.named),
        };
        let (mut outcomes, mut unwritten) = (Vec::new(), Vec::new());
        for (name, held) in [(self.named, passed), (&apart, rejected)] {
            remove_abandoned_drafts(&self.run.outputs.path(name));
            match held.is_empty() {
                true => unwritten.push(name),
                false => outcomes.append(&mut self.write_side(name, held)),
            }
        }
        // Remove an earlier file only if this run has something to put in its place.
        let has_replaced = !outcomes.is_empty() && outcomes.iter().all(|outcome| outcome.output.is_some());
        unwritten.into_iter().for_each(|name| self.clear(name, has_replaced));
        outcomes
    }

    /// Removes or reports an earlier run's file, which would otherwise pass for this run's.
    fn clear(&self, name: &str, has_replaced: bool) {
        let (run, path) = (self.run, self.run.outputs.path(name));
        let is_recorded = self.entry.other_outputs.iter().any(|output| output.path == name);
        if !is_file(&path) || !(name == self.named || is_recorded || self.destination.judge.is_some()) {
            return;
        }
        if has_replaced && (name == self.named || run.outputs.may_remove(name, self.record)) {
            run.remove(&path);
        } else {
            run.notices.add(format!("{}: this file is not from this run, and is left as it was", path.display()));
        }
    }

    fn write_side(&mut self, name: &str, held: Vec<BundledClip>) -> Vec<Outcome> {
        let (mut clips, mut outcomes): (Vec<SpooledClip>, Vec<Outcome>) =
            held.into_iter().map(|held| (held.clip, held.outcome)).unzip();
        let mut taken = Taken::default();
        let distinct: Vec<String> = clips.iter().map(|clip| taken.claim(&clip.name)).collect();
        let names = self.destination.writer.clip_names(distinct.iter().map(String::as_str));
        for ((clip, outcome), name) in clips.iter_mut().zip(&mut outcomes).zip(names) {
            outcome.notes.extend(taken_note(&clip.name, &name));
            clip.name = name;
            outcome.clip = Some(clip.name.clone());
        }
        let path = self.run.outputs.path(name);
        let written = self.write_file(name, &path, &clips);
        for outcome in &mut outcomes {
            match &written {
                Ok(()) => outcome.output = Some(path.clone()),
                Err(error) => outcome.fail(error),
            }
        }
        outcomes
    }

    fn write_file(&mut self, name: &str, path: &Path, clips: &[SpooledClip]) -> Result<()> {
        let failed = |cause| cannot_write(path, &cause);
        let mut draft = Draft::new(path)?;
        let file = draft.file();
        self.destination.writer.write_spooled(clips, file).map_err(|error| error.in_file(path))?;
        self.run.session.check()?;
        if let Some(record) = self.record {
            let hash = file.rewind().and_then(|()| hash_stream(file)).map_err(failed)?;
            // Naming a file allows it to be replaced, unless it is an input, which was checked at the start.
            if name != self.named {
                self.run.outputs.check_write(name, &hash, record)?;
            }
            // Record it before it appears, so that wherever a kill comes, the record covers the file that is there.
            self.entry.other_outputs.retain(|output| output.path != name || output.hash != hash);
            self.entry.other_outputs.push(OutputFile { path: name.to_owned(), hash, clip: None });
            record.append_now(&self.entry)?;
        }
        if let Some((file, names)) =
            names_file(path).zip(clips.first().and_then(|clip| self.destination.writer.names(clip.rate)))
        {
            storage::write(&file, &names)?;
        }
        draft.publish()
    }
}
