//! Moves skeletal animation from the rig it was made on to any other.

mod demo;
mod error;
mod formats;
mod layouts;
mod limits;
mod math;
mod model;

pub use error::{Error, ErrorKind, Result};
pub use formats::{Asset, Format};
pub use glam;
pub use limits::Limits;
pub use model::{Clip, Joint, Pose, RestPose, Skeleton, Transform};
