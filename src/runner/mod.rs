//! Retargets whole libraries of files, on all cores and in bounded memory.
//!
//! The command line, the service and the bindings all call [`run`] or [`run_blocking`]. Any number of runs may share
//! one [`Engine`]; they take turns, so that a small one does not wait for a large one.
//!
//! ```no_run
//! use std::ops::ControlFlow;
//! use std::sync::Arc;
//!
//! use rigshift::runner::{self, Event, Options};
//! use rigshift::{Backend, Engine, Settings};
//!
//! let mut hero = Settings::default();
//! hero.target = Some("hero.glb".into());
//! let engine = Arc::new(Engine::new(Backend::Auto)?);
//! let summary = runner::run_blocking(engine, Options::new(["clips"], [hero], "out"), |event| {
//!     if let Event::Clip(clip) = event {
//!         println!("{}: {:?}", clip.source.display(), clip.status);
//!     }
//!     ControlFlow::Continue(())
//! })?;
//! assert_eq!(summary.failed, 0);
//! # Ok::<(), rigshift::Error>(())
//! ```

#[cfg(all(test, feature = "object-storage"))]
mod bucket_tests;
mod bundle;
mod clip_names;
mod event;
pub(crate) mod files;
mod fingerprints;
#[cfg(test)]
mod golden;
mod guard;
pub(crate) mod inputs;
mod judging;
mod memory;
mod names;
mod options;
mod overwrite;
mod record;
mod revision;
mod schedule;
mod setup;
mod stale;
pub mod storage;
mod unread;
mod up_to_date;
mod worker;

use std::ops::ControlFlow;
use std::sync::Arc;

pub use event::{Event, Outcome, Progress, Start, Status, Summary};
pub use options::{Options, Shard};
use schedule::ProgressReporter;
use setup::{Run, Sink};
use tokio_util::sync::CancellationToken;

use crate::engine::Engine;
use crate::error::{Error, ErrorKind, Result, suggestion};
use crate::report::Report;
use crate::storage::Session;

/// Does a run on the current tokio runtime, which must have its timer enabled.
///
/// `on_event` is called on the calling task. If it returns [`ControlFlow::Break`], the clips in hand are finished and
/// the run ends with [`Summary::cancelled`] set. Dropping the future stops the run too. Either way every output is
/// whole, and the same run again does the rest.
///
/// A clip that fails is an event. A report that cannot be finished, or object storage that fails midway, is in
/// [`Summary::errors`]. An error means that nothing was retargeted: the options, a target or the output folder is wrong,
/// the inputs hold no clip to take, or the settings fit none of them.
pub async fn run(
    engine: Arc<Engine>,
    options: Options,
    on_event: impl FnMut(&Event) -> ControlFlow<()>,
) -> Result<Summary> {
    let cancel = CancellationToken::new();
    let _stop_workers_on_drop = cancel.clone().drop_guard();
    let shut_down = || Error::new(ErrorKind::Io, "the run was stopped, because its runtime is shutting down");
    let mut reporter = ProgressReporter::new(on_event, cancel.clone());

    let set_up = || {
        let session = Session::default();
        let run = session.within(|| Run::new(engine, options, cancel, session.clone()));
        session.check().and(run)
    };
    let run = Arc::new(reporter.wait_for(set_up).await.ok_or_else(shut_down)??);
    let routes: Vec<String> = run.destinations.iter().map(|destination| destination.target.describe()).collect();
    let files = run.inputs.len() as u64;
    reporter.progress.files = files;
    reporter.tell(&Event::Start(Start { routes: routes.clone(), backend: run.engine.description(), files }));
    reporter.tell_outcomes(&run, run.unread.clone());

    let is_complete = reporter.work_through(&run).await;
    let ending = run.clone();
    let outcomes = reporter.wait_for(move || ending.session.within(|| close(&ending, is_complete))).await;
    reporter.tell_outcomes(&run, outcomes.ok_or_else(shut_down)?);
    let outage = run.session.check().err();
    if let Some(outage) = &outage {
        run.notices.remove(outage);
        run.errors.add(format!("{outage}; the run has stopped, and the same command again does the rest"));
    }

    let ending = run.clone();
    let lines = routes.clone();
    let closed = reporter.wait_for(move || ending.report.as_ref().map(|report| report.close(&lines))).await.flatten();
    let report =
        closed.and_then(|closed| closed.map_err(|error| run.errors.add(error)).ok()).and(run.options.report.as_deref());

    // Files that are up to date or in other shards were not read, and may hold the clips.
    if is_complete && reporter.summary.done > 0 && reporter.summary.skipped == 0 && run.options.shard.is_none() {
        let fitted = run.fitted_patterns.all();
        let patterns = run.destinations.iter().flat_map(|destination| destination.target.settings().clip_patterns());
        for pattern in patterns.filter(|pattern| !fitted.iter().any(|other| other == pattern)) {
            run.notices.add(format!("`{pattern}` fits no clip of these inputs"));
        }
    }
    let summary = Summary {
        report: report.map(Report::index),
        seconds: reporter.seconds(),
        cancelled: !is_complete && outage.is_none(),
        storage_failed: outage.is_some(),
        routes,
        backend: run.engine.description(),
        notices: [run.notices.all(), run.errors.all()].concat(),
        errors: run.errors.all(),
        ..reporter.summary.clone()
    };
    reporter.tell(&Event::Summary(summary.clone()));
    // A shard may well be empty, or hold only clips that the settings do not fit.
    if summary.done + summary.skipped > 0 || !is_complete || summary.storage_failed || run.options.shard.is_some() {
        return Ok(summary);
    }
    match reporter.failed_by_settings {
        _ if summary.failed == 0 => Err(nothing_taken(&run)),
        (count, Some(first)) if count == summary.failed => Err(Error::settings(first)),
        _ => Ok(summary),
    }
}

/// As [`run`], for callers that have no tokio runtime. `on_event` is called on the calling thread.
pub fn run_blocking(
    engine: Arc<Engine>,
    options: Options,
    on_event: impl FnMut(&Event) -> ControlFlow<()>,
) -> Result<Summary> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
    runtime.map_err(|cause| Error::new(ErrorKind::Io, cause))?.block_on(run(engine, options, on_event))
}

/// Returns the outcomes that had to wait for the end.
fn close(run: &Run, is_complete: bool) -> Vec<Outcome> {
    match &run.sink {
        Sink::File(bundle) if is_complete => return bundle.write(run),
        Sink::File(_) => {}
        Sink::Folder(record) => record.close().unwrap_or_else(|error| run.notices.add(error)),
    }
    Vec::new()
}

fn nothing_taken(run: &Run) -> Error {
    let others = run.other_clips.all();
    let settings = || run.destinations.iter().map(|destination| destination.target.settings());
    let clip = settings().find_map(|settings| settings.clip.as_deref());
    match (clip, settings().find_map(|settings| settings.performer.as_deref())) {
        _ if settings().any(|settings| settings.skip_clip.is_some()) && !run.fitted_patterns.all().is_empty() => {
            Error::settings("no clip is left to take once those of `skip_clip` are left out").with_flag("skip_clip")
        }
        (Some(wanted), _) if !others.is_empty() => no_such_clip(wanted, others.iter().map(String::as_str)),
        (_, Some(wanted)) => Error::settings(format!(
            "no input has a clip of a performer `{wanted}`; `rigshift inspect FILE` lists a file's performers"
        )),
        _ => Error::new(ErrorKind::NoMotion, "none of the input files holds a clip"),
    }
}

pub(crate) fn no_such_clip<'a>(wanted: &str, others: impl IntoIterator<Item = &'a str>) -> Error {
    let advice = match suggestion(wanted, others) {
        nearest if nearest.is_empty() => "; `rigshift inspect FILE` lists a file's clips".to_owned(),
        nearest => nearest,
    };
    Error::settings(format!("no clip is named `{}`{advice}", wanted.replace('\n', "` or `")))
}

#[cfg(feature = "commands")]
pub(crate) use {guard::guarded, setup::format_of_one_file};
