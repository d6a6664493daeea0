use std::collections::HashSet;

use glam::{Quat, Vec3};

use super::mannequin::PALM_HALF_THICKNESS;
use super::*;
use crate::math::{degrees_apart, degrees_between};
use crate::model::{Clip, Joint, RestPose, Skeleton, SkinnedMesh, Transform};

fn bodies() -> [Humanoid; 3] {
    Build::READY_MADE.map(Humanoid::new)
}

/// Each joint's position in each frame.
fn positions(clip: &Clip) -> Vec<Vec<Vec3>> {
    let models = |frame| clip.rest().model_matrices(&clip.locals_at(clip.frame_seconds(frame)));
    (0..clip.frame_count()).map(|frame| models(frame).iter().map(|model| model.w_axis.truncate()).collect()).collect()
}

fn lowest(points: &[Vec3]) -> f32 {
    points.iter().map(|point| point.y).fold(f32::MAX, f32::min)
}

fn assert_closed_and_bound(mesh: &SkinnedMesh, rest: &RestPose) {
    let edges: HashSet<_> = mesh.triangles.iter().flat_map(|&[a, b, c]| [(a, b), (b, c), (c, a)]).collect();
    assert_eq!(edges.len(), 3 * mesh.triangles.len());
    assert!(edges.iter().all(|&(from, to)| edges.contains(&(to, from))), "the surface has a hole");
    let corners = mesh.triangles.iter().map(|triangle| triangle.map(|vertex| mesh.vertices[vertex as usize].position));
    assert!(corners.map(|[a, b, c]| a.dot(b.cross(c))).sum::<f32>() > 0.0, "the surface is inside out");
    for (vertex, skinned) in mesh.vertices.iter().zip(mesh.skinned(&rest.model_matrices(&[]))) {
        assert!(vertex.position.distance(skinned) < 1e-4 && vertex.weights.is_sorted_by(|a, b| a >= b));
    }
}

#[test]
fn characters_are_closed_as_tall_as_described_and_stand_on_the_floor() {
    for body in bodies() {
        let (mesh, rest) = (body.mesh(), &body.rig().nodes);
        assert_closed_and_bound(&mesh, rest);
        let points = mesh.skinned(&rest.model_matrices(&[]));
        let top = points.iter().map(|point| point.y).fold(0.0, f32::max);
        assert!((top / body.build().height_metres - 1.0).abs() < 0.02, "{top}");
        assert!(lowest(&points).abs() < 1e-5);
    }
}

#[test]
fn any_skeleton_gets_a_closed_surface() {
    let chain = |count: usize| {
        let joints = (0..count).map(|joint| Joint::new("link", joint.checked_sub(1))).collect();
        RestPose::new(Skeleton::new(joints).unwrap(), vec![Transform::new(Vec3::Z, Quat::IDENTITY); count]).unwrap()
    };
    for rest in [crate::layouts::soma77(), crate::layouts::soma30(), crate::layouts::smpl52(), chain(1), chain(4)] {
        assert_closed_and_bound(&mannequin(&rest), &rest);
    }
}

#[test]
fn rests_hold_the_arms_as_described() {
    for (body, expected) in bodies().iter().zip([0.0, 45.0, 80.0]) {
        let models = body.rig().nodes.model_matrices(&[]);
        let [shoulder, elbow, _] = body.parts().sides[0].arm.map(|joint| models[joint].w_axis.truncate());
        assert!((degrees_apart(elbow - shoulder, Vec3::X) - expected).abs() < 0.01);
    }
}

#[test]
fn names_axes_units_and_rest_do_not_change_the_motion() {
    let plain = Humanoid::new(Build::ORDINARY);
    let (naming, axes, units) = (Naming::Unreal, JointAxes::AlongBones, Units::Centimetres);
    let others = [Build { naming, axes, units, ..Build::ORDINARY }, Build { rest: Rest::A, ..Build::ORDINARY }];
    for other in others.map(Humanoid::new) {
        let ends = |body: &Humanoid| {
            let [left, right] = &body.parts().sides;
            let frame = &positions(&body.clip(Action::Wave, 2.0, 2.0))[2];
            [left.toe, right.fingers[1][2], body.parts().head].map(|joint| frame[joint])
        };
        assert!(ends(&plain).iter().zip(ends(&other)).all(|(ours, theirs)| ours.distance(theirs) < 1e-5));
    }
}

#[test]
fn feet_on_the_ground_do_not_slide() {
    for (body, motion) in bodies().iter().flat_map(|body| Action::ALL.map(|motion| (body, motion))) {
        let frames = positions(&body.clip(motion, 2.2, 60.0));
        for side in body.parts().sides.iter().filter(|_| motion != Action::Treadmill) {
            let down = |frame: &[Vec3]| (frame[side.toe].y - body.t_position(side.toe).y).abs() < 1e-5;
            let planted: Vec<_> = frames.windows(2).filter(|pair| down(&pair[0]) && down(&pair[1])).collect();
            assert!(planted.len() > frames.len() * 2 / 5, "{} {motion:?}: {}", body.build().name, planted.len());
            assert!(planted.iter().all(|pair| pair[0][side.toe].distance(pair[1][side.toe]) < 1e-4), "{motion:?}");
        }
    }
}

#[test]
fn the_surface_stays_on_the_floor_and_leaves_it_only_in_a_jump() {
    for body in bodies() {
        let mesh = body.mesh();
        for motion in [Action::TurningWalk, Action::Jump] {
            let clip = body.clip(motion, 2.2, 15.0);
            let skinned = |frame| mesh.skinned(&clip.rest().model_matrices(&clip.locals_at(clip.frame_seconds(frame))));
            let heights: Vec<f32> = (0..clip.frame_count()).map(|frame| lowest(&skinned(frame))).collect();
            assert!(heights.iter().all(|&height| height > -0.005), "{motion:?} {heights:?}");
            assert_eq!(heights.iter().any(|&height| height > 0.01), motion == Action::Jump, "{heights:?}");
        }
    }
}

#[test]
fn no_joint_jerks() {
    for (body, motion) in bodies().iter().flat_map(|body| Action::ALL.map(|motion| (body, motion))) {
        let clip = body.clip(motion, 2.2, 120.0);
        for (joint, tracks) in clip.tracks().iter().enumerate() {
            let keys = &tracks.rotation.as_ref().unwrap().values;
            let fastest = keys.windows(2).map(|pair| degrees_between(pair[0], pair[1])).fold(0.0, f64::max);
            assert!(fastest < 12.0, "{motion:?} turns {} by {fastest}°", clip.rest().skeleton().name(joint));
        }
    }
}

#[test]
fn clapping_palms_meet() {
    for body in bodies() {
        let frames = positions(&body.clip(Action::Clap, 2.0, 4.0));
        let [left, right] = body.parts().sides.each_ref().map(|side| side.arm);
        let palms = 2.0 * PALM_HALF_THICKNESS * frames[0][left[1]].distance(frames[0][left[2]]);
        let gap = |frame: usize| frames[frame][left[2]].distance(frames[frame][right[2]]) - palms;
        assert!(gap(4).abs() < 1e-4 && gap(3) > 0.1, "{} {}", gap(4), gap(3));
    }
}

#[test]
fn the_treadmill_loops_and_the_walks_go_somewhere() {
    let body = Humanoid::new(Build::ORDINARY);
    let frames = positions(&body.clip(Action::Treadmill, 2.0, 30.0));
    assert_eq!(frames.len(), 61);
    assert!(frames[0].iter().zip(&frames[60]).all(|(first, last)| first.distance(*last) < 1e-4));
    let end = |motion| positions(&body.clip(motion, 2.0, 1.0))[2][body.parts().hips];
    assert!(end(Action::Walk).z > 2.0 && end(Action::Walk).x.abs() < 0.05 && end(Action::TurningWalk).x > 1.0);
}
