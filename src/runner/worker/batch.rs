//! Gives a worker's waiting clips to the back end.

use super::{Waiting, Worker};
use crate::error::Result;
use crate::quality::compute_and_collide;
use crate::runner::guard::guarded;
use crate::runner::setup::Sink;

impl Worker<'_> {
    /// Only small jobs wait for others, and only on a back end that wants batches.
    pub(super) fn compute_unless_batched(&mut self) {
        if self.memory.is_large() || !self.run.engine.wants_batches() {
            self.compute();
        }
    }

    /// Runs the waiting jobs as one batch, and delivers their results.
    pub(super) fn compute(&mut self) {
        let mut waiting = std::mem::take(&mut self.waiting);
        self.waiting_bytes = 0;
        if waiting.is_empty() {
            return;
        }
        let judge = |clip: &Waiting| self.run.destinations[self.tasks[clip.task].destination].judge.as_ref();
        let (engine, verifies) = (&self.run.engine, self.run.options.verify);
        let computed = guarded(|| match &mut waiting[..] {
            [clip] if judge(clip).is_none() && !verifies => {
                Ok((engine.compute_last(clip.prepared.take_job())?, vec![None]))
            }
            all => compute_and_collide(engine, &Vec::from_iter(all.iter().map(|clip| (&clip.prepared, judge(clip))))),
        });
        let results: Vec<Result<_>> = match computed {
            Ok((computed, penetrations)) => {
                computed.notice.into_iter().for_each(|notice| self.run.notices.add(notice));
                waiting.iter_mut().for_each(|clip| clip.outcome.adapter.clone_from(&computed.adapter));
                computed.poses.into_iter().zip(penetrations).map(Ok).collect()
            }
            Err(error) => vec![Err(error); waiting.len()],
        };
        for (mut clip, poses) in waiting.into_iter().zip(results) {
            match poses.and_then(|(poses, penetrations)| guarded(|| self.deliver(&mut clip, poses, penetrations))) {
                Ok(()) if matches!(self.run.sink, Sink::File(_)) => continue,
                Ok(()) => {}
                Err(error) => clip.outcome.fail(&error),
            }
            self.tasks[clip.task].entry.clips.push(clip.outcome);
        }
    }
}
