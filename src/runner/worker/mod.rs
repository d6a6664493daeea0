//! Takes a few files from reading to writing, on one thread.

mod batch;
mod deliver;

use std::ops::Range;
use std::path::Path;

use super::files::hash;
use super::fingerprints::Fingerprints;
use super::guard::guarded;
use super::inputs::Input;
use super::memory::{Reservation, bytes_to_finish, bytes_to_prepare};
use super::record::Entry;
use super::setup::{Destination, Run, Sink};
use super::stale::Redone;
use super::storage::{hash_file, is_url, read_with_fingerprint};
use super::up_to_date::{SourceVersion, up_to_date};
use super::{Outcome, Status};
use crate::engine::{Prepared, Source};
use crate::error::{Error, ErrorKind, Result, with_flags};
use crate::formats::{Asset, is_side_file};
use crate::model::Clip;
use crate::program::Motion;
use crate::settings::fits_clip;

/// The results that one dispatch may make, on a back end that wants batches.
const BATCH_BYTES: usize = 16 << 20;

/// One input on one destination.
struct Task {
    input: usize,
    destination: usize,
    entry: Entry,
    /// Whether the entry is new to the record.
    is_recorded: bool,
    /// What the file and the settings call its clips, if it was read.
    clips: Option<Vec<String>>,
}

/// A clip that waits for the back end.
struct Waiting {
    task: usize,
    prepared: Prepared,
    /// The output's path from the output folder.
    output: String,
    outcome: Outcome,
}

struct Worker<'a> {
    run: &'a Run,
    tasks: Vec<Task>,
    waiting: Vec<Waiting>,
    waiting_bytes: usize,
    memory: Reservation<'static>,
}

/// Does these of the run's inputs, or as many as come before it is cancelled.
pub(super) fn work(run: &Run, inputs: Range<usize>) -> Vec<Outcome> {
    let mut worker = Worker {
        run,
        tasks: Vec::new(),
        waiting: Vec::new(),
        waiting_bytes: 0,
        memory: Reservation::new(run.pace.workers),
    };
    for input in inputs.take_while(|_| !run.is_stopped()) {
        worker.take(input);
        worker.memory.release();
    }
    worker.compute();
    if run.session.check().is_err() {
        // What an outage has cut short is not the clips' fault, and is left for the next run.
        let is_cut_short = |clip: &Outcome| clip.status == Status::Failed && clip.output.is_none();
        worker.tasks.retain(|task| !task.entry.clips.iter().any(is_cut_short));
    }
    if let Sink::Folder(record) = &run.sink {
        let mut removals = Vec::new();
        for task in worker.tasks.iter_mut().filter(|task| task.is_recorded) {
            let (input, destination) = (&run.inputs[task.input], &run.destinations[task.destination]);
            let redone = Redone { run, record, input, destination, clips: task.clips.as_deref() };
            removals.extend(redone.remove_superseded(&mut task.entry));
        }
        let new = worker.tasks.iter().filter(|task| task.is_recorded).map(|task| &task.entry);
        record.append(new.chain(&removals)).unwrap_or_else(|error| run.notices.add(error));
    }
    let mut outcomes: Vec<Outcome> = worker.tasks.into_iter().flat_map(|task| task.entry.clips).collect();
    outcomes.dedup_by(|a, b| a.is_passed_over() && a.source == b.source && a.reason == b.reason);
    for output in outcomes.iter_mut().filter_map(|outcome| outcome.output.as_mut()) {
        *output = run.outputs.path(&*output);
    }
    outcomes
}

impl Worker<'_> {
    /// Reads an input once for all the destinations where it is not up to date.
    fn take(&mut self, index: usize) {
        let (run, input) = (self.run, &self.run.inputs[index]);
        let record = match &run.sink {
            Sink::Folder(record) if !run.options.force && !run.options.verify => Some(record),
            _ => None,
        };
        let earlier = |destination: &Destination| record?.earlier(&destination.output(&input.name));
        let earlier: Vec<Option<Entry>> = run.destinations.iter().map(earlier).collect();
        let (source, bytes) = match SourceVersion::vouched(run, input, &earlier) {
            Some(source) if input.fault.is_none() && !input.is_hidden() => (source, None),
            _ => {
                let (source, bytes) = self.read(input);
                (source, Some(bytes))
            }
        };
        let mut stale = Vec::new();
        for (number, (destination, earlier)) in run.destinations.iter().zip(earlier).enumerate() {
            let kept = record
                .zip(earlier)
                .and_then(|(record, entry)| up_to_date(run, record, entry, input, &source, destination));
            let is_recorded = kept.is_none();
            stale.extend(is_recorded.then_some(self.tasks.len()));
            let entry = kept.unwrap_or_else(|| Entry::new(destination.output(&input.name), &destination.recipe));
            self.tasks.push(Task { input: index, destination: number, entry, is_recorded, clips: None });
        }
        if stale.is_empty() {
            return;
        }
        let Destination { target, limits, .. } = &run.destinations[0];
        let (source, bytes) = match bytes {
            Some(bytes) => (source, bytes),
            None => self.read(input),
        };
        let asset = guarded(|| match bytes? {
            Some(bytes) => self.memory.decode(&bytes, &input.path, target, limits),
            None => self.memory.stream(&input.path, input.bytes, limits),
        });
        let asset = run.session.check().and(asset);
        let asset = asset.and_then(|(asset, asset_bytes)| asset.check_has_clips().map(|()| (asset, asset_bytes)));
        match asset {
            Ok((asset, asset_bytes)) => {
                let folder = input.path.parent().unwrap_or(Path::new(""));
                let mut fingerprints = Fingerprints::default();
                fingerprints.note(source.fingerprint, &source.hash);
                let mut companion = |path: &Path| {
                    let name = path.strip_prefix(folder).unwrap_or(path).to_string_lossy().into_owned();
                    (name, fingerprints.hash(path).unwrap_or_default())
                };
                let companions: Vec<_> = asset.companions.iter().map(|path| companion(path)).collect();
                for &task in &stale {
                    let Task { entry, clips, destination, .. } = &mut self.tasks[task];
                    let target = &run.destinations[*destination].target;
                    let names = |clip: &Clip| [clip.name.clone(), target.clip_name(&clip.name, &asset.path)];
                    *clips = Some(asset.all_clips().flat_map(|(_, clip)| names(clip)).collect());
                    (entry.source_hash, entry.companions) = (source.hash.clone(), companions.clone());
                    entry.fingerprints = fingerprints.clone();
                }
                self.prepare(input, &asset, asset_bytes, &stale);
                // The last job waits for this, so that its results can take the place of its keys.
                drop(asset);
                self.compute_unless_batched();
            }
            Err(error) if error.kind() == ErrorKind::NoMotion && (!input.is_named || is_side_file(&error)) => {
                stale.into_iter().for_each(|task| self.pass_over(task, error.flag_cause()));
            }
            Err(error) => {
                for task in stale {
                    let mut outcome = self.outcome(task);
                    outcome.fail(&error);
                    self.tasks[task].entry.clips.push(outcome);
                }
            }
        }
    }

    /// A source's bytes, unless it is to be streamed.
    fn read(&mut self, input: &Input) -> (SourceVersion, Result<Option<Vec<u8>>>) {
        let limits = &self.run.destinations[0].limits;
        let mut read = || {
            match &input.fault {
                Some(fault) => return Err(Error::clone(fault)),
                None if input.is_hidden() => return Err(no_clip("it is a hidden file; name it to convert it")),
                None => limits.check_file_bytes(input.bytes)?,
            }
            if Asset::is_streamed(&input.path, input.bytes) && !is_url(&input.path) {
                return Ok((
                    SourceVersion { hash: hash_file(&input.path).unwrap_or_default(), fingerprint: None },
                    None,
                ));
            }
            self.memory.admit(0, input.bytes)?;
            let (bytes, fingerprint) = read_with_fingerprint(&input.path, limits)?;
            Ok((SourceVersion { hash: hash(&bytes), fingerprint }, Some(bytes)))
        };
        read().map_or_else(|error| (SourceVersion::default(), Err(error)), |(source, bytes)| (source, Ok(bytes)))
    }

    /// Makes the jobs for each of a file's clips, whose analysis all the tasks share.
    fn prepare(&mut self, input: &Input, asset: &Asset, asset_bytes: u64, tasks: &[usize]) {
        let run = self.run;
        let clips: Vec<(&Asset, &Clip)> = asset.all_clips().collect();
        let names_for = |&task: &usize| {
            let Destination { target, renamed, .. } = &run.destinations[self.tasks[task].destination];
            let fits = |pattern: &&str| clips.iter().any(|(performer, clip)| fits_clip(pattern, performer, clip));
            target.settings().clip_patterns().filter(fits).for_each(|pattern| run.fitted_patterns.add(pattern));
            let name = |&(performer, clip): &(&Asset, &Clip)| match target.settings().takes(performer, clip) {
                true => target.clip_name(clip.name(), &asset.path),
                false => clip.name.clone(),
            };
            let names: Vec<String> = clips.iter().map(name).collect();
            // A file's one body keeps the file's name, whatever faces come with it.
            let has_one_body = clips.iter().enumerate().all(|(at, (_, clip))| clip.is_face_alone() == (at > 0));
            let (own, faces) = names.split_at(if has_one_body { 1 } else { names.len() });
            run.names.of_clips(input, own.iter().map(String::as_str)).or_only(renamed.get(input)).with_endings(faces)
        };
        let names: Vec<_> = tasks.iter().map(names_for).collect();
        for (index, &(performer, clip)) in clips.iter().enumerate() {
            if run.is_stopped() {
                // An entry that lacked some of its file's clips must not pass for a whole one.
                return tasks.iter().for_each(|&task| self.tasks[task].entry.recipe.clear());
            }
            let source = Source::new(performer, Some(clip));
            for (&task, names) in tasks.iter().zip(&names) {
                let destination = &run.destinations[self.tasks[task].destination];
                if !destination.target.settings().takes(performer, clip) {
                    continue;
                }
                self.compute_unless_batched();
                let mut outcome = self.outcome(task);
                (outcome.clip, outcome.warnings) =
                    (Some(clip.name.clone()), performer.warnings.iter().map(with_flags).collect());
                match guarded(|| self.admit_and_prepare(destination, &source, clip, asset_bytes)) {
                    Ok(variants) => {
                        for prepared in variants {
                            let (clip, notes) =
                                (Some(prepared.name.clone()), prepared.notes.iter().map(with_flags).collect());
                            let outcome = Outcome { clip, notes, ..outcome.clone() };
                            let output = destination.output(&names.get(index, &prepared.suffix));
                            self.waiting_bytes += prepared.job.result_bytes();
                            self.waiting.push(Waiting { task, prepared, output, outcome });
                        }
                    }
                    Err(error) => {
                        // A face that the target cannot show is a failure only if it is all that was asked for.
                        match error.kind() == ErrorKind::NoMotion && !(input.is_named && clips.len() == 1) {
                            true => outcome.skip(&with_flags(error.flag_cause())),
                            false => outcome.fail(&error),
                        }
                        self.tasks[task].entry.clips.push(outcome);
                    }
                }
            }
            // A clip's jobs stay together, so that its keys go up once for all its targets.
            if self.waiting_bytes >= BATCH_BYTES && run.engine.wants_batches() {
                self.compute();
            }
        }
        for &task in tasks {
            let settings = run.destinations[self.tasks[task].destination].target.settings();
            if !clips.iter().any(|(performer, clip)| settings.takes(performer, clip)) {
                let is_wanted =
                    |performer: &Asset| settings.performer.as_deref().is_none_or(|name| performer.is_performer(name));
                for (performer, clip) in clips.iter().filter(|(performer, _)| is_wanted(performer)) {
                    [clip.name()]
                        .into_iter()
                        .chain(performer.take_name.as_deref())
                        .for_each(|name| run.other_clips.add(name));
                }
                self.pass_over(task, &settings.why_none_taken(asset));
            }
        }
    }

    /// A clip's jobs, once there is memory to take them all the way to their files.
    fn admit_and_prepare(
        &mut self,
        destination: &Destination,
        source: &Source,
        clip: &Clip,
        asset_bytes: u64,
    ) -> Result<Vec<Prepared>> {
        let Destination { target, judge, format, .. } = destination;
        let config = target.config_for(source)?;
        // The limits come first, since they say more about what is wrong.
        Motion::check_size(clip, &config.limits)?;
        let job_bytes = bytes_to_prepare(clip, &config);
        self.memory.admit(asset_bytes, job_bytes)?;
        let variants = target.prepare(source)?;
        let joints = target.asset().rest().skeleton().len();
        let to_finish = |prepared| bytes_to_finish(prepared, *format, joints, judge.is_some());
        self.memory.admit(asset_bytes + job_bytes, variants.iter().map(to_finish).sum())?;
        Ok(variants)
    }

    fn outcome(&self, task: usize) -> Outcome {
        let Task { input, destination, .. } = self.tasks[task];
        Outcome::new(&self.run.inputs[input].path, self.run.destinations[destination].character())
    }

    fn pass_over(&mut self, task: usize, reason: &str) {
        let mut outcome = self.outcome(task);
        outcome.skip(reason);
        self.tasks[task].entry.clips.push(outcome);
        self.tasks[task].is_recorded = false;
    }
}

fn no_clip(reason: &str) -> Error {
    Error::new(ErrorKind::NoMotion, reason)
}
