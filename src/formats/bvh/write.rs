//! BVH output, in the character's model space and units.
//!
//! BVH has no rest rotations, so the zero pose is the character's rest, and a joint's angles are its turn from that.
//!
//! Some readers add position channels to a joint's `OFFSET`, and others put them in its place. They agree only where
//! the `OFFSET` is zero, so no other joint has them.

use std::collections::HashSet;
use std::io::Write;

use glam::{DQuat, DVec3, Vec3Swizzles};

use super::spelling::push_line;
use crate::error::Result;
use crate::formats::Asset;
use crate::formats::euler::Spelling;
use crate::formats::flat::{FlatJoint, FlatRig, FlatTrack};
use crate::model::{Clip, JointKind};

/// Angles are found joint by joint for this many rows, which then stay in cache until they are spelt.
const BLOCK_FRAMES: usize = 64;
/// The channels are Z, X, Y, so Y turns first about the parent's axes.
const AXES: [usize; 3] = [1, 0, 2];
/// About what three channels take in a row.
const TRIPLE_BYTES: usize = 33;
/// A joint that shifts by less than this share of the longest bone does so by rounding alone.
const POSITION_NOISE: f64 = 1e-5;

#[derive(Debug)]
pub(crate) struct BvhWriter {
    rig: FlatRig,
    names: Vec<String>,
    /// Which joints are written as an `End Site`.
    ends: Vec<bool>,
    children: Vec<Vec<usize>>,
    roots: Vec<usize>,
    /// The joints that carry the whole body. Their offsets only place the zero pose, and are no part of its shape.
    carriers: Vec<bool>,
}

/// How a clip gives a joint's position in its parent's space.
#[derive(Clone, Copy, Debug)]
enum Position {
    /// By its `OFFSET`.
    Fixed(DVec3),
    /// By position channels.
    Keyed,
    /// By position channels, under an added joint that has its `OFFSET` and so keeps the zero pose in shape.
    KeyedFrom(DVec3),
}

impl BvhWriter {
    pub(crate) fn new(character: &Asset, pelvis: Option<usize>) -> Result<Self> {
        let rig = FlatRig::new(character.rest(), &[JointKind::Bone, JointKind::End])?;
        let (mut children, mut roots) = (vec![Vec::new(); rig.joints.len()], Vec::new());
        for (index, joint) in rig.joints.iter().enumerate() {
            joint.parent.map_or(&mut roots, |parent| &mut children[parent]).push(index);
        }
        let is_end = |(joint, children): (&FlatJoint, &Vec<usize>)| {
            character.rig.skeleton().kind(joint.node) == JointKind::End && joint.parent.is_some() && children.is_empty()
        };
        let ends = rig.joints.iter().zip(&children).map(is_end).collect();
        // Most readers take a name to be one word.
        let breaks = |letter: char| letter.is_whitespace() || letter.is_control() || "{}".contains(letter);
        let names = rig.unique_names(|name| if name.is_empty() { "_".into() } else { name.replace(breaks, "_") });
        let above_pelvis: Vec<usize> =
            pelvis.iter().flat_map(|&joint| character.rig.skeleton().with_ancestors(joint)).collect();
        let mut carriers: Vec<bool> = Vec::with_capacity(rig.joints.len());
        for joint in &rig.joints {
            let is_sole =
                joint.parent.map_or(roots.len() == 1, |parent| carriers[parent] && children[parent].len() == 1);
            // Under the pelvis, even an only child is part of the body.
            let carries = if pelvis.is_some() { above_pelvis.contains(&joint.node) } else { is_sole };
            carriers.push(carries || roots == [carriers.len()]);
        }
        Ok(Self { rig, names, ends, children, roots, carriers })
    }

    pub(crate) fn encode(&self, clip: &Clip) -> Result<Vec<u8>> {
        let (tracks, frames) = (self.rig.flatten(clip)?, clip.frame_count());
        let positions = self.positions(&tracks, frames);
        let mut text = b"HIERARCHY\n".to_vec();
        let order = self.write_hierarchy(&mut text, &positions);
        let _ = writeln!(text, "MOTION\nFrames: {frames}\nFrame Time: {}", 1.0 / clip.rate());

        // A row is in triples. Those of added joints stay zero.
        let mut width = if self.roots.len() > 1 { 2 } else { 0 };
        let column_of_angles = |&joint: &usize| {
            width += match positions[joint] {
                Position::Fixed(_) => 1,
                Position::Keyed => 2,
                Position::KeyedFrom(_) => 3,
            };
            width - 1
        };
        let columns: Vec<usize> = order.iter().map(column_of_angles).collect();
        text.reserve((frames + 3) * width * TRIPLE_BYTES);
        let mut rows = vec![DVec3::ZERO; width * frames.min(BLOCK_FRAMES)];
        let (mut angles, mut plain) = (vec![DVec3::ZERO; positions.len()], Default::default());
        for first in (0..frames).step_by(BLOCK_FRAMES) {
            let block = first..frames.min(first + BLOCK_FRAMES);
            let rows = &mut rows[..width * block.len()];
            for (&joint, &column) in order.iter().zip(&columns) {
                let origin = match positions[joint] {
                    Position::Fixed(_) => None,
                    Position::Keyed => Some(DVec3::ZERO),
                    Position::KeyedFrom(offset) => Some(offset),
                };
                if let Some(origin) = origin {
                    for (frame, row) in block.clone().zip(rows.chunks_exact_mut(width)) {
                        row[column - 1] = self.position(&tracks, joint, frame) - origin;
                    }
                }
                let keys = match &tracks[joint].rotations {
                    keys if keys.varies() => &keys.0[block.clone()],
                    keys if first == 0 => &keys.0[..],
                    _ => continue,
                };
                let (spelling, mut cells) = (self.spelling(joint), rows[column..].iter_mut().step_by(width));
                spelling.plain_degrees(keys, &mut plain);
                let ([xs, ys, zs], mut degrees) = (&plain, angles[joint]);
                for ((((&key, &x), &y), &z), cell) in keys.iter().zip(xs).zip(ys).zip(zs).zip(&mut cells) {
                    degrees = spelling.nearest(key, DVec3::new(x, y, z), degrees);
                    *cell = degrees.zxy();
                }
                // A joint with one key has it in every row.
                cells.for_each(|cell| *cell = degrees.zxy());
                angles[joint] = degrees;
            }
            rows.chunks_exact(width).for_each(|row| push_line(&mut text, bytemuck::cast_slice(row)));
        }
        Ok(text)
    }

    fn positions(&self, tracks: &[FlatTrack], frames: usize) -> Vec<Position> {
        let joints = 0..self.rig.joints.len();
        let bones = joints.clone().filter(|&joint| self.rig.joints[joint].parent.is_some());
        let noise = POSITION_NOISE * bones.map(|joint| self.offset(joint).length()).fold(0.0, f64::max);
        let position = |joint: usize| {
            let first = self.position(tracks, joint, 0);
            let differs = |frame: usize| !self.position(tracks, joint, frame).abs_diff_eq(first, noise);
            match self.roots == [joint] || (tracks[joint].may_shift() && (1..frames).any(differs)) {
                true if self.carriers[joint] => Position::Keyed,
                true => Position::KeyedFrom(self.offset(joint)),
                false if first.abs_diff_eq(self.offset(joint), noise) => Position::Fixed(self.offset(joint)),
                false => Position::Fixed(first),
            }
        };
        joints.map(position).collect()
    }

    /// A joint's offset in the rest pose.
    fn offset(&self, joint: usize) -> DVec3 {
        let joint = &self.rig.joints[joint];
        joint.rest.position - joint.parent.map_or(DVec3::ZERO, |parent| self.rig.joints[parent].rest.position)
    }

    /// What a joint's rotation channels hold: its turn from rest, about the axes that model space had at rest.
    fn spelling(&self, joint: usize) -> Spelling {
        Spelling::new([self.parent_rest(joint), self.rig.joints[joint].rest.rotation.conjugate()], AXES)
    }

    /// A joint's place in its parent, along the same axes.
    fn position(&self, tracks: &[FlatTrack], joint: usize, frame: usize) -> DVec3 {
        self.parent_rest(joint) * tracks[joint].position(frame)
    }

    fn parent_rest(&self, joint: usize) -> DQuat {
        self.rig.joints[joint].parent.map_or(DQuat::IDENTITY, |parent| self.rig.joints[parent].rest.rotation)
    }

    /// Gives the joints that have channels, in the order of their columns.
    fn write_hierarchy(&self, text: &mut Vec<u8>, positions: &[Position]) -> Vec<usize> {
        let mut taken: HashSet<String> = self.names.iter().cloned().collect();
        let mut added_name = |mut name: String| {
            while !taken.insert(name.clone()) {
                name.push('_');
            }
            name
        };
        // Readers expect one root.
        let shared_root = self.roots.len() > 1;
        if shared_root {
            open_joint(text, 0, &added_name("Root".to_owned()), None);
        }
        let (mut order, mut depth) = (Vec::new(), usize::from(shared_root));
        // `None` closes the joint last opened.
        let mut pending: Vec<Option<usize>> = self.roots.iter().rev().copied().map(Some).collect();
        while let Some(step) = pending.pop() {
            let Some(joint) = step else {
                depth -= 1;
                close(text, depth);
                continue;
            };
            if self.ends[joint] {
                end_site(text, depth, self.offset(joint));
                continue;
            }
            let name = &self.names[joint];
            if let Position::KeyedFrom(offset) = positions[joint] {
                open_joint(text, depth, &added_name(format!("{name}_Offset")), Some(offset));
                depth += 1;
                pending.push(None);
            }
            open_joint(
                text,
                depth,
                name,
                if let Position::Fixed(offset) = positions[joint] { Some(offset) } else { None },
            );
            order.push(joint);
            depth += 1;
            if self.children[joint].is_empty() {
                end_site(text, depth, 0.5 * self.offset(joint));
            }
            pending.push(None);
            pending.extend(self.children[joint].iter().rev().copied().map(Some));
        }
        if shared_root {
            close(text, 0);
        }
        order
    }
}

fn open(text: &mut Vec<u8>, depth: usize, title: &str, offset: DVec3) {
    let indent = "\t".repeat(depth);
    let _ = write!(text, "{indent}{title}\n{indent}{{\n{indent}\tOFFSET ");
    push_line(text, &offset.to_array());
}

/// A joint has either an offset or position channels.
fn open_joint(text: &mut Vec<u8>, depth: usize, name: &str, offset: Option<DVec3>) {
    open(text, depth, &format!("{} {name}", if depth == 0 { "ROOT" } else { "JOINT" }), offset.unwrap_or_default());
    let start = if offset.is_some() { "3" } else { "6 Xposition Yposition Zposition" };
    let _ = writeln!(text, "{}CHANNELS {start} Zrotation Xrotation Yrotation", "\t".repeat(depth + 1));
}

fn close(text: &mut Vec<u8>, depth: usize) {
    let _ = writeln!(text, "{}}}", "\t".repeat(depth));
}

fn end_site(text: &mut Vec<u8>, depth: usize, offset: DVec3) {
    open(text, depth, "End Site", offset);
    close(text, depth);
}

#[cfg(test)]
mod tests {
    use glam::{Quat, Vec3};

    use super::*;
    use crate::formats::flat::fixtures::{awkward, positions};
    use crate::math::degrees_between;
    use crate::model::Transform;

    fn read(bytes: &[u8]) -> Asset {
        Asset::from_bytes(bytes, "out.bvh", &Default::default()).unwrap()
    }

    #[test]
    fn an_awkward_character_reads_back_with_every_joint_in_place() {
        let (character, clip) = awkward();
        let copy = read(&BvhWriter::new(&character, None).unwrap().encode(&clip).unwrap());
        let (skeleton, copied) = (copy.rest().skeleton(), &copy.clips[0]);
        assert_eq!((copied.frame_count(), copied.rate(), copy.warnings.len()), (61, 30.0, 0));
        let names =
            [(1, "Upper_Arm"), (2, "prop"), (4, "a\"b\\____"), (5, "Upper_Arm_2"), (6, "2_左"), (7, "2_左_End")];
        for (node, joint) in names.map(|(node, name)| (node, skeleton.find(name).expect(name))) {
            let [ours, theirs] = [character.rest(), copy.rest()].map(|rest| rest.model_matrices(&[]));
            assert!(ours[node].w_axis.distance(theirs[joint].w_axis) < 2e-5, "the zero pose is the rest");
            for frame in 0..61 {
                assert!(positions(&clip, frame)[node].distance(positions(copied, frame)[joint]) < 2e-5, "{node}");
            }
        }
    }

    #[test]
    fn only_a_joint_with_no_offset_has_position_channels() {
        let rig = read(
            b"HIERARCHY ROOT root { OFFSET 1 0 0 CHANNELS 0 JOINT hips { OFFSET 0 9 0 CHANNELS 0
            JOINT foot { OFFSET 2 -8 0 CHANNELS 0 } JOINT held { OFFSET 0 3 0 CHANNELS 0 } }
            JOINT foot_Offset { OFFSET 0 0 4 CHANNELS 0 } }",
        );
        let mut frames = rig.rest().locals().repeat(3);
        for (frame, pose) in frames.chunks_mut(5).enumerate() {
            pose[..3].iter_mut().for_each(|local| local.translation.z += frame as f32);
            (pose[1].rotation, pose[3].translation.x) = (Quat::from_rotation_z(frame as f32), 5.0);
        }
        let clip = Clip::from_frames("slide", rig.rest(), 30.0, &frames).unwrap();
        let text = String::from_utf8(BvhWriter::new(&rig, Some(1)).unwrap().encode(&clip).unwrap()).unwrap();
        let lines: Vec<&str> = text.lines().map(str::trim).collect();
        let keyed = lines.windows(4).filter(|joint| joint[3].contains("Xposition"));
        let zero = "OFFSET 0.000000 0.000000 0.000000";
        assert_eq!(
            keyed.map(|joint| (joint[0], joint[2])).collect::<Vec<_>>(),
            [("ROOT root", zero), ("JOINT hips", zero), ("JOINT foot", zero)]
        );
        assert_eq!(lines.iter().filter(|line| line.contains("_Offset")).count(), 2);

        let copy = read(text.as_bytes());
        let find = |name: &str| copy.rest().skeleton().find(name).unwrap();
        assert_eq!(copy.rest().model_matrices(&[])[find("foot")].w_axis.truncate(), Vec3::new(2.0, -8.0, 0.0));
        for (node, joint) in rig.rest().skeleton().joints().iter().enumerate() {
            assert!(positions(&clip, 2)[node].distance(positions(&copy.clips[0], 2)[find(joint.name())]) < 1e-5);
        }
    }

    #[test]
    fn angles_stay_continuous_through_gimbal_lock_and_whole_turns() {
        let leaf = read(b"HIERARCHY ROOT a { OFFSET 0 1 0 CHANNELS 0 }");
        let turn = |frame: usize| Quat::from_euler(glam::EulerRot::ZXY, 0.3, (5.0 * frame as f32).to_radians(), -0.4);
        let frames: Vec<Transform> = (0..150).map(|frame| Transform::new(Vec3::Y, turn(frame))).collect();
        let clip = Clip::from_frames("spin", leaf.rest(), 30.0, &frames).unwrap();
        let text = String::from_utf8(BvhWriter::new(&leaf, None).unwrap().encode(&clip).unwrap()).unwrap();
        assert!(text.contains("Yrotation\n\tEnd Site"), "an animated leaf has channels, then an End Site");

        let copy = read(text.as_bytes());
        for (frame, row) in text.lines().skip_while(|line| !line.starts_with("Frame Time")).skip(1).enumerate() {
            let angles: Vec<f32> = row.split(' ').skip(3).map(|number| number.parse().unwrap()).collect();
            let expected = Vec3::new(0.3f32.to_degrees(), 5.0 * frame as f32, -0.4f32.to_degrees());
            assert!(Vec3::from_slice(&angles).abs_diff_eq(expected, 0.01), "{row}");
            assert!(degrees_between(copy.clips[0].locals_at(frame as f64 / 30.0)[0].rotation, turn(frame)) < 1e-3);
        }
    }
}
