//! VRM Animation: a clip on the humanoid bones alone, in VRM's own space and T-pose.

use glam::{Mat4, Quat, Vec3};
use serde_json::{Map, Value, json};

use super::{GlbWriter, from_model};
use crate::error::{Error, Result};
use crate::formats::{Asset, TPose};
use crate::model::{Clip, Joint, JointTracks, RestPose, Rig, Skeleton, Track, Transform};

const EXTENSION: &str = "VRMC_vrm_animation";

/// The file's nodes are named as VRM names them, and rest with no rotation or scale. A key is then the
/// normalised rotation that players work with, and one that ignores rest rotations is right too.
#[derive(Debug)]
pub(crate) struct VrmaWriter {
    character: Skeleton,
    to_vrm_space: Mat4,
    /// The hips first, and parents before children.
    bones: Vec<Bone>,
    rest: RestPose,
    glb: GlbWriter,
}

#[derive(Debug)]
struct Bone {
    joint: usize,
    /// Undoes the joint's rotation in the T-pose, in VRM's space.
    from_t_pose: Quat,
}

impl VrmaWriter {
    pub(crate) fn new(character: &Asset, t_pose: TPose) -> Result<Self> {
        let TPose { pose, to_vrm_space, mut bones } = t_pose;
        bones.retain(|(name, _)| !name.ends_with("Eye"));
        let named = |name: &str| bones.iter().any(|bone| bone.0 == name);
        if !named("hips") {
            return Err(Error::unsupported("VRMA needs a humanoid, and the character has no hips"));
        }
        // Sorted by the specification's hierarchy, which the character's own need not follow.
        let mut bones: Vec<(&str, usize)> = bones
            .iter()
            .copied()
            .filter(|bone| needed_parent(bone.0).is_none_or(|parent| lineage_is_whole(&parent, &named)))
            .collect();
        bones.sort_by_key(|&(name, joint)| (lineage(name).count(), joint));

        let models: Vec<Mat4> = pose.model_matrices(&[]).into_iter().map(|model| to_vrm_space * model).collect();
        let position = |bone: usize| models[bones[bone].1].w_axis.truncate();
        let (mut joints, mut locals) = (Vec::new(), Vec::new());
        for (bone, &(name, _)) in bones.iter().enumerate() {
            let parent = lineage(name).skip(1).find_map(|above| bones.iter().position(|bone| bone.0 == above));
            joints.push(Joint::new(name, parent));
            locals.push(Transform::new(position(bone) - parent.map_or(Vec3::ZERO, position), Quat::IDENTITY));
        }
        let rest = RestPose::new(Skeleton::new(joints)?, locals)?;

        let mut draft = from_model::character(&Rig::new(rest.clone()), None)?;
        let map: Map<String, Value> =
            bones.iter().enumerate().map(|(node, bone)| (bone.0.into(), json!({"node": node}))).collect();
        draft.push("extensionsUsed", EXTENSION.into());
        draft
            .json
            .insert("extensions".into(), json!({EXTENSION: {"specVersion": "1.0", "humanoid": {"humanBones": map}}}));
        let bone = |&(_, joint): &(&str, usize)| Bone { joint, from_t_pose: rotation_of(models[joint]).inverse() };
        Ok(Self {
            character: character.rig.skeleton().clone(),
            to_vrm_space,
            bones: bones.iter().map(bone).collect(),
            glb: GlbWriter::from_draft(draft, rest.clone()),
            rest,
        })
    }

    /// Goes through model space, so that what moves above or between the bones reaches them.
    pub(crate) fn encode(&self, clip: &Clip) -> Result<Vec<u8>> {
        if let Some(difference) = self.character.difference_from(clip.rest().skeleton()) {
            return Err(Error::mismatch(format!(
                "clip `{}` is not on the character's skeleton: {difference}",
                clip.name
            )));
        }
        let frames = clip.frame_count();
        let mut rotations: Vec<Vec<Quat>> = self.bones.iter().map(|_| Vec::with_capacity(frames)).collect();
        let mut travel = Vec::with_capacity(frames);
        let mut turns = vec![Quat::IDENTITY; self.bones.len()];
        for frame in 0..frames {
            let models = clip.rest().model_matrices(&clip.locals_at(clip.frame_seconds(frame)));
            travel.push((self.to_vrm_space * models[self.bones[0].joint]).w_axis.truncate());
            for (index, (bone, keys)) in self.bones.iter().zip(&mut rotations).enumerate() {
                turns[index] = rotation_of(self.to_vrm_space * models[bone.joint]) * bone.from_t_pose;
                let above = self.rest.skeleton().parent(index).map_or(Quat::IDENTITY, |parent| turns[parent]);
                keys.push((above.inverse() * turns[index]).normalize());
            }
        }
        let turning = |keys| JointTracks { rotation: Some(Track::even(clip.rate(), keys)), ..JointTracks::default() };
        let mut tracks: Vec<JointTracks> = rotations.into_iter().map(turning).collect();
        tracks[0].translation = Some(Track::even(clip.rate(), travel));
        let mut normalised = Clip::new(clip.name(), self.rest.clone(), tracks)?;
        normalised.events = clip.events.clone();
        self.glb.encode(&[normalised])
    }
}

fn rotation_of(model: Mat4) -> Quat {
    Transform::from_matrix(model).rotation
}

/// A bone's name, then those above it in a VRM humanoid that has every bone.
fn lineage(name: &str) -> impl Iterator<Item = String> {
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

fn lineage_is_whole(name: &str, named: &impl Fn(&str) -> bool) -> bool {
    named(name) && needed_parent(name).is_none_or(|parent| lineage_is_whole(&parent, named))
}
