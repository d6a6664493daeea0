//! Gives the mesh work to the back end that the engine chooses.

#[cfg(feature = "gpu")]
use super::device::{Subject, Toucher};
use super::touch::touches;
use super::{Judge, Touch};
use crate::engine::{Backend, Computed, Engine, Prepared};
#[cfg(feature = "gpu")]
use crate::engine::{Offered, Work};
use crate::error::Result;
use crate::program::{Job, Motion};

/// One for each frame; `None` where the mesh work was not done.
type Touches = Option<Vec<Touch>>;

/// Runs a batch of jobs. If a GPU takes it, each result that has a judge is tested there, where it lies.
pub(crate) fn compute_and_touch(
    engine: &Engine,
    batch: &[(&Prepared, Option<&Judge>)],
) -> Result<(Computed, Vec<Touches>)> {
    let jobs: Vec<Job> = batch.iter().map(|(prepared, _)| prepared.job.clone()).collect();
    #[cfg(feature = "gpu")]
    if let vertex_frames @ 1.. =
        batch.iter().filter_map(|&(prepared, judge)| Some(judge?.vertex_frames(prepared.job.frames.count))).sum()
    {
        let subjects = || batch.iter().map(|&(prepared, judge)| Subject::of_job(judge?, prepared)).collect();
        return Ok(match engine.offer(Work { vertex_frames }, |gpu| gpu.run_with(&jobs, Toucher(subjects())))? {
            Offered::Done((done, Toucher(subjects))) => {
                let touches = subjects.into_iter().map(|subject| Some(subject?.touches)).collect();
                (Computed { poses: done.poses, notice: None }, touches)
            }
            Offered::Declined { notice } => (Computed { notice, ..engine.compute(&jobs)? }, vec![None; jobs.len()]),
        });
    }
    Ok((engine.compute(&jobs)?, vec![None; jobs.len()]))
}

impl Judge {
    /// The size of the mesh work on so many frames.
    pub(crate) fn vertex_frames(&self, frames: usize) -> u64 {
        self.proxies.as_ref().map_or(0, |proxies| proxies.probes.len() as u64 * frames as u64)
    }

    /// The mesh work alone, with a notice if a GPU failed at it.
    pub(crate) fn touch(&self, engine: &Engine, motion: &Motion) -> Result<(Touches, Option<String>)> {
        #[cfg(feature = "gpu")]
        if let vertex_frames @ 1.. = self.vertex_frames(motion.key_count) {
            let on_gpu = |gpu: &crate::gpu::Gpu| {
                let (subject, posed) = Subject::of_motion(self, motion).unzip();
                let (_, Toucher(mut subjects)) = gpu.run_on(Vec::from_iter(posed), Toucher(vec![subject]))?;
                Ok(subjects.pop().flatten().map(|subject| subject.touches))
            };
            return Ok(match engine.offer(Work { vertex_frames }, on_gpu)? {
                Offered::Done(touches) => (touches, None),
                Offered::Declined { notice } => (self.touch_on_cpu(engine, motion), notice),
            });
        }
        Ok((self.touch_on_cpu(engine, motion), None))
    }

    pub(super) fn touch_on_cpu(&self, engine: &Engine, motion: &Motion) -> Touches {
        Some(touches(self.proxies.as_ref().ok()?, self.placer(), motion, engine.backend() != Backend::Reference))
    }
}
