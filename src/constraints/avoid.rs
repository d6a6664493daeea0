//! Moves hands and forearms out of the body.
//!
//! The nearest way out flips as a hand goes deep, so it is not used. An arm has three ways out that change only as
//! smoothly as the pose does: the elbow lifts; the whole arm swings away from the spine about the shoulder, which
//! keeps the elbow's bend; and a folded arm unfolds. Each frame asks for an amount, and gets a smooth curve above those.

use glam::{Affine3A, Quat, Vec3, Vec3A};

use super::goals::Goals;
use crate::kernels::{self, LocalPose};
use crate::model::{Rigid, RigidPose};
use crate::plan::{Character, CompiledPlan, GoalKind};
use crate::program::{Goal, Job, Poses, Program};
use crate::rig::ChainRole;
use crate::rig::proxies::{ARMS, Proxies, bits};
use crate::settings::ops::AvoidBody;
use crate::signal::{envelope, smoothed};

/// Later rounds correct what easing and the solver left.
const ROUNDS: [Way; 7] = [Way::Lift, Way::Swing, Way::Unfold, Way::Swing, Way::Unfold, Way::Swing, Way::Unfold];
const STEP_DEGREES: f32 = 3.0;
const MOST_STEPS: usize = 20;
/// Where no angle is clear, a step must gain this much depth to be worth taking.
const STEP_COST_CM: f32 = 0.1;
/// Flesh gives at the elbow, where an arm lies against the ribs.
const FOREARM_GIVE_CM: f32 = 1.0;
/// Biases the way out towards the arm's own side and the front, which decides it for a hand near the spine.
const BIAS_CM: Vec3 = Vec3::new(5.0, 0.0, 3.0);

/// Unfolding stops at this share of the arm's length, short of where the elbow would snap straight.
const LONGEST_REACH: f32 = 0.96;

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Lift,
    Swing,
    /// The wrist alone moves, by the arm's length for each radian.
    Unfold,
}

/// The target as the solver poses it, in canonical space and in centimetres.
struct Posed<'a> {
    proxies: &'a Proxies,
    models: Vec<Rigid>,
    skinning: Vec<Affine3A>,
    /// For each collider, from canonical space to its own.
    to_colliders: Vec<Affine3A>,
}

/// The correction that one arm needs in one frame.
#[derive(Clone, Copy)]
struct Need {
    radians: f32,
    /// From shoulder to wrist.
    reach: Vec3,
    away: Vec3,
}

impl Goals<'_> {
    pub(super) fn avoid_body(&mut self, plan: &CompiledPlan, character: &Character, proxies: &Proxies, op: &AvoidBody) {
        let (before, radius) = (
            (self.corrections.offsets.clone(), self.corrections.swivels.clone()),
            self.paths.frames(op.ease_seconds / 2.0).max(1),
        );
        // Rounds change only the goals, so they share one transfer.
        let program = Program { ops: Vec::new(), ..(*plan.program).clone() };
        let transferred = kernels::run(&Job { program: program.into(), ..self.paths.job.clone() });
        for way in ROUNDS {
            let needs = self.needs(&transferred, plan, character, proxies, way, op.margin_cm);
            for side in [0, 1] {
                let laid_out = || (0..self.paths.len()).map(|frame| needs[self.paths.own_frame(frame)][side]);
                let angles = envelope(&laid_out().map(|need| need.radians).collect::<Vec<f32>>(), radius);
                let aways = smoothed(&laid_out().map(|need| need.away).collect::<Vec<Vec3>>(), radius / 2);
                let offset =
                    |((need, away), &radians): ((Need, Vec3), &f32)| self.offset(side, way, need.reach, away, radians);
                let offsets: Vec<Vec3> = laid_out().zip(aways).zip(&angles).map(offset).collect();
                if way == Way::Lift {
                    let swivels = self.corrections.swivels[self.rig.feet.len() + side].iter_mut().zip(angles);
                    swivels.for_each(|(swivel, radians)| *swivel += (outwards(side) * radians / 2.0).tan());
                }
                // A fast arm changes its way out fast, which would show as a pop.
                self.add(self.hand(side), &smoothed(&offsets, radius.div_ceil(2)), self.units_per_cm);
            }
            if way == Way::Swing && needs.iter().flatten().all(|need| need.radians == 0.0) {
                break;
            }
        }
        for limb in self.hand(0)..self.corrections.offsets.len() {
            self.corrections.offsets[limb]
                .iter_mut()
                .zip(&before.0[limb])
                .for_each(|(now, was)| *now = was.lerp(*now, op.weight));
            self.corrections.swivels[limb]
                .iter_mut()
                .zip(&before.1[limb])
                .for_each(|(now, was)| *now = was + (*now - was) * op.weight);
        }
    }

    /// How far a way out moves the wrist, in centimetres.
    fn offset(&self, side: usize, way: Way, reach: Vec3, away: Vec3, radians: f32) -> Vec3 {
        match way {
            Way::Lift => Vec3::ZERO,
            Way::Swing => swing(reach, away, radians) * reach - reach,
            Way::Unfold => {
                let length = self.rig.hands[side].limb.length(self.rest) / self.units_per_cm;
                (reach + away * (length * radians)).clamp_length_max(reach.length().max(LONGEST_REACH * length)) - reach
            }
        }
    }

    /// For each of the clip's own frames and each arm, with the goals as they now stand.
    fn needs(
        &self,
        transferred: &Poses,
        plan: &CompiledPlan,
        character: &Character,
        proxies: &Proxies,
        way: Way,
        margin_cm: f32,
    ) -> Vec<[Need; 2]> {
        let job = &self.paths.job;
        let (program, skeleton) = (&*job.program, character.skeleton());
        let goals: Vec<Option<Vec<Goal>>> = plan
            .goals
            .iter()
            .map(|&kind| matches!(kind, GoalKind::Limb(_)).then(|| self.corrections.track(self.paths, kind)))
            .collect();
        let mut locals = RigidPose::from_transforms(skeleton, plan.output.default_locals()).locals;
        let mut nodes: Vec<Rigid> = program.target.iter().map(|node| Rigid::new(node.rotation, node.offset)).collect();
        let mut posed = Posed { proxies, models: Vec::new(), skinning: Vec::new(), to_colliders: Vec::new() };
        let need = |index: usize| {
            for (&node, track) in program.rotated.iter().zip(&transferred.rotations) {
                nodes[node as usize].rotation = track[index];
            }
            for (&node, track) in program.translated.iter().zip(&transferred.positions) {
                nodes[node as usize].position = track[index].into();
            }
            let goal = |slot: u32, _| goals[slot as usize].as_ref().map_or(Goal::IDENTITY, |goals| goals[index]);
            let mut pose = LocalPose::<f32> { token: (), nodes: &program.target, locals: &mut nodes };
            program.ops.iter().for_each(|op| pose.run_op(op, goal));
            program.target.iter().zip(&nodes).skip(1).for_each(|(node, local)| locals[node.joint as usize] = *local);
            let in_cm = |joint: usize, _: &Rigid| Rigid {
                position: locals[joint].position / self.units_per_cm,
                ..locals[joint]
            };
            skeleton.forward_kinematics(Rigid::new(character.to_canonical(), Vec3::ZERO), &mut posed.models, in_cm);
            proxies.skinning_transforms(&posed.models, &mut posed.skinning);
            posed.to_colliders.clear();
            posed.to_colliders.extend(proxies.colliders.iter().map(|collider| collider.own_space(&posed.skinning)));
            [0, 1].map(|side| self.need(&posed, side, way, margin_cm))
        };
        (0..job.frames.count).map(need).collect()
    }

    fn need(&self, posed: &Posed, side: usize, way: Way, margin_cm: f32) -> Need {
        let at = |joint: usize| posed.models[joint].point();
        let [shoulder, _, wrist] = self.rig.hands[side].limb.joints.map(at);
        let [hips, top] = [&self.rig.feet, &self.rig.hands]
            .map(|ends| ends.iter().map(|end| at(end.limb.joints[0])).sum::<Vec3>() / ends.len() as f32);
        let chest = self.rig.joints_of(&[ChainRole::Spine]).last().unwrap_or(self.rig.root);
        let bias = posed.skinning[chest].transform_vector3(BIAS_CM * Vec3::new(outwards(side), 1.0, 1.0));
        let (reach, away) = (wrist - shoulder, ((wrist - hips).reject_from(top - hips) + bias).normalize_or_zero());
        let depth = |steps: usize| {
            let radians = (STEP_DEGREES * steps as f32).to_radians();
            let turn = match way {
                Way::Lift => Quat::from_axis_angle(reach.normalize_or(Vec3::X), outwards(side) * radians),
                Way::Swing | Way::Unfold => swing(reach, away, radians),
            };
            let carried = Affine3A::from_translation(self.offset(side, way, reach, away, radians));
            posed.depth(side, way, [shoulder, wrist], (turn, carried), margin_cm)
        };
        let (mut best, mut last) = ((depth(0), 0.0), 0.0);
        for steps in 1..=MOST_STEPS {
            if best.0 <= STEP_COST_CM * (steps - 1) as f32 {
                break;
            }
            last = if steps == 1 { best.0 } else { last };
            let now = depth(steps);
            if now <= 0.0 {
                // A clear angle always wins, however shallow the fault was.
                best = (0.0, (steps - 1) as f32 + last / (last - now));
            } else if now + STEP_COST_CM * (steps as f32) < best.0 {
                best = (now + STEP_COST_CM * steps as f32, steps as f32);
            }
            last = now;
        }
        Need { radians: (STEP_DEGREES * best.1).to_radians(), reach, away }
    }
}

impl Posed<'_> {
    /// How far short of the margin an arm is once it is turned about its shoulder. The hand keeps its orientation, as
    /// the solver has it. Lifting can help only the forearm's half at the elbow.
    fn depth(
        &self,
        side: usize,
        way: Way,
        [shoulder, wrist]: [Vec3; 2],
        (turn, carried): (Quat, Affine3A),
        margin_cm: f32,
    ) -> f32 {
        const FAR_CM: f32 = 2.0;
        let (proxies, hand) = (self.proxies, ARMS[side] as u32 + 2);
        let turned = Affine3A::from_rotation_translation(turn, shoulder - turn * shoulder);
        let is_arm = |part: u32| (ARMS[0]..ARMS[1] + 3).contains(&(part as usize));
        let body = proxies
            .colliders
            .iter()
            .zip(0..)
            .fold(0, |colliders, (collider, bit)| colliders | u32::from(!is_arm(collider.part)) << bit);
        let elbow_half = 0.25 * shoulder.distance(wrist);
        let mut deepest = -FAR_CM;
        for cluster in proxies.clusters.iter().filter(|cluster| {
            (cluster.part == hand - 1 && way != Way::Unfold) || (cluster.part == hand && way != Way::Lift)
        }) {
            let (centre, radius) = proxies.bounding_sphere(cluster, &self.skinning);
            if way == Way::Lift && centre.distance(Vec3A::from(wrist)) < elbow_half {
                continue;
            }
            let (moved, margin) =
                if cluster.part == hand { (carried, margin_cm) } else { (turned, margin_cm - FOREARM_GIVE_CM) };
            let centre = moved.transform_point3a(centre);
            for index in bits(cluster.colliders & body) {
                let collider = &proxies.colliders[index];
                if collider.is_near(self.to_colliders[index].transform_point3a(centre), radius + margin_cm + FAR_CM) {
                    let (entry, samples) = (self.to_colliders[index] * moved, proxies.samples_of(cluster).iter());
                    let points = samples
                        .filter(|sample| sample.colliders >> index & 1 == 1)
                        .map(|sample| sample.skinned(&self.skinning));
                    deepest = points
                        .map(|point| collider.depth(entry.transform_point3a(point)) + margin)
                        .fold(deepest, f32::max);
                }
            }
        }
        deepest
    }
}

/// The sign of x on an arm's side, which is also that of the swivel that lifts its elbow.
fn outwards(side: usize) -> f32 {
    if side == 0 { 1.0 } else { -1.0 }
}

/// Turns `reach` towards `away`. It fades out where the arm already points that way, and has no side to turn to.
fn swing(reach: Vec3, away: Vec3, radians: f32) -> Quat {
    const FADE_SINE: f32 = 0.3;
    let axis = reach.normalize_or_zero().cross(away.normalize_or_zero());
    Quat::from_scaled_axis(axis * (radians / axis.length().max(FADE_SINE)))
}
