//! Measures a robot's clip for training.
//!
//! The judge's skeleton is the robot's stand-in, followed by the robot's own. The stand-in's joints are put on the
//! robot's, so every measure of a humanoid holds for the robot, and the report draws the robot itself.

mod balance;
mod convex;
mod joints;
mod solids;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use glam::{Mat4, Vec2, Vec3, Vec3Swizzles};

use self::solids::{Overlap, Solids};
use super::INSIDE_CM;
use super::verdict::Measurement;
use crate::error::{Error, Result};
use crate::gait::Gait;
use crate::limits::Limits;
use crate::model::{
    Articulation, Clip, Joint, Rigid, RigidPose, RobotMotion, RobotPose, Skeleton, SkinnedMesh, Transform,
};
use crate::program::Motion;
use crate::rig::proxies::Surface;
use crate::rig::robot::{Robot, StandIn};

/// A centre of mass that is less than this outside the support is over its edge.
const OUTSIDE_CM: f32 = 1.0;

#[derive(Debug)]
pub(super) struct RobotJudge {
    robot: Robot,
    stand_in: StandIn,
    pub(super) skeleton: Skeleton,
    solids: Solids,
}

/// What only a robot's own shapes and joints tell of a clip.
pub(super) struct RobotFindings {
    /// The greatest depth, the share of frames with a part inside another, and the same for the hands.
    pub(super) of_solids: [Result<Measurement, String>; 3],
    /// The height of its lowest point in each frame.
    pub(super) lowest_cm: Vec<f32>,
    /// The paths of each sole's heel and toe, in centimetres.
    soles: [[Vec<Vec3>; 2]; 2],
    of_joints: [Result<Measurement, String>; 5],
    /// For each frame, whether the centre of mass is outside both soles' hull. `None` for a robot with no mass.
    is_outside: Option<Vec<bool>>,
}

impl RobotFindings {
    /// From the soles themselves, since a foot that rolls on its heel moves its ankle without sliding.
    pub(super) fn gait(&self, pelvis: &[Vec3], rate: f64) -> Gait {
        let soles = self.soles.iter().map(|sole| sole.each_ref().map(|path| (path[..].into(), 0.0)));
        Gait::new(pelvis.into(), soles, rate as f32)
    }

    /// The robot's own measures, in their order.
    pub(super) fn own(
        self,
        planted: &[Vec<bool>],
        rate: f64,
    ) -> impl Iterator<Item = Result<Measurement, String>> + use<> {
        let balance = self.is_outside.map(|is_outside| balance::off_balance(&is_outside, planted, rate));
        self.of_joints.into_iter().chain([balance.ok_or_else(|| "the description states no masses".to_owned())])
    }
}

impl RobotJudge {
    pub(super) fn new(robot: &Robot, stand_in: &StandIn) -> Result<Self> {
        let (before, own) = (stand_in.rig.skeleton(), robot.articulation.rest.skeleton());
        let moved = |joint: &Joint| Joint { parent: joint.parent.map(|parent| before.len() + parent), ..joint.clone() };
        let skeleton = Skeleton::new(before.joints().iter().cloned().chain(own.joints().iter().map(moved)).collect())?;
        Ok(Self {
            robot: robot.clone(),
            stand_in: stand_in.clone(),
            skeleton,
            solids: Solids::new(&robot.articulation),
        })
    }

    fn first_joint(&self) -> usize {
        self.stand_in.rig.skeleton().len()
    }

    /// Why penetration is unmeasured, or only partly measured.
    pub(super) fn warning(&self) -> Option<&'static str> {
        match (self.solids.has_pairs(), self.solids.is_partial) {
            (false, _) => Some("penetration is unmeasured, since no two of the robot's known shapes can meet"),
            (_, true) => {
                Some("penetration is measured only between the shapes that are known, since meshes are missing")
            }
            _ => None,
        }
    }

    /// The robot's own joints and its surface, in centimetres, with the zero pose stood on the floor.
    pub(super) fn at_rest(&self, mesh: Option<&SkinnedMesh>) -> (Vec<Rigid>, Option<Surface>) {
        let (rest, cm) = (&self.robot.articulation.rest, self.robot.units_per_cm());
        let zero = rest.to_rigid();
        let poses = self.robot.poses(zero.locals[Articulation::ROOT_JOINT], &self.robot.articulation.rest_values());
        let lift = Vec3::Y * -self.robot.soles[0].corners[0].place(&poses).y;
        let models = zero.models.iter().map(|model| Rigid::new(model.rotation, (model.point() + lift) / cm));
        let surface = mesh.map(|mesh| {
            let mut mesh = mesh.clone();
            mesh.bones.iter_mut().for_each(|bone| bone.joint += self.first_joint());
            let to_cm = Mat4::from_scale(Vec3::splat(cm.recip())) * Mat4::from_translation(lift);
            let mut matrices = vec![Mat4::IDENTITY; self.first_joint()];
            matrices.extend(rest.model_matrices(&[]).into_iter().map(|model| to_cm * model));
            Surface::new(&mesh, &matrices, &self.skeleton, None)
        });
        (models.collect(), surface)
    }

    /// A clip's keys on the judge's skeleton, and what was found on the way.
    pub(super) fn examine(&self, clip: &Clip, limits: &Limits) -> Result<(Motion, RobotFindings)> {
        let (robot, cm) = (&self.robot.articulation, self.robot.units_per_cm());
        limits.check_frames(clip.frame_count() as u64, self.skeleton.len())?;
        let motion = match robot.rest.check_accepts(clip.rest(), "") {
            Ok(()) => RobotMotion::of_clip(clip, robot)?,
            Err(_) => RobotMotion::of_clip(&by_names(clip, robot)?, robot)?,
        };
        let kilograms: f32 = robot.bodies.iter().map(|body| body.inertial.kilograms).sum();
        let (mut rotations, mut offsets) =
            (vec![Vec::new(); self.skeleton.len()], vec![Vec::new(); self.skeleton.len()]);
        let (mut pose, mut overlaps, mut lowest_cm, mut is_outside) = (RobotPose::new(robot), vec![], vec![], vec![]);
        let mut soles: [[Vec<Vec3>; 2]; 2] = Default::default();
        for (root, values) in motion.frames() {
            let poses = self.robot.poses(root, values);
            let own = robot.locals(Transform::new(root.point(), root.rotation), values);
            let own = own.iter().map(|local| Rigid::new(local.rotation, local.translation));
            for (joint, local) in self.stand_in_locals(root, values, &poses).into_iter().chain(own).enumerate() {
                rotations[joint].push(local.rotation);
                offsets[joint].push(local.point());
            }

            pose.set(root, values);
            let (overlap, lowest) = self.solids.test(&pose);
            let corners: Vec<Vec3> =
                self.robot.soles.iter().flat_map(|sole| sole.corners).map(|at| at.place(&poses)).collect();
            let marks = self.robot.limbs().flat_map(|limb| limb.marks).map(|mark| mark.place(&poses));
            lowest_cm.push(marks.chain(corners.iter().copied()).map(|point| point.y).fold(lowest, f32::min) / cm);
            overlaps.push(overlap);
            let ends = self.robot.soles.iter().flat_map(|sole| sole.heel_and_toe());
            soles.iter_mut().flatten().zip(ends).for_each(|(path, end)| path.push(end.place(&poses) / cm));

            let moment = |(index, body): (usize, &crate::model::Body)| {
                (pose.body(index).point() + pose.body(index).rotation * body.inertial.centre) * body.inertial.kilograms
            };
            let centre =
                Articulation::WORLD_TO_MODEL * robot.bodies.iter().enumerate().map(moment).sum::<Vec3>() / kilograms;
            let support: Vec<Vec2> = corners.iter().map(|corner| corner.xz()).collect();
            is_outside.push(balance::outside(centre.xz(), &support) > OUTSIDE_CM * cm);
        }
        let findings = RobotFindings {
            of_solids: self.penetration(&overlaps),
            lowest_cm,
            soles,
            of_joints: joints::measure(robot, &motion, self.first_joint()),
            is_outside: (kilograms > 0.0).then_some(is_outside),
        };
        let (rotations, offsets) =
            (rotations.into_iter().map(compact).collect(), offsets.into_iter().map(compact).collect());
        Ok((Motion { rotations, offsets, key_count: motion.frame_count() }, findings))
    }

    /// With each limb's joints where the robot's are, which its own lengths leave a little off where axes do not meet.
    fn stand_in_locals(&self, root: Rigid, values: &[f32], poses: &[Rigid]) -> Vec<Rigid> {
        let skeleton = self.stand_in.rig.skeleton();
        let mut pose = RigidPose::from_transforms(skeleton, &self.stand_in.pose(&self.robot, root, values));
        for (limb, joints) in self.robot.limbs().zip(self.stand_in.limbs.iter().flatten()) {
            for (mark, &joint) in limb.marks.iter().zip(joints) {
                pose.place(skeleton, joint, Rigid::new(pose.rotation(joint), mark.place(poses)));
            }
        }
        pose.locals
    }

    fn penetration(&self, overlaps: &[Overlap]) -> [Result<Measurement, String>; 3] {
        if !self.solids.has_pairs() {
            return std::array::from_fn(|_| Err("no two of the robot's known shapes can meet".to_owned()));
        }
        let (bodies, cm) = (&self.robot.articulation.bodies, self.robot.units_per_cm());
        let (joint, name) = (|body: usize| self.first_joint() + bodies[body].joint, |body: usize| &bodies[body].name);
        let blamed = |found: Measurement| found.blaming(overlaps.iter().map(|overlap| joint(overlap.bodies[1])));
        let mut deepest = blamed(Measurement::peak(overlaps.iter().map(|overlap| overlap.metres / cm).collect()));
        let worst = deepest.frame().map(|frame| overlaps[frame].bodies);
        deepest.place = worst.map(|[earlier, later]| format!("`{}` in `{}`", name(later), name(earlier)));
        let inside = blamed(Measurement::share(overlaps.iter().map(|overlap| overlap.metres > INSIDE_CM * cm)));
        [Ok(deepest), Ok(inside), Err("a robot's hands count among its other parts".to_owned())]
    }
}

/// One key, if all are the same.
fn compact<T: PartialEq>(mut keys: Vec<T>) -> Arc<Vec<T>> {
    if keys.iter().all(|key| *key == keys[0]) {
        keys.truncate(1);
    }
    Arc::new(keys)
}

/// A clip that was saved as GLB or FBX, back on the robot's own skeleton. Joints are matched by name, in model space.
fn by_names(clip: &Clip, robot: &Articulation) -> Result<Clip> {
    let (ours, theirs) = (robot.rest.skeleton(), clip.rest().skeleton());
    let find = |joint: usize| {
        // A hinge and its body can share a name.
        let earlier = (Articulation::ROOT_JOINT..joint).filter(|&other| ours.name(other) == ours.name(joint)).count();
        (0..theirs.len()).filter(|&other| theirs.name(other) == ours.name(joint)).nth(earlier).ok_or_else(|| {
            Error::mismatch(format!(
                "clip `{}` is not on the robot: it has no joint `{}`",
                clip.name(),
                ours.name(joint)
            ))
        })
    };
    let matched: Vec<usize> = (Articulation::ROOT_JOINT..ours.len()).map(find).collect::<Result<_>>()?;
    let (world, mut frames) = (Rigid::new(Articulation::WORLD_TO_MODEL, Vec3::ZERO), Vec::new());
    for frame in 0..clip.frame_count() {
        let pose = RigidPose::from_transforms(theirs, &clip.locals_at(clip.frame_seconds(frame)));
        let model =
            |joint: usize| joint.checked_sub(Articulation::ROOT_JOINT).map_or(world, |own| pose.models[matched[own]]);
        let local = |joint: usize| ours.parent(joint).map_or(world, |parent| model(parent).relative(&model(joint)));
        frames.extend((0..ours.len()).map(local).map(|local| Transform::new(local.point(), local.rotation)));
    }
    Clip::from_frames(clip.name(), &robot.rest, clip.rate(), &frames)
}
