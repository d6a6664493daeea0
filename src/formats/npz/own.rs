//! Our own archive, for training pipelines: one clip with its skeleton, in the character's model space.
//!
//! Quaternions are x, y, z, w. Containers and scale are baked into the joints.

use glam::{DVec3, Quat, Vec3A, Vec4};

use super::archive::{Archive, pack};
use super::array::{Array, encode, encode_floats, encode_texts};
use super::{check_frames, compact, kimodo, stated_rate};
use crate::error::{Error, ErrorKind, Result};
use crate::formats::Asset;
use crate::formats::flat::{FlatRig, FlatTransform};
use crate::model::{Clip, ContactList, Joint, JointKind, JointTracks, RestPose, Rig, Skeleton, Track, Transform};

pub(super) const VERSION_KEY: &str = "rigshift_version";
const VERSION: i32 = 1;

#[derive(Debug)]
pub(crate) struct NpzWriter {
    rig: FlatRig,
}

impl NpzWriter {
    pub(crate) fn new(character: &Asset) -> Result<Self> {
        Ok(Self { rig: FlatRig::new(character.rest(), &[JointKind::Bone])? })
    }

    pub(crate) fn encode(&self, clip: &Clip) -> Result<Vec<u8>> {
        let (rest, frames, joints) = (self.rig.rest_locals(), clip.frame_count(), self.rig.joints.len());
        let (tracks, mut before) =
            (self.rig.flatten(clip)?, Vec::from_iter(rest.iter().map(|rest| rest.rotation.as_quat())));
        // Only positions need double precision, which keeps a bone's length steady far from the origin.
        let mut models = vec![(Quat::IDENTITY, DVec3::ZERO); joints];
        // Each starts as an array's header, so that the numbers are not copied again.
        let [(mut turns, turns_at), (mut shifts, shifts_at), (mut places, places_at)] = [4, 3, 3].map(|width| {
            let mut array = encode_floats(&[frames, joints, width], &[]);
            let header_bytes = array.len();
            array.resize(header_bytes + frames * joints * width * size_of::<f32>(), 0);
            (array, header_bytes)
        });
        let items = turns[turns_at..].as_chunks_mut::<16>().0.iter_mut();
        let items = items.zip(shifts[shifts_at..].as_chunks_mut::<12>().0);
        let mut items = items.zip(places[places_at..].as_chunks_mut::<12>().0);
        for frame in 0..frames {
            for ((index, track), ((turn, shift), place)) in tracks.iter().enumerate().zip(&mut items) {
                let (key, offset) = (track.rotations.at(frame), track.position(frame).as_vec3());
                // Some players blend components, so a key has the sign that is nearer to the frame before.
                let key = if key.dot(before[index]) < 0.0 { -key } else { key };
                let parent = self.rig.joints[index].parent;
                let (above, from) = parent.map_or((Quat::IDENTITY, DVec3::ZERO), |parent| models[parent]);
                let position = from + (above * Vec3A::from(offset)).as_dvec3();
                *turn = bytemuck::cast(key.to_array().map(f32::to_le_bytes));
                *shift = bytemuck::cast(offset.to_array().map(f32::to_le_bytes));
                *place = bytemuck::cast(position.as_vec3().to_array().map(f32::to_le_bytes));
                (before[index], models[index]) = (key, (above * key, position));
            }
        }
        let names: Vec<&str> = self.rig.joints.iter().map(|joint| joint.name.as_str()).collect();
        let parents = self.rig.joints.iter().map(|joint| joint.parent.map_or(-1, |parent| parent as i32));
        let [first, last] = clip.source_seconds.unwrap_or([0.0, clip.duration_seconds()]);
        let times = (0..frames).map(|frame| first + (last - first) * frame as f64 / (frames - 1).max(1) as f64);
        let mut arrays = vec![
            (VERSION_KEY, encode("<i4", &[], VERSION.to_le_bytes())),
            ("name", encode_texts(&[], &[clip.name()])),
            ("rate", encode("<f8", &[], clip.rate().to_le_bytes())),
            ("joint_names", encode_texts(&[joints], &names)),
            ("parents", encode("<i4", &[joints], parents.flat_map(i32::to_le_bytes))),
            ("rest_rotations", encode_floats(&[joints, 4], &rotations(&rest).collect::<Vec<_>>())),
            ("rest_translations", encode_floats(&[joints, 3], &positions(&rest).collect::<Vec<_>>())),
            ("local_rotations", turns),
            ("local_translations", shifts),
            ("world_positions", places),
            ("source_seconds", encode("<f8", &[frames], times.flat_map(f64::to_le_bytes))),
        ];
        if let Some(contacts) = &clip.contacts {
            let flags = contacts.flags.iter().map(|&flag| u8::from(flag));
            arrays.push(("foot_contacts", encode("|b1", &[contacts.frame_count(), contacts.point_count], flags)));
            arrays.extend(contacts.list.iter().flat_map(|list| contact_arrays(list, contacts.frame_count())));
        }
        // Floats hardly compress, and a stored array can be mapped.
        pack(&arrays, zip::CompressionMethod::Stored).map_err(|cause| Error::new(ErrorKind::Io, cause))
    }
}

fn contact_arrays(list: &ContactList, frames: usize) -> [(&'static str, Vec<u8>); 5] {
    let (names, spans): (Vec<&str>, _) = (list.effectors.iter().map(String::as_str).collect(), &list.spans);
    let kinds: Vec<&str> = spans.iter().map(|span| span.kind.word()).collect();
    let parts: Vec<&str> = spans.iter().flat_map(|span| [&*span.part, &*span.on]).collect();
    let ends = spans.iter().flat_map(|span| [span.frames.start as i32, span.frames.end as i32]);
    let flags = list.effector_flags(frames).into_iter().map(u8::from);
    [
        ("effector_names", encode_texts(&[names.len()], &names)),
        ("effector_contacts", encode("|b1", &[frames, names.len()], flags)),
        ("contact_kinds", encode_texts(&[spans.len()], &kinds)),
        ("contact_parts", encode_texts(&[spans.len(), 2], &parts)),
        ("contact_frames", encode("<i4", &[spans.len(), 2], ends.flat_map(i32::to_le_bytes))),
    ]
}

fn rotations(placements: &[FlatTransform]) -> impl Iterator<Item = f32> {
    placements.iter().flat_map(|placement| placement.rotation.as_quat().to_array())
}

fn positions(placements: &[FlatTransform]) -> impl Iterator<Item = f32> {
    placements.iter().flat_map(|placement| placement.position.as_vec3().to_array())
}

pub(super) fn read(archive: &mut Archive) -> Result<(Rig, Vec<Clip>)> {
    let version = archive.require(VERSION_KEY)?.scalar()?;
    if version != VERSION as f64 {
        return Err(Error::unsupported(format!(
            "the file is in version {version} of the format, and {VERSION} can be read"
        )));
    }
    let rest = read_rest(archive)?;
    let joints = rest.skeleton().len();
    let (turns, shifts) = (archive.require("local_rotations")?, archive.require("local_translations")?);
    let frames = turns.shape.first().copied().unwrap_or_default();
    turns.expect_shape(&[frames, joints, 4])?;
    shifts.expect_shape(&[frames, joints, 3])?;
    check_frames(archive.limits, frames, joints)?;
    let rate = stated_rate(archive, &["rate"])?.ok_or_else(|| Error::malformed("the array `rate` is missing"))?;

    let tracks = |joint: usize| {
        let keys = || (joint..frames * joints).step_by(joints);
        let shifts = keys().map(|key| shifts.vector(key)).collect::<Result<Vec<_>>>()?;
        let turns = keys().map(|key| rotation(&turns, key)).collect::<Result<_>>()?;
        let moves = shifts.iter().any(|shift| !shift.abs_diff_eq(rest.locals()[joint].translation, 1e-6));
        // The first joint's track spans the frames even in a held pose, so that the clip keeps its length.
        let rotation = Some(if joint == 0 { Track::even(rate, turns) } else { compact(rate, turns) });
        Ok(JointTracks { translation: moves.then(|| compact(rate, shifts)), rotation, scale: None })
    };
    let mut clip = Clip::new("motion", rest.clone(), (0..joints).map(tracks).collect::<Result<_>>()?)?;
    clip.contacts = kimodo::read_contacts(archive, &[frames], false)?;
    Ok((Rig::new(rest), vec![clip]))
}

fn read_rest(archive: &mut Archive) -> Result<RestPose> {
    let (names, parents) = (archive.require("joint_names")?, archive.require("parents")?);
    let (turns, shifts) = (archive.require("rest_rotations")?, archive.require("rest_translations")?);
    let [count] = names.shape[..] else { return Err(names.wrong_shape("a list of names")) };
    archive.limits.check_joints(count)?;
    parents.expect_shape(&[count])?;
    turns.expect_shape(&[count, 4])?;
    shifts.expect_shape(&[count, 3])?;
    let joint = |index: usize| {
        let [parent] = parents.numbers(index)?;
        Ok(Joint::new(names.text(index)?, (parent >= 0.0).then_some(parent as usize)))
    };
    let skeleton = Skeleton::new((0..count).map(joint).collect::<Result<_>>()?)?;
    (0..count).try_for_each(|joint| archive.limits.check_depth(skeleton.with_ancestors(joint).count()))?;
    let local = |index: usize| Ok(Transform::new(shifts.vector(index)?, rotation(&turns, index)?));
    RestPose::new(skeleton, (0..count).map(local).collect::<Result<_>>()?)
}

fn rotation(array: &Array, index: usize) -> Result<Quat> {
    let numbers = Vec4::from_array(array.numbers(4 * index)?);
    match (numbers.length() - 1.0).abs() < 0.1 {
        true => Ok(Quat::from_vec4(numbers.normalize())),
        false => Err(array.wrong_at(4 * index, "starts a quaternion that is not of unit length")),
    }
}
