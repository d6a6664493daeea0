//! The WGSL sources. WGSL has no imports, so a shader is files joined end to end.

use super::Kernel;

/// `Rigid`, `product`, `conjugate`, `rotate`, `compose`, `relative`, `direction` and `slerp`, with no bindings.
pub(crate) const MATH_WGSL: &str = include_str!("../../shaders/math.wgsl");

/// Every stage, with its bindings and no entry point. One calls `begin(thread)` and then `run_frame()`.
pub(super) const STAGES_WGSL: &str = concat!(
    include_str!("../../shaders/shared.wgsl"),
    include_str!("../../shaders/sample.wgsl"),
    include_str!("../../shaders/model.wgsl"),
    include_str!("../../shaders/transfer.wgsl"),
    include_str!("../../shaders/local.wgsl"),
    include_str!("../../shaders/chain.wgsl"),
    include_str!("../../shaders/shift.wgsl"),
    include_str!("../../shaders/reach.wgsl"),
    include_str!("../../shaders/carry.wgsl"),
    include_str!("../../shaders/pin.wgsl"),
    include_str!("../../shaders/frame.wgsl"),
);

/// The retarget of a chunk's frames.
pub(super) const BATCH: Kernel =
    Kernel { entry: "batch", sources: &[MATH_WGSL, STAGES_WGSL, include_str!("../../shaders/batch.wgsl")] };

/// Threads in one of [`BATCH`]'s workgroups.
pub(super) const WORKGROUP_SIZE: u32 = 64;
