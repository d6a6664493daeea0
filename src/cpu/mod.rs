//! The `cpu` back end: SIMD across frames.

use crate::program::{Job, Poses};

/// Every frame of a job, on the calling thread.
pub(crate) fn run(job: &Job) -> Poses {
    crate::stages::run(job)
}
