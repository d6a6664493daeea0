use fastrand::Rng;
use glam::{Quat, Vec3};

use super::fixtures::{LEG_LENGTH, random_rotation, random_vector, resting_node, test_jobs};
use super::lanes::Double;
use super::*;
use crate::math::{degrees_apart, degrees_between};
use crate::model::Rigid;
use crate::parity::Parity;
use crate::program::{Goal, NONE, Op, TargetNode, TwoBoneIk};

#[test]
fn the_reference_matches_the_oracle() {
    for (seed, job) in test_jobs(250).into_iter().enumerate() {
        let parity = Parity::between(&job, &oracle::run(&job), &run(&job), LEG_LENGTH);
        assert!(parity.passes(), "seed {seed}: {parity}");
    }
}

/// In `f64` only the inputs' rounding is left, so a wrong term or constant cannot hide inside the tolerance.
#[test]
fn the_kernels_in_double_precision_match_the_oracle_closely() {
    for (seed, job) in test_jobs(250).into_iter().enumerate() {
        let parity = Parity::between(&job, &oracle::run(&job), &frame::run_in::<Double>(&job), LEG_LENGTH);
        assert!(parity.passes() && parity.degrees.worst < 0.0005, "seed {seed}: {parity}");
    }
}

/// A leg that hangs down -Y and bends backwards about +X, with a twist joint in its thigh.
#[derive(Clone)]
struct TestLeg {
    nodes: Vec<TargetNode>,
    locals: Vec<Rigid>,
}

const LIMB: TwoBoneIk = TwoBoneIk { nodes: [1, 3, 4], hinge: Vec3::X, soft_zone: 0.02, goal: 0 };

impl TestLeg {
    fn new(world: Quat, knee: Quat) -> Self {
        let offsets = [Vec3::ZERO, Vec3::new(3.0, 1.0, 0.0), Vec3::NEG_Y * 0.2, Vec3::NEG_Y * 0.25, Vec3::NEG_Y * 0.4];
        let rotations = [world, Quat::IDENTITY, Quat::from_rotation_y(0.4), Quat::from_rotation_y(-0.4) * knee, world];
        let nodes: Vec<_> = [NONE, 0, 1, 2, 3]
            .into_iter()
            .enumerate()
            .map(|(i, up)| resting_node(up, rotations[i], offsets[i]))
            .collect();
        Self { locals: nodes.iter().map(|node| Rigid::new(node.rotation, node.offset)).collect(), nodes }
    }

    fn bent(degrees: f32) -> Self {
        Self::new(Quat::IDENTITY, Quat::from_rotation_x(degrees.to_radians()))
    }

    fn pose(&mut self) -> LocalPose<'_, f32> {
        LocalPose { token: (), nodes: &self.nodes, locals: &mut self.locals }
    }

    fn solved(&self, goal: Goal) -> Self {
        let mut leg = self.clone();
        leg.pose().run_op(&Op::TwoBoneIk(LIMB), |_, _| goal);
        for (before, after) in self.locals.iter().zip(&leg.locals) {
            assert!(after.rotation.is_normalized() && before.position == after.position);
        }
        leg
    }

    fn moved(&self, position: Vec3) -> Self {
        self.solved(Goal { position, ..Goal::IDENTITY })
    }

    fn model(&self, node: u32) -> Rigid {
        self.clone().pose().model_of(node)
    }

    fn points(&self) -> [Vec3; 3] {
        LIMB.nodes.map(|node| self.model(node).point())
    }

    fn degrees_from(&self, other: &Self) -> f64 {
        self.locals.iter().zip(&other.locals).map(|(a, b)| degrees_between(a.rotation, b.rotation)).fold(0.0, f64::max)
    }
}

#[test]
fn an_offset_rotates_a_joint_in_canonical_space_and_without_a_move_keeps_its_position() {
    let rng = &mut Rng::with_seed(3);
    let (leg, rotation) = (TestLeg::new(random_rotation(rng), random_rotation(rng)), random_rotation(rng));
    let mut turned = leg.clone();
    turned.pose().run_op(&Op::Offset { node: 4, goal: 0 }, |_, _| Goal { rotation, ..Goal::IDENTITY });
    assert!(degrees_between(turned.model(4).rotation, rotation * leg.model(4).rotation) < 1e-3);
    assert_eq!(turned.locals[4].position, leg.locals[4].position);
}

#[test]
fn an_identity_goal_changes_no_limb() {
    let rng = &mut Rng::with_seed(1);
    let hinged = (-180..=180).step_by(3).map(|degrees| TestLeg::bent(degrees as f32));
    for leg in hinged.chain((0..500).map(|_| TestLeg::new(random_rotation(rng), random_rotation(rng)))) {
        assert!(leg.solved(Goal::IDENTITY).degrees_from(&leg) < 1e-3);
    }
}

#[test]
fn a_reachable_goal_is_met_and_the_effector_rotates_only_as_asked() {
    let rng = &mut Rng::with_seed(2);
    for _ in 0..1000 {
        let knee = Quat::from_rotation_x(rng.f32() * 2.9) * Quat::from_rotation_z(0.2 * rng.f32());
        let leg = TestLeg::new(random_rotation(rng), knee);
        let [hip, _, ankle] = leg.points();
        let goal = hip + ((ankle - hip).normalize() + random_vector(rng, 0.4)).normalize() * (0.2 + 0.6 * rng.f32());
        let change = Goal { rotation: random_rotation(rng), position: goal - ankle, swivel: rng.f32() - 0.5 };
        let end = leg.solved(change).model(4);
        assert!(end.point().distance(goal) < 1e-5, "{}", end.point().distance(goal));
        assert!(degrees_between(end.rotation, change.rotation * leg.model(4).rotation) < 1e-3);
    }
}

#[test]
fn a_straight_leg_bends_about_its_hinge() {
    for degrees in [-3.0, -0.01, 0.0, 0.01] {
        let [hip, knee, ankle] = TestLeg::bent(degrees).moved(Vec3::Y * 0.1).points();
        assert!(degrees_apart((knee - hip).cross(ankle - knee), Vec3::X) < 0.01);
        assert!(knee.z > 0.15 && (ankle.y - 0.25).abs() < 1e-3, "{degrees}: {knee} {ankle}");
    }
}

#[test]
fn a_swivel_turns_the_knee_about_the_limb() {
    let leg = TestLeg::bent(60.0);
    let ([hip, knee, ankle], after) = (leg.points(), leg.solved(Goal { swivel: 1.0, ..Goal::IDENTITY }).points());
    let quarter_turn = Quat::from_axis_angle((ankle - hip).normalize(), std::f32::consts::FRAC_PI_2);
    assert!(after[1].distance(hip + quarter_turn * (knee - hip)) < 1e-5 && after[2].distance(ankle) < 1e-5);
}

#[test]
fn a_goal_out_of_reach_is_pointed_at() {
    for (degrees, position) in [(0.0, Vec3::NEG_Y), (40.0, Vec3::new(0.5, -1.0, 0.2)), (-5.0, Vec3::X * 1e6)] {
        let leg = TestLeg::bent(degrees);
        let [hip, _, ankle] = leg.moved(position).points();
        assert!((0.845..0.85001).contains(&ankle.distance(hip)));
        assert!(degrees_apart(ankle - hip, leg.points()[2] + position - hip) < 0.01);
    }
}

#[test]
fn degenerate_limbs_and_goals_give_rotations() {
    for degrees in [0.0, 90.0, 180.0] {
        let mut leg = TestLeg::bent(degrees);
        let [hip, _, ankle] = leg.points();
        for collapsed in [0, 4, 3, 2] {
            leg.locals[collapsed].position = glam::Vec3A::ZERO;
            // `solved` asserts it.
            for position in [Vec3::ZERO, hip - ankle, 2.0 * (hip - ankle), Vec3::ONE] {
                leg.moved(position);
            }
        }
    }
}

#[test]
fn a_tightly_folded_limb_folds_further_in_its_own_plane() {
    for degrees in [155.0, -155.0] {
        let leg = TestLeg::bent(degrees);
        let [hip, _, ankle] = leg.points();
        let shift = (hip - ankle) * 0.1;
        assert!(leg.moved(shift).points()[2].distance(ankle + shift) < 1e-5);
    }
}

#[test]
fn nothing_jumps_through_hyperextension_or_full_reach() {
    for lift in [-0.05, 0.0, 0.002, 0.05] {
        let leg = |step: i32| TestLeg::bent(step as f32 * 0.01).moved(Vec3::Y * lift);
        let jump = (-1500..1500).map(|step| leg(step).degrees_from(&leg(step + 1))).fold(0.0, f64::max);
        assert!(jump < 0.05, "a lift of {lift} jumps {jump}°");
    }
    for degrees in [-10.0, -2.0, 2.0, 30.0] {
        let leg = |step: i32| TestLeg::bent(degrees).moved(Vec3::Y * step as f32 * 1e-5);
        let jump = (-4000..4000).map(|step| leg(step).degrees_from(&leg(step + 1))).fold(0.0, f64::max);
        assert!(jump < 0.5, "a bend of {degrees}° jumps {jump}°");
    }
}
