//! A clip's keys by frame, for writers that state every frame. Tracks that have a key on each are not copied.

use std::borrow::Cow;

use glam::{Quat, Vec3};

use crate::model::{Clip, Keyable, Track, Transform};

/// One property of a joint: a value for each frame, or one for all.
#[derive(Clone)]
pub(super) struct FrameValues<'a, T: Clone>(pub(super) Cow<'a, [T]>);

impl<'a, T: Keyable> FrameValues<'a, T> {
    fn new(track: &Option<Track<T>>, rest: &'a T, per_frame: impl FnOnce() -> Option<Cow<'a, [T]>>) -> Self {
        Self(match track {
            Some(track) if track.is_constant() => vec![track.key(0)].into(),
            _ => per_frame().unwrap_or(std::slice::from_ref(rest).into()),
        })
    }

    #[inline]
    pub(super) fn at(&self, frame: usize) -> T {
        self.0[frame.min(self.0.len() - 1)]
    }

    pub(super) fn varies(&self) -> bool {
        self.0.len() > 1
    }
}

/// One joint's local transform in every frame.
pub(super) struct FrameKeys<'a> {
    pub(super) translations: FrameValues<'a, Vec3>,
    pub(super) rotations: FrameValues<'a, Quat>,
    pub(super) scales: FrameValues<'a, Vec3>,
}

impl<'a> FrameKeys<'a> {
    /// One for each joint.
    pub(super) fn of_all(clip: &'a Clip) -> Vec<Self> {
        let joints = clip.tracks().iter().zip(clip.rest().locals()).enumerate();
        let keys = joints.map(|(joint, (tracks, rest))| Self {
            translations: FrameValues::new(&tracks.translation, &rest.translation, || clip.translations(joint)),
            rotations: FrameValues::new(&tracks.rotation, &rest.rotation, || clip.rotations(joint)),
            scales: FrameValues::new(&tracks.scale, &rest.scale, || clip.scales(joint)),
        });
        keys.collect()
    }

    #[inline]
    pub(super) fn at(&self, frame: usize) -> Transform {
        Transform {
            translation: self.translations.at(frame),
            rotation: self.rotations.at(frame),
            scale: self.scales.at(frame),
        }
    }
}
