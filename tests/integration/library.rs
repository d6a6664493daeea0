//! The bare formula through the public API, on rigs small enough to check by hand.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_4};

use rigshift::glam::{Quat, Vec3};
use rigshift::{Asset, Clip, ErrorKind, Joint, JointMap, Mode, RestPose, Retarget, Skeleton, Transform};

use crate::support::{Sandbox, bvh};

const JOINTS: [(&str, Option<usize>, [f32; 3]); 9] = [
    ("Hips", None, [0.0, 1.0, 0.0]),
    ("Thigh", Some(0), [0.1, 0.0, 0.0]),
    ("Shin", Some(1), [0.0, -0.5, 0.0]),
    ("Foot", Some(2), [0.0, -0.5, 0.0]),
    ("Chest", Some(0), [0.0, 0.5, 0.0]),
    ("Arm", Some(4), [0.2, 0.0, 0.0]),
    ("Elbow", Some(5), [0.3, 0.0, 0.0]),
    ("Hand", Some(6), [0.3, 0.0, 0.0]),
    ("Tail", Some(0), [0.0, 0.0, -0.2]),
];
const FOOT: usize = 3;
const ARM: usize = 5;
const ELBOW: usize = 6;
const HAND: usize = 7;

/// Half a body in a T-pose.
fn rig(prefix: &str, size: f32) -> RestPose {
    let skeleton =
        Skeleton::new(JOINTS.iter().map(|(name, parent, _)| Joint::new(format!("{prefix}{name}"), *parent)).collect());
    RestPose::new(
        skeleton.unwrap(),
        JOINTS.iter().map(|joint| Transform::new(Vec3::from(joint.2) * size, Quat::IDENTITY)).collect(),
    )
    .unwrap()
}

fn by_name(source: &RestPose, target: &RestPose) -> Retarget {
    Retarget::new(JointMap::by_name(source.skeleton(), target.skeleton(), "rig:"), source, target).unwrap()
}

fn applied(retarget: &Retarget, source: &RestPose, change: impl FnOnce(&mut [Transform])) -> Vec<Transform> {
    let (mut pose, mut result) = (source.pose(), vec![Transform::IDENTITY; JOINTS.len()]);
    change(pose.locals_mut());
    retarget.apply(&pose, &mut retarget.scratch(), &mut result).unwrap();
    result
}

fn at(rest: &RestPose, locals: &[Transform], joint: usize) -> Vec3 {
    rest.model_matrices(locals)[joint].w_axis.truncate()
}

#[test]
fn an_a_pose_clip_bends_a_t_pose_elbow_rightly_where_the_local_shortcut_does_not() {
    // The source's arm rests 45° down, and its joints' axes are rolled a quarter turn about the bone.
    let target = rig("", 1.0);
    let mut locals = target.locals().to_vec();
    locals[ARM].rotation = Quat::from_rotation_z(-FRAC_PI_4) * Quat::from_rotation_x(FRAC_PI_2);
    let source = RestPose::new(target.skeleton().clone(), locals.clone()).unwrap();
    // It raises its arm to level and bends its elbow forwards, which is about its own Z.
    let mut posed = locals.clone();
    (posed[ARM].rotation, posed[ELBOW].rotation) = (Quat::from_rotation_x(FRAC_PI_2), Quat::from_rotation_z(FRAC_PI_2));
    assert!(at(&source, &posed, HAND).distance(Vec3::new(0.5, 1.5, 0.3)) < 1e-5);

    let mut as_t = locals.clone();
    as_t[ARM].rotation = Quat::from_rotation_x(FRAC_PI_2);
    let result =
        applied(&by_name(&source.posed(as_t).unwrap(), &target), &source, |locals| locals.copy_from_slice(&posed));
    assert!(at(&target, &result, HAND).distance(Vec3::new(0.5, 1.5, 0.3)) < 1e-5);

    let mut shortcut = target.locals().to_vec();
    shortcut[ELBOW].rotation *= locals[ELBOW].rotation.inverse() * posed[ELBOW].rotation;
    assert!(at(&target, &shortcut, HAND).distance(Vec3::new(0.5, 1.8, 0.0)) < 1e-5, "the shortcut bends it upwards");
}

#[test]
fn half_as_tall_travels_half_as_far_with_its_feet_on_the_ground() {
    let (source, target) = (rig("rig:", 1.0), rig("", 0.5));
    let mut retarget = by_name(&source, &target);
    assert!((retarget.translation_scale() - 0.5).abs() < 1e-6);
    let crouch = |locals: &mut [Transform]| {
        locals[0].translation = Vec3::new(0.0, 0.5_f32.sqrt(), 2.0);
        (locals[1].rotation, locals[2].rotation) =
            (Quat::from_rotation_x(-FRAC_PI_4), Quat::from_rotation_x(FRAC_PI_2));
        locals[HAND].translation *= 3.0;
    };
    let result = applied(&retarget, &source, crouch);
    assert!(at(&target, &result, FOOT).distance(Vec3::new(0.05, 0.0, 1.0)) < 1e-5);
    assert!((1..JOINTS.len()).all(|joint| result[joint].translation == target.locals()[joint].translation));

    retarget.set_translation_scale(2.0).unwrap();
    assert!((applied(&retarget, &source, crouch)[0].translation.z - 4.0).abs() < 1e-5);
}

#[test]
fn a_map_by_hand_is_obeyed_and_unmapped_joints_keep_their_rest() {
    let (source, target) = (rig("a_", 1.0), rig("b_", 1.0));
    let mut map = JointMap::new(source.skeleton(), target.skeleton());
    assert!(Retarget::new(map.clone(), &source, &target).unwrap_err().cause().contains("drives no joint"));
    assert!(map.set("b_Elbw", "a_Shin", Mode::Rotation).unwrap_err().cause().ends_with("did you mean `b_Elbow`?"));
    map.set("b_Elbow", "a_Shin", Mode::Rotation).unwrap();
    map.set("b_Hips", "a_Hips", Mode::RotationTranslation).unwrap();
    map.set("b_Tail", "a_Tail", Mode::Ignored).unwrap();
    let retarget = Retarget::new(map, &source, &target).unwrap();
    assert_eq!(
        [0, ELBOW, 8].map(|joint| retarget.map().get(joint)),
        [Some((0, Mode::RotationTranslation)), Some((2, Mode::Rotation)), None]
    );

    let bend = Quat::from_rotation_y(0.5);
    let result = applied(&retarget, &source, |locals| (locals[2].rotation, locals[8].rotation) = (bend, bend));
    assert!(result[ELBOW].rotation.abs_diff_eq(bend, 1e-6));
    assert!([2, 8].iter().all(|&joint| result[joint] == target.locals()[joint]));
}

#[test]
fn a_bake_keeps_both_ends_the_name_the_events_and_the_duration() {
    let file = serde_json::json!({
        "asset": {"version": "2.0"},
        "nodes": [{"name": "Hips", "children": [1]}, {"name": "Chest", "translation": [0, 1, 0]}],
        "skins": [{"joints": [0, 1]}],
        // Times 0 and 1, then positions (0, 0, 0) and (0, 0, 1).
        "buffers": [{"byteLength": 32, "uri": "data:application/octet-stream;base64,AAAAAAAAgD8AAAAAAAAAAAAAAAAAAAAAAAAAAAAAgD8="}],
        "bufferViews": [{"buffer": 0, "byteLength": 32}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": 2, "type": "SCALAR"},
            {"bufferView": 0, "byteOffset": 8, "componentType": 5126, "count": 2, "type": "VEC3"}
        ],
        "animations": [{
            "extras": {"footsteps": [0.5]},
            "samplers": [{"input": 0, "output": 1}],
            "channels": [{"sampler": 0, "target": {"node": 0, "path": "translation"}}]
        }]
    });
    let asset = Asset::from_bytes(file.to_string().as_bytes(), "step.gltf", &Default::default()).unwrap();
    let (retarget, clip) = (by_name(asset.rest(), asset.rest()), &asset.clips()[0]);
    let baked = retarget.bake(clip).unwrap();
    assert_eq!((baked.name(), baked.frame_count(), baked.duration_seconds()), ("step", 31, 1.0));
    assert_eq!(baked.events(), Some(&serde_json::json!({"footsteps": [0.5]})));

    let uneven = retarget.bake_at(clip, 7.4).unwrap();
    let mut pose = asset.rest().pose();
    uneven.sample(9.0, &mut pose).unwrap();
    assert_eq!((uneven.frame_count(), pose.locals()[0].translation), (8, Vec3::Z));
    assert_eq!(retarget.bake_at(clip, 0.0).unwrap_err().kind(), ErrorKind::Settings);
}

#[test]
fn another_skeleton_or_another_rest_is_an_error_that_says_why() {
    let (source, target) = (rig("", 1.0), rig("", 2.0));
    let retarget = by_name(&source, &target);
    let clip = |rest: &RestPose| Clip::from_frames("idle", rest, 30.0, rest.locals()).unwrap();
    assert!(
        retarget
            .bake(&clip(&rig("x", 1.0)))
            .unwrap_err()
            .cause()
            .contains("another skeleton: it has `xHips` where `Hips` is expected")
    );

    let mut nearly = source.locals().to_vec();
    nearly[0].translation.z += 0.029;
    let bind = RestPose::new(source.skeleton().clone(), nearly).unwrap();
    let mut result = target.locals().to_vec();
    assert!(retarget.bake(&clip(&bind)).unwrap_err().cause().contains("another rest pose"));
    assert_eq!(
        retarget.apply(&bind.pose(), &mut retarget.scratch(), &mut result).unwrap_err().kind(),
        ErrorKind::Mismatch
    );
    assert!(clip(&source).sample(0.0, &mut bind.pose()).is_err());
    assert!(retarget.apply(&source.pose(), &mut retarget.scratch(), &mut result[1..]).is_err());
}

#[test]
fn aligning_is_a_separate_call_and_a_retarget_is_shared_between_threads() {
    let sandbox = Sandbox::new();
    sandbox.write("walk.bvh", bvh(2, 0));
    let t_pose = Asset::load(sandbox.path("walk.bvh")).unwrap().rest().clone();
    let [arm, hand] = ["LeftArm", "LeftHand"].map(|name| t_pose.skeleton().find(name).unwrap());
    let mut lowered = t_pose.locals().to_vec();
    lowered[arm].rotation = Quat::from_rotation_z(-FRAC_PI_4);
    let a_pose = RestPose::new(t_pose.skeleton().clone(), lowered).unwrap();

    let droop = |reference: &RestPose| {
        let retarget = Retarget::new(JointMap::humanoid(&t_pose, &a_pose).unwrap(), reference, &a_pose).unwrap();
        let mut result = a_pose.locals().to_vec();
        std::thread::scope(|scope| {
            scope.spawn(|| retarget.apply(&t_pose.pose(), &mut retarget.scratch(), &mut result)).join()
        })
        .unwrap()
        .unwrap();
        at(&a_pose, &result, arm).y - at(&a_pose, &result, hand).y
    };
    assert!(droop(&t_pose) > 30.0);
    assert!(droop(&Retarget::align(&t_pose, &a_pose).unwrap()).abs() < 1e-3);
}
