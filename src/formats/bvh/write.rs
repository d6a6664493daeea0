//! BVH output, in the character's model space and units.
//!
//! BVH has no rest rotations, so the zero pose is the character's rest, and a joint's angles are its turn from that.
//!
//! Some readers add position channels to a joint's `OFFSET`, and others put them in its place. They agree only where
//! the `OFFSET` is zero, so no other joint has them.

use std::collections::HashSet;
use std::fmt::Write;

use glam::{DMat3, DQuat, DVec3};

use crate::error::Result;
use crate::formats::Asset;
use crate::formats::flat::{FlatJoint, FlatRig, FlatTransform};
use crate::model::{Clip, JointKind};

/// Numbers are written in millionths.
const STEPS: f64 = 1e6;
/// Nearer than this to gimbal lock, in radians, rounding alone would decide the first angle.
const LOCKED: f64 = 1e-5;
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
        let positions = self.positions(clip)?;
        let mut text = String::from("HIERARCHY\n");
        let order = self.write_hierarchy(&mut text, &positions);
        let _ = writeln!(text, "MOTION\nFrames: {}\nFrame Time: {}", clip.frame_count(), 1.0 / clip.rate());

        let mut angles = vec![DVec3::ZERO; positions.len()];
        for models in self.rig.frames(clip)? {
            let locals = self.locals(models);
            if self.roots.len() > 1 {
                text.push_str("0 0 0 0 0 0 ");
            }
            for &joint in &order {
                match positions[joint] {
                    Position::Fixed(_) => {}
                    Position::Keyed => push_numbers(&mut text, locals[joint].position),
                    Position::KeyedFrom(offset) => {
                        text.push_str("0 0 0 ");
                        push_numbers(&mut text, locals[joint].position - offset);
                    }
                }
                angles[joint] = nearest_zxy_degrees(locals[joint].rotation, angles[joint]);
                push_numbers(&mut text, angles[joint]);
            }
            end_line(&mut text);
        }
        Ok(text.into_bytes())
    }

    fn positions(&self, clip: &Clip) -> Result<Vec<Position>> {
        let joints = 0..self.rig.joints.len();
        let bones = joints.clone().filter(|&joint| self.rig.joints[joint].parent.is_some());
        let noise = POSITION_NOISE * bones.map(|joint| self.offset(joint).length()).fold(0.0, f64::max);
        let mut frames = self.rig.frames(clip)?.map(|models| self.locals(models));
        let first = frames.next().unwrap_or_default();
        let mut moves: Vec<bool> = joints.map(|joint| self.roots == [joint]).collect();
        for locals in frames {
            for ((moves, local), first) in moves.iter_mut().zip(&locals).zip(&first) {
                *moves |= !local.position.abs_diff_eq(first.position, noise);
            }
        }
        let position = |(joint, first): (usize, &FlatTransform)| match moves[joint] {
            true if self.carriers[joint] => Position::Keyed,
            true => Position::KeyedFrom(self.offset(joint)),
            false if first.position.abs_diff_eq(self.offset(joint), noise) => Position::Fixed(self.offset(joint)),
            false => Position::Fixed(first.position),
        };
        Ok(first.iter().enumerate().map(position).collect())
    }

    /// A joint's offset in the rest pose.
    fn offset(&self, joint: usize) -> DVec3 {
        let joint = &self.rig.joints[joint];
        joint.rest.position - joint.parent.map_or(DVec3::ZERO, |parent| self.rig.joints[parent].rest.position)
    }

    /// Converts model transforms to the local ones that the channels hold.
    fn locals(&self, mut models: Vec<FlatTransform>) -> Vec<FlatTransform> {
        models
            .iter_mut()
            .zip(&self.rig.joints)
            .for_each(|(model, joint)| model.rotation *= joint.rest.rotation.conjugate());
        self.rig.locals(&models)
    }

    /// Gives the joints that have channels, in the order of their columns.
    fn write_hierarchy(&self, text: &mut String, positions: &[Position]) -> Vec<usize> {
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

fn open(text: &mut String, depth: usize, title: &str, offset: DVec3) {
    let indent = "\t".repeat(depth);
    let _ = write!(text, "{indent}{title}\n{indent}{{\n{indent}\tOFFSET ");
    push_numbers(text, offset);
    end_line(text);
}

/// A joint has either an offset or position channels.
fn open_joint(text: &mut String, depth: usize, name: &str, offset: Option<DVec3>) {
    open(text, depth, &format!("{} {name}", if depth == 0 { "ROOT" } else { "JOINT" }), offset.unwrap_or_default());
    let start = if offset.is_some() { "3" } else { "6 Xposition Yposition Zposition" };
    let _ = writeln!(text, "{}CHANNELS {start} Zrotation Xrotation Yrotation", "\t".repeat(depth + 1));
}

fn close(text: &mut String, depth: usize) {
    let _ = writeln!(text, "{}}}", "\t".repeat(depth));
}

fn end_site(text: &mut String, depth: usize, offset: DVec3) {
    open(text, depth, "End Site", offset);
    close(text, depth);
}

/// Plain decimals, each with a space after it. Whole numbers format several times faster than floats.
fn push_numbers(text: &mut String, numbers: DVec3) {
    for number in numbers.to_array() {
        let steps = (number.abs() * STEPS).round() as u64;
        let sign = if number < 0.0 && steps > 0 { "-" } else { "" };
        let _ = write!(text, "{sign}{}.{:06} ", steps / STEPS as u64, steps % STEPS as u64);
    }
}

fn end_line(text: &mut String) {
    text.pop();
    text.push('\n');
}

/// Of all the Z, X, Y angles that make a rotation, those nearest to the frame before.
fn nearest_zxy_degrees(rotation: DQuat, before: DVec3) -> DVec3 {
    let up = rotation * DVec3::Y;
    let z = if up.truncate().length() < LOCKED { before.x.to_radians() } else { (-up.x).atan2(up.y) };
    let rest = DMat3::from_quat(DQuat::from_rotation_z(-z) * rotation);
    let angles =
        DVec3::new(z, rest.y_axis.z.atan2(rest.y_axis.y), rest.z_axis.x.atan2(rest.x_axis.x)).map(f64::to_degrees);
    let twin = DVec3::new(angles.x + 180.0, 180.0 - angles.y, angles.z + 180.0);
    let [angles, twin] = [angles, twin].map(|angles| angles - ((angles - before) / 360.0).round() * 360.0);
    if angles.distance_squared(before) <= twin.distance_squared(before) { angles } else { twin }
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
