//! VRM Animation: a clip on the humanoid bones alone, in VRM's own space and T-pose.

use glam::{DAffine3, Mat4};
use serde_json::{Map, Value, json};

use super::draft::Draft;
use super::{GlbWriter, from_model, reduced};
use crate::error::{Error, Result};
use crate::formats::flat::FlatTrack;
use crate::formats::reduce::{ErrorBound, Reduction};
use crate::formats::{Asset, TPose};
use crate::model::{Clip, Joint, JointTracks, RestPose, Rig, Skeleton, Track, Transform};

const EXTENSION: &str = "VRMC_vrm_animation";

/// The file has a node for each humanoid bone and no other, since players read no other's keys.
/// Nodes keep the character's names and axes, with every scale folded into the offsets.
#[derive(Debug)]
pub(crate) struct VrmaWriter {
    character: Skeleton,
    to_vrm_space: Mat4,
    /// The character's joint for each node, the hips first.
    joints: Vec<usize>,
    rest: RestPose,
    extension: Value,
    /// For the clips that have no face.
    glb: GlbWriter,
}

impl VrmaWriter {
    pub(crate) fn new(character: &Asset, t_pose: TPose) -> Result<Self> {
        let TPose { pose, to_vrm_space, bones: offered } = t_pose;
        let offers = |name: &str| offered.iter().any(|bone| bone.0 == name);
        if !offers("hips") {
            return Err(Error::unsupported("VRMA needs a humanoid, and the character has no hips"));
        }
        // Players drive the eyes and the jaw themselves.
        let allowed = |name: &str| {
            let mut needed = std::iter::successors(needed_parent(name), |name| needed_parent(name));
            !name.ends_with("Eye") && name != "jaw" && needed.all(|name| offers(&name))
        };
        let mut bones: Vec<(&str, usize)> =
            offered.iter().map(|(name, joint)| (name.as_str(), *joint)).filter(|bone| allowed(bone.0)).collect();
        // The hierarchy is the specification's, which the character's own need not follow.
        bones.sort_by_key(|&(name, joint)| (with_ancestors(name).count(), joint));

        let models = pose.model_matrices(&[]);
        let placed = |bone: usize| Transform::from_matrix(to_vrm_space * models[bones[bone].1]);
        let (mut nodes, mut locals) = (Vec::new(), Vec::new());
        for (bone, &(name, joint)) in bones.iter().enumerate() {
            let parent = with_ancestors(name).skip(1).find_map(|above| bones.iter().position(|bone| bone.0 == above));
            let (own, above) = (placed(bone), parent.map_or(Transform::IDENTITY, placed));
            let into_parent = above.rotation.inverse();
            nodes.push(Joint::new(pose.skeleton().name(joint), parent));
            locals
                .push(Transform::new(into_parent * (own.translation - above.translation), into_parent * own.rotation));
        }
        let rest = RestPose::new(Skeleton::new(nodes)?, locals)?;

        let map: Map<String, Value> =
            bones.iter().enumerate().map(|(node, bone)| (bone.0.into(), json!({"node": node}))).collect();
        let extension = json!({"specVersion": "1.0", "humanoid": {"humanBones": map}});
        Ok(Self {
            character: character.rig.skeleton().clone(),
            to_vrm_space,
            joints: bones.iter().map(|bone| bone.1).collect(),
            glb: GlbWriter::from_draft(draft(&rest, &extension)?, rest.clone()),
            extension,
            rest,
        })
    }

    pub(crate) fn encode(&self, clip: &Clip) -> Result<Vec<u8>> {
        self.write(self.on_bones(clip)?)
    }

    fn write(&self, on_bones: Clip) -> Result<Vec<u8>> {
        if on_bones.tracked_curves().is_empty() {
            return self.glb.encode(&[on_bones]);
        }
        let draft = draft(&self.rest, &self.extension)?.with_expressions(EXTENSION, &on_bones);
        GlbWriter::from_draft(draft, self.rest.clone()).encode(&[on_bones])
    }

    /// Every bone keeps its track, since a player leaves one that has none as it finds it.
    pub(in crate::formats) fn encode_reduced(
        &self,
        clip: &Clip,
        bound: &ErrorBound,
    ) -> Result<(Option<Reduction>, Vec<u8>)> {
        let mut on_bones = self.on_bones(clip)?;
        let mut motion = reduced::node_motion(&on_bones, &self.rest);
        motion.to_file = DAffine3::from_mat4(self.to_vrm_space.as_dmat4());
        motion.nodes.iter_mut().for_each(|node| node.joint = self.joints[node.joint]);
        let reduction = bound.reduce(motion, &reduced::Floats);
        if let Some(reduction) = &reduction {
            on_bones = on_bones.with_tracks(self.rest.clone(), reduced::tracks(reduction, Some(on_bones.tracks())))?;
        }
        Ok((reduction, self.write(on_bones)?))
    }

    /// What moves above or between the bones reaches them.
    fn on_bones(&self, clip: &Clip) -> Result<Clip> {
        clip.check_is_on(&self.character)?;
        let frames = clip.frame_count();
        let parent = |node: usize| self.rest.skeleton().parent(node).map(|parent| self.joints[parent]);
        let bones: Vec<_> = self.joints.iter().enumerate().map(|(node, &joint)| (joint, parent(node))).collect();
        let flat = FlatTrack::of_all(clip, DAffine3::from_mat4(self.to_vrm_space.as_dmat4()), &bones);
        let turning = |flat: &FlatTrack| JointTracks {
            rotation: Some(Track::even(clip.rate(), (0..frames).map(|frame| flat.rotations.at(frame)).collect())),
            ..JointTracks::default()
        };
        let mut tracks: Vec<JointTracks> = flat.iter().map(turning).collect();
        let travel = (0..frames).map(|frame| flat[0].position(frame).as_vec3());
        tracks[0].translation = Some(Track::even(clip.rate(), travel.collect()));
        for (tracks, &joint) in tracks.iter_mut().zip(&self.joints) {
            if clip.is_layer && clip.tracks()[joint] == JointTracks::default() {
                *tracks = JointTracks::default();
            }
        }
        let curves = clip.tracked_curves().to_vec();
        let mut on_bones = Clip::new(clip.name(), self.rest.clone(), tracks)?.with_tracked_curves(curves)?;
        on_bones.events = clip.events.clone();
        Ok(on_bones)
    }
}

fn draft(rest: &RestPose, extension: &Value) -> Result<Draft> {
    let mut draft = from_model::character(&Rig::new(rest.clone()), None)?;
    draft.push("extensionsUsed", EXTENSION.into());
    draft.json.insert("extensions".into(), json!({EXTENSION: extension}));
    Ok(draft)
}

/// A bone's name, then those above it in a VRM humanoid that has every bone.
fn with_ancestors(name: &str) -> impl Iterator<Item = String> {
    std::iter::successors(Some(name.to_owned()), |name| parent_name(name))
}

fn parent_name(name: &str) -> Option<String> {
    const TRUNK: [&str; 7] = ["hips", "spine", "chest", "upperChest", "neck", "head", "jaw"];
    const LEG: [&str; 4] = ["UpperLeg", "LowerLeg", "Foot", "Toes"];
    const ARM: [&str; 4] = ["Shoulder", "UpperArm", "LowerArm", "Hand"];
    const THUMB: [&str; 3] = ["Metacarpal", "Proximal", "Distal"];
    const FINGER: [&str; 3] = ["Proximal", "Intermediate", "Distal"];
    let before =
        |chain: &[&str]| chain.windows(2).find_map(|pair| Some(format!("{}{}", name.strip_suffix(pair[1])?, pair[0])));
    let Some(side) = ["left", "right"].into_iter().find(|side| name.starts_with(side)) else {
        return (name != "hips").then(|| before(&TRUNK).unwrap_or_else(|| "hips".into()));
    };
    let digit = if name.contains("Thumb") { THUMB } else { FINGER };
    Some(before(&LEG).or_else(|| before(&ARM)).or_else(|| before(&digit)).unwrap_or_else(|| {
        match &name[side.len()..] {
            "UpperLeg" => "hips".into(),
            "Shoulder" => "upperChest".into(),
            _ => format!("{side}Hand"),
        }
    }))
}

/// The bone that this one may not be without: a finger joint's parent, or the upper chest's.
fn needed_parent(name: &str) -> Option<String> {
    let needs = name == "upperChest" || ["Proximal", "Intermediate", "Distal"].iter().any(|end| name.ends_with(end));
    parent_name(name).filter(|_| needs)
}
