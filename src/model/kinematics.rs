//! Forward kinematics of one pose, for any kind of transform.

use std::ops::Mul;

use super::Skeleton;

/// Appends a model transform for each of `parents`: that of the parent, or `world` for a root, times the local one.
/// `local` is given the joint and its parent's model transform.
#[inline]
pub(crate) fn extend_models<T: Copy + Mul<Output = T>>(
    parents: impl Iterator<Item = Option<usize>>,
    world: T,
    models: &mut Vec<T>,
    mut local: impl FnMut(usize, &T) -> T,
) {
    for parent in parents {
        let parent = parent.map_or(world, |parent| models[parent]);
        models.push(parent * local(models.len(), &parent));
    }
}

impl Skeleton {
    /// Replaces `models` with every joint's model transform, as [`extend_models`] gives them. Does not allocate if
    /// `models` has room.
    #[inline]
    pub(crate) fn forward_kinematics<T: Copy + Mul<Output = T>>(
        &self,
        world: T,
        models: &mut Vec<T>,
        local: impl FnMut(usize, &T) -> T,
    ) {
        models.clear();
        extend_models(self.joints().iter().map(|joint| joint.parent), world, models, local);
    }
}
