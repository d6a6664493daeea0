//! A clip as the curves of FBX nodes' properties.

use glam::{DQuat, DVec3};

use super::euler::EulerCurve;
use super::layout::{Properties, SceneLayout};
use crate::formats::frame_keys::FrameKeys;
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

impl Key {
    pub(super) fn new(ticks: i64, value: DVec3) -> Self {
        Self { ticks, value: value.as_vec3().to_array() }
    }
}

/// All of a clip but its name and its keys.
#[derive(Debug)]
pub(crate) struct Take {
    pub(super) rate: f64,
    frames: usize,
    /// The key counts of the translation, rotation and scale of each node in turn, and then of each of `face`.
    key_counts: Vec<usize>,
    /// The names of its curves.
    pub(super) face: Vec<String>,
}

impl Take {
    /// With no curves yet.
    pub(super) fn empty(clip: &Clip) -> Self {
        Self { rate: clip.rate(), frames: clip.frame_count(), key_counts: Vec::new(), face: Vec::new() }
    }

    pub(super) fn of(layout: &SceneLayout, clip: &Clip) -> (Self, KeyBytes<'static>) {
        let mut take = Self::empty(clip);
        let (locals, mut bytes) = (FrameKeys::of_all(clip), Vec::new());
        let ticks: Vec<i64> = (0..take.frames).map(|frame| take.ticks(frame as f64)).collect();
        bytes.reserve((layout.nodes.len() + 2) * (take.frames + 4) * size_of::<Key>());
        for node in &layout.nodes {
            let properties = |frame: usize| layout.properties(node, |joint| locals[joint].at(frame));
            // A top node also takes the motion of those that are folded into it.
            let (own, is_top) = (&locals[node.joint], node.parent.is_none());
            let count = |varies: bool| if varies || is_top { take.frames } else { 1 };
            let counts = [own.translations.varies(), own.rotations.varies(), own.scales.varies()].map(count);
            let properties: Vec<Properties> = (0..counts[0].max(counts[2])).map(properties).collect();

            let translations = (0..counts[0]).map(|frame| Key::new(ticks[frame], properties[frame].0)).collect();
            let (keys, fixed) = match is_top {
                true => (&properties.iter().map(|(_, spelt, _)| spelt.as_quat()).collect(), [DQuat::IDENTITY; 2]),
                false => (&own.rotations.0, node.unfix),
            };
            let curve = EulerCurve::of_frames(keys, fixed, node.style.rotation_order, node.at_rest[1]);
            let is_on_frames = curve.keys.len() == counts[1];
            let rotations = curve.keys.iter().enumerate().map(|(key, &(frame, degrees))| {
                Key::new(if is_on_frames { ticks[key] } else { take.ticks(frame) }, degrees)
            });
            let scales = (0..counts[2]).map(|frame| Key::new(ticks[frame], properties[frame].2)).collect();
            for keys in [translations, rotations.collect(), scales] {
                take.add_curve(keys, &mut bytes);
            }
        }
        take.add_face(clip, &mut bytes);
        (take, KeyBytes::owned(bytes))
    }

    /// After the nodes' curves come the clip's own, in percent.
    pub(super) fn add_face(&mut self, clip: &Clip, bytes: &mut Vec<u8>) {
        for (name, weights) in clip.curves() {
            let key = |(frame, weight): (usize, &f32)| Key {
                ticks: self.ticks(frame as f64),
                value: [100.0 * weight, 0.0, 0.0],
            };
            self.add_curve(weights.iter().enumerate().map(key).collect(), bytes);
            self.face.push(name.to_owned());
        }
    }

    pub(super) fn add_curve(&mut self, mut keys: Vec<Key>, bytes: &mut Vec<u8>) {
        // A constant has a key at each end, since some importers take a take's length from its keys.
        if self.frames > 1 && keys.iter().all(|key| { key.value } == { keys[0].value }) {
            keys = vec![keys[0], Key { ticks: self.end_ticks(), ..keys[0] }];
        }
        self.key_counts.push(keys.len());
        bytes.extend_from_slice(bytemuck::cast_slice(&keys));
    }

    /// The keys of the translation, rotation and scale of each node in turn, from the bytes that came with it.
    pub(super) fn curves<'a>(&self, bytes: &'a [u8]) -> impl Iterator<Item = &'a [Key]> {
        let mut keys: &[Key] = bytemuck::cast_slice(bytes);
        self.key_counts.iter().map_while(move |&count| keys.split_off(..count))
    }

    /// A little more than the take and its nodes take in a file.
    pub(super) fn file_bytes(&self) -> usize {
        const PROPERTY_BYTES: usize = 2048;
        self.key_counts.iter().map(|keys| PROPERTY_BYTES + keys * 3 * (size_of::<i64>() + size_of::<f32>())).sum()
    }

    pub(super) fn end_ticks(&self) -> i64 {
        self.ticks((self.frames - 1) as f64)
    }

    pub(super) fn ticks(&self, frame: f64) -> i64 {
        (frame * TICKS_PER_SECOND / self.rate).round() as i64
    }
}
