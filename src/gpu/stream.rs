//! Runs a batch's chunks, two in flight: while the device works on one, the host unpacks the last and packs the next.

use std::time::{Duration, Instant};

use super::chunk::{Chunk, Kept};
use super::device::{Context, device_error};
use super::pack::{self, CELL_BYTES, Cell, Packed};
use super::schedule::{Cost, Slice, schedule};
use super::shaders::{BATCH, WORKGROUP_SIZE};
use super::slot::{Flight, STAMPS, Slot, read};
use super::{Binding, Follower, PoseSpan, Posed};
use crate::error::Result;
use crate::program::{Job, Poses};
use crate::stages::empty_poses;

/// A batch's results, in the order of its jobs.
#[derive(Debug)]
pub(crate) struct Batch {
    pub(crate) poses: Vec<Poses>,
    pub(crate) timings: Timings,
}

/// Where a batch's time went, summed over its chunks. The host's and the device's times overlap.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Timings {
    pub(crate) chunks: usize,
    pub(crate) uploaded_bytes: u64,
    pub(crate) read_bytes: u64,
    /// The host packing, staging and submitting. The first batch also compiles its shaders here.
    pub(crate) packing: Duration,
    /// The host with nothing to do but wait.
    pub(crate) waiting: Duration,
    /// The host copying results out.
    pub(crate) unpacking: Duration,
    /// By the device's own clock, if that was asked for and all its timestamps are sound.
    pub(crate) device: Option<DeviceTimings>,
}

/// The device's time in each part of a batch.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct DeviceTimings {
    pub(crate) upload: Duration,
    pub(crate) compute: Duration,
    /// With its own uploads.
    pub(crate) follower: Duration,
    pub(crate) readback: Duration,
}

impl DeviceTimings {
    /// With one more chunk, or `None` if its timestamps cannot be times: drivers give zero or all ones for a missed one.
    pub(super) fn plus(mut self, ticks: [u64; STAMPS as usize], nanoseconds_per_tick: f64) -> Option<Self> {
        let [first, .., last] = ticks;
        if !(ticks.is_sorted() && 0 < first && first < last && last < u64::MAX) {
            return None;
        }
        let totals = [&mut self.upload, &mut self.compute, &mut self.follower, &mut self.readback];
        for (total, pair) in totals.into_iter().zip(ticks.windows(2)) {
            *total += Duration::from_nanos(((pair[1] - pair[0]) as f64 * nanoseconds_per_tick) as u64);
        }
        Some(self)
    }
}

/// Where a batch's poses come from.
#[derive(Clone, Copy)]
pub(super) enum Input<'a> {
    Jobs(&'a [Job]),
    Poses(&'a [Posed]),
}

/// All that the device's thread keeps between batches.
#[derive(Default)]
pub(super) struct Stream {
    kept: Kept,
    slots: [Slot; 2],
    packed: Packed,
    /// Whether batches take timestamps, which costs each chunk five small passes.
    pub(super) is_timed: bool,
    /// Of the latest batch that was done.
    pub(super) last_timings: Timings,
}

/// A submitted chunk, and the copies that it will fill.
struct Pending {
    flight: Flight,
    spans: Vec<PoseSpan>,
    results: Option<Binding>,
    followed: Option<Binding>,
    stamps: Option<Binding>,
}

/// One batch under way.
struct Run<'a> {
    context: &'a Context,
    input: Input<'a>,
    follower: Option<&'a mut dyn Follower>,
    batch: Batch,
}

impl Stream {
    /// After an error the buffers are in no known state, so the stream must be replaced.
    pub(super) fn run<'a>(
        &mut self,
        context: &'a Context,
        input: Input<'a>,
        follower: Option<&'a mut dyn Follower>,
    ) -> Result<Batch> {
        context.check()?;
        self.kept.drop_ownerless();
        let poses = match input {
            Input::Jobs(jobs) => jobs.iter().map(empty_poses).collect(),
            Input::Poses(_) => Vec::new(),
        };
        let timings = Timings { device: self.is_timed.then(DeviceTimings::default), ..Timings::default() };
        let mut run = Run { context, input, follower, batch: Batch { poses, timings } };
        let mut running = None;
        for (index, slices) in run.chunks()?.iter().enumerate() {
            let next = run.submit(self, index % self.slots.len(), slices)?;
            if let Some(earlier) = running.replace(next) {
                run.land(earlier)?;
            }
        }
        if let Some(last) = running {
            run.land(last)?;
        }
        self.last_timings = run.batch.timings;
        Ok(run.batch)
    }
}

impl Run<'_> {
    fn chunks(&self) -> Result<Vec<Vec<Slice>>> {
        let (groups, mut costs): (Vec<Vec<usize>>, Vec<Cost>) = match self.input {
            Input::Jobs(jobs) => (pack::groups(jobs), jobs.iter().map(pack::cost).collect()),
            Input::Poses(clips) => {
                let cost = |Posed { poses, frame_count }: &Posed| Cost {
                    frame_count: *frame_count,
                    frame_bytes: CELL_BYTES * (poses.rotations.len() + poses.positions.len()) as u64,
                    fixed_bytes: 0,
                };
                clips.iter().enumerate().map(|(index, clip)| (vec![index], cost(clip))).unzip()
            }
        };
        if let Some(follower) = &self.follower {
            for (job, cost) in costs.iter_mut().enumerate() {
                cost.frame_bytes = cost.frame_bytes.max(follower.frame_bytes(job));
            }
        }
        schedule(&groups, &costs, self.context.capacity)
    }

    fn submit(&mut self, stream: &mut Stream, slot: usize, slices: &[Slice]) -> Result<Pending> {
        let (context, started) = (self.context, Instant::now());
        let Stream { kept, slots, packed, .. } = stream;
        let encoder = context.device.create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
        let is_timed = self.batch.timings.device.is_some();
        let mut chunk = Chunk { context, kept, slot: &mut slots[slot], encoder, uploaded_bytes: 0, is_timed };
        let (spans, poses) = match self.input {
            Input::Jobs(jobs) => (packed.pack(jobs, slices), record_retarget(&mut chunk, packed)?),
            Input::Poses(clips) => (packed.pack_poses(clips, slices), record_upload(&mut chunk, packed)?),
        };
        chunk.stamp(2, &poses)?;
        let followed =
            self.follower.as_mut().map(|follower| follower.record(&mut chunk, &poses, &spans)).transpose()?;
        let last = followed.as_ref().unwrap_or(&poses).clone();
        chunk.stamp(3, &last)?;

        let mut read_back = |name: &'static str, source: Option<Binding>| {
            self.batch.timings.read_bytes += source.as_ref().map_or(0, |source| source.bytes);
            source.map(|source| chunk.slot.read_back(context, &mut chunk.encoder, name, &source)).transpose()
        };
        let results = read_back("results", matches!(self.input, Input::Jobs(_)).then_some(poses))?;
        let followed = read_back("followed", followed)?;
        chunk.stamp(4, &last)?;
        let Chunk { slot, mut encoder, uploaded_bytes, .. } = chunk;
        let stamps = is_timed.then(|| slot.read_back_stamps(context, &mut encoder)).transpose()?;
        let flight = slot.submit(context, encoder)?;

        let timings = &mut self.batch.timings;
        timings.chunks += 1;
        timings.uploaded_bytes += uploaded_bytes;
        timings.packing += started.elapsed();
        Ok(Pending { flight, spans, results, followed, stamps })
    }

    fn land(&mut self, Pending { flight, spans, results, followed, stamps }: Pending) -> Result<()> {
        let Batch { poses, timings } = &mut self.batch;
        let started = Instant::now();
        flight.wait(self.context)?;
        timings.waiting += started.elapsed();

        let started = Instant::now();
        if let Some(results) = results {
            read(&results, |bytes| {
                let cells: &[Cell] = bytemuck::cast_slice(bytes);
                if cells[0] != [0.0; 4] {
                    return Err(device_error("the rig is too large for this GPU driver, which cuts long loops short"));
                }
                spans.iter().for_each(|span| pack::unpack(span, cells, &mut poses[span.job]));
                Ok(())
            })??;
        }
        if let (Some(followed), Some(follower)) = (followed, &mut self.follower) {
            read(&followed, |bytes| follower.collect(&spans, bytes))?;
        }
        timings.unpacking += started.elapsed();

        if let Some(stamps) = stamps {
            let ticks: [u64; STAMPS as usize] = read(&stamps, bytemuck::pod_read_unaligned)?;
            let nanoseconds_per_tick = self.context.queue.get_timestamp_period().into();
            timings.device = timings.device.and_then(|so_far| so_far.plus(ticks, nanoseconds_per_tick));
        }
        Ok(())
    }
}

/// Uploads packed poses.
fn record_upload(chunk: &mut Chunk<'_>, packed: &Packed) -> Result<Binding> {
    let room = chunk.buffer::<Cell>("retarget keys", packed.keys.len())?;
    chunk.stamp(0, &room)?;
    let poses = chunk.upload("retarget keys", &packed.keys)?;
    chunk.stamp(1, &poses)?;
    Ok(poses)
}

/// Uploads a packed chunk and runs the stages on it. Returns the results.
fn record_retarget(chunk: &mut Chunk<'_>, packed: &Packed) -> Result<Binding> {
    let bones = chunk.buffer::<Cell>("retarget bones", packed.bone_cells as usize)?;
    chunk.stamp(0, &bones)?;
    let bindings = [
        chunk.upload("retarget moments", &packed.moments)?,
        chunk.upload("retarget spans", &packed.spans)?,
        chunk.upload("retarget tables", &packed.tables)?,
        chunk.upload("retarget target nodes", &packed.target_nodes)?,
        chunk.upload("retarget travels", &packed.travels)?,
        chunk.upload("retarget ops", &packed.ops)?,
        chunk.upload("retarget keys", &packed.keys)?,
        bones.clone(),
    ];
    chunk.clear(&bones, CELL_BYTES);
    chunk.stamp(1, &bones)?;
    chunk.dispatch(&BATCH, &bindings.each_ref(), [(packed.moments.len() as u32).div_ceil(WORKGROUP_SIZE), 1, 1])?;
    Ok(Binding { buffer: bones.buffer, bytes: CELL_BYTES * u64::from(packed.result_cells) })
}
