//! Average bodies with SMPL's joints, for motion that comes without one.
//!
//! The licensed body models are not used. SMPL's offsets are measured, to the millimetre, from a clip on the HumanML3D
//! skeleton as MoMask exports it, and SMPL-X's are those of the body that NVIDIA's Kimodo generates on. The fingers are
//! a plain flat hand.

use super::Row;

/// In SMPL's order, with the pelvis at the height where the soles touch the floor.
pub(super) const BODY: [Row; 22] = [
    ("pelvis", "", [0.0, 940.0, 0.0]),
    ("left_hip", "pelvis", [70.0, -91.0, -7.0]),
    ("right_hip", "pelvis", [-68.0, -91.0, -4.0]),
    ("spine1", "pelvis", [-3.0, 109.0, -27.0]),
    ("left_knee", "left_hip", [34.0, -375.0, -4.0]),
    ("right_knee", "right_hip", [-38.0, -383.0, -9.0]),
    ("spine2", "spine1", [5.0, 135.0, 1.0]),
    ("left_ankle", "left_knee", [-14.0, -398.0, -44.0]),
    ("right_ankle", "right_knee", [16.0, -398.0, -42.0]),
    ("spine3", "spine2", [1.0, 53.0, 25.0]),
    ("left_foot", "left_ankle", [26.0, -56.0, 119.0]),
    ("right_foot", "right_ankle", [-25.0, -48.0, 123.0]),
    ("neck", "spine3", [-3.0, 214.0, -43.0]),
    ("left_collar", "spine3", [79.0, 122.0, -34.0]),
    ("right_collar", "spine3", [-82.0, 119.0, -39.0]),
    ("head", "neck", [5.0, 65.0, 51.0]),
    ("left_shoulder", "left_collar", [91.0, 30.0, -9.0]),
    ("right_shoulder", "right_collar", [-96.0, 33.0, -9.0]),
    ("left_elbow", "left_shoulder", [260.0, -13.0, -27.0]),
    ("right_elbow", "right_shoulder", [-254.0, -13.0, -21.0]),
    ("left_wrist", "left_elbow", [249.0, 9.0, -1.0]),
    ("right_wrist", "right_elbow", [-255.0, 8.0, -6.0]),
];

/// The same for SMPL-X. Its upper arms hang lower than SMPL's, so the same rotations make another pose.
pub(super) const SMPLX_BODY: [Row; 22] = [
    ("pelvis", "", [0.0, 1034.0, 0.0]),
    ("left_hip", "pelvis", [52.0, -94.0, -28.0]),
    ("right_hip", "pelvis", [-57.0, -107.0, -22.0]),
    ("spine1", "pelvis", [-1.0, 113.0, -25.0]),
    ("left_knee", "left_hip", [59.0, -416.0, -7.0]),
    ("right_knee", "right_hip", [-48.0, -398.0, -14.0]),
    ("spine2", "spine1", [7.0, 146.0, -7.0]),
    ("left_ankle", "left_knee", [-42.0, -438.0, -30.0]),
    ("right_ankle", "right_knee", [14.0, -447.0, -18.0]),
    ("spine3", "spine2", [-10.0, 56.0, 21.0]),
    ("left_foot", "left_ankle", [49.0, -65.0, 126.0]),
    ("right_foot", "right_ankle", [-41.0, -65.0, 127.0]),
    ("neck", "spine3", [-11.0, 171.0, -29.0]),
    ("left_collar", "spine3", [48.0, 88.0, -8.0]),
    ("right_collar", "spine3", [-47.0, 87.0, -15.0]),
    ("head", "neck", [25.0, 175.0, 24.0]),
    ("left_shoulder", "left_collar", [126.0, 58.0, -14.0]),
    ("right_shoulder", "right_collar", [-109.0, 54.0, -9.0]),
    ("left_elbow", "left_shoulder", [273.0, -70.0, -39.0]),
    ("right_elbow", "right_shoulder", [-292.0, -35.0, -25.0]),
    ("left_wrist", "left_elbow", [276.0, 21.0, -2.0]),
    ("right_wrist", "right_elbow", [-272.0, -5.0, -16.0]),
];

/// The left hand's fingers in SMPL-H's order, each with the offsets of its three joints.
pub(super) const FINGERS: [(&str, [[f32; 3]; 3]); 5] = [
    ("index", [[95.0, -5.0, 22.0], [33.0, 0.0, 3.0], [22.0, 0.0, 1.0]]),
    ("middle", [[100.0, -2.0, 0.0], [33.0, 0.0, -2.0], [23.0, 0.0, -2.0]]),
    ("pinky", [[80.0, -10.0, -42.0], [18.0, 0.0, -9.0], [17.0, 0.0, -8.0]]),
    ("ring", [[92.0, -5.0, -23.0], [29.0, 0.0, -5.0], [23.0, 0.0, -5.0]]),
    ("thumb", [[35.0, -15.0, 27.0], [20.0, -3.0, 23.0], [23.0, -3.0, 15.0]]),
];
