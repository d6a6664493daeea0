//! The synchronous front door.

mod compute;

pub use compute::{Backend, Engine};
