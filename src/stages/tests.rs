use fastrand::Rng;
use glam::{Quat, Vec3};

use super::chain::model_of;
use super::fixtures::{LEG_LENGTH, random_rotation, random_vector, resting_node, test_jobs};
use super::*;
use crate::math::{degrees_apart, degrees_between};
use crate::parity::Parity;
use crate::program::{NONE, Reach, TargetNode};

#[test]
fn the_reference_matches_the_oracle() {
    for (seed, job) in test_jobs(250).into_iter().enumerate() {
        let parity = Parity::between(&job, &oracle::run(&job), &run(&job), LEG_LENGTH);
        assert!(parity.passes(), "seed {seed}: {parity}");
    }
}

/// A leg that hangs down -Y and bends backwards about +X, with a twist joint in its thigh.
#[derive(Clone)]
struct Leg {
    nodes: Vec<TargetNode>,
    locals: Vec<Rigid>,
}

const LIMB: Reach = Reach { nodes: [1, 3, 4], hinge: Vec3::X, soft_zone: 0.02, cue: 0 };

impl Leg {
    fn new(stage: Quat, knee: Quat) -> Self {
        let offsets = [Vec3::ZERO, Vec3::new(3.0, 1.0, 0.0), Vec3::NEG_Y * 0.2, Vec3::NEG_Y * 0.25, Vec3::NEG_Y * 0.4];
        let rotations = [stage, Quat::IDENTITY, Quat::from_rotation_y(0.4), Quat::from_rotation_y(-0.4) * knee, stage];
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

    fn cued(&self, cue: Cue) -> Self {
        let mut leg = self.clone();
        reach::reach(&leg.nodes, &LIMB, cue, &mut leg.locals);
        for (before, after) in self.locals.iter().zip(&leg.locals) {
            assert!(after.rotation.is_normalized() && before.position == after.position);
        }
        leg
    }

    fn moved(&self, position: Vec3) -> Self {
        self.cued(Cue { position, ..Cue::STILL })
    }

    fn model(&self, node: u32) -> Rigid {
        model_of(&self.nodes, &self.locals, node)
    }

    fn points(&self) -> [Vec3; 3] {
        LIMB.nodes.map(|node| self.model(node).point())
    }

    fn degrees_from(&self, other: &Self) -> f64 {
        self.locals.iter().zip(&other.locals).map(|(a, b)| degrees_between(a.rotation, b.rotation)).fold(0.0, f64::max)
    }
}

#[test]
fn a_shift_turns_a_joint_on_the_stage_and_without_a_move_keeps_its_offset() {
    let rng = &mut Rng::with_seed(3);
    let (leg, rotation) = (Leg::new(random_rotation(rng), random_rotation(rng)), random_rotation(rng));
    let mut turned = leg.clone();
    shift::shift(&leg.nodes, 4, Cue { rotation, ..Cue::STILL }, &mut turned.locals);
    assert!(degrees_between(turned.model(4).rotation, rotation * leg.model(4).rotation) < 1e-3);
    assert_eq!(turned.locals[4].position, leg.locals[4].position);
}

#[test]
fn a_still_cue_changes_no_limb() {
    let rng = &mut Rng::with_seed(1);
    let hinged = (-180..=180).step_by(3).map(|degrees| Leg::bent(degrees as f32));
    for leg in hinged.chain((0..500).map(|_| Leg::new(random_rotation(rng), random_rotation(rng)))) {
        assert!(leg.cued(Cue::STILL).degrees_from(&leg) < 1e-3);
    }
}

#[test]
fn a_reachable_goal_is_met_and_the_end_turns_only_as_cued() {
    let rng = &mut Rng::with_seed(2);
    for _ in 0..1000 {
        let knee = Quat::from_rotation_x(rng.f32() * 2.9) * Quat::from_rotation_z(0.2 * rng.f32());
        let leg = Leg::new(random_rotation(rng), knee);
        let [hip, _, ankle] = leg.points();
        let goal = hip + ((ankle - hip).normalize() + random_vector(rng, 0.4)).normalize() * (0.2 + 0.6 * rng.f32());
        let cue = Cue { rotation: random_rotation(rng), position: goal - ankle, swivel: rng.f32() - 0.5 };
        let end = leg.cued(cue).model(4);
        assert!(end.point().distance(goal) < 1e-5, "{}", end.point().distance(goal));
        assert!(degrees_between(end.rotation, cue.rotation * leg.model(4).rotation) < 1e-3);
    }
}

#[test]
fn a_straight_leg_bends_about_its_hinge() {
    for degrees in [-3.0, -0.01, 0.0, 0.01] {
        let [hip, knee, ankle] = Leg::bent(degrees).moved(Vec3::Y * 0.1).points();
        assert!(degrees_apart((knee - hip).cross(ankle - knee), Vec3::X) < 0.01);
        assert!(knee.z > 0.15 && (ankle.y - 0.25).abs() < 1e-3, "{degrees}: {knee} {ankle}");
    }
}

#[test]
fn a_swivel_turns_the_knee_about_the_limb() {
    let leg = Leg::bent(60.0);
    let ([hip, knee, ankle], after) = (leg.points(), leg.cued(Cue { swivel: 1.0, ..Cue::STILL }).points());
    let quarter_turn = Quat::from_axis_angle((ankle - hip).normalize(), std::f32::consts::FRAC_PI_2);
    assert!(after[1].distance(hip + quarter_turn * (knee - hip)) < 1e-5 && after[2].distance(ankle) < 1e-5);
}

#[test]
fn a_goal_out_of_reach_is_pointed_at() {
    for (degrees, position) in [(0.0, Vec3::NEG_Y), (40.0, Vec3::new(0.5, -1.0, 0.2)), (-5.0, Vec3::X * 1e6)] {
        let leg = Leg::bent(degrees);
        let [hip, _, ankle] = leg.moved(position).points();
        assert!((0.845..0.85001).contains(&ankle.distance(hip)));
        assert!(degrees_apart(ankle - hip, leg.points()[2] + position - hip) < 0.01);
    }
}

#[test]
fn degenerate_limbs_and_goals_give_rotations() {
    for degrees in [0.0, 90.0, 180.0] {
        let mut leg = Leg::bent(degrees);
        let [hip, _, ankle] = leg.points();
        for collapsed in [0, 4, 3, 2] {
            leg.locals[collapsed].position = glam::Vec3A::ZERO;
            // `cued` asserts it.
            for position in [Vec3::ZERO, hip - ankle, 2.0 * (hip - ankle), Vec3::ONE] {
                leg.moved(position);
            }
        }
    }
}

#[test]
fn a_tightly_folded_limb_folds_further_in_its_own_plane() {
    for degrees in [155.0, -155.0] {
        let leg = Leg::bent(degrees);
        let [hip, _, ankle] = leg.points();
        let shift = (hip - ankle) * 0.1;
        assert!(leg.moved(shift).points()[2].distance(ankle + shift) < 1e-5);
    }
}

#[test]
fn nothing_jumps_through_hyperextension_or_full_reach() {
    for lift in [-0.05, 0.0, 0.002, 0.05] {
        let leg = |step: i32| Leg::bent(step as f32 * 0.01).moved(Vec3::Y * lift);
        let jump = (-1500..1500).map(|step| leg(step).degrees_from(&leg(step + 1))).fold(0.0, f64::max);
        assert!(jump < 0.05, "a lift of {lift} jumps {jump}°");
    }
    for degrees in [-10.0, -2.0, 2.0, 30.0] {
        let leg = |step: i32| Leg::bent(degrees).moved(Vec3::Y * step as f32 * 1e-5);
        let jump = (-4000..4000).map(|step| leg(step).degrees_from(&leg(step + 1))).fold(0.0, f64::max);
        assert!(jump < 0.5, "a bend of {degrees}° jumps {jump}°");
    }
}
