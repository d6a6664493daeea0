//! The pose that a clip's motion is measured from.

use std::collections::BTreeMap;

use glam::{Quat, Vec3, Vec4};

use super::stride::Steps;
use crate::error::{Error, Result};
use crate::math::{degrees_apart, swing};
use crate::model::{Rig, Rigid, RigidPose, Skeleton};
use crate::plan::Recipe;
use crate::program::Motion;
use crate::rig::{Body, Figure, RestOrigin, Stance, infer_rest, is_restful, stands_on_floor, stood_at_origin};
use crate::settings::Settings;

/// Planted soles that tilt sideways by more than this show that the feet rest splayed with the legs.
const ROLLED_DEGREES: f32 = 10.0;
/// Legs that rest this far apart carry their feet with them, if no planted frame says otherwise.
const SPLAYED_DEGREES: f32 = 15.0;
/// An inferred reference from fewer poses than this rests on guesses about hinges and soles.
const FEW_POSES: usize = 5;

pub(super) struct Chosen {
    pub(super) origin: RestOrigin,
    /// On the stage; or in the file's model space, if nothing is to be aligned.
    pub(super) pose: RigidPose,
    pub(super) world: Stance,
    pub(super) states_floor: bool,
}

/// What a file shows of its reference pose.
pub(super) struct Clues<'a> {
    pub(super) rig: &'a Rig,
    pub(super) figure: &'a Figure,
    pub(super) motion: &'a Motion,
    pub(super) poses: &'a [RigidPose],
    pub(super) up: Vec3,
}

/// In order: what the user names, a rest pose in the file, a known layout, a calibration frame, and inference.
pub(super) fn choose_reference(
    &Clues { rig, figure, motion, poses, up }: &Clues,
    settings: &Settings,
    recipe: &Recipe,
    doubts: &mut Vec<String>,
) -> Result<Chosen> {
    let (skeleton, body) = (rig.skeleton(), figure.body.as_ref().ok());
    let nodes = || RigidPose::from_transforms(skeleton, rig.nodes.locals());
    let mut base = figure.rest.as_ref().map_or_else(nodes, |(_, rest)| rest.clone());
    if let Some(body) = body {
        base = with_clip_lengths(skeleton, body, base, motion);
    }
    let provided = || {
        recipe
            .provider
            .as_ref()
            .and_then(|provider| Some((provider.rest.path.clone(), provider.rest.pose_of(skeleton, body, &base).ok()?)))
    };
    let (origin, pose) = if let Some(file) = &recipe.source_rest {
        (RestOrigin::File(file.path.clone()), file.pose_of(skeleton, body, &base)?)
    } else if !settings.reference.is_empty() {
        (RestOrigin::Profile, with_rotations(skeleton, base, &settings.reference)?)
    } else if let Some((origin, _)) = &figure.rest {
        (origin.clone(), base)
    } else if let Some((path, pose)) = provided() {
        (RestOrigin::File(path), pose)
    } else if let (Some(body), true) = (body, recipe.aligns()) {
        let (inferred, first) = (infer_rest(skeleton, body, &base, poses, up), motion.pose(skeleton, 0));
        if inferred.0 == RestOrigin::Inferred && is_calibration_pose(body, &first, up) {
            (RestOrigin::CalibrationFrame, first)
        } else {
            if poses.len() < FEW_POSES && inferred.0 == RestOrigin::Inferred {
                doubts.push(
                    "the source has no rest pose and too few frames to infer one well; --source-rest FILE states one"
                        .to_owned(),
                );
            }
            inferred
        }
    } else {
        doubts.push("the source's default pose is no rest pose, and --align none uses it as it is; --source-rest FILE states one".to_owned());
        (RestOrigin::Nodes, base)
    };

    let stage = Stance::STAGE.tipped_to(up);
    let Some(body) = body.filter(|_| recipe.aligns()) else {
        let turn = if recipe.aligns() { stage.to_stage() } else { Quat::IDENTITY };
        return Ok(Chosen {
            origin,
            pose: pose.moved(skeleton, Rigid::new(turn, Vec3::ZERO)),
            world: stage,
            states_floor: false,
        });
    };
    let stance = Stance::of(body, &pose).squared();
    let pose = pose.moved(skeleton, Rigid::new(stance.to_stage(), Vec3::ZERO));
    let has_own_world =
        matches!(origin, RestOrigin::Nodes | RestOrigin::Bind | RestOrigin::ZeroRotations | RestOrigin::File(_));
    let is_placed = matches!(origin, RestOrigin::Nodes | RestOrigin::Bind)
        || (matches!(origin, RestOrigin::File(_)) && figure.rest.is_some());
    let states_floor = is_placed && stance.up == up && !rig.average_body && stands_on_floor(body, &pose);
    Ok(Chosen {
        origin,
        pose: if states_floor { pose } else { stood_at_origin(skeleton, body, &pose) },
        world: if has_own_world { stance.tipped_to(up) } else { stage },
        states_floor,
    })
}

/// A clip's constant translations are its true bone lengths, where they differ from its file's.
fn with_clip_lengths(skeleton: &Skeleton, body: &Body, mut pose: RigidPose, motion: &Motion) -> RigidPose {
    let tolerance = 0.05 * body.centimetre(&pose);
    let mut changed = false;
    for (joint, local) in pose.locals.iter_mut().enumerate().skip(body.pelvis + 1) {
        if let [offset] = motion.offsets[joint][..]
            && offset.distance(local.point()) > tolerance
            && skeleton.is_within(joint, body.pelvis)
        {
            (local.position, changed) = (offset.into(), true);
        }
    }
    if changed { RigidPose::new(skeleton, pose.locals) } else { pose }
}

/// `base` with the local rotations that a profile gives.
pub(super) fn with_rotations(
    skeleton: &Skeleton,
    base: RigidPose,
    rotations: &BTreeMap<String, [f32; 4]>,
) -> Result<RigidPose> {
    let mut locals = base.locals;
    for (name, rotation) in rotations {
        let unit = Vec4::from(*rotation)
            .try_normalize()
            .ok_or_else(|| Error::settings(format!("the reference of `{name}` is no rotation")))?;
        locals[skeleton.require(name, "source")?].rotation = Quat::from_vec4(unit);
    }
    Ok(RigidPose::new(skeleton, locals))
}

/// A T or an A. Someone who merely stands still has their arms down.
fn is_calibration_pose(body: &Body, pose: &RigidPose, up: Vec3) -> bool {
    let is_raised = |arm: &crate::rig::Limb| degrees_apart(arm.bones(pose)[0], -up) > 35.0;
    is_restful(body, pose) && Stance::of(body, pose).up == up && body.arms.iter().all(is_raised)
}

/// The reference with each foot rolled so that it is flat while planted, if a walk shows that it is not.
///
/// Motion that was fitted to joint positions says nothing of a foot's roll, and often has it wrong throughout.
pub(super) fn levelled(skeleton: &Skeleton, body: &Body, pose: &RigidPose, steps: &Steps) -> Option<RigidPose> {
    let mut level = None;
    for (side, foot) in body.feet().into_iter().enumerate().filter(|_| steps.alternate()) {
        let roll = steps.planted_roll_degrees(side, pose.rotation(foot));
        if let Some(roll) = roll.filter(|roll| (ROLLED_DEGREES..3.0 * ROLLED_DEGREES).contains(&roll.abs())) {
            level.get_or_insert_with(|| pose.clone()).turn(skeleton, foot, Quat::from_rotation_z(roll.to_radians()));
        }
    }
    level
}

/// The reference with its legs swung upright, feet and all, if its feet rest splayed with them (as CMU's do).
///
/// Alignment leaves feet as they rest, since in an A-pose they stand flat under spread legs.
pub(super) fn unsplayed(skeleton: &Skeleton, body: &Body, pose: &RigidPose, steps: &Steps) -> Option<RigidPose> {
    let legs = body.legs.each_ref().map(|leg| pose.between(leg.joints[0], leg.joints[2]).with_z(0.0));
    let splay = degrees_apart(legs[0], legs[1]) / 2.0;
    if splay < ROLLED_DEGREES / 2.0 {
        return None;
    }
    let mut upright = pose.clone();
    for (thigh, leg) in body.thighs().into_iter().zip(legs) {
        upright.turn(skeleton, thigh, swing(leg, Vec3::NEG_Y));
    }
    let roll = |pose: &RigidPose| {
        let [left, right] = [0, 1].map(|side| steps.planted_roll_degrees(side, pose.rotation(body.feet()[side])));
        Some(left?.abs().midpoint(right?.abs()))
    };
    let follows = roll(pose)
        .zip(roll(&upright))
        .map_or(splay > SPLAYED_DEGREES, |(kept, swung)| kept > ROLLED_DEGREES && swung < kept);
    let (pelvis, sink) = (pose.models[body.pelvis], pose.midpoint(body.feet()).y - upright.midpoint(body.feet()).y);
    upright.place(skeleton, body.pelvis, Rigid::new(pelvis.rotation, pelvis.point() + Vec3::Y * sink));
    follows.then_some(upright)
}
