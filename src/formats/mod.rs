//! Bytes to the model and back. Nothing here knows what a humanoid is.

mod appearance;
mod asset;
mod bodies;
mod bvh;
pub(crate) mod clip_names;
mod conversion;
mod euler;
mod extent;
mod fbx;
mod flat;
mod frame_keys;
mod gltf;
mod in_memory;
mod left_out;
mod live_link;
mod npz;
mod performers;
mod reduce;
mod robot;
mod side_file;
mod spool;
#[cfg(test)]
mod sweep;
#[cfg(test)]
pub(crate) mod testing;
mod usd;
mod usda;
mod writer;

pub use asset::Asset;
pub(crate) use asset::{Document, Resolver, is_clip_file, read_file};
pub(crate) use conversion::Conversion;
pub(crate) use live_link::{HEAD_BYTES as FACE_CSV_HEAD_BYTES, holds_face_csv, is_face_csv};
pub(crate) use npz::is_side_file;
pub(crate) use reduce::ErrorBound;
pub use robot::{BodyOrder, RobotArrays};
pub(crate) use robot::{Numbering, is_robot_file, names_file};
pub(crate) use spool::Spool;
pub use writer::Format;
pub(crate) use writer::{Hints, SpooledClip, TPose, Writer};
