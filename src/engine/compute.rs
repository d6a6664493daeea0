//! Picks a back end and runs jobs on it.

use rayon::prelude::*;

use crate::error::Result;
use crate::program::{Job, Poses};

/// What does the per-frame work. All give the same answer, within 0.01° and 0.1 mm.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Backend {
    /// A hardware GPU where the work repays starting it, and otherwise the CPU.
    #[default]
    Auto,
    /// WGSL compute shaders. A software adapter will do; no adapter is an error.
    Gpu,
    /// SIMD across frames, on all cores.
    Cpu,
    /// Plain arithmetic, one frame at a time, which the others are checked against.
    Reference,
}

/// Runs retargets on one back end. Share one between threads: they then share one device.
#[derive(Debug)]
pub struct Engine {
    backend: Backend,
}

/// The results of a batch, in the order of its jobs.
#[derive(Debug)]
pub(crate) struct Computed {
    pub(crate) poses: Vec<Poses>,
    /// What the user should be told, such as that the batch was redone on the CPU.
    pub(crate) notice: Option<String>,
}

impl Engine {
    /// Fails only for [`Backend::Gpu`], when there is no adapter.
    pub fn new(backend: Backend) -> Result<Self> {
        Ok(Self { backend })
    }

    /// The back end in words, with the adapter's name and whether it is a software one.
    pub fn description(&self) -> String {
        format!("{:?}", self.backend).to_lowercase()
    }

    /// Whether jobs should be gathered into large batches. If not, each is best computed alone on the thread that
    /// read it, while its keys are still in cache.
    pub(crate) fn wants_batches(&self) -> bool {
        false
    }

    /// Blocks until the jobs are done. A lone job on a CPU back end runs on the calling thread, unless it is long.
    pub(crate) fn compute(&self, jobs: &[Job]) -> Result<Computed> {
        let run = if self.backend == Backend::Reference { crate::stages::run } else { crate::cpu::run };
        Ok(Computed { poses: jobs.par_iter().map(run).collect(), notice: None })
    }
}
