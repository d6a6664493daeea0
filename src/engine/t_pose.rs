//! A character as the VRMA writer needs it.

use glam::{Mat4, Vec3};

use crate::error::{Error, Result};
use crate::formats::TPose;
use crate::model::Rigid;
use crate::plan::Character;
use crate::rig::stated::vrm_bones;
use crate::rig::t_posed;

/// A leg outside these lengths is not in metres, and the character is given an ordinary size.
const LEG_METRES: [f32; 2] = [0.1, 4.0];

pub(super) fn t_pose(character: &Character) -> Result<TPose> {
    let needs = |what: &str| Error::settings(format!("VRMA needs {what}; choose another --format"));
    let body = character.body.as_ref().map_err(|why| needs(&format!("a humanoid, and the target is none ({why})")))?;
    if body.spine.is_empty() || body.head.is_none() {
        return Err(needs("a spine and a head joint, and the target lacks one"));
    }
    let (skeleton, rest) = (character.skeleton(), &character.rest);
    let pose = t_posed(skeleton, body, rest).moved(skeleton, Rigid::new(character.to_stage().conjugate(), Vec3::ZERO));
    let leg = body.leg_length(rest);
    let in_metres = [1.0, 0.01].into_iter().find(|unit| (LEG_METRES[0]..LEG_METRES[1]).contains(&(leg * unit)));
    let scale = in_metres.unwrap_or(0.01 / body.centimetre(rest));
    let lift = Vec3::NEG_Y * character.floor_height() * scale;
    let (locals, mut bones) = (pose.to_transforms(skeleton, &character.locals), vrm_bones(body));
    let pose = match &character.joined {
        Some(joined) => {
            bones.iter_mut().for_each(|(_, joint)| *joint = joined.from_file.origin(*joint));
            joined.to_file.rest().posed(joined.to_file.pose(&locals))?
        }
        None => character.nodes.posed(locals)?,
    };
    Ok(TPose {
        pose,
        to_vrm_space: Mat4::from_scale_rotation_translation(Vec3::splat(scale), character.to_stage(), lift),
        bones,
    })
}
