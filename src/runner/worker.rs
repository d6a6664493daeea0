//! Takes a few files from reading to writing, on one thread.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use super::bundle::Held;
use super::files::{hash, write_through};
use super::inputs::Input;
use super::judging::REJECTED;
use super::record::{Entry, Record};
use super::setup::{Destination, Run, Sink};
use super::{Outcome, Status};
use crate::engine::{Prepared, Source, Target};
use crate::error::{Error, ErrorKind, Result};
use crate::formats::{Asset, read_file};
use crate::model::Clip;
use crate::parity::Parity;
use crate::program::{Job, Poses};
use crate::quality::{Touch, compute_and_touch};
use crate::report::data_name;

/// The results that one dispatch may make, on a back end that wants batches.
const BATCH_BYTES: usize = 16 << 20;

/// One input on one destination.
struct Task {
    input: usize,
    destination: usize,
    entry: Entry,
    /// Whether the entry is new to the record, and complete.
    is_recorded: bool,
}

/// A clip that waits for the back end.
struct Waiting {
    task: usize,
    prepared: Prepared,
    /// From the output folder.
    output: String,
    outcome: Outcome,
}

struct Worker<'a> {
    run: &'a Run,
    tasks: Vec<Task>,
    waiting: Vec<Waiting>,
    waiting_bytes: usize,
}

/// Does these of the run's inputs, or as many as come before it is cancelled.
pub(super) fn work(run: &Run, inputs: Range<usize>) -> Vec<Outcome> {
    let mut worker = Worker { run, tasks: Vec::new(), waiting: Vec::new(), waiting_bytes: 0 };
    for input in inputs.take_while(|_| !run.cancel.is_cancelled()) {
        worker.take(input);
    }
    worker.compute();
    if let Sink::Folder(record) = &run.sink {
        let new = worker.tasks.iter().filter(|task| task.is_recorded).map(|task| &task.entry);
        record.append(new).unwrap_or_else(|error| run.notices.add(error));
    }
    let mut outcomes: Vec<Outcome> = worker.tasks.into_iter().flat_map(|task| task.entry.clips).collect();
    outcomes.dedup_by(|a, b| a.is_passed_over() && a.source == b.source && a.reason == b.reason);
    for output in outcomes.iter_mut().filter_map(|outcome| outcome.output.as_mut()) {
        *output = run.folder.join(&*output);
    }
    outcomes
}

impl Worker<'_> {
    /// Reads an input once for all the destinations where it is not up to date.
    fn take(&mut self, index: usize) {
        let (run, input) = (self.run, &self.run.inputs[index]);
        let limits = &run.destinations[0].limits;
        let bytes = match &input.fault {
            Some(fault) => Err(Error::clone(fault)),
            None if input.is_hidden() => Err(no_clip("it is a hidden file; name it to convert it")),
            None => read_file(&input.path, limits),
        };
        let source_hash = bytes.as_deref().map(hash).unwrap_or_default();
        let mut stale = Vec::new();
        for (number, destination) in run.destinations.iter().enumerate() {
            let name = destination.output(&input.name);
            let kept = match &run.sink {
                Sink::Folder(record) if !run.options.force && !run.options.verify => {
                    up_to_date(run, record, &name, input, &source_hash, destination)
                }
                _ => None,
            };
            let is_recorded = kept.is_none();
            stale.extend(is_recorded.then_some(self.tasks.len()));
            let entry = kept.unwrap_or_else(|| Entry::new(name, &destination.recipe));
            self.tasks.push(Task { input: index, destination: number, entry, is_recorded });
        }
        if stale.is_empty() {
            return;
        }
        let asset = bytes.and_then(|bytes| guarded(|| Asset::from_bytes(&bytes, &input.path, limits)));
        let asset = asset.and_then(|asset| match asset.clips.is_empty() {
            true => Err(no_clip("it has a skeleton but no animation; a character goes after --target")),
            false => Ok(asset),
        });
        match asset {
            Ok(asset) => {
                let folder = input.path.parent().unwrap_or(Path::new(""));
                let companion = |path: &Path| {
                    let name = path.strip_prefix(folder).unwrap_or(path).to_string_lossy().into_owned();
                    (name, read_file(path, limits).as_deref().map(hash).unwrap_or_default())
                };
                let companions: Vec<_> = asset.companions.iter().map(|path| companion(path)).collect();
                for &task in &stale {
                    let entry = &mut self.tasks[task].entry;
                    (entry.source_hash, entry.companions) = (source_hash.clone(), companions.clone());
                }
                self.prepare(input, &asset, &stale);
            }
            Err(error) if error.kind() == ErrorKind::NoMotion && !input.is_named => {
                stale.into_iter().for_each(|task| self.pass_over(task, error.cause()));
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

    /// Makes the jobs for each of a file's clips, whose analysis all the tasks share.
    fn prepare(&mut self, input: &Input, asset: &Asset, tasks: &[usize]) {
        let run = self.run;
        let names = run.names.of_clips(input, asset.clips.iter().map(Clip::name));
        for (index, clip) in asset.clips.iter().enumerate() {
            if run.cancel.is_cancelled() {
                // An entry that lacked some of its file's clips would pass for a whole one.
                return tasks.iter().for_each(|&task| self.tasks[task].is_recorded = false);
            }
            let source = Source::new(asset, Some(clip));
            for &task in tasks {
                let destination = &run.destinations[self.tasks[task].destination];
                if !is_chosen(destination.target.settings().clip.as_deref(), asset, clip) {
                    continue;
                }
                let mut outcome = self.outcome(task);
                (outcome.clip, outcome.warnings) = (Some(clip.name.clone()), asset.warnings.clone());
                match guarded(|| destination.target.prepare(&source)) {
                    Ok(variants) => {
                        for prepared in variants {
                            let (clip, notes) = (Some(prepared.name.clone()), prepared.notes.clone());
                            let outcome = Outcome { clip, notes, ..outcome.clone() };
                            let output = destination.output(&names.get(index, &prepared.suffix));
                            self.waiting_bytes += prepared.job.result_bytes();
                            self.waiting.push(Waiting { task, prepared, output, outcome });
                        }
                    }
                    Err(error) => {
                        outcome.fail(&error);
                        self.tasks[task].entry.clips.push(outcome);
                    }
                }
                if self.waiting_bytes >= BATCH_BYTES || !run.engine.wants_batches() {
                    self.compute();
                }
            }
        }
        for &task in tasks {
            let wanted = run.destinations[self.tasks[task].destination].target.settings().clip.as_deref();
            if !asset.clips.iter().any(|clip| is_chosen(wanted, asset, clip)) {
                asset.clips.iter().map(Clip::name).chain(asset.take_name.as_deref()).for_each(|name| {
                    run.other_clips.add(name);
                });
                self.pass_over(task, &format!("it has no clip named `{}`", wanted.unwrap_or_default()));
            }
        }
    }

    /// Runs the waiting jobs as one batch, and delivers their results.
    fn compute(&mut self) {
        let waiting = std::mem::take(&mut self.waiting);
        self.waiting_bytes = 0;
        if waiting.is_empty() {
            return;
        }
        let judge = |clip: &Waiting| self.run.destinations[self.tasks[clip.task].destination].judge.as_ref();
        let batch: Vec<_> = waiting.iter().map(|clip| (&clip.prepared, judge(clip))).collect();
        let results: Vec<Result<_>> = match guarded(|| compute_and_touch(&self.run.engine, &batch)) {
            Ok((computed, touches)) => {
                computed.notice.into_iter().for_each(|notice| self.run.notices.add(notice));
                computed.poses.into_iter().zip(touches).map(Ok).collect()
            }
            Err(error) => vec![Err(error); batch.len()],
        };
        for (mut clip, poses) in waiting.into_iter().zip(results) {
            match poses.and_then(|(poses, touches)| guarded(|| self.deliver(&mut clip, poses, touches))) {
                Ok(()) if matches!(self.run.sink, Sink::File(_)) => continue,
                Ok(()) => {}
                Err(error) => clip.outcome.fail(&error),
            }
            self.tasks[clip.task].entry.clips.push(clip.outcome);
        }
    }

    /// Turns a computed clip into its output, and fills in its outcome. A bundle takes over the outcome.
    fn deliver(&self, waiting: &mut Waiting, poses: Poses, touches: Option<Vec<Touch>>) -> Result<()> {
        let (run, Waiting { task, prepared, output, outcome }) = (self.run, waiting);
        let Task { input, destination, .. } = self.tasks[*task];
        outcome.frames = Some(prepared.job.frames.count as u64);
        if run.options.verify {
            verify(&run.destinations[destination].target, &prepared.job, &poses, outcome)?;
        }
        let clip = prepared.finish(poses)?;
        if let Some(judge) = &run.destinations[destination].judge {
            let trial = judge.try_result(&run.engine, &clip, prepared, touches)?;
            if let Some(report) = &run.report {
                let Entry { recipe, source_hash, companions, .. } = &self.tasks[*task].entry;
                let name = data_name(&format!("{recipe} {source_hash} {companions:?} {output}"));
                report.add_motion(&name, destination, judge, &trial)?;
                outcome.motion = Some(name);
            }
            outcome.take(&trial.verdict);
        }
        match &run.sink {
            Sink::File(bundle) => bundle.hold(Held { destination, input, clip, outcome: outcome.clone() }),
            Sink::Folder(record) => {
                let mut other_place = format!("{REJECTED}/{output}");
                if !outcome.missed.is_empty() {
                    std::mem::swap(output, &mut other_place);
                }
                let (bytes, path) = (run.destinations[destination].writer.encode(&[clip])?, run.folder.join(&*output));
                run.protected.check(&path)?;
                write_through(&record.part(), &path, &bytes)?;
                // An earlier run's result must not stay where it would pass for this one's.
                let stale = run.folder.join(other_place);
                if run.destinations[destination].judge.is_some()
                    && stale.is_file()
                    && run.protected.check(&stale).is_ok()
                {
                    std::fs::remove_file(&stale).map_err(|cause| Error::io(&stale, cause))?;
                }
                (outcome.output, outcome.output_hash) = (Some(output.as_str().into()), Some(hash(&bytes)));
            }
        }
        Ok(())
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

/// The earlier entry, if its source, recipe and outputs are all as they were. Files are compared by content, since
/// copies and checkouts change times but not bytes, and damage changes bytes but not times.
fn up_to_date(
    run: &Run,
    record: &Record,
    name: &str,
    input: &Input,
    source_hash: &str,
    destination: &Destination,
) -> Option<Entry> {
    let mut entry = record.earlier(name)?;
    let holds =
        |path: &Path, recorded: &str| read_file(path, &destination.limits).is_ok_and(|bytes| hash(&bytes) == recorded);
    let is_whole = |clip: &Outcome| match (&clip.output, &clip.output_hash) {
        (Some(output), Some(recorded)) => holds(&run.folder.join(output), recorded),
        _ => false,
    };
    let is_current = entry.recipe == destination.recipe
        && entry.source_hash == source_hash
        && entry.companions.iter().all(|(name, recorded)| holds(&input.path.with_file_name(name), recorded))
        && !entry.clips.is_empty()
        && entry.clips.iter().all(is_whole)
        && run.report.as_ref().is_none_or(|report| {
            entry.clips.iter().all(|clip| clip.motion.as_deref().is_some_and(|name| report.has_motion(name)))
        });
    for clip in &mut entry.clips {
        (clip.source, clip.target) = (input.path.clone(), destination.character().to_owned());
        if clip.status == Status::Done {
            clip.skip("up to date");
        }
    }
    is_current.then_some(entry)
}

/// Holds a result to the reference back end's.
fn verify(target: &Target, job: &Job, poses: &Poses, outcome: &mut Outcome) -> Result<()> {
    let parity = Parity::with_reference(job, poses, target.leg_length());
    outcome.measures.insert("parity_degrees".to_owned(), parity.degrees.worst.into());
    outcome.measures.insert("parity_millimetres".to_owned(), parity.millimetres.worst.into());
    match parity.passes() {
        true => Ok(()),
        false => Err(Error::new(ErrorKind::Device, format!("the result differs from the reference's by {parity}"))),
    }
}

/// Whether the `clip` setting lets this clip through.
pub(crate) fn is_chosen(wanted: Option<&str>, asset: &Asset, clip: &Clip) -> bool {
    wanted.is_none_or(|wanted| wanted == clip.name || Some(wanted) == asset.take_name.as_deref())
}

fn no_clip(reason: &str) -> Error {
    Error::new(ErrorKind::NoMotion, reason)
}

/// A bug that one clip meets must not cost the rest of a night's run.
pub(crate) fn guarded<T>(step: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(step))
        .unwrap_or_else(|_| Err(Error::unsupported("this met a bug in rigshift; please report it with the file")))
}
