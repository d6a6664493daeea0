//! Rest poses, and poses that remember the rest that they were sampled in.

use std::sync::Arc;

use glam::{Mat4, Vec4};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Skeleton, Transform};
use crate::error::{Error, Result};

/// A skeleton in one particular resting pose. Cheap to clone.
///
/// A file can hold several, such as its nodes' defaults and its skin's bind pose. They can differ so little that
/// measuring a pose against the wrong one looks right. So each has an identity, every [`Pose`] and
/// [`Clip`](super::Clip) carries that of its rest, and mixing two is an error.
#[derive(Clone, Debug)]
pub struct RestPose {
    skeleton: Skeleton,
    locals: Arc<[Transform]>,
    fingerprint: u64,
    /// The fingerprint of the rest whose poses this one accepts: its own, unless it was posed from another.
    origin: u64,
}

impl RestPose {
    /// From one parent-relative transform per joint. Fails on a wrong count, a value that is not finite,
    /// or a rotation with no length; other rotations are normalised.
    pub fn new(skeleton: Skeleton, mut locals: Vec<Transform>) -> Result<Self> {
        if locals.len() != skeleton.len() {
            return Err(Error::mismatch(format!("{} transforms for {} joints", locals.len(), skeleton.len())));
        }
        let mut numbers: Vec<f32> = Vec::with_capacity(locals.len() * 10);
        for (joint, local) in locals.iter_mut().enumerate() {
            let unit = Vec4::from(local.rotation).try_normalize();
            let Some(unit) = unit.filter(|_| local.translation.is_finite() && local.scale.is_finite()) else {
                let name = skeleton.name(joint);
                return Err(Error::malformed(format!(
                    "joint `{name}` has a transform that is not finite or no rotation"
                )));
            };
            // Leaving unit rotations as they are keeps a rest's identity when it is rebuilt from its own locals.
            if (local.rotation.length_squared() - 1.0).abs() > 1e-6 {
                local.rotation = glam::Quat::from_vec4(unit);
            }
            numbers.extend(local.translation.to_array());
            numbers.extend(local.rotation.to_array());
            numbers.extend(local.scale.to_array());
        }
        let fingerprint = xxh3_64_with_seed(bytemuck::cast_slice(&numbers), skeleton.fingerprint());
        Ok(Self { skeleton, locals: locals.into(), fingerprint, origin: fingerprint })
    }

    /// The same rig in another pose, as a reference for poses and clips that were sampled in this one.
    ///
    /// This is the deliberate way to measure motion from another pose, such as the bind pose of a file whose nodes hold
    /// an action pose.
    pub fn posed(&self, locals: Vec<Transform>) -> Result<Self> {
        Ok(Self { origin: self.origin, ..Self::new(self.skeleton.clone(), locals)? })
    }

    /// The skeleton that this is a pose of.
    pub fn skeleton(&self) -> &Skeleton {
        &self.skeleton
    }

    /// Each joint's transform in its parent's space.
    pub fn locals(&self) -> &[Transform] {
        &self.locals
    }

    /// A pose that starts out at this rest, ready to be sampled into or edited.
    pub fn pose(&self) -> Pose {
        Pose { origin: self.origin, locals: self.locals.to_vec() }
    }

    /// Forward kinematics: the model-space matrix of each joint, for one local transform per joint.
    /// Joints past the end of `locals` are at rest.
    pub fn model_matrices(&self, locals: &[Transform]) -> Vec<Mat4> {
        let mut models: Vec<Mat4> = Vec::with_capacity(self.locals.len());
        let local = |joint: usize, _: &Mat4| locals.get(joint).unwrap_or(&self.locals[joint]).to_matrix();
        self.skeleton.forward_kinematics(Mat4::IDENTITY, &mut models, local);
        models
    }

    /// Equal for the same skeleton in the same pose.
    pub(crate) fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    /// Fails, saying why, unless what was sampled in `other` may be measured against this rest.
    pub(crate) fn check_accepts(&self, other: &RestPose, what: &str) -> Result<()> {
        match self.skeleton.difference_from(&other.skeleton) {
            Some(difference) => Err(Error::mismatch(format!("{what} is on another skeleton: {difference}"))),
            None => self.check_origin(other.origin, what),
        }
    }

    /// As `check_accepts`, for a pose.
    pub(crate) fn check_accepts_pose(&self, pose: &Pose) -> Result<()> {
        self.check_origin(pose.origin, "the pose")
    }

    fn check_origin(&self, origin: u64, what: &str) -> Result<()> {
        if origin == self.origin {
            return Ok(());
        }
        Err(Error::mismatch(format!(
            "{what} belongs to another rest pose or skeleton; use the rest that it was sampled in, \
             or one made from that with `RestPose::posed`"
        )))
    }
}

/// One local transform per joint, tied to the [`RestPose`] that it was made from.
#[derive(Clone, Debug)]
pub struct Pose {
    origin: u64,
    locals: Vec<Transform>,
}

impl Pose {
    /// Each joint's transform in its parent's space.
    pub fn locals(&self) -> &[Transform] {
        &self.locals
    }

    /// The same, to be edited.
    pub fn locals_mut(&mut self) -> &mut [Transform] {
        &mut self.locals
    }
}
