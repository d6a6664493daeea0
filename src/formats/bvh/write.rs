//! BVH output, in the character's model space and units.
//!
//! BVH has no rest rotations, so the zero pose is the character's rest, and a joint's angles are its turn from that.

use std::fmt::Write;

use glam::{DMat3, DQuat, DVec3};

use crate::error::Result;
use crate::formats::Asset;
use crate::formats::flat::{FlatJoint, FlatRig, Placement};
use crate::model::{Clip, JointKind};

/// Numbers are written in millionths.
const STEPS: f64 = 1e6;
/// Nearer than this to gimbal lock, in radians, rounding alone would decide the first angle.
const LOCKED: f64 = 1e-5;

#[derive(Debug)]
pub(crate) struct BvhWriter {
    rig: FlatRig,
    names: Vec<String>,
    /// Which joints are written as an `End Site`.
    ends: Vec<bool>,
    children: Vec<Vec<usize>>,
    roots: Vec<usize>,
}

impl BvhWriter {
    pub(crate) fn new(character: &Asset) -> Result<Self> {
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
        Ok(Self { rig, names, ends, children, roots })
    }

    pub(crate) fn encode(&self, clip: &Clip) -> Result<Vec<u8>> {
        let mut moves: Vec<bool> = self.rig.joints.iter().map(|joint| joint.parent.is_none()).collect();
        for models in self.rig.frames(clip)? {
            for (joint, local) in self.locals(models).iter().enumerate() {
                moves[joint] |= !local.position.abs_diff_eq(self.offset(joint), 1.0 / STEPS);
            }
        }
        let mut text = String::from("HIERARCHY\n");
        let order = self.write_hierarchy(&mut text, &moves);
        let _ = writeln!(text, "MOTION\nFrames: {}\nFrame Time: {}", clip.frame_count(), 1.0 / clip.rate());

        let mut angles = vec![DVec3::ZERO; moves.len()];
        for models in self.rig.frames(clip)? {
            let locals = self.locals(models);
            if self.roots.len() > 1 {
                text.push_str("0 0 0 0 0 0 ");
            }
            for &joint in &order {
                if moves[joint] {
                    push_numbers(&mut text, locals[joint].position);
                }
                angles[joint] = nearest_zxy_degrees(locals[joint].rotation, angles[joint]);
                push_numbers(&mut text, angles[joint]);
            }
            end_line(&mut text);
        }
        Ok(text.into_bytes())
    }

    fn offset(&self, joint: usize) -> DVec3 {
        let joint = &self.rig.joints[joint];
        joint.rest.position - joint.parent.map_or(DVec3::ZERO, |parent| self.rig.joints[parent].rest.position)
    }

    /// As the channels hold them.
    fn locals(&self, mut models: Vec<Placement>) -> Vec<Placement> {
        models
            .iter_mut()
            .zip(&self.rig.joints)
            .for_each(|(model, joint)| model.rotation *= joint.rest.rotation.conjugate());
        self.rig.locals(&models)
    }

    /// Gives the joints that have channels, in the order of their columns.
    fn write_hierarchy(&self, text: &mut String, moves: &[bool]) -> Vec<usize> {
        // Readers expect one root.
        let shared_root = self.roots.len() > 1;
        if shared_root {
            let name =
                (1..).map(|count| format!("Root{}", "_".repeat(count - 1))).find(|name| !self.names.contains(name));
            open(text, 0, &format!("ROOT {}", name.unwrap_or_default()), DVec3::ZERO, Some(true));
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
            let title = format!("{} {}", if depth == 0 { "ROOT" } else { "JOINT" }, self.names[joint]);
            open(text, depth, &title, self.offset(joint), Some(moves[joint]));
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

/// `moves` is `None` for no channels, or whether there are position channels.
fn open(text: &mut String, depth: usize, title: &str, offset: DVec3, moves: Option<bool>) {
    let indent = "\t".repeat(depth);
    let _ = write!(text, "{indent}{title}\n{indent}{{\n{indent}\tOFFSET ");
    push_numbers(text, offset);
    end_line(text);
    if let Some(moves) = moves {
        let start = if moves { "6 Xposition Yposition Zposition" } else { "3" };
        let _ = writeln!(text, "{indent}\tCHANNELS {start} Zrotation Xrotation Yrotation");
    }
}

fn close(text: &mut String, depth: usize) {
    let _ = writeln!(text, "{}}}", "\t".repeat(depth));
}

fn end_site(text: &mut String, depth: usize, offset: DVec3) {
    open(text, depth, "End Site", offset, None);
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
        let copy = read(&BvhWriter::new(&character).unwrap().encode(&clip).unwrap());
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
    fn angles_stay_continuous_through_gimbal_lock_and_whole_turns() {
        let leaf = read(b"HIERARCHY ROOT a { OFFSET 0 1 0 CHANNELS 0 }");
        let turn = |frame: usize| Quat::from_euler(glam::EulerRot::ZXY, 0.3, (5.0 * frame as f32).to_radians(), -0.4);
        let frames: Vec<Transform> = (0..150).map(|frame| Transform::new(Vec3::Y, turn(frame))).collect();
        let clip = Clip::from_frames("spin", leaf.rest(), 30.0, &frames).unwrap();
        let text = String::from_utf8(BvhWriter::new(&leaf).unwrap().encode(&clip).unwrap()).unwrap();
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
