//! Recovers the bind pose from a skin's matrices, in the space of the file's nodes.

use glam::{Mat3, Mat4, Quat, Vec3};

use super::axes::{Axes, STANDING_CM, is_restful, sole_height, stands_on_floor};
use super::humanoid::HumanoidMap;
use crate::math::{align_axes, degrees_apart, degrees_between, nearest_axis, percentile};
use crate::model::{InheritedScale, Rig, Rigid, RigidPose};

/// A foot whose lowest joint is no higher than this is on the floor.
const PLANTED_CM: f32 = 4.0;
/// A bind pose this far above nodes that stand on the floor is in the air.
const HOVERING_CM: f32 = 6.0;
/// Hips this far from both the origin and their default position are misplaced.
const ASIDE_CM: f32 = 25.0;

/// The bind pose in each space that its matrices may be in, the likeliest first. Bone lengths are the nodes'.
///
/// Raw bind matrices can be a hundred times too large and turned, since the mesh's own transform is baked into them.
pub(super) fn bind_poses(rig: &Rig, nodes: &RigidPose) -> Vec<RigidPose> {
    let skeleton = rig.skeleton();
    let scales = InheritedScale::of_all(skeleton, rig.nodes.locals());
    let rigid = |(joint, matrix): (usize, &Option<Mat4>)| {
        let signs = (scales[joint].0 * rig.nodes.locals()[joint].scale).signum();
        let linear = Mat3::from_mat4((*matrix)?) * Mat3::from_diagonal(signs);
        let axes = Mat3::from_cols(
            linear.x_axis.try_normalize()?,
            linear.y_axis.try_normalize()?,
            linear.z_axis.try_normalize()?,
        );
        let position = (*matrix)?.w_axis.truncate();
        (axes.determinant() > 0.5 && position.is_finite())
            .then(|| Rigid::new(Quat::from_mat3(&axes).normalize(), position))
    };
    let bound: Vec<Option<Rigid>> = rig.bind.iter().enumerate().map(rigid).collect();
    let length_ratio = |joint: usize| {
        let parent = skeleton.parent(joint)?;
        let ratio = nodes.between(parent, joint).length() / bound[joint]?.position.distance(bound[parent]?.position);
        (ratio.is_finite() && ratio > 0.0).then_some(ratio)
    };
    let Some(scale) = percentile((0..skeleton.len()).filter_map(length_ratio), 0.5) else {
        return Vec::new();
    };
    let scale = if (scale - 1.0).abs() < 1e-3 { 1.0 } else { scale };
    let bound: Vec<Option<Rigid>> =
        bound.iter().map(|bind| bind.map(|bind| Rigid { position: bind.position * scale, ..bind })).collect();

    let children = skeleton.children();
    let Some((top, top_bind)) = bound
        .iter()
        .enumerate()
        .find_map(|(joint, bind)| Some((joint, (*bind)?)).filter(|_| !children[joint].is_empty()))
    else {
        return Vec::new();
    };
    let above = skeleton.with_ancestors(top).skip(1).map(|joint| nodes.models[joint]);
    let spaces =
        [Rigid::IDENTITY].into_iter().chain(above).chain([nodes.models[top] * top_bind.relative(&Rigid::IDENTITY)]);
    // Only joints down to where the skeleton first branches into limbs take their bind positions.
    let carries_limbs = |joint: usize| children[joint].iter().filter(|&&child| !children[child].is_empty()).count() > 1;
    let may_travel = |joint: usize| {
        skeleton.with_ancestors(joint).skip(1).all(|above| bound[above].is_none() || !carries_limbs(above))
            || carries_limbs(joint)
                && skeleton.with_ancestors(joint).filter(|&above| bound[above].is_some()).count() <= 3
    };
    let in_space = |space: Rigid| {
        let mut pose = nodes.clone();
        skeleton.forward_kinematics(Rigid::IDENTITY, &mut pose.models, |joint, parent| {
            if let Some(bind) = bound[joint] {
                let local = parent.relative(&(space * bind));
                pose.locals[joint].rotation = local.rotation.normalize();
                if may_travel(joint)
                    && local.position.distance(nodes.locals[joint].position) > 1e-4 * local.position.length()
                {
                    pose.locals[joint].position = local.position;
                }
            }
            pose.locals[joint]
        });
        pose
    };
    spaces.map(in_space).collect()
}

/// A humanoid's bind pose, in the candidate space where it stands up along +Y and is nearest to the default pose, moved
/// onto that pose's floor.
pub(crate) fn bind_pose(rig: &Rig, nodes: &RigidPose, humanoid: Option<&HumanoidMap>) -> Option<RigidPose> {
    let poses = bind_poses(rig, nodes);
    let Some(humanoid) = humanoid else { return poses.into_iter().next_back() };
    let stands_up = |pose: &&RigidPose| degrees_apart(humanoid.trunk(pose), Vec3::Y) < 45.0;
    let faces_alike = |pose: &&RigidPose| degrees_apart(humanoid.hip_line(pose), humanoid.hip_line(nodes)) < 60.0;
    // The last space lays the bind pose over the default pose, which is right only if that is not itself rotated.
    let stated = || poses[..poses.len().saturating_sub(1)].iter().filter(stands_up);
    if let Some(pose) = stated().find(faces_alike).or_else(|| stated().next()) {
        let is_astray = is_astray(humanoid, pose, nodes);
        return Some(if is_astray { stood_with_nodes(rig, humanoid, pose.clone(), nodes) } else { pose.clone() });
    }
    let (unturned, overlaid) = poses.first().zip(poses.last())?;
    if !stands_up(&overlaid) || is_restful(humanoid, nodes) || topmost_bound(rig, humanoid) != humanoid.pelvis {
        return Some(overlaid.clone());
    }
    // Laid over the hips of an action pose it would lean as they do, so use its own axes to stand it up.
    let (own, facing) = (Axes::of(humanoid, unturned).squared(), nearest_axis(humanoid.hip_line(nodes).cross(Vec3::Y)));
    let mut pose = unturned.clone();
    pose.rotate(rig.skeleton(), humanoid.pelvis, align_axes([own.up, own.forward], [Vec3::Y, facing]));
    Some(stood_with_nodes(rig, humanoid, pose, nodes))
}

/// Whether an upright bind pose stands where no character would. Its matrices count from the mesh's origin, which
/// can be anywhere.
fn is_astray(humanoid: &HumanoidMap, bind: &RigidPose, nodes: &RigidPose) -> bool {
    let units_per_cm = humanoid.units_per_cm(nodes);
    let [soles_cm, nodes_soles_cm] = [bind, nodes].map(|pose| sole_height(humanoid, pose) / units_per_cm);
    let sinks = soles_cm < STANDING_CM[0] && nodes_soles_cm > STANDING_CM[0];
    let hovers = stands_on_floor(humanoid, nodes) && soles_cm > nodes_soles_cm.max(0.0) + HOVERING_CM;
    let hips = bind.midpoint(humanoid.thighs());
    let is_apart = |from: Vec3| (hips - from).with_y(0.0).length() > ASIDE_CM * units_per_cm;
    sinks || hovers || (is_apart(Vec3::ZERO) && is_apart(nodes.midpoint(humanoid.thighs())))
}

/// An upright bind pose, moved to stand where the nodes do.
fn stood_with_nodes(rig: &Rig, humanoid: &HumanoidMap, mut bind: RigidPose, nodes: &RigidPose) -> RigidPose {
    let top = topmost_bound(rig, humanoid);
    let shift = |bind: &mut RigidPose, by: Vec3| {
        bind.place(rig.skeleton(), top, Rigid::new(bind.rotation(top), bind.at(top) + by))
    };
    // A root joint is in the same place in both poses, and so gives the mesh's origin exactly.
    if top != humanoid.pelvis {
        let to_root = nodes.at(top) - bind.at(top);
        shift(&mut bind, to_root);
        if stands_on_floor(humanoid, &bind) || to_root.length() < humanoid.units_per_cm(nodes) {
            return bind;
        }
    }
    // A default pose in mid-air takes y = 0 as its floor, unless it is too far from that.
    let soles = sole_height(humanoid, nodes);
    let is_airborne = (PLANTED_CM * humanoid.units_per_cm(nodes)..humanoid.leg_length(nodes)).contains(&soles);
    let floor = if is_airborne {
        0.0
    } else if stands_on_floor(humanoid, nodes) {
        soles.max(0.0)
    } else {
        soles
    };
    let across = nodes.midpoint(humanoid.thighs()) - bind.midpoint(humanoid.thighs());
    let by = across.with_y(floor - sole_height(humanoid, &bind));
    shift(&mut bind, by);
    bind
}

/// The first joint that the skin binds on the way down to the pelvis.
fn topmost_bound(rig: &Rig, humanoid: &HumanoidMap) -> usize {
    rig.skeleton()
        .with_ancestors(humanoid.pelvis)
        .filter(|&joint| rig.bind[joint].is_some())
        .last()
        .unwrap_or(humanoid.pelvis)
}

/// How far the bind pose is from the default pose.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub(crate) struct RestGap {
    /// The joint whose model-space rotation differs most, and by how much.
    pub(crate) joint: String,
    pub(crate) degrees: f64,
    /// The distance between the two places of the pelvis (or the first bound joint), in the file's units.
    pub(crate) pelvis_distance: f32,
    /// Joints that the skin leaves out.
    pub(crate) unbound_joints: usize,
    /// Whether the gap is large enough to show in a result.
    pub(crate) matters: bool,
}

impl RestGap {
    pub(crate) fn of(rig: &Rig, humanoid: Option<&HumanoidMap>) -> Option<Self> {
        let skeleton = rig.skeleton();
        let nodes = rig.nodes.to_rigid();
        let bind = bind_pose(rig, &nodes, humanoid)?;
        let bound = || (0..skeleton.len()).filter(|&joint| rig.bind[joint].is_some());
        let gaps = bound().map(|joint| (joint, degrees_between(nodes.rotation(joint), bind.rotation(joint))));
        // Joints below the one that differs inherit its gap, so the first of those that tie is the cause.
        let (joint, degrees) = gaps.reduce(|worst, next| if next.1 > worst.1 + 0.01 { next } else { worst })?;
        let pelvis = humanoid.map(|humanoid| humanoid.pelvis).or(bound().next())?;
        let pelvis_distance = nodes.at(pelvis).distance(bind.at(pelvis));
        let size = humanoid.map_or(f32::INFINITY, |humanoid| humanoid.units_per_cm(&nodes));
        let is_bone = |joint: &usize| skeleton.kind(*joint) == crate::model::JointKind::Bone;
        Some(Self {
            joint: skeleton.name(joint).to_owned(),
            degrees,
            pelvis_distance,
            unbound_joints: (0..skeleton.len()).filter(is_bone).filter(|&joint| rig.bind[joint].is_none()).count(),
            matters: degrees > 0.5 || pelvis_distance > 0.3 * size,
        })
    }
}
