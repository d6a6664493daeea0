//! The buffers of one chunk in flight, and their mapping.

use std::collections::HashMap;
use std::sync::mpsc;
use std::time::Duration;

use wgpu::{BufferUsages, MapMode};

use super::Binding;
use super::device::{Context, device_error};
use crate::error::Result;

/// How long one chunk may take before the device counts as hung.
const PATIENCE: Duration = Duration::from_secs(120);
/// Timestamps for each chunk: its start, and the ends of upload, retarget, follower and readback.
pub(super) const STAMPS: u32 = 5;

const UPLOAD: BufferUsages = BufferUsages::MAP_WRITE.union(BufferUsages::COPY_SRC);
const READBACK: BufferUsages = BufferUsages::MAP_READ.union(BufferUsages::COPY_DST);

/// Buffers that grow to fit and are then reused. Between chunks, those for upload are mapped and no others are.
#[derive(Default)]
pub(super) struct Slot {
    buffers: HashMap<(&'static str, BufferUsages), wgpu::Buffer>,
    /// To be mapped once the chunk is submitted.
    to_map: Vec<(wgpu::Buffer, MapMode)>,
    stamps: Option<wgpu::QuerySet>,
}

/// A submitted chunk.
pub(super) struct Flight {
    submission: wgpu::SubmissionIndex,
    mapped: mpsc::Receiver<Result<(), wgpu::BufferAsyncError>>,
    mappings: usize,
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

    /// A buffer that holds `bytes`, to be copied from.
    pub(super) fn stage(&mut self, context: &Context, name: &'static str, bytes: &[u8]) -> Result<wgpu::Buffer> {
        let buffer = self.buffer(context, name, UPLOAD, bytes.len() as u64)?;
        buffer.get_mapped_range_mut(..bytes.len() as u64).map_err(device_error)?.copy_from_slice(bytes);
        buffer.unmap();
        self.to_map.push((buffer.clone(), MapMode::Write));
        Ok(buffer)
    }

    /// A copy of `source` that can be [`read`] once the chunk has landed.
    pub(super) fn read_back(
        &mut self,
        context: &Context,
        encoder: &mut wgpu::CommandEncoder,
        name: &'static str,
        source: &Binding,
    ) -> Result<Binding> {
        let buffer = self.buffer(context, name, READBACK, source.bytes)?;
        encoder.copy_buffer_to_buffer(&source.buffer, 0, &buffer, 0, source.bytes);
        self.to_map.push((buffer.clone(), MapMode::Read));
        Ok(Binding { buffer, bytes: source.bytes })
    }

    pub(super) fn stamps(&mut self, context: &Context) -> wgpu::QuerySet {
        let description = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: STAMPS };
        self.stamps.get_or_insert_with(|| context.device.create_query_set(&description)).clone()
    }

    pub(super) fn read_back_stamps(
        &mut self,
        context: &Context,
        encoder: &mut wgpu::CommandEncoder,
    ) -> Result<Binding> {
        let stamps = self.stamps(context);
        let bytes = u64::from(STAMPS * wgpu::QUERY_SIZE);
        let buffer = self.buffer(context, "stamps", BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC, bytes)?;
        encoder.resolve_query_set(&stamps, 0..STAMPS, &buffer, 0);
        self.read_back(context, encoder, "stamps", &Binding { buffer, bytes })
    }

    pub(super) fn submit(&mut self, context: &Context, encoder: wgpu::CommandEncoder) -> Result<Flight> {
        let commands = encoder.finish();
        context.check()?;
        let submission = context.queue.submit([commands]);
        context.check()?;
        let submission = submission.ok_or_else(|| device_error("the GPU refused the work"))?;
        let (done, mapped) = mpsc::channel();
        let mappings = self.to_map.len();
        for (buffer, mode) in self.to_map.drain(..) {
            let done = done.clone();
            buffer.map_async(mode, .., move |result| _ = done.send(result));
        }
        Ok(Flight { submission, mapped, mappings })
    }
}

impl Flight {
    /// Blocks until the chunk has run and its buffers are mapped.
    pub(super) fn wait(self, context: &Context) -> Result<()> {
        context.check()?;
        let wait = wgpu::PollType::Wait { submission_index: Some(self.submission), timeout: Some(PATIENCE) };
        if let Err(cause) = context.device.poll(wait) {
            context.give_up(cause);
        }
        context.check()?;
        match self.mapped.try_iter().filter(Result::is_ok).count() == self.mappings {
            true => Ok(()),
            false => Err(device_error("the GPU's results could not be read")),
        }
    }
}

/// Reads what [`Slot::read_back`] copied, and frees its buffer for a later chunk.
pub(super) fn read<T>(copy: &Binding, take: impl FnOnce(&[u8]) -> T) -> Result<T> {
    let taken = take(&copy.buffer.get_mapped_range(..copy.bytes).map_err(device_error)?);
    copy.buffer.unmap();
    Ok(taken)
}
