//! The `gpu` back end: the stages as WGSL compute shaders, one thread for each frame, many clips to a dispatch.
//!
//! A batch is cut into chunks that fit the device's buffers (`schedule`). Each chunk is flattened (`pack`), recorded
//! (`chunk`) and submitted while the one before it runs (`stream`), all on the device's own thread (`device`).
//! Work that needs the resulting poses, such as the judge, joins in as a `Follower` (`follower`).
//! A renderer runs the same stages on its own device, on jobs that stay there (`resident`).

mod chunk;
mod device;
mod follower;
mod layout;
mod pack;
mod resident;
mod schedule;
mod shaders;
mod slot;
mod stream;
#[cfg(test)]
mod tests;

pub(crate) use chunk::{Chunk, Kernel};
pub(crate) use device::Gpu;
pub(crate) use follower::{Binding, Follower, PoseSpan, Posed};
pub(crate) use resident::{Cast, Resident};
pub(crate) use shaders::MATH_WGSL;
pub(crate) use stream::{Batch, Timings};
