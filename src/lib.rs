//! Moves skeletal animation from the rig it was made on to any other.

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod bench;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod cpu;
#[cfg(feature = "gpu")]
pub mod crowd;
mod demo;
mod engine;
mod error;
mod fit;
mod formats;
#[cfg(feature = "gpu")]
mod gpu;
mod layouts;
mod limits;
mod math;
mod model;
mod parity;
mod plan;
mod program;
pub mod quality;
#[cfg(feature = "runner")]
mod report;
mod rig;
#[cfg(feature = "runner")]
pub mod runner;
#[cfg(feature = "service")]
mod service;
pub mod settings;
mod stages;

pub use engine::{Backend, Engine, Plan, Target};
pub use error::{Error, ErrorKind, Result};
pub use formats::{Asset, Format};
pub use glam;
pub use limits::Limits;
pub use model::{Clip, Joint, Pose, RestPose, Skeleton, Transform};
pub use plan::{JointMap, Retarget, Scratch};
pub use settings::{Mode, Settings};
