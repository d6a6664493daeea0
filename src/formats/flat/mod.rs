//! A character's skeleton with no containers and no scale, for the formats that have neither.
//!
//! Every joint keeps its model-space position and rotation. What a container or a scale did is baked into them.

mod clip;

use std::collections::HashSet;

use glam::{DAffine3, DQuat, DVec3};

pub(super) use self::clip::FlatTrack;
use super::Conversion;
use super::reduce::{KeyCurve, Node, NodeMotion, parts};
use crate::error::{Error, Result};
use crate::model::{Clip, JointKind, RestPose, Transform};

/// A rotation and a position. Double precision keeps a bone's length steady far from the origin.
#[derive(Clone, Copy, Debug)]
pub(super) struct FlatTransform {
    pub(super) rotation: DQuat,
    pub(super) position: DVec3,
}

impl FlatTransform {
    pub(super) fn within(self, parent: Self) -> Self {
        let undo = parent.rotation.conjugate();
        Self { rotation: undo * self.rotation, position: undo * (self.position - parent.position) }
    }

    /// With the sign of rotation that is nearer to the frame before: some players blend components.
    #[inline]
    pub(super) fn following(self, before: Self) -> Self {
        if self.rotation.dot(before.rotation) < 0.0 { Self { rotation: -self.rotation, ..self } } else { self }
    }
}

#[derive(Debug)]
pub(super) struct FlatJoint {
    /// Its index in the character's skeleton.
    pub(super) node: usize,
    pub(super) name: String,
    /// An index among the flat joints, lower than its own.
    pub(super) parent: Option<usize>,
    /// In model space.
    pub(super) rest: FlatTransform,
}

#[derive(Debug)]
pub(super) struct FlatRig {
    nodes: RestPose,
    /// From the character's model space to the file's.
    to_file: DAffine3,
    pub(super) joints: Vec<FlatJoint>,
}

impl FlatRig {
    /// Keeps the joints of these kinds.
    pub(super) fn new(nodes: &RestPose, kinds: &[JointKind]) -> Result<Self> {
        Self::converted(nodes, kinds, Conversion::NONE)
    }

    pub(super) fn converted(nodes: &RestPose, kinds: &[JointKind], conversion: Conversion) -> Result<Self> {
        let to_file = DAffine3::from_mat4(conversion.matrix());
        let (skeleton, models) = (nodes.skeleton(), model_transforms(to_file, nodes, nodes.locals()));
        let mut joints = Vec::new();
        let mut nearest_kept: Vec<Option<usize>> = Vec::with_capacity(skeleton.len());
        for (node, joint) in skeleton.joints().iter().enumerate() {
            let parent = joint.parent.and_then(|parent| nearest_kept[parent]);
            let kept = kinds.contains(&joint.kind);
            nearest_kept.push(if kept { Some(joints.len()) } else { parent });
            if kept {
                joints.push(FlatJoint { node, name: joint.name.clone(), parent, rest: placement(models[node]) });
            }
        }
        if joints.is_empty() {
            return Err(Error::unsupported("the character has no joints to write"));
        }
        Ok(Self { nodes: nodes.clone(), to_file, joints })
    }

    /// Each joint's rest in its parent's space.
    pub(super) fn rest_locals(&self) -> Vec<FlatTransform> {
        self.locals(&self.joints.iter().map(|joint| joint.rest).collect::<Vec<_>>())
    }

    /// A clip's track for each of these joints.
    pub(super) fn flatten<'a>(&self, clip: &'a Clip) -> Result<Vec<FlatTrack<'a>>> {
        self.nodes.check_accepts(clip.rest(), &format!("clip `{}`", clip.name()))?;
        let nodes = self.joints.iter().map(|joint| (joint.node, joint.parent.map(|parent| self.joints[parent].node)));
        Ok(FlatTrack::of_all(clip, self.to_file, &Vec::from_iter(nodes)))
    }

    /// The same as curves, to be reduced.
    pub(super) fn node_motion(&self, clip: &Clip) -> Result<NodeMotion> {
        let of = |local: FlatTransform| parts(&Transform::new(local.position.as_vec3(), local.rotation.as_quat()));
        let (tracks, frames) = (self.flatten(clip)?, clip.frame_count());
        let nodes = self.joints.iter().zip(self.rest_locals()).zip(tracks).map(|((joint, rest), track)| Node {
            parent: joint.parent,
            joint: joint.node,
            rest: of(rest),
            curves: KeyCurve::of_locals(&Vec::from_iter((0..frames).map(|frame| of(track.at(frame))))),
        });
        let times = (0..frames).map(|frame| frame as f64 / clip.rate()).collect();
        Ok(NodeMotion { nodes: nodes.collect(), times, to_file: self.to_file })
    }

    /// From model space to each joint's parent's.
    fn locals(&self, models: &[FlatTransform]) -> Vec<FlatTransform> {
        let local = |(joint, model): (&FlatJoint, &FlatTransform)| {
            joint.parent.map_or(*model, |parent| model.within(models[parent]))
        };
        self.joints.iter().zip(models).map(local).collect()
    }

    /// The joints' names as `spell` writes them, with a number after any that would repeat.
    pub(super) fn unique_names(&self, spell: impl Fn(&str) -> String) -> Vec<String> {
        let spelt: Vec<String> = self.joints.iter().map(|joint| spell(&joint.name)).collect();
        let wanted: HashSet<&String> = spelt.iter().collect();
        let (mut given, mut numbers) = (HashSet::new(), 2..);
        let unique = spelt.iter().map(|name| match given.insert(name) {
            true => name.clone(),
            false => {
                let mut numbered = numbers.by_ref().map(|number| format!("{name}_{number}"));
                numbered.find(|candidate| !wanted.contains(candidate)).unwrap_or_default()
            }
        });
        unique.collect()
    }
}

fn model_transforms(to_file: DAffine3, nodes: &RestPose, locals: &[Transform]) -> Vec<DAffine3> {
    let mut models: Vec<DAffine3> = Vec::with_capacity(locals.len());
    for (joint, local) in nodes.skeleton().joints().iter().zip(locals) {
        models.push(joint.parent.map_or(to_file, |parent| models[parent]) * matrix(local));
    }
    models
}

fn matrix(local: &Transform) -> DAffine3 {
    let (scale, rotation) = (local.scale.as_dvec3(), local.rotation.as_dquat().normalize());
    DAffine3::from_scale_rotation_translation(scale, rotation, local.translation.as_dvec3())
}

/// A mirror is taken out along X. A joint scaled to nothing has no rotation to find, and gets none.
fn placement(model: DAffine3) -> FlatTransform {
    let rotation = model.to_scale_rotation_translation().1.normalize();
    FlatTransform {
        rotation: if rotation.is_finite() { rotation } else { DQuat::IDENTITY },
        position: model.translation,
    }
}

/// What the writers' tests share.
#[cfg(test)]
pub(super) mod fixtures {
    use glam::{Quat, Vec3};

    use crate::formats::{Asset, Document};
    use crate::model::{Clip, Joint, JointKind, RestPose, Rig, Skeleton, Transform};

    /// All that is awkward at once: scaled and turned containers above and between joints, two roots, an order
    /// that is not depth first, a mirror, uneven scale, and names that could break a file. Every node moves.
    pub(crate) fn awkward() -> (Asset, Clip) {
        let nodes = [
            ("Armature", None, JointKind::Container, Vec3::splat(0.01)),
            ("Upper Arm", Some(0), JointKind::Bone, Vec3::ONE),
            ("prop", Some(0), JointKind::Bone, Vec3::new(1.0, 2.0, 0.5)),
            ("between", Some(1), JointKind::Container, Vec3::splat(2.0)),
            ("a\"b\\\n} {", Some(3), JointKind::Bone, Vec3::new(-1.0, 1.0, 1.0)),
            ("Upper_Arm", Some(2), JointKind::Bone, Vec3::ONE),
            ("2 左", Some(4), JointKind::Bone, Vec3::ONE),
            ("tip", Some(6), JointKind::End, Vec3::ONE),
        ];
        let mut random = fastrand::Rng::with_seed(5);
        let mut vector = || Vec3::from_array([(); 3].map(|()| 2.0 * random.f32() - 1.0));
        let joints = nodes.map(|(name, parent, kind, _)| Joint { name: name.into(), parent, kind });
        let locals = nodes.map(|(.., scale)| Transform {
            translation: vector() * 30.0,
            rotation: Quat::from_scaled_axis(vector()),
            scale,
        });
        let rest = RestPose::new(Skeleton::new(joints.into()).unwrap(), locals.into()).unwrap();
        let spins = nodes.map(|(_, _, kind, _)| if kind == JointKind::End { Vec3::ZERO } else { vector() * 0.2 });
        let frames = (0..61).flat_map(|frame| {
            let mut pose = locals;
            for (local, spin) in pose.iter_mut().zip(spins) {
                local.rotation *= Quat::from_scaled_axis(spin * frame as f32);
            }
            pose[1].translation.x += 3.0 * frame as f32;
            pose
        });
        let clip = Clip::from_frames("a \"clip\"", &rest, 30.0, &frames.collect::<Vec<_>>()).unwrap();
        (Asset::new("hero.glb".as_ref(), Rig::new(rest), Vec::new(), Document::Plain(None)), clip)
    }

    /// Each joint's model-space position in a frame.
    pub(crate) fn positions(clip: &Clip, frame: usize) -> Vec<Vec3> {
        let models = clip.rest().model_matrices(&clip.locals_at(clip.frame_seconds(frame)));
        models.iter().map(|model| model.w_axis.truncate()).collect()
    }
}
