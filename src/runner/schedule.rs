//! Hands a run's files to workers, a few at a time, within bounds on threads and on memory.

use std::ops::{ControlFlow, Range};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::task::{JoinError, JoinSet, spawn_blocking};
use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at};
use tokio_util::sync::CancellationToken;

use super::setup::Run;
use super::worker::work;
use super::{Event, Options, Outcome, Progress, Summary};
use crate::error::ErrorKind;
use crate::storage::is_url;

/// The bytes of input that one run has in hand at once, for each worker that the machine has. A file that is larger
/// than all of that is worked on alone.
const BYTES_IN_HAND_PER_WORKER: u64 = 12 << 20;
/// Enough files to repay waking a thread, and few enough that another run waits only milliseconds.
const PORTION: Portion = Portion { files: 32, bytes: 4 << 20 };
/// On a back end that wants batches, a portion is also the most that one dispatch can hold.
const BATCHED_PORTION: Portion = Portion { files: 256, bytes: 10 << 20 };
/// With a bucket, a worker mostly waits, and many must fit in the bytes that a run has in hand.
const REMOTE_PORTION: Portion = Portion { files: 4, bytes: 512 << 10 };
const PROGRESS_PERIOD: Duration = Duration::from_millis(100);

/// More than the cores, so that they stay busy while some workers wait for a disk or the GPU.
pub(super) static WORKERS: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from).saturating_mul(3).div_ceil(2));
static LOCAL: LazyLock<Pace> = LazyLock::new(|| Pace::new(*WORKERS, None));
/// A clip takes a core for a millisecond, and its two requests take tens each. Tokio has 512 blocking threads.
static REMOTE: LazyLock<Pace> =
    LazyLock::new(|| Pace::new((8 * *WORKERS).clamp(32, 256).max(*WORKERS), Some(REMOTE_PORTION)));

/// The workers of all the process's runs that use a bucket, or of all that do not.
pub(super) struct Pace {
    pub(super) workers: usize,
    /// It is first come, first served, and a run queues for one portion at a time, so runs take turns and a small one
    /// never waits for a large one to end.
    turns: Semaphore,
    /// In place of the one that suits the back end.
    portion: Option<Portion>,
}

impl Pace {
    fn new(workers: usize, portion: Option<Portion>) -> Self {
        Self { workers, turns: Semaphore::new(workers), portion }
    }

    pub(super) fn of(options: &Options) -> &'static Self {
        if options.inputs.iter().chain([&options.out]).any(|path| is_url(path)) { &REMOTE } else { &LOCAL }
    }
}

/// The most that a worker is given at once.
#[derive(Clone, Copy)]
struct Portion {
    files: usize,
    bytes: u64,
}

/// Keeps a run's totals, and sends events to the caller.
pub(super) struct ProgressReporter<F> {
    on_event: F,
    cancel: CancellationToken,
    started: Instant,
    ticks: Interval,
    pub(super) progress: Progress,
    pub(super) summary: Summary,
    /// How many clips failed through a setting, and the first one's message.
    pub(super) failed_by_settings: (u64, Option<String>),
}

impl<F: FnMut(&Event) -> ControlFlow<()>> ProgressReporter<F> {
    pub(super) fn new(on_event: F, cancel: CancellationToken) -> Self {
        let started = Instant::now();
        let mut ticks = interval_at(started + PROGRESS_PERIOD, PROGRESS_PERIOD);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (progress, summary, failed_by_settings) = Default::default();
        Self { on_event, cancel, started, ticks, progress, summary, failed_by_settings }
    }

    pub(super) fn tell(&mut self, event: &Event) {
        if (self.on_event)(event).is_break() {
            self.cancel.cancel();
        }
    }

    pub(super) fn tell_outcomes(&mut self, run: &Run, outcomes: Vec<Outcome>) {
        for outcome in outcomes {
            self.summary.count(&outcome);
            run.report.iter().for_each(|report| outcome.add_to(report));
            if outcome.error_kind == Some(ErrorKind::Settings) {
                let (count, first) = &mut self.failed_by_settings;
                (*count, *first) = (*count + 1, first.take().or_else(|| outcome.error.clone()));
            }
            self.tell(&Event::Clip(Box::new(outcome)));
        }
    }

    pub(super) fn seconds(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }

    fn tell_progress(&mut self) {
        self.tell(&Event::Progress(Progress { frames: self.summary.frames, seconds: self.seconds(), ..self.progress }));
    }

    /// Runs a step that blocks on another thread, with progress events meanwhile.
    pub(super) async fn wait_for<T: Send + 'static>(&mut self, step: impl FnOnce() -> T + Send + 'static) -> Option<T> {
        let mut step = spawn_blocking(step);
        loop {
            tokio::select! {
                ended = &mut step => return finished(ended),
                _ = self.ticks.tick() => self.tell_progress(),
            }
        }
    }

    /// Does the run's inputs. False if it was stopped first.
    pub(super) async fn work_through(&mut self, run: &Arc<Run>) -> bool {
        let (mut workers, mut next, mut bytes_in_hand) = (JoinSet::new(), 0, 0);
        let mut queued = Box::pin(run.pace.turns.acquire());
        loop {
            let (inputs, bytes) = next_portion(run, next);
            let has_room = workers.is_empty() || bytes_in_hand + bytes <= BYTES_IN_HAND_PER_WORKER * *WORKERS as u64;
            let may_start = !inputs.is_empty() && has_room && !run.is_stopped();
            if !may_start {
                // A place in the queue that is not used would keep a worker from other runs.
                queued.set(run.pace.turns.acquire());
                if workers.is_empty() {
                    return !run.is_stopped();
                }
            }
            tokio::select! {
                biased;
                _ = self.ticks.tick() => self.tell_progress(),
                Some(ended) = workers.join_next() => {
                    let Some((outcomes, files, bytes)) = finished(ended) else { return false };
                    bytes_in_hand -= bytes;
                    self.progress.files_done += files;
                    self.tell_outcomes(run, outcomes);
                }
                turn = &mut queued, if may_start => {
                    queued.set(run.pace.turns.acquire());
                    (next, bytes_in_hand) = (inputs.end, bytes_in_hand + bytes);
                    let (run, files) = (run.clone(), inputs.len() as u64);
                    workers.spawn_blocking(move || {
                        let _turn = turn;
                        (run.session.within(|| work(&run, inputs)), files, bytes)
                    });
                }
            }
        }
    }
}

/// `None` if the runtime is shutting down.
fn finished<T>(ended: Result<T, JoinError>) -> Option<T> {
    ended.map_err(|error| error.try_into_panic().map(std::panic::resume_unwind)).ok()
}

/// The inputs from `first` that make one portion, and their bytes. Portions shrink towards the end, so that all workers
/// finish together.
fn next_portion(run: &Run, first: usize) -> (Range<usize>, u64) {
    let rest = &run.inputs[first..];
    let (most, sharers) = match run.pace.portion {
        Some(portion) => (portion, 2 * run.pace.workers),
        None if run.engine.wants_batches() => (BATCHED_PORTION, *WORKERS),
        None => (PORTION, 2 * *WORKERS),
    };
    let most_files = (most.files / run.destinations.len()).min(rest.len() / sharers).max(1);
    let (mut end, mut bytes) = (first, 0);
    for input in rest.iter().take(most_files) {
        if end > first && bytes + input.bytes > most.bytes {
            break;
        }
        (end, bytes) = (end + 1, bytes + input.bytes);
    }
    (first..end, bytes)
}
