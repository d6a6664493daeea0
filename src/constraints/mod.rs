//! Constraints, which set a clip's goals for each frame: planted feet, hands, root motion and pins.
//!
//! Goals depend on thresholds, so they are worked out once, on the CPU, and every back end meets the same ones.

mod arm_space;
mod avoid;
mod corrections;
pub(crate) mod footing;
mod goals;
mod hands;
mod knees;
mod live;
mod palms;
pub(crate) mod pins;
mod planting;
pub(crate) mod robot;
pub(crate) mod root_motion;
mod strides;
pub(crate) mod whole_body;

pub(crate) use arm_space::ArmSpace;
pub(crate) use corrections::Corrections;
pub(crate) use goals::Goals;
pub(crate) use live::LiveGoals;
pub(crate) use palms::Palm;
