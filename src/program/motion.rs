//! A source clip as the kernels read it.

use std::sync::Arc;

use glam::{Quat, Vec3};

use crate::error::Result;
use crate::limits::Limits;
use crate::math::slerp;
use crate::model::{
    Clip, InheritedScale, Interpolation, JointTracks, KeyTimes, Keyable, Rigid, RigidPose, Skeleton, Track, Transform,
};

/// Evenly spaced linear keys for every joint of a source, with its scales folded in.
///
/// Each list holds either one key, which is a constant, or `key_count` of them. Lists are shared with the
/// clip wherever it already has them in this form.
#[derive(Clone, Debug, Default)]
pub(crate) struct Motion {
    pub(crate) rotations: Vec<Arc<Vec<Quat>>>,
    pub(crate) offsets: Vec<Arc<Vec<Vec3>>>,
    pub(crate) key_count: usize,
}

impl Motion {
    /// One key for each of the clip's own frames.
    pub(crate) fn of_clip(clip: &Clip, limits: &Limits) -> Result<Self> {
        Self::check_size(clip, limits)?;
        Ok(Self::build(clip, clip.frame_count(), |key| clip.frame_seconds(key), true))
    }

    /// Fails if [`of_clip`](Self::of_clip) would be over a limit.
    pub(crate) fn check_size(clip: &Clip, limits: &Limits) -> Result<()> {
        let frames = clip.frame_count() as u64;
        let key_seconds = || {
            let mut timelines: Vec<&KeyTimes> = clip.tracks().iter().flat_map(timelines).collect();
            timelines.dedup();
            timelines.into_iter().flat_map(|timeline| (0..timeline.len()).map(|key| timeline.seconds(key))).collect()
        };
        let is_keyed_throughout = |timeline: &KeyTimes| timeline.len() as u64 >= frames;
        if !clip.tracks().iter().flat_map(timelines).any(is_keyed_throughout) {
            limits.check_key_gap(clip.name(), clip.rate(), frames, key_seconds)?;
        }
        limits.check_frames(frames, clip.tracks().len())
    }

    /// One key for each of these times, following the clip's own interpolation.
    pub(crate) fn sampled(clip: &Clip, key_count: usize, seconds: impl Fn(usize) -> f64) -> Self {
        Self::build(clip, key_count, seconds, false)
    }

    /// Whether blending between the keys of [`of_clip`](Self::of_clip) gives just what the clip itself does.
    pub(crate) fn is_exact_for(clip: &Clip) -> bool {
        fn plain<T: Keyable>(track: &Option<Track<T>>, clip: &Clip) -> bool {
            track.as_ref().is_none_or(|track| has_every_frame(track, clip) || track.is_constant())
        }
        clip.tracks().iter().all(|tracks| plain(&tracks.rotation, clip) && plain(&tracks.translation, clip))
    }

    fn build(clip: &Clip, key_count: usize, seconds: impl Fn(usize) -> f64, own_frames: bool) -> Self {
        fn keys<T: Keyable>(
            track: &Option<Track<T>>,
            rest: T,
            is_shared: impl Fn(&Track<T>) -> bool,
            times: impl Iterator<Item = f64>,
        ) -> Arc<Vec<T>> {
            match track {
                None => Arc::new(vec![rest]),
                Some(track) if track.is_constant() => Arc::new(vec![track.key(0)]),
                Some(track) if is_shared(track) => track.values.clone(),
                Some(track) => Arc::new(times.map(|seconds| track.sample(seconds)).collect()),
            }
        }
        let times = || (0..key_count).map(&seconds);
        let mut motion = Self { rotations: Vec::new(), offsets: Vec::new(), key_count };
        for ((tracks, rest), scale) in clip.tracks().iter().zip(clip.rest().locals()).zip(Self::scales_of(clip)) {
            let mut rotations =
                keys(&tracks.rotation, rest.rotation, |t| own_frames && has_every_frame(t, clip), times());
            if scale.mirrors() {
                Arc::make_mut(&mut rotations).iter_mut().for_each(|key| *key = scale.flip(*key));
            }
            let mut offsets =
                keys(&tracks.translation, rest.translation, |t| own_frames && has_every_frame(t, clip), times());
            if scale.0 != Vec3::ONE {
                Arc::make_mut(&mut offsets).iter_mut().for_each(|key| *key *= scale.0);
            }
            motion.rotations.push(rotations);
            motion.offsets.push(offsets);
        }
        motion
    }

    /// Squash and stretch are not retargeted: a scale track counts only if it is uniform and never changes.
    pub(crate) fn scales_of(clip: &Clip) -> Vec<InheritedScale> {
        let steady = |track: &Track<Vec3>| {
            let first = track.key(0);
            let holds = |key: usize| track.key(key).abs_diff_eq(first, 1e-3 * first.abs().max_element());
            (InheritedScale(first).is_uniform() && (0..track.timeline.len()).all(holds)).then_some(first)
        };
        let first = clip.tracks().iter().zip(clip.rest().locals()).map(|(tracks, rest)| Transform {
            scale: tracks.scale.as_ref().and_then(steady).unwrap_or(rest.scale),
            ..*rest
        });
        InheritedScale::of_all(clip.rest().skeleton(), &first.collect::<Vec<_>>())
    }

    /// A joint's local transform at a key.
    #[inline]
    pub(crate) fn key(&self, joint: usize, key: usize) -> Rigid {
        let (rotations, offsets) = (&self.rotations[joint], &self.offsets[joint]);
        Rigid::new(rotations[key.min(rotations.len() - 1)], offsets[key.min(offsets.len() - 1)])
    }

    /// A joint's local transform a fraction of the way from a key to the next.
    #[inline]
    pub(crate) fn between_keys(&self, joint: usize, key: usize, fraction: f32) -> Rigid {
        let from = self.key(joint, key);
        if fraction == 0.0 {
            return from;
        }
        let to = self.key(joint, key + 1);
        Rigid {
            rotation: slerp(from.rotation, to.rotation, fraction),
            position: from.position.lerp(to.position, fraction),
        }
    }

    /// The whole skeleton at a key.
    pub(crate) fn pose(&self, skeleton: &Skeleton, key: usize) -> RigidPose {
        RigidPose::new(skeleton, (0..skeleton.len()).map(|joint| self.key(joint, key)).collect())
    }

    /// The memory that the keys take.
    #[cfg(all(test, feature = "gpu"))]
    pub(crate) fn bytes(&self) -> usize {
        let rotations: usize = self.rotations.iter().map(|keys| size_of_val(keys.as_slice())).sum();
        rotations + self.offsets.iter().map(|keys| size_of_val(keys.as_slice())).sum::<usize>()
    }
}

fn timelines(tracks: &JointTracks) -> impl Iterator<Item = &KeyTimes> {
    let vectors = [&tracks.translation, &tracks.scale].into_iter().flatten().map(|track| &track.timeline);
    vectors.chain(tracks.rotation.iter().map(|track| &track.timeline))
}

fn has_every_frame<T: Keyable>(track: &Track<T>, clip: &Clip) -> bool {
    let frames = clip.frame_count();
    let on_time = |key: usize| (track.timeline.seconds(key) - clip.frame_seconds(key)).abs() * clip.rate() < 0.1;
    let even = || match &track.timeline {
        KeyTimes::Even { .. } => on_time(frames - 1),
        KeyTimes::Listed(_) => (0..frames).all(on_time),
    };
    track.interpolation == Interpolation::Linear && track.timeline.len() == frames && even()
}
