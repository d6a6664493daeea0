//! A skeleton with its scales folded into its offsets, so that kernels see only rotations and positions.

use std::ops::{Add, Mul};

use glam::{Quat, Vec3, Vec3A};

use super::{RestPose, Skeleton, Transform, extend_models};
use crate::error::{Error, Result};

/// How unequal a scale's three sizes may be and still count as uniform. Limbs are then off by under 0.3°.
const UNIFORM_SCALE_RATIO: f32 = 1.01;

/// A rotation followed by a translation. Kernels use it with the rotations and vectors of other lane types.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Rigid<R = Quat, V = Vec3A> {
    pub(crate) rotation: R,
    pub(crate) position: V,
}

impl Rigid {
    pub(crate) const IDENTITY: Self = Self { rotation: Quat::IDENTITY, position: Vec3A::ZERO };

    pub(crate) fn new(rotation: Quat, position: Vec3) -> Self {
        Self { rotation, position: position.into() }
    }

    pub(crate) fn point(&self) -> Vec3 {
        self.position.into()
    }

    /// `other` in this transform's space. Positions are subtracted first, so distance from the origin costs nothing.
    #[inline]
    pub(crate) fn relative(&self, other: &Self) -> Self {
        let inverse = self.rotation.conjugate();
        Self { rotation: inverse * other.rotation, position: inverse * (other.position - self.position) }
    }
}

impl<R: Copy + Mul<Output = R> + Mul<V, Output = V>, V: Add<Output = V>> Mul for Rigid<R, V> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, local: Self) -> Self {
        Self { rotation: self.rotation * local.rotation, position: self.position + self.rotation * local.position }
    }
}

/// The scale that a joint inherits from all its ancestors.
///
/// A uniform scale only lengthens offsets. A mirroring one also flips two components of each rotation below it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct InheritedScale(pub(crate) Vec3);

impl InheritedScale {
    /// One for each joint.
    pub(crate) fn of_all(skeleton: &Skeleton, locals: &[Transform]) -> Vec<Self> {
        let mut scales: Vec<Self> = Vec::with_capacity(locals.len());
        for joint in skeleton.joints() {
            scales.push(Self(joint.parent.map_or(Vec3::ONE, |parent| scales[parent].0 * locals[parent].scale)));
        }
        scales
    }

    pub(crate) fn mirrors(self) -> bool {
        self.0.min_element() < 0.0 && self.0.max_element() > 0.0
    }

    /// Converts between a file's local rotation and the rigid one, in either direction.
    #[inline]
    pub(crate) fn flip(self, rotation: Quat) -> Quat {
        if self.0.cmpgt(Vec3::ZERO).all() {
            return rotation;
        }
        let signs = self.0.signum();
        Quat::from_vec4((rotation.xyz() * signs * signs.element_product()).extend(rotation.w))
    }

    #[inline]
    pub(crate) fn fold(self, local: &Transform) -> Rigid {
        Rigid::new(self.flip(local.rotation), local.translation * self.0)
    }

    pub(crate) fn is_uniform(self) -> bool {
        let sizes = self.0.abs();
        sizes.min_element() > 1e-12 && sizes.max_element() <= UNIFORM_SCALE_RATIO * sizes.min_element()
    }

    /// Fails if a joint that turns under this scale would be sheared or flattened.
    pub(crate) fn check_uniform(self, joint_name: &str) -> Result<()> {
        if self.is_uniform() {
            return Ok(());
        }
        Err(Error::unsupported(format!(
            "joint `{joint_name}` lies under the non-uniform scale {}, which would shear it as it turns; \
             apply the scale in the tool that made the rig",
            self.0
        )))
    }
}

/// One pose of a skeleton without scale, both parent-relative and in model space.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct RigidPose {
    pub(crate) locals: Vec<Rigid>,
    pub(crate) models: Vec<Rigid>,
}

impl RigidPose {
    pub(crate) fn new(skeleton: &Skeleton, locals: Vec<Rigid>) -> Self {
        let mut pose = Self { models: Vec::with_capacity(locals.len()), locals };
        pose.update_models(skeleton, 0);
        pose
    }

    pub(crate) fn from_transforms(skeleton: &Skeleton, locals: &[Transform]) -> Self {
        let scales = InheritedScale::of_all(skeleton, locals);
        Self::new(skeleton, scales.iter().zip(locals).map(|(scale, local)| scale.fold(local)).collect())
    }

    /// Converts back to a file's local transforms, with the scales of `like`.
    pub(crate) fn to_transforms(&self, skeleton: &Skeleton, like: &[Transform]) -> Vec<Transform> {
        let scales = InheritedScale::of_all(skeleton, like);
        let unfold = |((local, scale), like): ((&Rigid, InheritedScale), &Transform)| {
            let translation = local.point() / scale.0;
            let unchanged = scale.fold(like).position == local.position || !translation.is_finite();
            let translation = if unchanged { like.translation } else { translation };
            Transform { translation, rotation: scale.flip(local.rotation), scale: like.scale }
        };
        self.locals.iter().zip(scales).zip(like).map(unfold).collect()
    }

    /// A joint's model-space position.
    pub(crate) fn at(&self, joint: usize) -> Vec3 {
        self.models[joint].point()
    }

    /// A joint's model-space rotation.
    pub(crate) fn rotation(&self, joint: usize) -> Quat {
        self.models[joint].rotation
    }

    /// The model-space vector from one joint to another.
    pub(crate) fn between(&self, from: usize, to: usize) -> Vec3 {
        self.at(to) - self.at(from)
    }

    pub(crate) fn midpoint(&self, [left, right]: [usize; 2]) -> Vec3 {
        self.at(left).midpoint(self.at(right))
    }

    /// The distance from the first joint to the farthest: the size of a rig that has no legs to measure.
    pub(crate) fn radius(&self) -> f32 {
        (0..self.models.len()).map(|joint| self.between(0, joint).length()).fold(0.0, f32::max)
    }

    /// Gives a joint a model-space transform; its descendants follow.
    pub(crate) fn place(&mut self, skeleton: &Skeleton, joint: usize, model: Rigid) {
        self.locals[joint] = skeleton.parent(joint).map_or(model, |parent| self.models[parent].relative(&model));
        self.locals[joint].rotation = self.locals[joint].rotation.normalize();
        self.update_models(skeleton, joint);
    }

    /// Rotates a joint about itself by a model-space rotation; its descendants follow.
    pub(crate) fn rotate(&mut self, skeleton: &Skeleton, joint: usize, rotation: Quat) {
        let parent = skeleton.parent(joint).map_or(Quat::IDENTITY, |parent| self.rotation(parent));
        self.locals[joint].rotation = (parent.conjugate() * rotation * self.rotation(joint)).normalize();
        self.update_models(skeleton, joint);
    }

    /// The whole pose moved in model space.
    pub(crate) fn moved(&self, skeleton: &Skeleton, by: Rigid) -> Self {
        let moved =
            |(joint, &local): (usize, &Rigid)| if skeleton.parent(joint).is_none() { by * local } else { local };
        Self::new(skeleton, self.locals.iter().enumerate().map(moved).collect())
    }

    fn update_models(&mut self, skeleton: &Skeleton, first: usize) {
        let parents = (first..self.locals.len()).map(|joint| skeleton.parent(joint));
        self.models.truncate(first);
        extend_models(parents, Rigid::IDENTITY, &mut self.models, |joint, _| self.locals[joint]);
    }
}

impl RestPose {
    pub(crate) fn to_rigid(&self) -> RigidPose {
        RigidPose::from_transforms(self.skeleton(), self.locals())
    }
}
