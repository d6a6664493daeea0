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

/// A dispatch that changes nothing, for a pass that is there to be timed.
pub(super) const STAMP: Kernel = Kernel { entry: "stamp", sources: &[include_str!("../../shaders/stamp.wgsl")] };

const CROWD_WGSL: &[&str] = &[MATH_WGSL, STAGES_WGSL, include_str!("../../shaders/crowd.wgsl")];
/// The retarget of a crowd's instances, and the two ways to write out what it leaves in `bones`.
pub(super) const CROWD: Kernel = Kernel { entry: "crowd", sources: CROWD_WGSL };
pub(super) const LOCAL_POSES: Kernel = Kernel { entry: "local_poses", sources: CROWD_WGSL };
pub(super) const SKINNING_MATRICES: Kernel = Kernel { entry: "skinning_matrices", sources: CROWD_WGSL };

/// Threads in a workgroup of each of these kernels.
pub(super) const WORKGROUP_SIZE: u32 = 64;
