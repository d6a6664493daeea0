//! A clip as the curves of FBX nodes' properties.

use glam::DVec3;

use super::euler::EulerCurve;
use super::layout::SceneLayout;
use crate::formats::spool::KeyBytes;
use crate::model::Clip;

const TICKS_PER_SECOND: f64 = 46_186_158_000.0;

/// Packed, so that it can be read from bytes wherever they lie.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, packed)]
pub(super) struct Key {
    pub(super) ticks: i64,
    pub(super) value: [f32; 3],
}

/// All of a clip but its name and its keys.
#[derive(Debug)]
pub(crate) struct Take {
    pub(super) rate: f64,
    frames: usize,
    /// The key counts of the translation, rotation and scale of each node in turn.
    key_counts: Vec<usize>,
}

impl Take {
    pub(super) fn of(layout: &SceneLayout, clip: &Clip) -> (Self, KeyBytes<'static>) {
        let mut take = Self { rate: clip.rate(), frames: clip.frame_count(), key_counts: Vec::new() };
        let first = clip.locals_at(0.0);
        let mut curves = Vec::with_capacity(layout.nodes.len());
        for node in &layout.nodes {
            let (translation, rotation, scale) = layout.properties(node, &first);
            let rotations = EulerCurve::new(rotation, node.style.rotation_order, node.at_rest[1]);
            curves.push((vec![take.key(0.0, translation)], rotations, vec![take.key(0.0, scale)]));
        }
        let mut moving: Vec<_> = layout.nodes.iter().zip(&mut curves).collect();
        moving.retain(|(node, _)| node.parent.is_none() || clip.tracks()[node.joint] != Default::default());
        for frame in 1..take.frames {
            let locals = clip.locals_at(clip.frame_seconds(frame));
            for (node, (translations, rotations, scales)) in &mut moving {
                let (translation, rotation, scale) = layout.properties(node, &locals);
                translations.push(take.key(frame as f64, translation));
                rotations.push(frame as f64, rotation);
                scales.push(take.key(frame as f64, scale));
            }
        }
        let mut bytes = Vec::new();
        for (translations, rotations, scales) in curves {
            let rotations = rotations.keys.into_iter().map(|(frame, degrees)| take.key(frame, degrees)).collect();
            for mut keys in [translations, rotations, scales] {
                // A constant has a key at each end, since some importers take a take's length from its keys.
                if take.frames > 1 && keys.iter().all(|key| { key.value } == { keys[0].value }) {
                    keys = vec![keys[0], Key { ticks: take.end_ticks(), ..keys[0] }];
                }
                take.key_counts.push(keys.len());
                bytes.extend_from_slice(bytemuck::cast_slice(&keys));
            }
        }
        (take, KeyBytes::owned(bytes))
    }

    /// The keys of the translation, rotation and scale of each node in turn, from the bytes that came with it.
    pub(super) fn curves<'a>(&self, bytes: &'a [u8]) -> impl Iterator<Item = &'a [Key]> {
        let mut keys: &[Key] = bytemuck::cast_slice(bytes);
        self.key_counts.iter().map_while(move |&count| keys.split_off(..count))
    }

    pub(super) fn end_ticks(&self) -> i64 {
        self.ticks((self.frames - 1) as f64)
    }

    fn ticks(&self, frame: f64) -> i64 {
        (frame * TICKS_PER_SECOND / self.rate).round() as i64
    }

    fn key(&self, frame: f64, value: DVec3) -> Key {
        Key { ticks: self.ticks(frame), value: value.as_vec3().to_array() }
    }
}
