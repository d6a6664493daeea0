//! A clip on flat joints.
//!
//! Under a uniform scale, a joint whose parent is kept needs only its own keys. Any other goes through model matrices.

use glam::{DAffine3, DQuat, DVec3, Quat, Vec3};

use super::{FlatTransform, matrix, placement};
use crate::formats::frame_keys::{FrameKeys, FrameValues};
use crate::model::{Clip, Skeleton};

/// A scale whose sizes have a ratio up to this is uniform but for an exporter's rounding, which is left out. That
/// moves a joint by at most this share of its limb's length.
const ROUNDED_RATIO: f64 = 1.0 + 4e-6;

/// A node's scale in model space, where that is constant and uniform.
#[derive(Clone, Copy)]
struct UniformScale {
    size: f64,
    /// The product of the ratios that were taken for rounding, from the root down.
    ratio: f64,
}

/// One flat joint in its flat parent's space.
pub(in crate::formats) struct FlatTrack<'a> {
    pub(in crate::formats) rotations: FrameValues<'a, Quat>,
    translations: FrameValues<'a, Vec3>,
    /// The factor from `translations` to positions.
    scale: f64,
}

impl<'a> FlatTrack<'a> {
    /// One for each of `joints`, which gives a flat joint's node and its flat parent's. `to_file` takes the clip's model
    /// space to the file's, and neither stretches nor mirrors.
    pub(in crate::formats) fn of_all(
        clip: &'a Clip,
        to_file: DAffine3,
        joints: &[(usize, Option<usize>)],
    ) -> Vec<Self> {
        let (skeleton, keys) = (clip.rest().skeleton(), FrameKeys::of_all(clip));
        let scales = uniform_scales(skeleton, &keys, to_file.x_axis.length());
        let inherited = |&(node, parent_node): &(usize, Option<usize>)| {
            let inherited = scales[parent_node.filter(|_| parent_node == skeleton.parent(node))?]?;
            let own = &keys[node].scales;
            (!own.varies() && own.at(0).min_element() > 0.0).then_some(inherited.size)
        };
        let others: Vec<_> = joints.iter().copied().filter(|joint| inherited(joint).is_none()).collect();
        let mut others = Self::through_matrices(clip, &keys, to_file, &others).into_iter();
        let track = |joint: &(usize, Option<usize>)| {
            let FrameKeys { rotations, translations, .. } = &keys[joint.0];
            let own = |scale| Self { rotations: rotations.clone(), translations: translations.clone(), scale };
            inherited(joint).map(own).or_else(|| others.next())
        };
        joints.iter().filter_map(track).collect()
    }

    fn through_matrices(
        clip: &Clip,
        keys: &[FrameKeys],
        to_file: DAffine3,
        joints: &[(usize, Option<usize>)],
    ) -> Vec<Self> {
        let (skeleton, frames) = (clip.rest().skeleton(), clip.frame_count());
        let mut is_read = vec![false; skeleton.len()];
        joints
            .iter()
            .flat_map(|&(node, parent)| parent.into_iter().chain([node]))
            .for_each(|node| is_read[node] = true);
        for node in (0..skeleton.len()).rev() {
            if let Some(parent) = skeleton.parent(node) {
                is_read[parent] |= is_read[node];
            }
        }
        let modelled: Vec<usize> = (0..skeleton.len()).filter(|&node| is_read[node]).collect();
        let mut models = vec![to_file; skeleton.len()];
        let mut tracks: Vec<_> =
            joints.iter().map(|_| (Vec::with_capacity(frames), Vec::with_capacity(frames))).collect();
        for frame in 0..frames {
            for &node in &modelled {
                models[node] =
                    skeleton.parent(node).map_or(to_file, |parent| models[parent]) * matrix(&keys[node].at(frame));
            }
            for (&(node, parent_node), (rotations, positions)) in joints.iter().zip(&mut tracks) {
                let model = placement(models[node]);
                let local = parent_node.map_or(model, |parent| model.within(placement(models[parent])));
                rotations.push(local.rotation.as_quat());
                positions.push(local.position.as_vec3());
            }
        }
        let track = |(rotations, positions): (Vec<Quat>, Vec<Vec3>)| Self {
            rotations: FrameValues(rotations.into()),
            translations: FrameValues(positions.into()),
            scale: 1.0,
        };
        tracks.into_iter().map(track).collect()
    }

    #[inline]
    pub(in crate::formats) fn at(&self, frame: usize) -> FlatTransform {
        FlatTransform { rotation: unit(self.rotations.at(frame).as_dquat()), position: self.position(frame) }
    }

    #[inline]
    pub(in crate::formats) fn position(&self, frame: usize) -> DVec3 {
        self.translations.at(frame).as_dvec3() * self.scale
    }

    /// Whether its position can differ between frames.
    pub(in crate::formats) fn may_shift(&self) -> bool {
        self.translations.varies()
    }
}

/// One for each node.
fn uniform_scales(skeleton: &Skeleton, keys: &[FrameKeys], root_size: f64) -> Vec<Option<UniformScale>> {
    let mut scales: Vec<Option<UniformScale>> = Vec::with_capacity(keys.len());
    for (node, keys) in keys.iter().enumerate() {
        let root = UniformScale { size: root_size, ratio: 1.0 };
        let (above, own) = (skeleton.parent(node).map_or(Some(root), |parent| scales[parent]), keys.scales.at(0));
        let (least, most) = (f64::from(own.min_element()), f64::from(own.max_element()));
        let scale = above
            .map(|above| UniformScale { size: above.size * least.midpoint(most), ratio: above.ratio * most / least });
        scales.push(scale.filter(|scale| !keys.scales.varies() && least > 0.0 && scale.ratio <= ROUNDED_RATIO));
    }
    scales
}

/// A key is of unit length to single precision, so one step of Newton's method makes it so to double.
#[inline]
fn unit(key: DQuat) -> DQuat {
    key * (1.5 - 0.5 * key.length_squared())
}

#[cfg(test)]
mod tests {
    use std::borrow::Cow;

    use super::super::fixtures::awkward;
    use super::super::{FlatRig, model_transforms};
    use super::*;
    use crate::formats::Conversion;
    use crate::model::{JointKind, RestPose};

    #[test]
    fn keys_give_what_matrices_do_and_are_used_only_under_a_uniform_scale() {
        let (character, clip) = awkward();
        let rounded = Vec3::new(2.0, 2.000_001, 1.999_999);
        // The scale of the nodes from the third on, how much it grows in a frame, and the joints that need no matrix.
        let cases = [
            (Vec3::splat(1.5), 0.0, 3),
            (rounded, 0.0, 3),
            (Vec3::new(1.0, 1.001, 1.0), 0.0, 0),
            (Vec3::splat(-1.0), 0.0, 0),
            (Vec3::ONE, 0.01, 0),
        ];
        for (scale, growth, from_keys) in cases {
            let (mut frames, joints) = (clip.to_frames().unwrap(), clip.tracks().len());
            for (frame, pose) in frames.chunks_mut(joints).enumerate() {
                pose[2..].iter_mut().for_each(|local| local.scale = scale + growth * frame as f32);
                pose[6].translation.y += frame as f32;
            }
            let rest = RestPose::new(character.rest().skeleton().clone(), frames[..joints].to_vec()).unwrap();
            let scaled = Clip::from_frames("scaled", &rest, 30.0, &frames).unwrap();
            let kinds = [JointKind::Bone, JointKind::End];
            let rig = FlatRig::converted(&rest, &kinds, Conversion::new(0.3, Vec3::Z)).unwrap();
            let flat = rig.flatten(&scaled).unwrap();
            let is_own =
                |track: &&FlatTrack| !track.rotations.varies() || matches!(track.rotations.0, Cow::Borrowed(_));
            assert_eq!(flat.iter().filter(is_own).count(), from_keys);
            for (frame, pose) in frames.chunks(joints).enumerate() {
                let models = model_transforms(rig.to_file, &rest, pose);
                let models: Vec<_> = rig.joints.iter().map(|joint| placement(models[joint.node])).collect();
                for (joint, expected) in rig.locals(&models).into_iter().enumerate() {
                    let found = flat[joint].at(frame);
                    assert!((found.rotation.conjugate() * expected.rotation).xyz().length() < 2e-6, "{scale}");
                    assert!(found.position.distance(expected.position) <= 4e-6 * expected.position.length(), "{scale}");
                }
            }
        }
    }
}
