//! Blend shapes: whose they are, and their weights in a take.

use ufbx::{AnimStack, BlendChannel, ElementType, Node, Scene};

use super::character::{FbxCharacter, index, name};
use crate::error::Result;
use crate::limits::{Limits, MORPH_BYTES};
use crate::model::{Curve, FaceRig, MorphedMesh, Track};

/// A channel's name and default weight.
pub(super) fn morph(channel: &BlendChannel) -> (String, f32) {
    // Maya calls a channel after its deformer and its shape.
    let own_name = channel.element.name.rsplit('.').next().filter(|last| last.len() > 3);
    let weight = Some(channel.weight as f32).filter(|weight| weight.is_finite()).unwrap_or(0.0);
    (own_name.unwrap_or(&channel.element.name).to_owned(), weight)
}

/// The channels of a node's mesh.
pub(super) fn channels(node: &Node) -> impl Iterator<Item = &BlendChannel> {
    node.mesh.iter().flat_map(|mesh| &mesh.blend_deformers).flat_map(|deformer| &deformer.channels)
}

/// The faces of a file's characters.
pub(super) struct FbxFaces {
    pub(super) rigs: Vec<FaceRig>,
    /// The character of each of the scene's channels. What belongs to none of them is the first's.
    owners: Vec<usize>,
}

impl FbxFaces {
    pub(super) fn new(scene: &Scene, characters: &[FbxCharacter], limits: &Limits) -> Result<Self> {
        let rigs = vec![FaceRig::default(); characters.len()];
        let (mut faces, mut bytes) = (Self { rigs, owners: vec![0; scene.blend_channels.len()] }, 0);
        for node in scene.nodes.iter().filter(|node| channels(node).next().is_some()) {
            bytes += channels(node).map(|channel| (MORPH_BYTES + channel.element.name.len()) as u64).sum::<u64>();
            limits.check_unpacked_bytes(bytes)?;
            let skins = node.mesh.iter().flat_map(|mesh| &mesh.skin_deformers);
            let bones = skins.flat_map(|skin| &skin.clusters).filter_map(|cluster| cluster.bone_node.as_deref());
            let mut followed = bones.chain(std::iter::successors(Some(&**node), |node| node.parent.as_deref()));
            let owner = followed.find_map(|bone| characters.iter().position(|each| each.is_bone[index(bone)]));
            let owner = owner.unwrap_or(0);
            channels(node).for_each(|channel| faces.owners[channel.element.typed_id as usize] = owner);
            faces.rigs[owner]
                .meshes
                .push(MorphedMesh { name: name(node), morphs: channels(node).map(morph).collect() });
        }
        Ok(faces)
    }

    /// A character's channels that a take keys to anything but zero, each once.
    pub(super) fn keyed<'a>(&self, scene: &'a Scene, take: &AnimStack, character: usize) -> Vec<&'a BlendChannel> {
        let mut keyed: Vec<usize> = keys(take).map(|(channel, _)| channel).collect();
        keyed.retain(|&channel| self.owners[channel] == character);
        keyed.sort_unstable();
        keyed.dedup();
        keyed.into_iter().map(|channel| &scene.blend_channels[channel]).collect()
    }
}

/// The keys of each curve that gives a channel any weight, with that channel.
fn keys(take: &AnimStack) -> impl Iterator<Item = (usize, &[ufbx::Keyframe])> {
    let props = take.layers.iter().flat_map(|layer| layer.anim_props.iter());
    props.filter(|prop| prop.element.type_ == ElementType::BlendChannel).flat_map(|prop| {
        let curves = prop.anim_value.curves.iter().flatten().map(|curve| &*curve.keyframes);
        curves.filter(|keys| keys.iter().any(|key| key.value != 0.0)).map(|keys| (prop.element.typed_id as usize, keys))
    })
}

/// The time of every key of those curves.
pub(super) fn key_seconds(take: &AnimStack) -> impl Iterator<Item = f64> {
    keys(take).flat_map(|(_, keys)| keys).map(|key| key.time)
}

/// The take's stated first and last second, or its weights' where it states none. `None` if it gives no weight.
pub(super) fn span(take: &AnimStack) -> Option<[f64; 2]> {
    let keyed = key_seconds(take).map(|time| [time; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])?;
    Some(if take.time_end > take.time_begin { [take.time_begin, take.time_end] } else { keyed })
}

/// The channels' weights at these times, and the names of those whose namesake in an earlier mesh differs.
pub(super) fn bake(
    take: &AnimStack,
    channels: &[&BlendChannel],
    times: &[f64],
    rate: f64,
) -> (Vec<Curve>, Vec<String>) {
    let curve = |channel: &&BlendChannel| {
        let weights = times.iter().map(|&seconds| channel.evaluate_blend_weight(&take.anim, seconds) as f32);
        Curve { name: morph(channel).0, track: Track::even(rate, weights.collect()) }
    };
    let curves: Vec<Curve> = channels.iter().map(curve).collect();
    let mut first = std::collections::HashMap::new();
    let differing = curves.iter().filter(|curve| **first.entry(&curve.name).or_insert(&curve.track) != curve.track);
    let differing = differing.map(|curve| curve.name.clone()).collect();
    (curves, differing)
}
