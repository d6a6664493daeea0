//! Moves skeletal animation from the rig it was made on to any other.
//!
//! Load a source and a character as [`Asset`]s, and make the character a [`Target`]. The joint map, the reference
//! pose, facing, scale and floor are worked out for each clip, unless the [`Settings`] state them.
//!
//! ```
//! use rigshift::{Asset, Backend, Engine, Settings, Target};
//!
//! // `Asset::load` reads BVH, glTF, VRM, FBX and NPZ files.
//! let (source, character) = (Asset::demo_clips(), Asset::demo_character(1));
//! let mut settings = Settings::default();
//! settings.route = Some(rigshift::settings::Route::Ik);
//! let hero = Target::new(character, settings)?;
//! let clips = Engine::new(Backend::Auto)?.retarget(&source, &hero)?;
//! let glb = hero.encode(&clips)?;
//! assert!(glb.starts_with(b"glTF"));
//! # Ok::<(), rigshift::Error>(())
//! ```
//!
//! | to | use |
//! |---|---|
//! | work with no files | [`Asset::from_rest`], [`Asset::from_bytes_with_resolver`], [`Target::builder`], [`Engine::bake_batch`] |
//! | retarget live poses | [`Target::plan`], then [`Plan::apply`] |
//! | retarget a stream of poses, with planted feet, on uneven ground | [`Target::live`], then [`Live::step`] |
//! | run the bare formula on your own map and rest poses | [`JointMap`] and [`Retarget`] |
//! | measure results | [`quality`] |
//! | retarget a library of files | `runner`, with the feature of that name |
//! | keep poses on a renderer's device | `crowd`, with the feature `gpu` |
//!
//! Nothing here panics on input, prints or exits.

// A smaller build leaves out the layers that call some of what is below them. The full build has no such exemption.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod analysis;
#[cfg(feature = "commands")]
#[doc(hidden)]
pub mod bench;
#[cfg(feature = "commands")]
#[doc(hidden)]
pub mod cli;
mod constraints;
mod cpu;
#[cfg(feature = "gpu")]
pub mod crowd;
mod demo;
#[cfg(any(feature = "service", target_family = "wasm"))]
#[doc(hidden)]
pub mod editor;
mod engine;
mod error;
mod face;
mod formats;
mod gait;
#[cfg(feature = "gpu")]
mod gpu;
mod kernels;
mod layouts;
mod limits;
mod math;
mod model;
mod parity;
mod plan;
mod positions;
mod program;
pub mod quality;
#[cfg(feature = "runner")]
mod report;
mod rig;
#[cfg(feature = "runner")]
pub mod runner;
#[cfg(any(feature = "runner", target_family = "wasm"))]
mod scene;
#[cfg(feature = "service")]
mod service;
pub mod settings;
mod signal;
mod storage;
mod timeline;
mod vec3s;

#[cfg(all(feature = "gpu", target_family = "wasm"))]
#[doc(hidden)]
pub use engine::WebEngine;
pub use engine::{Backend, Engine, Live, Plan, Target, TargetBuilder};
pub use error::{Error, ErrorKind, Result};
pub use formats::{Asset, Format, RobotArrays};
pub use glam;
pub use limits::Limits;
pub use model::{Clip, Joint, Pose, RestPose, Skeleton, Transform};
pub use plan::{JointMap, Retarget, RetargetScratch};
pub use settings::{JointMode, Mode, Settings};
/// The version of wgpu that a host's device must come from.
#[cfg(feature = "gpu")]
pub use wgpu;

/// Deprecated: the former name of [`RetargetScratch`].
#[doc(no_inline)]
pub use plan::RetargetScratch as Scratch;
