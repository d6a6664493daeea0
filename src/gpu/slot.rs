//! The buffers of one submitted chunk: staging for its uploads, storage, and copies to read back.

use std::collections::HashMap;
use std::time::Duration;

use wgpu::util::StagingBelt;
use wgpu::{BufferSize, BufferUsages, CommandEncoder, SubmissionIndex};

use super::StorageBinding;
use super::device::{Context, device_error};
use crate::error::Result;

/// Small uploads share staging buffers of this size. A larger one gets a buffer of its own.
const STAGING_BYTES: u64 = 4 << 20;
/// How long one chunk may take before the device counts as hung.
const PATIENCE: Duration = Duration::from_secs(120);
/// Timestamps for each chunk: its start, and the ends of upload, retarget, post pass and readback.
pub(super) const STAMPS: u32 = 5;

/// Buffers that grow to fit and are then reused.
#[derive(Default)]
pub(super) struct Slot {
    buffers: HashMap<(&'static str, BufferUsages), wgpu::Buffer>,
    belt: Option<StagingBelt>,
    stamps: Option<wgpu::QuerySet>,
}

impl Slot {
    pub(super) fn buffer(
        &mut self,
        context: &Context,
        name: &'static str,
        usage: BufferUsages,
        bytes: u64,
    ) -> Result<wgpu::Buffer> {
        if let Some(buffer) = self.buffers.get(&(name, usage)).filter(|buffer| buffer.size() >= bytes) {
            return Ok(buffer.clone());
        }
        let size = bytes.next_power_of_two().min(context.binding_bytes).max(bytes);
        let buffer = context.create_buffer(name, usage, size)?;
        self.buffers.insert((name, usage), buffer.clone());
        Ok(buffer)
    }

    pub(super) fn belt(&mut self, context: &Context) -> &mut StagingBelt {
        let bytes = STAGING_BYTES.min(context.binding_bytes);
        self.belt.get_or_insert_with(|| StagingBelt::new(context.device.clone(), bytes))
    }

    /// A copy of `source` that can be [`read`] once the chunk has run.
    pub(super) fn read_back(
        &mut self,
        context: &Context,
        encoder: &mut CommandEncoder,
        name: &'static str,
        source: &StorageBinding,
    ) -> Result<StorageBinding> {
        let buffer = self.buffer(context, name, BufferUsages::MAP_READ | BufferUsages::COPY_DST, source.bytes)?;
        encoder.copy_buffer_to_buffer(&source.buffer, 0, &buffer, 0, source.bytes);
        // If the mapping fails, so does `read`.
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., drop);
        Ok(StorageBinding { buffer, bytes: source.bytes })
    }

    pub(super) fn stamps(&mut self, context: &Context) -> wgpu::QuerySet {
        let description = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: STAMPS };
        self.stamps.get_or_insert_with(|| context.device.create_query_set(&description)).clone()
    }

    pub(super) fn read_back_stamps(
        &mut self,
        context: &Context,
        encoder: &mut CommandEncoder,
    ) -> Result<StorageBinding> {
        let stamps = self.stamps(context);
        let bytes = u64::from(STAMPS * wgpu::QUERY_SIZE);
        let buffer = self.buffer(context, "stamps", BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC, bytes)?;
        encoder.resolve_query_set(&stamps, 0..STAMPS, &buffer, 0);
        self.read_back(context, encoder, "stamps", &StorageBinding { buffer, bytes })
    }

    pub(super) fn submit(&mut self, context: &Context, encoder: CommandEncoder) -> Result<SubmissionIndex> {
        let belt = self.belt(context);
        belt.finish_and_recall_on_submit(&encoder);
        belt.discard_free_chunks();
        let commands = encoder.finish();
        context.check()?;
        let submission = context.queue.submit([commands]);
        context.check()?;
        submission.ok_or_else(|| device_error("the GPU refused the work"))
    }
}

/// Records a copy of `bytes` to the front of `buffer`. Unlike the belt's own `write_buffer`, it never panics.
pub(super) fn stage(
    belt: &mut StagingBelt,
    encoder: &mut CommandEncoder,
    buffer: &wgpu::Buffer,
    bytes: &[u8],
) -> Result<()> {
    let Some(size) = BufferSize::new(bytes.len() as u64) else { return Ok(()) };
    let staging = belt.allocate(size, BufferSize::MIN);
    let lost = |cause| device_error(format!("the GPU is lost or out of memory: {cause}"));
    staging.get_mapped_range_mut().map_err(lost)?.copy_from_slice(bytes);
    encoder.copy_buffer_to_buffer(staging.buffer(), staging.offset(), buffer, 0, size.get());
    Ok(())
}

/// Blocks until a chunk has run and its copies are mapped.
pub(super) fn wait(context: &Context, submission: SubmissionIndex) -> Result<()> {
    context.check()?;
    let wait = wgpu::PollType::Wait { submission_index: Some(submission), timeout: Some(PATIENCE) };
    if let Err(cause) = context.device.poll(wait) {
        context.give_up(cause);
    }
    context.check()
}

/// Reads what [`Slot::read_back`] copied, and frees its buffer for a later chunk.
pub(super) fn read<T>(copy: &StorageBinding, take: impl FnOnce(&[u8]) -> T) -> Result<T> {
    let unread = |cause| device_error(format!("the GPU's results could not be read: {cause}"));
    let taken = take(&copy.buffer.get_mapped_range(..copy.bytes).map_err(unread)?);
    copy.buffer.unmap();
    Ok(taken)
}
