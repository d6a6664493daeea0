//! A clip's curves as glTF channels: the weights of morph targets, or a VRMA's expressions and gaze.

use std::borrow::Cow;
use std::collections::HashMap;

use glam::{EulerRot, Quat, Vec3};
use serde_json::{Value, json};

use super::super::accessor::FLOAT;
use super::super::schema::Shape;
use super::animation::{OutputAccessor, OutputAnimation, OutputChannel};
use super::draft::Draft;
use crate::error::{Error, Result};
use crate::formats::appearance::Appearance;
use crate::formats::spool::KeyBytes;
use crate::formats::{Asset, Document};
use crate::math::make_signs_continuous;
use crate::model::{Clip, Curve, Expression, Interpolation, MorphedMesh};

const WEIGHTS: &str = "weights";

/// What curves drive on one node.
#[derive(Clone, Debug)]
pub(super) enum Driven {
    Morphs(MorphedMesh),
    Expression(String),
    LookAt,
}

type Curves<'a> = HashMap<&'a str, Cow<'a, [f32]>>;

impl Driven {
    /// Its channel's path, and its keys. `None` if no curve drives it.
    fn keys(&self, curves: &Curves, frames: usize) -> Option<(&'static str, Shape, Vec<f32>)> {
        match self {
            Self::Morphs(mesh) => {
                let own: Vec<_> = mesh.morphs.iter().map(|(name, usual)| (curves.get(&**name), *usual)).collect();
                let row =
                    |frame: usize| own.iter().map(move |(curve, usual)| curve.map_or(*usual, |curve| curve[frame]));
                let is_driven = own.iter().any(|morph| morph.0.is_some());
                is_driven.then(|| (WEIGHTS, Shape::Scalar, (0..frames).flat_map(row).collect()))
            }
            Self::Expression(name) => {
                let keys = curves.get(&**name)?.iter().flat_map(|weight| [weight.clamp(0.0, 1.0), 0.0, 0.0]);
                Some(("translation", Shape::Vec3, keys.collect()))
            }
            Self::LookAt => {
                let radians = |axis: usize, frame: usize| {
                    curves.get(Curve::LOOK_AT[axis]).map_or(0.0, |degrees| degrees[frame].to_radians())
                };
                let key = |frame| Quat::from_euler(EulerRot::YXZ, radians(0, frame), -radians(1, frame), 0.0);
                let mut keys: Vec<Quat> = (0..frames).map(key).collect();
                make_signs_continuous(&mut keys);
                Some(("rotation", Shape::Vec4, bytemuck::cast_slice(&keys).to_vec()))
            }
        }
    }
}

impl OutputAnimation {
    /// Adds the clip's curves. The nodes of `driven` are numbered on from the joints'.
    pub(super) fn with_face<'a>(
        mut self,
        keys: KeyBytes<'a>,
        clip: &Clip,
        driven: &[Driven],
    ) -> Result<(Self, KeyBytes<'a>)> {
        if clip.tracked_curves().is_empty() {
            return Ok((self, keys));
        }
        let (curves, frames, joints): (Curves, _, _) =
            (clip.curves().collect(), clip.frame_count(), clip.tracks().len());
        let channels = driven.iter().zip(joints..).filter_map(|(node, at)| Some((at, node.keys(&curves, frames)?)));
        let (mut bytes, mut input) = (Vec::new(), None);
        for (joint, (path, shape, values)) in channels {
            let mut add = |numbers: &[f32], shape: Shape, bounds: Option<[f32; 2]>| {
                bytes.extend_from_slice(bytemuck::cast_slice(numbers));
                self.accessors.push(OutputAccessor { bytes: size_of_val(numbers), shape, bounds });
                self.accessors.len() as u32 - 1
            };
            let input = *input.get_or_insert_with(|| {
                let times: Vec<f32> = (0..frames).map(|frame| clip.frame_seconds(frame) as f32).collect();
                add(&times, Shape::Scalar, Some([0.0, times[frames - 1]]))
            });
            let accessors = [input, add(&values, shape, None)];
            self.channels.push(OutputChannel { joint, path, interpolation: Interpolation::Linear, accessors });
        }
        if self.channels.is_empty() {
            let cause =
                format!("clip `{}` has only curves, and none names a morph target of the character", clip.name());
            return Err(Error::mismatch(cause));
        }
        Ok((self, KeyBytes::Held(keys.into_blocks()?.into_iter().chain([bytes.into()]).collect())))
    }

    pub(super) fn has_weights(&self) -> bool {
        self.channels.iter().any(|channel| channel.path == WEIGHTS)
    }
}

impl Draft {
    fn node_count(&self) -> usize {
        self.json.get("nodes").and_then(Value::as_array).map_or(0, Vec::len)
    }

    fn push_root(&mut self, name: &str) -> usize {
        let node = self.push("nodes", json!({"name": name}));
        self.json["scenes"][0]["nodes"].as_array_mut().into_iter().for_each(|roots| roots.push(node.into()));
        node
    }

    /// For a glTF character that is written whole.
    pub(super) fn drive_own_morphs(mut self, character: &Asset, nodes: &[usize]) -> Self {
        self.driven = nodes.iter().copied().zip(character.face.meshes.iter().cloned().map(Driven::Morphs)).collect();
        self
    }

    /// For a character whose last nodes are these meshes.
    pub(super) fn drive_morphs_of(mut self, character: &Asset, appearance: &Appearance) -> Self {
        let first = self.node_count().saturating_sub(appearance.meshes.len());
        let meshes =
            appearance.meshes.iter().map(|it| MorphedMesh { name: it.name.clone(), morphs: it.morphs.clone() });
        self.driven = (first..).zip(meshes.map(Driven::Morphs)).collect();
        let is_drawn =
            |own: &&MorphedMesh| appearance.meshes.iter().any(|it| it.name == own.name && !it.morphs.is_empty());
        let lost: Vec<&str> = character.face.meshes.iter().filter(|own| !is_drawn(own)).map(|own| &*own.name).collect();
        self.notes.extend((!lost.is_empty()).then(|| {
            let names = crate::formats::left_out::listed(lost);
            format!("in the character, the morph targets of {names} are left out, and any curves that drive them")
        }));
        self
    }

    /// glTF animates weights only on a node that has a mesh. So each morphed mesh is stood in for by triangles of no
    /// size, with its names and its count of primitives, by which players bind a clip to the real one.
    pub(super) fn with_stub_meshes(mut self, character: &Asset) -> Self {
        let mut zeros = self.accessor(&[0.0_f32; 9], FLOAT, Shape::Vec3, Some(34962));
        (zeros["min"], zeros["max"]) = (json!(Vec3::ZERO), json!(Vec3::ZERO));
        let zeros = self.push("accessors", zeros);
        for (at, mesh) in character.face.meshes.iter().enumerate() {
            let (node, name, primitives) = match &character.document {
                Document::Gltf(document) => {
                    let node = document.morphed_nodes[at];
                    let own = document.root.nodes[node].mesh.and_then(|mesh| document.root.meshes.get(mesh));
                    (node, own.and_then(|own| own.name.as_str()), own.map_or(1, |own| own.primitives.len()))
                }
                _ => (character.rig.skeleton().find(&mesh.name).unwrap_or_else(|| self.push_root(&mesh.name)), None, 1),
            };
            let (names, weights): (Vec<&str>, Vec<f32>) = mesh.morphs.iter().map(|it| (&*it.0, it.1)).unzip();
            let positions = json!({"POSITION": zeros});
            let primitive = json!({"attributes": positions, "targets": vec![&positions; names.len()]});
            let mut stub = json!({"primitives": vec![primitive; primitives], "weights": weights, "extras": {"targetNames": names}});
            name.into_iter().for_each(|name| stub["name"] = name.into());
            let stub = self.push("meshes", stub);
            self.json["nodes"][node]["mesh"] = stub.into();
            self.driven.push((node, Driven::Morphs(mesh.clone())));
        }
        self
    }

    /// Gives a VRMA a node for each of the clip's expressions, and one for its gaze. `extension` is its key.
    pub(super) fn with_expressions(mut self, extension: &str, clip: &Clip) -> Self {
        let names = || clip.tracked_curves().iter().map(|curve| curve.name.as_str());
        // Players work out the presets for looking from the gaze.
        for name in names().filter(|name| !Curve::LOOK_AT.contains(name) && !Expression::PRESETS[1].contains(name)) {
            let (node, group) = (self.push_root(name), Expression::group_of(name).map_or("custom", |_| "preset"));
            self.json["extensions"][extension]["expressions"][group][name] = json!({"node": node});
            self.driven.push((node, Driven::Expression(name.to_owned())));
        }
        if names().any(|name| Curve::LOOK_AT.contains(&name)) {
            let node = self.push_root("lookAt");
            self.json["extensions"][extension]["lookAt"] = json!({"node": node});
            self.driven.push((node, Driven::LookAt));
        }
        self
    }
}
