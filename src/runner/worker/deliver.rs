//! Turns a computed clip into its output: verifies, judges, encodes and writes it.

use super::{Task, Waiting, Worker};
use crate::engine::Target;
use crate::error::{Error, ErrorKind, Result, with_flags};
use crate::formats::names_file;
use crate::parity::Parity;
use crate::program::{Job, Poses};
use crate::quality::Penetration;
use crate::report::data_name;
use crate::runner::Outcome;
use crate::runner::bundle::BundledClip;
use crate::runner::clip_names::name_notes;
use crate::runner::files::hash_parts;
use crate::runner::judging::REJECTED;
use crate::runner::record::Entry;
use crate::runner::setup::Sink;
use crate::storage::is_file;

impl Worker<'_> {
    /// Fills in the clip's outcome too. A bundle takes over the outcome.
    pub(super) fn deliver(
        &mut self,
        waiting: &mut Waiting,
        poses: Poses,
        penetrations: Option<Vec<Penetration>>,
    ) -> Result<()> {
        let (run, Waiting { task, prepared, output, outcome }) = (self.run, waiting);
        let Task { input, destination, .. } = self.tasks[*task];
        // A side file that could not be fetched may be missing from the result.
        run.session.check()?;
        outcome.frames = Some(prepared.job.frames.count as u64);
        if run.options.verify {
            verify(&run.destinations[destination].target, &prepared.job, &poses, outcome)?;
        }
        let clip = prepared.finish(poses)?;
        outcome.notes = clip.notes.iter().map(with_flags).collect();
        let writer = &run.destinations[destination].writer;
        let reduced = writer.reduce(&clip)?;
        if let Some(reduced) = &reduced {
            outcome.notes.extend(reduced.notes.iter().map(with_flags));
            outcome.measures.insert("key_error_millimetres".to_owned(), reduced.error_millimetres.into());
            outcome.measures.insert("key_bytes".to_owned(), reduced.key_bytes.into());
        }
        let judge = run.destinations[destination].judge.as_ref();
        if judge.is_some() && prepared.is_face_alone() {
            outcome.notes.push("a face alone is not judged, since every measure is of a body".to_owned());
        } else if let Some(judge) = judge {
            // The verdict is on what the file will play.
            let played = reduced.as_ref().map(|reduced| reduced.played(&clip)).transpose()?;
            let penetrations = penetrations.filter(|_| played.is_none());
            let evaluation = judge.try_result(&run.engine, played.as_ref().unwrap_or(&clip), prepared, penetrations)?;
            if let Some(report) = &run.report {
                let Entry { source_hash, companions, .. } = &self.tasks[*task].entry;
                let recipe = &run.destinations[destination].recipe;
                let name = data_name(&format!("{recipe} {source_hash} {companions:?} {output}"));
                report.add_motion(&name, destination, judge, &evaluation)?;
                outcome.motion = Some(name);
            }
            outcome.take(&evaluation.verdict);
        }
        match &run.sink {
            Sink::File(bundle) => {
                let clip = match reduced {
                    Some(reduced) => reduced.spool(&bundle.spool)?,
                    None => writer.spool(&clip, &bundle.spool)?,
                };
                bundle.hold(BundledClip { destination, input, clip, outcome: outcome.clone() });
            }
            Sink::Folder(record) => {
                outcome.notes.extend(name_notes(&run.destinations[destination], clip.name(), output));
                let mut other_place = format!("{REJECTED}/{output}");
                if !outcome.missed.is_empty() {
                    std::mem::swap(output, &mut other_place);
                }
                let names = writer.names(clip.rate());
                let bytes = match reduced {
                    Some(reduced) => vec![writer.encode_reduced(reduced)?.into()],
                    None => writer.encode_in_parts(&clip)?,
                };
                let (path, output_hash) = (run.outputs.path(&*output), hash_parts(&bytes));
                run.outputs.check_write(output, &output_hash, record)?;
                if let Some((file, names)) = names_file(&path).zip(names) {
                    record.write_output(&file, &[names.into()])?;
                }
                self.tasks[*task].entry.fingerprints.note(record.write_output(&path, &bytes)?, &output_hash);
                // An earlier run's result must not stay where it would pass for this one's, even if it went unrecorded.
                let stale = run.outputs.path(&other_place);
                if run.destinations[destination].judge.is_some()
                    && is_file(&stale)
                    && run.outputs.may_remove(&other_place, Some(record))
                {
                    run.remove(&stale);
                }
                (outcome.output, outcome.output_hash) = (Some(output.as_str().into()), Some(output_hash));
            }
        }
        Ok(())
    }
}

/// Fails if a result differs from the reference back end's.
fn verify(target: &Target, job: &Job, poses: &Poses, outcome: &mut Outcome) -> Result<()> {
    let parity = Parity::with_reference(job, poses, target.leg_length());
    outcome.measures.insert("parity_degrees".to_owned(), parity.degrees.worst.into());
    outcome.measures.insert("parity_millimetres".to_owned(), parity.millimetres.worst.into());
    match parity.passes() {
        true => Ok(()),
        false => Err(Error::new(ErrorKind::Device, format!("the result differs from the reference's by {parity}"))),
    }
}
