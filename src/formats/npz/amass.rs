//! AMASS and other SMPL motion: axis-angle rotations, in metres, with +Z up.
//!
//! The performer's bone lengths need the licensed body model, so the motion is put on an average body.

use std::f32::consts::FRAC_PI_2;

use glam::{Quat, Vec3};

use super::archive::Archive;
use super::array::Array;
use super::{USUAL_RATE, body_clip, check_frames, compact, rig_of, stated_rate};
use crate::error::Result;
use crate::layouts;
use crate::model::{Clip, Rig, Track};

pub(super) const KEYS: [&str; 2] = ["poses", "root_orient"];
const RATE_KEYS: [&str; 3] = ["mocap_framerate", "mocap_frame_rate", "fps"];

const BODY_JOINTS: usize = 22;
const FINGER_JOINTS: usize = 30;
/// Where the pelvis is before `trans` is added: in SMPL and SMPL-H, and in SMPL-X.
const PELVIS: [Vec3; 2] = [Vec3::new(0.0, -0.22, 0.03), Vec3::new(0.0, -0.37, 0.01)];

/// An array with a row of axis-angle triples for each frame, and the triples in it that we use.
struct Rotations {
    array: Array,
    used: Vec<usize>,
}

pub(super) fn read(archive: &mut Archive) -> Result<(Rig, Vec<Clip>)> {
    // The smallest array comes first, so that a clip with too many frames is refused before the largest is unpacked.
    let trans = archive.require("trans")?;
    archive.limits.check_frames(trans.shape.first().map_or(0, |&frames| frames as u64), BODY_JOINTS)?;
    let (parts, is_smplx) = read_rotations(archive)?;
    let frames = parts[0].array.shape[0];
    let has_fingers = parts.iter().map(|part| part.used.len()).sum::<usize>() > BODY_JOINTS;
    let rest = if has_fingers { layouts::smpl52() } else { layouts::smpl22() };
    check_frames(archive.limits, frames, rest.skeleton().len())?;
    let rate = stated_rate(archive, &RATE_KEYS)?.unwrap_or_else(|| {
        archive
            .warnings
            .push(format!("the file states no rate, so {USUAL_RATE} was assumed; set it with --source-fps"));
        USUAL_RATE
    });

    let mut rotations = Vec::new();
    for Rotations { array, used } in &parts {
        let per_frame = triples_per_frame(array)?;
        array.expect_shape(&[&[frames], &array.shape[1..]].concat())?;
        for triple in used {
            let key = |frame: usize| Ok(Quat::from_scaled_axis(array.vector(frame * per_frame + triple)?).normalize());
            rotations.push(compact(rate, (0..frames).map(key).collect::<Result<_>>()?));
        }
    }
    trans.expect_shape(&[frames, 3])?;
    let pelvis = |frame: usize| Ok(trans.vector(frame)? + PELVIS[usize::from(is_smplx)]);
    let mut travel: Vec<Vec3> = (0..frames).map(pelvis).collect::<Result<_>>()?;

    if stands_along_y(&rotations[0].values, &travel) {
        archive.warnings.push("the body stands along +Y throughout, so that was taken as up, not AMASS's +Z".into());
    } else {
        travel.iter_mut().for_each(|at| *at = Vec3::new(at.x, at.z, -at.y));
        let upright = rotations[0].values.iter().map(|key| Quat::from_rotation_x(-FRAC_PI_2) * *key);
        rotations[0] = Track::even(rate, upright.collect());
    }
    let clip = body_clip("motion".into(), &rest, rate, travel, rotations)?;
    Ok((rig_of(rest, true), vec![clip]))
}

/// The body's rotations, then the fingers' if there are any; and whether the model is SMPL-X.
fn read_rotations(archive: &mut Archive) -> Result<(Vec<Rotations>, bool)> {
    if let Some(array) = archive.first_of(&["poses"])? {
        let (fingers, is_smplx) = match triples_per_frame(&array)? {
            22 | 24 => (0..0, false),
            52 => (22..52, false),
            // The jaw and the eyes come between.
            55 => (25..55, true),
            _ => return Err(array.wrong_shape("a width of 72 (SMPL), 156 (SMPL-H) or 165 (SMPL-X)")),
        };
        return Ok((vec![Rotations { array, used: (0..BODY_JOINTS).chain(fingers).collect() }], is_smplx));
    }
    let mut parts = Vec::new();
    for (name, triples) in [("root_orient", 1), ("pose_body", BODY_JOINTS - 1), ("pose_hand", FINGER_JOINTS)] {
        if triples == FINGER_JOINTS && !archive.has_any(&[name]) {
            break;
        }
        let array = archive.require(name)?;
        if triples_per_frame(&array)? != triples {
            return Err(array.wrong_shape(&format!("a width of {}", 3 * triples)));
        }
        parts.push(Rotations { array, used: (0..triples).collect() });
    }
    Ok((parts, true))
}

fn triples_per_frame(array: &Array) -> Result<usize> {
    match array.shape[..] {
        [_, width] if width.is_multiple_of(3) => Ok(width / 3),
        [_, triples, 3] => Ok(triples),
        _ => Err(array.wrong_shape("a row of axis-angle triples for each frame")),
    }
}

/// Other data sets use AMASS's arrays with +Y up. With +Z up, a body like that would be lying down for the whole
/// clip, and so would have to be near the floor.
fn stands_along_y(pelvis_turns: &[Quat], travel: &[Vec3]) -> bool {
    let spines = || pelvis_turns.iter().map(|turn| *turn * Vec3::Y);
    let along_y = spines().sum::<Vec3>().y > 0.8 * pelvis_turns.len() as f32 && spines().all(|spine| spine.z < 0.8);
    along_y && !travel.iter().all(|at| (0.05..0.4).contains(&at.z))
}
