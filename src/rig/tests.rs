//! Layouts that rig families really have, each with its names and without.

use glam::{Quat, Vec3};

use super::{HumanoidMap, RigAnalysis};
use crate::model::{Joint, RestPose, Rig, Skeleton, Transform};

/// One joint a line: name, parent and model position in centimetres. A `*` in a name makes a left and a right.
fn rig(lines: &str, named: bool) -> (Rig, Vec<String>) {
    let mut joints: Vec<(String, Option<usize>, Vec3)> = Vec::new();
    for line in lines.split(['\n', ';']).filter(|line| !line.trim().is_empty()) {
        let [name, parent, x, y, z] = line.split_whitespace().collect::<Vec<_>>()[..] else { panic!("{line}") };
        // Right first, so that order is no clue.
        for (side, sign) in [("R", -1.0), ("L", 1.0)].into_iter().skip(usize::from(!name.contains('*'))) {
            let parent = joints.iter().position(|joint| joint.0 == parent.replace('*', side));
            joints.push((
                name.replace('*', side),
                parent,
                Vec3::from([x, y, z].map(|text| text.parse::<f32>().unwrap())) * Vec3::new(sign, 1.0, 1.0),
            ));
        }
    }
    let name = |index: usize| if named { joints[index].0.clone() } else { format!("Bone.{index:03}") };
    let skeleton =
        Skeleton::new((0..joints.len()).map(|index| Joint::new(name(index), joints[index].1)).collect()).unwrap();
    let locals = joints.iter().map(|(_, parent, at)| {
        Transform::new(at - parent.map_or(Vec3::ZERO, |parent| joints[parent].2), Quat::IDENTITY)
    });
    (Rig::new(RestPose::new(skeleton, locals.collect()).unwrap()), joints.into_iter().map(|joint| joint.0).collect())
}

/// Asserts "part=joint" pairs, with the rig's names and without them.
fn finds(lines: &str, expected: &str) {
    for named in [true, false] {
        let (rig, names) = rig(lines, named);
        let parts = HumanoidMap::parts(&RigAnalysis::at_rest(&rig).unwrap().humanoid.unwrap());
        for (part, joint) in expected.split(',').map(|pair| pair.trim().split_once('=').unwrap()) {
            let found = parts.iter().find(|(_, other)| other == part).map_or("none", |(joint, _)| &names[*joint]);
            assert_eq!(found, joint, "{part}, named: {named}");
        }
    }
}

#[test]
fn rigify_has_only_spines_and_twist_joints_inside_its_chains() {
    let lines = "spine - 0 100 0; spine.001 spine 0 115 1; spine.002 spine.001 0 128 1; spine.003 spine.002 0 143 0
        spine.004 spine.003 0 163 -1; spine.005 spine.004 0 169 0; spine.006 spine.005 0 175 1
        breast.* spine.003 11 143 -4; pelvis.* spine 0 100 0
        shoulder.* spine.003 2 157 6; upper_arm.* shoulder.* 19 155 -3; upper_arm.*.001 upper_arm.* 31.5 148.5 -5
        forearm.* upper_arm.*.001 44 142 -7; forearm.*.001 forearm.* 55 135.5 -5; hand.* forearm.*.001 66 129 -3
        thigh.* spine 10 105 0; thigh.*.001 thigh.* 10 79 1.5; shin.* thigh.*.001 10 53 3; shin.*.001 shin.* 10 30.5 0.5
        foot.* shin.*.001 10 8 -2; toe.* foot.* 10 2 9";
    let expected = "pelvis=spine, spine 3=spine.003, neck 1=spine.004, head=spine.006, left clavicle=shoulder.L,
        left upper arm=upper_arm.L, left forearm=forearm.L, left forearm twist 1=forearm.L.001, left hand=hand.L,
        right thigh=thigh.R, right shin=shin.R, right foot=foot.R, right toe=toe.R";
    finds(lines, expected);
}

const LEGS: &str = "Hips - 0 98 0; Chest Hips 0 120 0; *_Thigh Hips 9 90 0; *_Calf *_Thigh 9 48 1; *_Foot *_Calf 9 7 -1; *_Toe *_Foot 9 1 13;";
const ARMS_AND_HEAD: &str =
    "Neck Chest 0 150 0; Head Neck 0 160 1; *_Clavicle Chest 3 145 0; *_Upperarm *_Clavicle 17 144 0
    *_Forearm *_Upperarm 45 144 -1; *_Hand *_Forearm 70 144 0";

#[test]
fn a_separate_lower_body_carries_the_legs() {
    let lines = "Root - 0 0 0; Hip Root 0 98 0; Pelvis Hip 0 98 0; Waist Hip 0 106 1; Chest Waist 0 124 0
        *_Thigh Pelvis 9 95 0; *_Calf *_Thigh 9 50 1; *_Foot *_Calf 9 7 -1; *_ToeBase *_Foot 9 1 13
        *_ThighTwist01 *_Thigh 9 95 0; *_ThighTwist02 *_ThighTwist01 9 72 0.5;";
    let expected = "pelvis=Hip, lower body=Pelvis, spine 1=Waist, left thigh=L_Thigh, left shin=L_Calf,
        left thigh twist 2=L_ThighTwist02, head=Head";
    finds(&format!("{lines}{ARMS_AND_HEAD}"), expected);
}

#[test]
fn spacers_and_controls_are_no_limbs() {
    let lines = "Root - 0 0 0; Hips Root 0 98 0; Chest Hips 0 120 0; *HipJoint Hips 0 98 0
        *_Thigh *HipJoint 9 90 0; *_Calf *_Thigh 9 48 1; *_Foot *_Calf 9 7 -1; *_Toe *_Foot 9 1 13
        *_FootCtrl Root 9 1 22; *_HeelRoll *_FootCtrl 9 1 -9; *_ToeRoll *_HeelRoll 9 1 14; *_FootIK *_ToeRoll 9 7 -1
        tail1 Hips 0 95 -10; tail2 tail1 0 85 -35; tail3 tail2 0 70 -60;";
    finds(
        &format!("{lines}{ARMS_AND_HEAD}"),
        "pelvis=Hips, left thigh=L_Thigh, left foot=L_Foot, right hand=R_Hand, spine 2=none",
    );
}

#[test]
fn fingers_are_told_apart_and_a_fourth_joint_is_a_tip_or_a_metacarpal_by_its_place() {
    let hand = |places: [f32; 4]| {
        let mut lines = String::from(";*_a1 *_Hand 73 143 3; *_a2 *_a1 76 142 6; *_a3 *_a2 78 141 8");
        for (finger, z) in [("d", -2.0), ("b", 2.5), ("c", 0.0)] {
            for (number, x) in (1..).zip(places) {
                let parent = if number == 1 { "Hand".to_owned() } else { format!("{finger}{}", number - 1) };
                lines += &format!(";*_{finger}{number} *_{parent} {x} 144 {z}");
            }
        }
        format!("{LEGS}{ARMS_AND_HEAD}{lines}")
    };
    finds(
        &hand([79.0, 83.0, 86.0, 88.0]),
        "left thumb 1=L_a1, left index 1=L_b1, left index 3=L_b3, right middle 1=R_c1, left ring 1=L_d1",
    );
    finds(&hand([73.0, 79.0, 83.0, 86.0]), "left index metacarpal=L_b1, left index 1=L_b2, left index 3=L_b4");
}

#[test]
fn a_files_own_map_wins_over_shape_and_names() {
    let lines = "Hips - 0 98 0; Chest Hips 0 120 0; *_Thigh Hips 9 90 0; *_Calf *_Thigh 9 48 1; *_Foot *_Calf 9 7 -1;";
    let (mut rig, names) = rig(&format!("{lines}{ARMS_AND_HEAD}; *_Palm *_Hand 76 144 0"), true);
    let mut body = RigAnalysis::at_rest(&rig).unwrap().humanoid.unwrap();
    assert_eq!(names[body.hands()[0]], "L_Hand");
    body.arms[0].joints[2] = names.iter().position(|name| name == "L_Palm").unwrap();
    rig.humanoid = super::stated::vrm_bones(&body).into_iter().map(|(bone, joint)| (bone.to_owned(), joint)).collect();
    assert_eq!(names[RigAnalysis::at_rest(&rig).unwrap().humanoid.unwrap().hands()[0]], "L_Palm");
}

#[test]
fn sides_that_nothing_tells_are_a_doubt() {
    let lines = "Hips - 0 98 0; Chest Hips 0 120 0; *_Thigh Hips 9 90 0; *_Calf *_Thigh 9 48 0; *_Foot *_Calf 9 7 0;";
    let warnings = |named| RigAnalysis::at_rest(&rig(&format!("{lines}{ARMS_AND_HEAD}"), named).0).unwrap().warnings;
    assert!(warnings(true).is_empty() && warnings(false)[0].contains("left was taken to be +X"));
}

#[test]
fn corrective_joints_on_knuckles_are_no_fingers() {
    let mut lines = format!("{LEGS}{ARMS_AND_HEAD}; *_a1 *_Hand 73 143 3; *_a2 *_a1 76 142 6; *_a3 *_a2 78 141 8");
    for (finger, z) in [("b", 2.5), ("c", 0.0), ("d", -2.0)] {
        lines += &format!(
            ";*_{finger}1 *_Hand 79 144 {z}; *_{finger}2 *_{finger}1 83 144 {z}; *_{finger}3 *_{finger}2 86 144 {z}
            *_{finger}Half *_{finger}1 79 144 {z}; *_{finger}Bulge *_{finger}Half 79 145.3 {z}"
        );
    }
    finds(&lines, "left thumb 1=L_a1, left index 1=L_b1, left index 2=L_b2, right middle 1=R_c1, left ring 3=L_d3");
}

#[test]
fn a_second_pair_of_legs_follows_the_first_and_what_only_hangs_near_does_not() {
    let others = "*_D1 Hips 9 90 0; *_D2 *_D1 9 48 1; *_D3 *_D2 9 7 -1; *_Skirt Hips 9 90 0; *_Hem *_Skirt 20 60 0
        *_Kneecap *_Thigh 9 48 1; *_Pad *_Clavicle 17 144 0; *_FootCtrl - 9 0 0; *_Goal *_FootCtrl 9 7 -1";
    let (rig, names) = rig(&format!("{LEGS}{ARMS_AND_HEAD};{others}"), true);
    let detected = RigAnalysis::at_rest(&rig).unwrap();
    let detached = super::find_detached(&rig, &detected.humanoid.unwrap(), &detected.rest.unwrap().1);
    let named = detached.iter().map(|&(joint, to)| format!("{}>{}", names[joint], names[to]));
    let left: Vec<String> = named.filter(|pair| pair.starts_with('L')).collect();
    assert_eq!(left, ["L_D1>L_Thigh", "L_D2>L_Calf", "L_D3>L_Foot"]);
}

const STUBBY_WITH_TWIN_TAILS: &str = "Hips - 0 36 0; Chest Hips 0 46 0; Neck Chest 0 57 0; Head Neck 0 61 0
    *_Thigh Hips 6 33 0; *_Calf *_Thigh 6 19 1; *_Foot *_Calf 6 5 0; *_Toe *_Foot 6 1 6
    *_Upperarm Chest 9 54 0; *_Forearm *_Upperarm 19 54 0; *_Hand *_Forearm 28 54 0
    *_Hair1 Head 15 84 -6; *_Hair2 *_Hair1 23 66 -9; *_Hair3 *_Hair2 25 47 -10";

#[test]
fn twin_tails_that_are_longer_than_the_arms_are_no_arms() {
    finds(STUBBY_WITH_TWIN_TAILS, "left upper arm=L_Upperarm, right hand=R_Hand, head=Head");
}

#[test]
fn arms_that_nothing_tells_from_hair_are_a_doubt() {
    let lines = format!("{STUBBY_WITH_TWIN_TAILS}; Crown Head 0 96 0");
    let warnings = |named| RigAnalysis::at_rest(&rig(&lines, named).0).unwrap().warnings;
    assert!(warnings(true).is_empty());
    assert!(warnings(false)[0].contains("was taken for an upper arm, but"), "{:?}", warnings(false));
}
