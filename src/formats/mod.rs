//! Bytes to the model and back. Nothing here knows what a humanoid is.

mod asset;
mod bvh;
mod clip_names;
mod conversion;
mod extent;
mod fbx;
mod flat;
mod gltf;
mod npz;
mod spool;
#[cfg(test)]
mod sweep;
mod usda;
mod writer;

pub use asset::Asset;
pub(crate) use asset::{Document, is_clip_file, read_file};
pub(crate) use conversion::Conversion;
pub(crate) use spool::Spool;
pub use writer::Format;
pub(crate) use writer::{Hints, SpooledClip, TPose, Writer};
