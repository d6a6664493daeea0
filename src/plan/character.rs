//! The target, understood and standing on the stage.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::{Quat, Vec3};

use super::IkRig;
use crate::error::{Error, Result};
use crate::formats::{Asset, Document};
use crate::limits::Limits;
use crate::model::{Clip, InheritedScale, JointKind, RestPose, Rigid, RigidPose, Skeleton, SkinnedMesh, Transform};
use crate::rig::{
    Body, Figure, Joined, RestOrigin, Stance, bind_pose, find_strays, infer_rest, pose_by_name, sole_height,
    stands_on_floor,
};
use crate::settings::TargetRest;

/// How many frames of a target's own clip are looked at, to check its rest pose or to infer one.
const SAMPLED_POSES: usize = 48;

#[derive(Clone, Debug)]
pub(crate) struct Character {
    /// Where the file's joints hang loose. All else here is then on the joined hierarchy.
    pub(crate) joined: Option<Arc<Joined>>,
    pub(crate) nodes: RestPose,
    /// The body, or why the rig is no humanoid.
    pub(crate) body: Result<Body, String>,
    pub(crate) is_stated: bool,
    pub(crate) origin: RestOrigin,
    /// The chosen rest in the file's own terms.
    pub(crate) locals: Vec<Transform>,
    pub(crate) scales: Vec<InheritedScale>,
    /// Up and facing in the file's model space.
    pub(crate) stance: Stance,
    /// The chosen rest on the stage.
    pub(crate) rest: RigidPose,
    /// Joints that lie on a limb which does not carry them, each with the limb's joint.
    pub(super) strays: Vec<(usize, usize)>,
    pub(crate) doubts: Vec<String>,
}

impl Character {
    /// From the file alone.
    pub(crate) fn of(asset: &Asset) -> Result<Self> {
        Self::new(asset, Joined::of(&asset.rig), None, None, &Limits::default())
    }

    pub(super) fn new(
        asset: &Asset,
        joined: Option<Joined>,
        choice: Option<&TargetRest>,
        ik_rig: Option<&IkRig>,
        limits: &Limits,
    ) -> Result<Self> {
        let rig = Joined::rig_or(joined.as_ref(), &asset.rig);
        let stated = ik_rig.map(|ik_rig| ik_rig.stated_on(rig));
        let rig = stated.as_ref().unwrap_or(rig);
        let skeleton = rig.skeleton();
        let nodes = RigidPose::from_transforms(skeleton, rig.nodes.locals());
        let moving = own_poses(asset, joined.as_ref());
        let poses = moving.as_deref().unwrap_or(std::slice::from_ref(&nodes));
        let figure = Figure::at_rest(rig).unwrap_or_else(|| Figure::in_poses(rig, poses));
        let mut figure = moving.as_ref().and_then(|poses| figure.untwisted(rig, poses)).unwrap_or(figure);
        let body = figure.body.as_ref().ok();
        let (origin, pose) = match (choice, figure.rest.take(), body) {
            (Some(TargetRest::Bind), ..) => {
                let missing = || Error::settings("--target-rest bind needs a skin, and this file has none");
                (RestOrigin::Bind, bind_pose(rig, &nodes, body).ok_or_else(missing)?)
            }
            (Some(TargetRest::File(file)), ..) => {
                (RestOrigin::File(file.clone()), RestFile::load(file, limits)?.pose_of(skeleton, body, &nodes)?)
            }
            (None, Some(rest), _) => rest,
            (None, None, Some(body)) => {
                let up = crate::math::nearest_axis(poses.iter().map(|pose| body.trunk(pose)).sum());
                figure
                    .doubts
                    .push("it holds no rest pose, so one was inferred; --target-rest FILE states one".to_owned());
                let (origin, pose) = infer_rest(skeleton, body, &nodes, poses, up);
                let upright =
                    Stance::STAGE.tipped_to(if rig.states_axes { Vec3::Y } else { up }).to_stage().conjugate();
                let mut turned = nodes.clone();
                turned.locals[body.pelvis..].copy_from_slice(&pose.locals[body.pelvis..]);
                turned.place(skeleton, body.pelvis, Rigid::new(upright, Vec3::ZERO) * pose.models[body.pelvis]);
                (origin, turned)
            }
            (Some(TargetRest::Nodes), ..) | (None, None, None) => (RestOrigin::Nodes, nodes.clone()),
        };
        if choice.is_some() && body.is_some_and(|body| !crate::rig::is_restful(body, &pose)) {
            figure.doubts.push(
                "the pose that --target-rest names is not upright and symmetric, so results will lean as it does"
                    .to_owned(),
            );
        }
        let stance = body.map_or(Stance::STAGE, |body| Stance::of(body, &pose).squared());
        let locals =
            if pose == nodes { rig.nodes.locals().to_vec() } else { pose.to_transforms(skeleton, rig.nodes.locals()) };
        figure.doubts.extend(joined.as_ref().and_then(Joined::note));
        Ok(Self {
            strays: body.map(|body| find_strays(rig, body, &pose)).unwrap_or_default(),
            nodes: rig.nodes.clone(),
            scales: InheritedScale::of_all(skeleton, &locals),
            rest: RigidPose::from_transforms(skeleton, &locals)
                .moved(skeleton, Rigid::new(stance.to_stage(), Vec3::ZERO)),
            body: figure.body,
            is_stated: figure.is_stated,
            origin,
            locals,
            stance,
            doubts: figure.doubts,
            joined: joined.map(Arc::new),
        })
    }

    /// The joint that one of the file's is.
    pub(crate) fn joint_of(&self, file_joint: usize) -> usize {
        self.joined.as_ref().map_or(file_joint, |joined| joined.to_file.origin(file_joint))
    }

    /// Its file's skinned surface, if there is one.
    pub(crate) fn mesh(&self, asset: &Asset, limits: &Limits) -> Result<Option<Arc<SkinnedMesh>>> {
        let mut mesh = asset.mesh(limits)?;
        if let (Some(mesh), Some(_)) = (&mut mesh, &self.joined) {
            Arc::make_mut(mesh).bones.iter_mut().for_each(|bone| bone.joint = self.joint_of(bone.joint));
        }
        Ok(mesh)
    }

    pub(crate) fn skeleton(&self) -> &Skeleton {
        self.nodes.skeleton()
    }

    /// From the file's model space to the stage.
    pub(crate) fn to_stage(&self) -> Quat {
        self.stance.to_stage()
    }

    /// The height of the floor on the stage: zero, or the soles' if the rest stands elsewhere.
    pub(crate) fn floor_height(&self) -> f32 {
        match &self.body {
            Ok(body) if !stands_on_floor(body, &self.rest) => sole_height(body, &self.rest),
            _ => 0.0,
        }
    }

    /// The topmost joint above another, which game engines take root motion from.
    pub(crate) fn root_above(&self, joint: usize) -> Option<usize> {
        self.skeleton().lineage(joint).skip(1).filter(|&above| self.skeleton().kind(above) == JointKind::Bone).last()
    }
}

/// Evenly spread poses of a file's first clip.
fn own_poses(asset: &Asset, joined: Option<&Joined>) -> Option<Vec<RigidPose>> {
    let clip = asset.clips.first()?;
    let count = clip.frame_count().min(SAMPLED_POSES);
    let at = |index: usize| clip.locals_at(clip.duration_seconds() * (index as f64 + 0.5) / count as f64);
    let pose = |index: usize| match joined {
        Some(joined) => RigidPose::from_transforms(joined.rig.skeleton(), &joined.from_file.pose(&at(index))),
        None => RigidPose::from_transforms(asset.rig.skeleton(), &at(index)),
    };
    Some((0..count).map(pose).collect())
}

/// A file that is read for one pose, on the hierarchy that its body has. Only its first clip is kept.
pub(super) fn load_joined(path: &Path, limits: &Limits) -> Result<Asset> {
    let asset = Asset::load_within(path, limits)?;
    let Some(joined) = Joined::of(&asset.rig) else { return Ok(asset) };
    let clips = asset.clips.iter().take(1).map(|clip| joined.clip(clip, limits)).collect::<Result<Vec<Clip>>>();
    Ok(Asset::new(path, joined.rig, clips.map_err(|error| error.in_file(path))?, Document::Plain(None)))
}

/// A file that the user names for its pose.
#[derive(Clone, Debug)]
pub(crate) struct RestFile {
    pub(crate) path: PathBuf,
    pub(crate) skeleton: Skeleton,
    pub(crate) pose: RigidPose,
}

impl RestFile {
    pub(crate) fn load(path: &Path, limits: &Limits) -> Result<Self> {
        Ok(Self::of(&load_joined(path, limits)?))
    }

    /// A clip of one frame is a pose saved on purpose. Otherwise the file's own rest, or failing that its first frame.
    pub(crate) fn of(asset: &Asset) -> Self {
        let skeleton = asset.rig.skeleton();
        let first_frame = asset
            .clips
            .first()
            .map(|clip| (clip.frame_count(), RigidPose::from_transforms(skeleton, &clip.locals_at(0.0))));
        let figure = Figure::at_rest(&asset.rig).map(|figure| {
            own_poses(asset, None).and_then(|poses| figure.untwisted(&asset.rig, &poses)).unwrap_or(figure)
        });
        let pose = match (first_frame, figure.and_then(|figure| figure.rest)) {
            (Some((1, frame)), _) if asset.clips.len() == 1 => frame,
            (_, Some((_, rest))) => rest,
            (Some((_, frame)), None) if !asset.rig.states_axes => frame,
            _ => RigidPose::from_transforms(skeleton, asset.rig.nodes.locals()),
        };
        Self { path: asset.path.clone(), skeleton: skeleton.clone(), pose }
    }

    /// Another skeleton with the same joints, in this pose.
    pub(crate) fn pose_of(&self, skeleton: &Skeleton, body: Option<&Body>, base: &RigidPose) -> Result<RigidPose> {
        pose_by_name(skeleton, body, base, (&self.path, &self.skeleton, &self.pose))
    }
}
