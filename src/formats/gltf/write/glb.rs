//! Clips spliced, as text and raw keys, into a character that was serialised once.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt::Write;

use bytemuck::{Pod, cast_slice};
use glam::Quat;
use serde_json::Value;

use super::super::container;
use super::super::schema::Shape;
use super::draft::{Draft, set_transform};
use super::{from_gltf, from_model};
use crate::error::{Error, Result};
use crate::formats::{Asset, Document};
use crate::limits::Limits;
use crate::math::{changes_sign, make_signs_continuous};
use crate::model::{Clip, Interpolation, JointKind, JointTracks, Keyable, RestPose, Timeline, Track};

/// Writes GLB files of one character. Keys are copied as they lie in memory, which is glTF's little-endian layout.
#[derive(Debug)]
pub(crate) struct GlbWriter {
    rest: RestPose,
    joint_nodes: Vec<usize>,
    /// The JSON without its closing brace and without the arrays below.
    head: String,
    nodes: Vec<NodeText>,
    accessors: List,
    views: List,
    animations: List,
    /// The first buffer's properties, each followed by a comma, and the other buffers, each after one.
    buffer_text: [String; 2],
    animation_names: HashSet<String>,
    binary: Vec<u8>,
}

#[derive(Debug)]
struct NodeText {
    still: String,
    /// For a joint given as a matrix, which an animated node may not have: the joint, and its text without.
    animated: Option<(usize, String)>,
}

/// The items of a JSON array, as text.
#[derive(Debug, Default)]
struct List {
    text: String,
    count: usize,
}

impl List {
    fn of(items: &[Value]) -> Self {
        Self { text: items.iter().map(Value::to_string).collect::<Vec<_>>().join(","), count: items.len() }
    }

    /// An empty list that carries on from this one.
    fn sequel(&self, capacity: usize) -> Self {
        Self { text: String::with_capacity(capacity), count: self.count }
    }

    /// Gives the item's index.
    fn push(&mut self, item: std::fmt::Arguments) -> usize {
        if self.count > 0 {
            self.text.push(',');
        }
        // Writing to a string cannot fail.
        let _ = self.text.write_fmt(item);
        self.count += 1;
        self.count - 1
    }
}

impl GlbWriter {
    pub(crate) fn new(character: &Asset, with_mesh: bool, limits: &Limits) -> Result<Self> {
        let draft = match (&character.document, with_mesh) {
            (Document::Gltf(document), true) => from_gltf::whole(character, document, limits)?,
            (Document::Gltf(document), false) => from_gltf::skeleton(character, document, limits)?,
            (_, true) => from_model::character(&character.rig, character.mesh(limits)?.as_deref())?,
            (_, false) => from_model::character(&character.rig, None)?,
        };
        Ok(Self::from_draft(draft, character.rest().clone()))
    }

    pub(super) fn from_draft(mut draft: Draft, rest: RestPose) -> Self {
        let [mut nodes, accessors, views, animations, buffers] =
            ["nodes", "accessors", "bufferViews", "animations", "buffers"].map(|array| draft.take(array));
        let mut texts: Vec<NodeText> =
            nodes.iter().map(|node| NodeText { still: node.to_string(), animated: None }).collect();
        for (joint, &index) in draft.joint_nodes.iter().enumerate() {
            if let Some(node) = nodes[index].as_object_mut().filter(|node| node.contains_key("matrix")) {
                set_transform(node, &rest.locals()[joint]);
                texts[index].animated = Some((joint, nodes[index].to_string()));
            }
        }
        let mut head = Value::from(draft.json).to_string();
        head.pop();
        Self {
            rest,
            joint_nodes: draft.joint_nodes,
            head,
            nodes: texts,
            accessors: List::of(&accessors),
            views: List::of(&views),
            animations: List::of(&animations),
            buffer_text: [
                draft.buffer.into_iter().map(|(key, value)| format!("{}:{value},", Value::from(key))).collect(),
                buffers.iter().map(|buffer| format!(",{buffer}")).collect(),
            ],
            animation_names: animations.iter().filter_map(|one| Some(one["name"].as_str()?.to_owned())).collect(),
            binary: draft.binary,
        }
    }

    /// The character with these clips after its own animations.
    pub(crate) fn encode(&self, clips: &[Clip]) -> Result<Vec<u8>> {
        let tracks = clips.iter().map(|clip| tracks_from(&self.rest, clip)).collect::<Result<Vec<_>>>()?;
        let capacity = 128 * self.joint_nodes.len();
        let mut keys = Keys { view: self.views.count, accessors: self.accessors.sequel(capacity), ..Keys::default() };
        let mut animations = self.animations.sequel(capacity);
        let mut names = HashSet::new();
        let mut animated = vec![false; self.joint_nodes.len()];
        for (clip, tracks) in clips.iter().zip(&tracks) {
            let mut animation = Animation {
                keys: &mut keys,
                samplers: List::default().sequel(capacity),
                channels: List::default().sequel(capacity),
                inputs: Vec::new(),
            };
            for ((tracks, &node), animated) in tracks.iter().zip(&self.joint_nodes).zip(&mut animated) {
                *animated |= animation.add_joint(node, tracks);
            }
            let numbered = (2..).map(|number| format!("{}_{number}", clip.name));
            let mut choices = std::iter::once(clip.name.clone()).chain(numbered);
            let name =
                Value::from(choices.find(|name| !self.animation_names.contains(name) && names.insert(name.clone())));
            let extras = clip.events.as_ref().map_or_else(String::new, |events| format!(r#","extras":{events}"#));
            let (samplers, channels) = (animation.samplers.text, animation.channels.text);
            animations
                .push(format_args!(r#"{{"name":{name},"samplers":[{samplers}],"channels":[{channels}]{extras}}}"#));
        }
        let mut views = self.views.sequel(0);
        if keys.bytes > 0 {
            views.push(format_args!(
                r#"{{"buffer":0,"byteOffset":{},"byteLength":{}}}"#,
                self.binary.len(),
                keys.bytes
            ));
        }

        let binary_bytes = self.binary.len() + keys.bytes;
        let mut file = container::begin(
            &self.json(&animated, [&keys.accessors, &views, &animations], binary_bytes),
            binary_bytes,
        )?;
        file.extend_from_slice(&self.binary);
        for block in &keys.blocks {
            file.extend_from_slice(block);
        }
        Ok(file)
    }

    /// `added` has the clips' accessors, views and animations.
    fn json(&self, animated: &[bool], added: [&List; 3], binary_bytes: usize) -> String {
        let mut parts: Vec<&str> = Vec::with_capacity(2 * self.nodes.len() + 32);
        parts.extend([&self.head, r#","nodes":["#]);
        for node in &self.nodes {
            let moved = node.animated.as_ref().filter(|(joint, _)| animated[*joint]);
            parts.extend([moved.map_or(&node.still, |(_, text)| text), ","]);
        }
        parts.pop();
        parts.push("]");
        let arrays = [("accessors", &self.accessors), ("bufferViews", &self.views), ("animations", &self.animations)];
        for ((key, own), added) in arrays.into_iter().zip(added).filter(|(_, added)| added.count > 0) {
            parts.extend([",\"", key, "\":[", &own.text, &added.text, "]"]);
        }
        let (length, [properties, others]) = (binary_bytes.to_string(), &self.buffer_text);
        if binary_bytes > 0 {
            parts.extend([r#","buffers":[{"#, properties, r#""byteLength":"#, &length, "}", others, "]"]);
        }
        parts.push("}");
        parts.concat()
    }
}

/// The clip's tracks, with a constant one wherever its rest differs from the file's, and never none at all.
fn tracks_from<'a>(rest: &RestPose, clip: &'a Clip) -> Result<Cow<'a, [JointTracks]>> {
    fn hold<T: Keyable>(track: &mut Option<Track<T>>, value: T, in_file: T) {
        if value != in_file {
            track.get_or_insert_with(|| Track::even(1.0, vec![value]));
        }
    }
    let skeleton = rest.skeleton();
    if let Some(difference) = skeleton.difference_from(clip.rest().skeleton()) {
        return Err(Error::mismatch(format!("clip `{}` is not on the character's skeleton: {difference}", clip.name)));
    }
    let mut tracks = Cow::Borrowed(clip.tracks());
    if clip.rest().fingerprint() != rest.fingerprint() {
        for ((tracks, own), in_file) in tracks.to_mut().iter_mut().zip(clip.rest().locals()).zip(rest.locals()) {
            hold(&mut tracks.translation, own.translation, in_file.translation);
            hold(&mut tracks.rotation, own.rotation, in_file.rotation);
            hold(&mut tracks.scale, own.scale, in_file.scale);
        }
    }
    if tracks.iter().all(|tracks| *tracks == JointTracks::default()) {
        let joint = (0..skeleton.len()).find(|&joint| skeleton.kind(joint) == JointKind::Bone).unwrap_or(0);
        tracks.to_mut()[joint].rotation = Some(Track::even(1.0, vec![rest.locals()[joint].rotation]));
    }
    Ok(tracks)
}

/// All clips' times and values, which share one buffer view.
#[derive(Default)]
struct Keys<'a> {
    view: usize,
    accessors: List,
    blocks: Vec<Cow<'a, [u8]>>,
    bytes: usize,
}

impl<'a> Keys<'a> {
    /// Gives the new accessor's index. `bounds` is empty, or further properties after a comma.
    fn add(&mut self, block: Cow<'a, [u8]>, shape: Shape, bounds: &str) -> usize {
        let (view, offset, count, shape) = (self.view, self.bytes, block.len() / (4 * shape as usize), shape.name());
        self.bytes += block.len();
        self.blocks.push(block);
        self.accessors.push(format_args!(
            r#"{{"bufferView":{view},"byteOffset":{offset},"componentType":5126,"count":{count},"type":"{shape}"{bounds}}}"#
        ))
    }

    fn add_times(&mut self, timeline: &Timeline) -> usize {
        let mut times: Vec<f32> = (0..timeline.len()).map(|key| timeline.seconds(key) as f32).collect();
        // glTF wants times to rise strictly, even across a cut.
        for key in 1..times.len() {
            if times[key] <= times[key - 1] {
                times[key] = times[key - 1].next_up();
            }
        }
        let bounds = format!(r#","min":[{}],"max":[{}]"#, f64::from(times[0]), f64::from(times[times.len() - 1]));
        self.add(cast_slice(&times).to_vec().into(), Shape::Scalar, &bounds)
    }
}

/// One clip being written.
struct Animation<'a, 'k> {
    keys: &'k mut Keys<'a>,
    samplers: List,
    channels: List,
    /// The accessor of each timeline so far.
    inputs: Vec<(&'a Timeline, usize)>,
}

impl<'a> Animation<'a, '_> {
    /// Whether the joint has any track.
    fn add_joint(&mut self, node: usize, tracks: &'a JointTracks) -> bool {
        let before = self.channels.count;
        for (path, track) in [("translation", &tracks.translation), ("scale", &tracks.scale)] {
            if let Some(track) = track {
                self.add_channel(node, path, track, cast_slice(&track.values).into(), Shape::Vec3);
            }
        }
        if let Some(track) = &tracks.rotation {
            self.add_channel(node, "rotation", track, continuous(track), Shape::Vec4);
        }
        self.channels.count > before
    }

    fn add_channel<T: Pod>(
        &mut self,
        node: usize,
        path: &str,
        track: &'a Track<T>,
        values: Cow<'a, [u8]>,
        shape: Shape,
    ) {
        let (values, interpolation) = match track.interpolation {
            Interpolation::Linear => (values, ""),
            Interpolation::Step => (values, r#","interpolation":"STEP""#),
            // A spline must have two keys.
            Interpolation::CubicSpline if track.timeline.len() == 1 => (cast_slice(&track.values[1..2]).into(), ""),
            Interpolation::CubicSpline => (values, r#","interpolation":"CUBICSPLINE""#),
        };
        let known = self.inputs.iter().find(|(timeline, _)| **timeline == track.timeline).map(|known| known.1);
        let input = known.unwrap_or_else(|| {
            let input = self.keys.add_times(&track.timeline);
            self.inputs.push((&track.timeline, input));
            input
        });
        let output = self.keys.add(values, shape, "");
        let sampler = self.samplers.push(format_args!(r#"{{"input":{input},"output":{output}{interpolation}}}"#));
        self.channels.push(format_args!(r#"{{"sampler":{sampler},"target":{{"node":{node},"path":"{path}"}}}}"#));
    }
}

/// The keys' bytes, with no change of sign between neighbours. A spline's signs are part of its curve.
fn continuous(track: &Track<Quat>) -> Cow<'_, [u8]> {
    let keys = track.values.as_slice();
    if track.interpolation == Interpolation::CubicSpline || !changes_sign(keys) {
        return cast_slice(keys).into();
    }
    let mut keys = keys.to_vec();
    make_signs_continuous(&mut keys);
    cast_slice(&keys).to_vec().into()
}
