//! Source, target and settings, compiled once into a [`Program`](crate::program::Program).

mod character;
mod check;
mod compile;
mod config;
mod hand_pose;
mod ik_rig;
mod map;
mod ops;
mod pairing;
mod provider;
mod retarget;
mod retargeter;
mod route;
mod rules;

pub(crate) use character::{Character, RestFile};
pub(crate) use compile::{Mapping, PairedBy};
pub(crate) use config::Config;
pub(crate) use ik_rig::IkRig;
pub use map::JointMap;
pub(crate) use provider::{CUSTOM, Provider, SOMA};
pub use retarget::{Retarget, Scratch};
pub(crate) use retargeter::{AvoidBody, Floor, FootPlanting, HandGoals, IkChains, Retargeter, Step};
pub(crate) use route::{CompiledPlan, GoalKind, Reference};
