//! The interface for compute passes that read poses while they are still on the device.
//!
//! Write one [`PostPass`], and run it either way:
//! - [`Gpu::run_with`](super::Gpu::run_with) retargets jobs, and the pass reads their results with no second upload;
//! - [`Gpu::run_on`](super::Gpu::run_on) uploads poses that came from elsewhere.
//!
//! It sees the same thing in both: chunks, each with one buffer of poses and a list of the ranges in it. A long clip is
//! cut across chunks, so measure each frame by itself on the device and compare frames afterwards. Everything runs on
//! the device's thread, where any error or panic becomes the batch's [`ErrorKind::Device`](crate::ErrorKind) error.
//! `Echo` in the tests is a whole example.

use std::ops::Range;

use super::Chunk;
use crate::error::Result;
use crate::program::Poses;

/// Compute passes that run on each chunk once its poses are there.
pub(crate) trait PostPass: Send + 'static {
    /// The bytes that each frame of a job takes in the largest of the post pass's own per-chunk buffers.
    /// Chunks are cut so that the sum fits one binding. State more to get shorter chunks: a hardware driver may
    /// reset after two seconds in one dispatch, and a chunk that takes two minutes counts as a hang.
    fn frame_bytes(&self, job: usize) -> u64;

    /// Records the passes, with [`Chunk::upload`], [`Chunk::resident`], [`Chunk::buffer`] and [`Chunk::dispatch`].
    /// Returns what is to be read back, whose size is a multiple of 4.
    fn record(&mut self, chunk: &mut Chunk<'_>, poses: &StorageBinding, ranges: &[PoseRange])
    -> Result<StorageBinding>;

    /// Takes what was read back, aligned to 8 bytes. Chunks come in the order that they were recorded in, but the
    /// next may already have been recorded. The ranges of any one job come in the order of their frames.
    fn collect(&mut self, ranges: &[PoseRange], bytes: &[u8]);
}

/// The front of a storage buffer. A shader's `arrayLength` sees just this much.
#[derive(Clone, Debug)]
pub(crate) struct StorageBinding {
    pub(super) buffer: wgpu::Buffer,
    pub(super) bytes: u64,
}

/// Consecutive frames of one job, in a chunk's `array<vec4f>` of poses.
///
/// The tracks are those of its [`Poses`]: every rotation (xyzw), then every position (xyz, and w is zero). For a
/// retargeted job, these are the local transforms of `Program::rotated` and `Program::translated`, with scales folded
/// in. Track `t` of frame `f` is at `first + t * frames.len() + (f - frames.start)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct PoseRange {
    /// An index into the batch.
    pub(crate) job: usize,
    pub(crate) frames: Range<usize>,
    pub(crate) first: u32,
}

/// Poses for [`Gpu::run_on`](super::Gpu::run_on) to upload.
#[derive(Clone, Debug)]
pub(crate) struct UploadedPoses {
    /// Each track has `frame_count` values.
    pub(crate) poses: std::sync::Arc<Poses>,
    pub(crate) frame_count: usize,
}
