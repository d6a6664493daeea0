//! The pose that the solver starts from: the source's motion projected on a robot's hinges, within their limits.

use std::ops::Range;

use glam::{Quat, Vec3, Vec3A};

use super::branch::{self, Wanted};
use super::performance::{LimbPose, Performance};
use super::speed::limit_speed;
use crate::model::Rigid;
use crate::rig::robot::{Aim, Fit, Robot, RobotLimb};
use crate::signal::smoothed_path;

/// The weights of the line from hips to shoulders, the hip line and the shoulder line.
const TRUNK_WEIGHTS: [f32; 3] = [1.0, 0.6, 0.6];
/// The weight of the way that the pelvis and the chest face, which only shares a bend out between hips and waist.
const FACING_WEIGHT: f32 = 0.05;
/// The weight of a foot's heading, and the miss from which it yields.
const HEADING_WEIGHT: f32 = 0.25;
const YIELDING_RADIANS: f32 = 0.3;
/// The weight of a sole's normal in the air. Flat on the ground it counts as much as a bone.
const LIFTED_SOLE_WEIGHT: f32 = 0.05;
/// How much the roll of a straight arm and of a straight leg matters.
const STRAIGHT_ROLL_WEIGHTS: [f32; 2] = [0.05, 0.3];
/// How strongly a limb's first hinge is held to its chosen path: always, and more in gimbal lock, where an exact fit
/// would swing it far for little gain.
const PATH_WEIGHTS: [f32; 2] = [0.03, 0.3];
/// The smoothing that takes the steps of its grid out of the path.
const PATH_SECONDS: f32 = 0.04;
/// A fit starts this share as far from the path as the one before it ended.
const OFF_PATH_SHARE: f32 = 0.8;
/// How strongly a waist, a neck or a wrist is drawn to where it stands.
const REST_WEIGHT: f32 = 0.01;
/// The share of its top speed that a hinge has in the seed. The rest is left for the solver's corrections.
const SEED_SPEED_SHARE: f32 = 0.95;

/// A fit starts from the frame before, so only the first frame's can be far off.
fn most_steps(frame: usize) -> usize {
    if frame == 0 { 8 } else { 2 }
}

/// A robot's motion, as its mechanism has it.
#[derive(Clone, Debug)]
pub(super) struct Angles {
    /// The pelvis's transform in each frame.
    pub(super) bases: Vec<Rigid>,
    /// By frame, and then by link.
    pub(super) angles: Vec<f32>,
}

impl Angles {
    pub(super) fn links(&self) -> usize {
        self.angles.len() / self.bases.len()
    }

    pub(super) fn frame(&self, frame: usize) -> &[f32] {
        &self.angles[frame * self.links()..][..self.links()]
    }

    pub(super) fn cut(&self, frames: Range<usize>) -> Self {
        let angles = self.angles[frames.start * self.links()..frames.end * self.links()].to_vec();
        Self { bases: self.bases[frames].to_vec(), angles }
    }

    /// Every link's transform, by frame and then by link.
    pub(super) fn poses(&self, robot: &Robot) -> Vec<Rigid> {
        let (links, mut poses) = (self.links(), vec![Rigid::IDENTITY; self.angles.len()]);
        for ((poses, angles), &base) in poses.chunks_mut(links).zip(self.angles.chunks(links)).zip(&self.bases) {
            poses[0] = base;
            robot.mechanism.pose(1..links, angles, poses);
        }
        poses
    }

    /// Puts some links within their ranges, and within the angle that their top speeds give in `seconds` a frame.
    /// Returns the link that speed held back the most, and by what angle.
    pub(super) fn limit(
        &mut self,
        robot: &Robot,
        links: impl IntoIterator<Item = usize>,
        seconds: f32,
    ) -> (usize, f32) {
        let (count, mut most) = (self.links(), (0, 0.0));
        for link in links {
            let (travel, column) = (robot.travels[link], self.angles[link..].iter().step_by(count));
            let mut track: Vec<f32> = column.map(|angle| angle.clamp(travel.range[0], travel.range[1])).collect();
            let change = limit_speed(&mut track, travel.top_speed * seconds);
            self.angles[link..].iter_mut().step_by(count).zip(track).for_each(|(angle, limited)| *angle = limited);
            if change > most.1 {
                most = (link, change);
            }
        }
        most
    }
}

pub(super) struct Seed<'a> {
    robot: &'a Robot,
    pub(super) rate: f32,
    pub(super) motion: Angles,
    /// By frame, and then by link.
    poses: Vec<Rigid>,
    /// The link that its top speed held back the most, and by what angle.
    pub(super) held_back: (usize, f32),
}

impl<'a> Seed<'a> {
    pub(super) fn new(robot: &'a Robot, wanted: &Performance, rate: f32) -> Self {
        let count = wanted.trunk.len();
        let motion = Angles { bases: wanted.pelvis.iter().collect(), angles: robot.standing.repeat(count) };
        let mut seed =
            Self { robot, rate, poses: vec![Rigid::IDENTITY; motion.angles.len()], motion, held_back: (0, 0.0) };
        seed.fit_trunk(wanted);
        seed.follow(&robot.neck, Quat::IDENTITY, |frame| wanted.head.rotations[frame]);
        for (limb, wanted) in robot.limbs().zip(&wanted.limbs) {
            seed.fit_limb(limb, wanted);
            if !limb.is_leg() {
                seed.follow(&limb.links[limb.middle + 1..], limb.end_frame, |frame| wanted[frame].end);
            }
        }
        seed
    }

    pub(super) fn frames(&self) -> std::slice::Chunks<'_, Rigid> {
        self.poses.chunks(self.motion.links())
    }

    pub(super) fn frame(&self, frame: usize) -> &[Rigid] {
        &self.poses[frame * self.motion.links()..][..self.motion.links()]
    }

    /// Raises the whole body in each frame.
    pub(super) fn lift(&mut self, heights: &[f32]) {
        let frames = self.poses.chunks_mut(self.motion.links()).zip(&mut self.motion.bases);
        for ((poses, base), height) in frames.zip(heights) {
            poses.iter_mut().chain([base]).for_each(|pose| pose.position.y += height);
        }
    }

    /// Fits some links in each frame in turn, starting from the frame before, and then holds them to their speeds.
    fn each_frame(&mut self, links: &[usize], mut fit: impl FnMut(usize, &mut [f32], &mut [Rigid])) {
        let (count, mut angles) = (self.motion.links(), self.robot.standing.clone());
        for (frame, (poses, kept)) in self.poses.chunks_mut(count).zip(self.motion.angles.chunks_mut(count)).enumerate()
        {
            fit(frame, &mut angles, poses);
            links.iter().for_each(|&link| kept[link] = angles[link]);
        }
        let held_back = self.motion.limit(self.robot, links.iter().copied(), SEED_SPEED_SHARE / self.rate);
        if held_back.1 > 0.0 {
            let frames = self.poses.chunks_mut(count).zip(self.motion.angles.chunks(count));
            frames.for_each(|(poses, angles)| self.robot.mechanism.pose(links.iter().copied(), angles, poses));
        }
        if held_back.1 > self.held_back.1 {
            self.held_back = held_back;
        }
    }

    /// Where the waist cannot bend as the source's spine does, the pelvis turns instead.
    fn fit_trunk(&mut self, wanted: &Performance) {
        let (robot, mut turn) = (self.robot, Quat::IDENTITY);
        let (fit, hips, chest) =
            (Fit { turns_base: true, ..robot.fit(&robot.waist) }, robot.between_hips(), robot.chest());
        self.each_frame(&robot.waist, |frame, angles, poses| {
            let ([spine, hip_line, shoulder_line], pelvis) = (wanted.trunk[frame], wanted.pelvis.at(frame));
            let aims = [
                Aim { marks: [hips, robot.between_shoulders()], wanted: spine, weight: TRUNK_WEIGHTS[0] },
                Aim::fixed(0, Vec3::X, hip_line, TRUNK_WEIGHTS[1]),
                Aim::fixed(chest, Vec3::X, shoulder_line, TRUNK_WEIGHTS[2]),
                Aim::fixed(0, Vec3::Z, pelvis.rotation * Vec3::Z, FACING_WEIGHT),
                Aim::fixed(chest, Vec3::Z, wanted.chest.rotations[frame] * Vec3::Z, FACING_WEIGHT),
            ];
            poses[0] = Rigid::new(pelvis.rotation * turn, Vec3::ZERO);
            robot.mechanism.pose(robot.waist.iter().copied(), angles, poses);
            fit.run(&aims, |link| (robot.standing[link], REST_WEIGHT), most_steps(frame), (angles, poses));
            turn = (pelvis.rotation.conjugate() * poses[0].rotation).normalize();
            let shift = pelvis.position - Vec3A::from(hips.place(poses));
            robot.waist.iter().chain(&[0]).for_each(|&link| poses[link].position += shift);
        });
        self.motion.bases = self.frames().map(|poses| poses[0]).collect();
    }

    /// Turns a head or a hand towards a rotation from the T-pose. `frame` is that rotation in the mechanism's own pose.
    fn follow(&mut self, links: &[usize], frame: Quat, wanted: impl Fn(usize) -> Quat) {
        let (robot, Some(&end)) = (self.robot, links.last()) else { return };
        self.each_frame(links, |index, angles, poses| {
            let aims = Vec3::AXES.map(|axis| Aim::fixed(end, frame * axis, wanted(index) * axis, 0.5));
            robot.mechanism.pose(links.iter().copied(), angles, poses);
            robot.fit(links).run(&aims, |link| (robot.standing[link], REST_WEIGHT), most_steps(index), (angles, poses));
        });
    }

    /// A leg down to its foot, or an arm down to its elbow.
    fn fit_limb(&mut self, limb: &RobotLimb, wanted: &[LimbPose]) {
        let (robot, (links, [top, bend, bottom])) = (self.robot, limb.pointing());
        let (first, straight_weight) = (limb.links[0], STRAIGHT_ROLL_WEIGHTS[usize::from(limb.is_leg())]);
        let on_mount = self.frames().zip(wanted).map(|(poses, pose)| {
            let back = poses[robot.mechanism.links[first].parent].rotation.conjugate();
            let roll_weight = straight_weight + pose.bones[0].cross(pose.bones[1]).length_squared();
            Wanted { bone: (back * pose.bones[0]).into(), bend_axis: (back * pose.bend_axis).into(), roll_weight }
        });
        let path = branch::path(robot, limb, &on_mount.collect::<Vec<Wanted>>(), self.rate);
        let path = smoothed_path(&path, (PATH_SECONDS * self.rate).round() as usize);

        let (base, [low, high]) = (&links[..limb.middle], robot.travels[bend.link].range);
        let (mut off_path, mut heading_weight) = (Vec3A::ZERO, HEADING_WEIGHT);
        self.each_frame(links, |frame, angles, poses| {
            let LimbPose { bones: [upper, lower], bend_axis, end, flatness } = wanted[frame];
            for (index, &link) in base.iter().enumerate() {
                let [low, high] = robot.travels[link].range;
                angles[link] = (path[frame][index] + OFF_PATH_SHARE * off_path[index]).clamp(low, high);
            }
            let bent = upper.cross(lower).dot(bend_axis).max(0.0).atan2(upper.dot(lower));
            angles[bend.link] = (limb.straight + limb.bend_sign * bent).clamp(low, high);
            robot.mechanism.pose(links.iter().copied(), angles, poses);
            let aims = [
                Aim { marks: [top, bend], wanted: upper, weight: 1.0 },
                Aim { marks: [bend, bottom], wanted: lower, weight: 1.0 },
                Aim::fixed(bend.link, limb.bend_axis(&robot.mechanism), bend_axis, STRAIGHT_ROLL_WEIGHTS[0]),
                Aim::fixed(limb.end(), Vec3::Z, end * Vec3::Z, heading_weight),
                Aim::fixed(limb.end(), Vec3::Y, end * Vec3::Y, LIFTED_SOLE_WEIGHT + flatness),
            ];
            let [outer, inner] =
                [first, base[base.len() - 1]].map(|link| poses[link].rotation * robot.mechanism.links[link].axis);
            let weight = PATH_WEIGHTS[0] + PATH_WEIGHTS[1] * outer.dot(inner).powi(8);
            let prior = |link: usize| (path[frame].x, if link == first { weight } else { 0.0 });
            robot.fit(links).run(&aims[..if limb.is_leg() { 5 } else { 3 }], prior, most_steps(frame), (angles, poses));
            base.iter().enumerate().for_each(|(index, &link)| off_path[index] = angles[link] - path[frame][index]);
            // A heading that the hip cannot reach is given up, so that it does not drag the leg after it.
            let miss = (poses[limb.end()].rotation * Vec3::Z).distance(aims[3].wanted) / YIELDING_RADIANS;
            heading_weight = heading_weight.midpoint(HEADING_WEIGHT / (1.0 + miss * miss).sqrt());
        });
    }
}
