//! The target, understood and standing on the stage.

use std::path::{Path, PathBuf};

use glam::{Quat, Vec3};

use super::IkRig;
use crate::error::{Error, Result};
use crate::formats::Asset;
use crate::limits::Limits;
use crate::model::{InheritedScale, JointKind, RestPose, Rigid, RigidPose, Skeleton, Transform};
use crate::rig::{Body, Figure, RestOrigin, Stance, bind_pose, infer_rest, pose_by_name, sole_height, stands_on_floor};
use crate::settings::TargetRest;

/// How many frames of a target's own clip are looked at when it has no rest pose.
const SAMPLED_POSES: usize = 48;

#[derive(Clone, Debug)]
pub(crate) struct Character {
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
    pub(crate) doubts: Vec<String>,
}

impl Character {
    pub(crate) fn new(
        asset: &Asset,
        choice: Option<&TargetRest>,
        ik_rig: Option<&IkRig>,
        limits: &Limits,
    ) -> Result<Self> {
        let stated = ik_rig.map(|ik_rig| ik_rig.stated_on(&asset.rig));
        let rig = stated.as_ref().unwrap_or(&asset.rig);
        let skeleton = rig.skeleton();
        let nodes = RigidPose::from_transforms(skeleton, rig.nodes.locals());
        let poses = || own_poses(asset).unwrap_or_else(|| vec![nodes.clone()]);
        let mut figure = Figure::at_rest(rig).unwrap_or_else(|| Figure::in_poses(rig, &poses()));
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
                let poses = poses();
                let up = crate::math::nearest_axis(poses.iter().map(|pose| body.trunk(pose)).sum());
                figure
                    .doubts
                    .push("it holds no rest pose, so one was inferred; --target-rest FILE states one".to_owned());
                let (origin, pose) = infer_rest(skeleton, body, &nodes, &poses, up);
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
        let locals = if origin == RestOrigin::Nodes {
            rig.nodes.locals().to_vec()
        } else {
            pose.to_transforms(skeleton, rig.nodes.locals())
        };
        Ok(Self {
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
        })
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
fn own_poses(asset: &Asset) -> Option<Vec<RigidPose>> {
    let clip = asset.clips.first()?;
    let count = clip.frame_count().min(SAMPLED_POSES);
    let at = |index: usize| clip.locals_at(clip.duration_seconds() * (index as f64 + 0.5) / count as f64);
    Some((0..count).map(|index| RigidPose::from_transforms(asset.rig.skeleton(), &at(index))).collect())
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
        Ok(Self::of(&Asset::load_within(path, limits)?))
    }

    /// A clip of one frame is a pose saved on purpose. Otherwise the file's own rest, or failing that its first frame.
    pub(crate) fn of(asset: &Asset) -> Self {
        let skeleton = asset.rig.skeleton();
        let first_frame = asset
            .clips
            .first()
            .map(|clip| (clip.frame_count(), RigidPose::from_transforms(skeleton, &clip.locals_at(0.0))));
        let pose = match (first_frame, Figure::at_rest(&asset.rig).and_then(|figure| figure.rest)) {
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
