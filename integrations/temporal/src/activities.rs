//! The steps that touch files. Those that read clips are runs of the one runner.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use rigshift::runner::{self, Event, Options, Progress, Shard, Summary, storage};
use rigshift::{Engine, ErrorKind};
use temporalio_macros::activities;
use temporalio_sdk::ApplicationFailure;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use tokio::sync::watch;

use crate::input_list::{self, blocking};
use crate::order::{MOST_MESSAGES, Totals};

pub(crate) struct Shards {
    pub(crate) engine: Arc<Engine>,
}

#[activities]
impl Shards {
    /// Also finds all that is wrong with the order, once and not in every shard.
    #[activity(name = "rigshift-count-files")]
    pub(crate) async fn count_files(
        self: Arc<Self>,
        context: ActivityContext,
        options: Options,
    ) -> Result<u64, ActivityError> {
        let options = blocking(|| input_list::expanded(options)).await.map_err(ApplicationFailure::non_retryable)?;
        let (mut options, mut files) = (options, 0);
        if options.report.is_some() {
            return Err(ApplicationFailure::non_retryable("shards cannot share one report").into());
        }
        options.shard = Shard::new(1, 1).ok();
        let stop_at_start = |event: &Event| match event {
            Event::Start(start) => {
                files = start.files;
                ControlFlow::Break(())
            }
            _ => ControlFlow::Continue(()),
        };
        // A mistyped path is likelier here than a fault that passes, and its author is waiting.
        self.run(&context, options, stop_at_start)
            .await
            .map_err(|error| ApplicationFailure::non_retryable(message(&error)))?;
        Ok(files)
    }

    /// Gives the path of a file that stands for the inputs.
    #[activity(name = "rigshift-store-inputs")]
    pub(crate) async fn store_inputs(_context: ActivityContext, options: Options) -> Result<PathBuf, ActivityError> {
        Ok(blocking(move || input_list::store(&options)).await.map_err(ApplicationFailure::new)?)
    }

    /// Removes that file. One that stays does no harm, so this never fails a run.
    #[activity(name = "rigshift-remove-inputs")]
    pub(crate) async fn remove_inputs(_context: ActivityContext, options: Options) -> Result<(), ActivityError> {
        if let Some(file) = input_list::file(&options).map(PathBuf::from) {
            let _ = blocking(move || Ok(storage::remove(&file))).await;
        }
        Ok(())
    }

    /// A clip that fails is part of the result: another attempt would fail it again.
    #[activity(name = "rigshift-retarget-shard")]
    pub(crate) async fn retarget(
        self: Arc<Self>,
        context: ActivityContext,
        options: Options,
    ) -> Result<Totals, ActivityError> {
        let options = blocking(|| input_list::expanded(options)).await.map_err(ApplicationFailure::new)?;
        let mut errors = Vec::new();
        let keep_errors = |event: &Event| {
            if let (Event::Clip(clip), true) = (event, errors.len() < MOST_MESSAGES) {
                errors.extend(clip.error.clone());
            }
            if context.is_cancelled() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        match self.run(&context, options, keep_errors).await {
            Ok(summary) if summary.cancelled => Err(ActivityError::cancelled()),
            // The server may be back for the next attempt.
            Ok(summary) if summary.storage_failed => Err(ApplicationFailure::new(summary.errors.join("; ")).into()),
            Ok(summary) => Ok(Totals::of_shard(summary, errors, context.info().attempt.saturating_sub(1))),
            // Another machine may have the mount or the device.
            Err(error) if matches!(error.kind(), ErrorKind::Io | ErrorKind::Device) => {
                Err(ApplicationFailure::new(message(&error)).into())
            }
            Err(error) => Err(ApplicationFailure::non_retryable(message(&error)).into()),
        }
    }
}

impl Shards {
    /// A run whose progress is the activity's heartbeat. The SDK thins these out.
    async fn run(
        &self,
        context: &ActivityContext,
        options: Options,
        mut on_event: impl FnMut(&Event) -> ControlFlow<()>,
    ) -> rigshift::Result<Summary> {
        let (progress, mut latest) = watch::channel(Progress::default());
        let run = runner::run(self.engine.clone(), options, move |event| {
            if let Event::Progress(now) = event {
                progress.send_replace(*now);
            }
            on_event(event)
        });
        let beat = async {
            while latest.changed().await.is_ok() {
                let now = *latest.borrow_and_update();
                // It fails only on what cannot be written as JSON.
                let _ = context.record_heartbeat(now).await;
            }
        };
        tokio::join!(run, beat).0
    }
}

/// The error as text, with no cause under it: `submit` reports a failure's innermost cause, which must name the file.
fn message(error: &rigshift::Error) -> String {
    error.to_string()
}
