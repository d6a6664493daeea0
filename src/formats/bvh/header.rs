//! Everything before the rows of numbers: the tree of joints, the frame count and the frame time.

use glam::Vec3;

use super::{decimal, error_at, is_space, quoted};
use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::model::{Joint, JointKind, snap_rate};

/// Three axes of three properties.
const MOST_CHANNELS: usize = 9;
/// No capture system or exporter is outside these; a frame time that is has been damaged.
const FRAME_SECONDS: std::ops::RangeInclusive<f64> = 1e-5..=1e3;
const LONGEST_NAME_BYTES: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Property {
    Position,
    Rotation,
    Scale,
}

/// One column of the rows.
#[derive(Clone, Copy, Debug)]
pub(super) struct Channel {
    pub(super) joint: usize,
    pub(super) property: Property,
    /// 0 for X, 1 for Y, 2 for Z.
    pub(super) axis: usize,
}

#[derive(Debug, Default)]
pub(super) struct BvhHierarchy {
    pub(super) joints: Vec<Joint>,
    pub(super) offsets: Vec<Vec3>,
    /// In the order of the columns. A joint's channels are next to each other.
    pub(super) channels: Vec<Channel>,
}

/// What the lines under `MOTION` state.
#[derive(Debug)]
pub(super) struct MotionHeader {
    pub(super) frames: u64,
    pub(super) rate: f64,
    /// Where the rows begin.
    pub(super) start: usize,
}

pub(super) fn read(
    text: &[u8],
    limits: &Limits,
    warnings: &mut Vec<String>,
) -> Result<(BvhHierarchy, Option<MotionHeader>)> {
    let mut words = Words { text, start: 0, end: 0 };
    match words.next() {
        [] => return Err(Error::malformed("the file is empty")),
        word if is(word, "HIERARCHY") => {}
        word if words.end == text.len() && "HIERARCHY".get(..word.len()).is_some_and(|start| is(word, start)) => {
            return Err(words.expected("HIERARCHY"));
        }
        word => return Err(words.error(format!("a BVH file starts with HIERARCHY, and this has {}", quoted(word)))),
    }
    let mut tree = HierarchyParser { hierarchy: BvhHierarchy::default(), open: Vec::new(), limits };
    let has_motion = tree.read(&mut words)?;
    let hierarchy = tree.hierarchy;
    if let Some(joint) = hierarchy.joints.iter().find(|joint| joint.name.contains(char::REPLACEMENT_CHARACTER)) {
        warnings.push(format!("joint names such as `{}` are not UTF-8, so some letters are lost", joint.name));
    }
    if !has_motion {
        warnings.push("the file ends after the skeleton, with no MOTION section; it may be cut off".into());
        return Ok((hierarchy, None));
    }
    let motion = read_motion(&mut words, &hierarchy, limits)?;
    Ok((hierarchy, motion))
}

fn read_motion(words: &mut Words, hierarchy: &BvhHierarchy, limits: &Limits) -> Result<Option<MotionHeader>> {
    words.label(&["Frames"])?;
    let frames = words.number()?;
    if frames < 0.0 || frames.fract() != 0.0 {
        return Err(words.error(format!("{frames} is not a count of frames")));
    }
    limits.check_frames(frames as u64, hierarchy.joints.len())?;
    words.label(&["Frame", "Time"])?;
    let seconds = words.number()?;
    if frames == 0.0 && words.peek().is_empty() {
        return Ok(None);
    }
    if words.is_at_end() {
        return Err(words.expected("the first row"));
    }
    if !FRAME_SECONDS.contains(&seconds) {
        let word = quoted(words.last());
        return Err(words.error(format!("a Frame Time of {word} is not usable; 30 frames a second is 0.0333333")));
    }
    Ok(Some(MotionHeader { frames: frames as u64, rate: snap_rate(1.0 / seconds), start: words.end }))
}

/// A joint whose closing brace is still to come.
struct OpenJoint {
    index: usize,
    has_offset: bool,
    has_channels: bool,
}

struct HierarchyParser<'a> {
    hierarchy: BvhHierarchy,
    open: Vec<OpenJoint>,
    limits: &'a Limits,
}

impl HierarchyParser<'_> {
    /// Reads up to `MOTION` or the end of the file, and says whether it was the first.
    fn read(&mut self, words: &mut Words) -> Result<bool> {
        loop {
            let word = words.next();
            let Some(open) = self.open.last_mut() else {
                match word {
                    _ if is(word, "ROOT") => self.begin_joint(words, JointKind::Bone)?,
                    _ if self.hierarchy.joints.is_empty() => return Err(words.expected("ROOT")),
                    [] => return Ok(false),
                    _ if is(word, "MOTION") || is(word, "MOTION:") => return Ok(true),
                    b"}" => return Err(words.error("this `}` closes no joint")),
                    _ => return Err(words.expected("MOTION")),
                }
                continue;
            };
            let name = &self.hierarchy.joints[open.index].name;
            if word == b"}" {
                if !open.has_offset {
                    return Err(words.error(format!("joint `{name}` has no OFFSET")));
                }
                self.open.pop();
            } else if is(word, "OFFSET") && !std::mem::replace(&mut open.has_offset, true) {
                self.hierarchy.offsets[open.index] = words.offset()?;
            } else if is(word, "CHANNELS") && !std::mem::replace(&mut open.has_channels, true) {
                let joint = open.index;
                self.read_channels(words, joint)?;
            } else if is(word, "JOINT") {
                self.begin_joint(words, JointKind::Bone)?;
            } else if is(word, "End") || is(word, "EndSite") {
                self.begin_joint(words, JointKind::End)?;
            } else if words.is_at_end() && !is(word, "MOTION") {
                return Err(words.error(format!("the file is cut off before the `}}` that closes joint `{name}`")));
            } else if is(word, "MOTION") {
                return Err(words.error(format!("the skeleton ends before the `}}` that closes joint `{name}`")));
            } else {
                return Err(words.error(format!("{} is out of place in joint `{name}`", quoted(word))));
            }
        }
    }

    fn begin_joint(&mut self, words: &mut Words, kind: JointKind) -> Result<()> {
        let joints = &mut self.hierarchy.joints;
        let (index, parent) = (joints.len(), self.open.last().map(|open| open.index));
        self.limits.check_joints(index + 1)?;
        self.limits.check_depth(self.open.len() + 1)?;
        let name = match (words.name()?, kind, parent) {
            (_, JointKind::End, Some(parent)) => [&joints[parent].name, "_End"].concat(),
            ([], ..) => format!("#{index}"),
            (name, ..) => String::from_utf8_lossy(name).into_owned(),
        };
        if words.next() != b"{" {
            return Err(words.expected(&format!("the `{{` of joint `{name}`")));
        }
        // What holds other joints is a joint, whatever the file calls it.
        if let Some(parent) = parent {
            joints[parent].kind = JointKind::Bone;
        }
        joints.push(Joint { name, parent, kind });
        self.hierarchy.offsets.push(Vec3::ZERO);
        self.open.push(OpenJoint { index, has_offset: false, has_channels: false });
        Ok(())
    }

    fn read_channels(&mut self, words: &mut Words, joint: usize) -> Result<()> {
        let count = match *words.next() {
            [digit @ b'0'..=b'9'] => (digit - b'0') as usize,
            _ => return Err(words.expected(&format!("a count of up to {MOST_CHANNELS} channels"))),
        };
        let first = self.hierarchy.channels.len();
        for _ in 0..count {
            let word = words.next();
            let Some((property, axis)) = channel_named(word) else {
                return Err(words.expected(&format!("one of {count} channels, such as Xposition or Zrotation,")));
            };
            // A rotation may come twice, as in the Z, X, Z order.
            let same = |other: &Channel| (other.property, other.axis) == (property, axis);
            if property != Property::Rotation && self.hierarchy.channels[first..].iter().any(same) {
                return Err(words.error(format!("the channel {} is listed twice", quoted(word))));
            }
            self.hierarchy.channels.push(Channel { joint, property, axis });
            self.hierarchy.joints[joint].kind = JointKind::Bone;
        }
        Ok(())
    }
}

fn channel_named(word: &[u8]) -> Option<(Property, usize)> {
    let (axis, property) = word.split_first()?;
    let axis = b"xyz".iter().position(|letter| letter.eq_ignore_ascii_case(axis))?;
    let properties = [("rotation", Property::Rotation), ("position", Property::Position), ("scale", Property::Scale)];
    properties.into_iter().find(|(name, _)| is(property, name)).map(|(_, property)| (property, axis))
}

fn is(word: &[u8], keyword: &str) -> bool {
    word == keyword.as_bytes() || word.eq_ignore_ascii_case(keyword.as_bytes())
}

/// The header as words. A brace is a word of its own, and lines that start with `#` or `//` are passed over.
#[derive(Clone, Copy)]
struct Words<'a> {
    text: &'a [u8],
    /// The span of the word last read.
    start: usize,
    end: usize,
}

impl<'a> Words<'a> {
    fn first_from(&self, from: usize, wanted: impl Fn(u8) -> bool) -> usize {
        self.text[from..].iter().position(|&byte| wanted(byte)).map_or(self.text.len(), |skipped| from + skipped)
    }

    fn skip_space(&mut self) {
        self.start = self.first_from(self.end, |byte| !is_space(byte));
        self.end = self.start;
    }

    /// Empty at the end of the file.
    fn next(&mut self) -> &'a [u8] {
        self.skip_space();
        while matches!(self.text[self.start..], [b'#', ..] | [b'/', b'/', ..]) {
            self.end = self.first_from(self.start, |byte| matches!(byte, b'\n' | b'\r'));
            self.skip_space();
        }
        self.end = match self.text.get(self.start) {
            Some(b'{' | b'}') => self.start + 1,
            _ => self.first_from(self.start, |byte| is_space(byte) || matches!(byte, b'{' | b'}')),
        };
        self.last()
    }

    fn peek(mut self) -> &'a [u8] {
        self.next()
    }

    fn last(&self) -> &'a [u8] {
        &self.text[self.start..self.end]
    }

    /// The rest of the line, or of it up to the brace that opens the joint.
    fn name(&mut self) -> Result<&'a [u8]> {
        self.skip_space();
        loop {
            self.end = self.first_from(self.end, |byte| matches!(byte, b'\n' | b'\r' | b'{'));
            if self.end - self.start > LONGEST_NAME_BYTES {
                return Err(self.error(format!("a joint's name is longer than {LONGEST_NAME_BYTES} bytes")));
            }
            match &self.text[self.end..] {
                [b'{', after @ ..] if !opens_joint(after) => self.end += 1,
                _ => return Ok(self.last().trim_ascii_end()),
            }
        }
    }

    fn number(&mut self) -> Result<f64> {
        match self.next() {
            [] => Err(self.expected("a number")),
            word => self.parse(word, ""),
        }
    }

    fn parse(&self, word: &[u8], place: &str) -> Result<f64> {
        decimal::parse(word).map_err(|cause| match self.is_at_end() {
            true => self.expected("a number"),
            false => self.error(format!("{place}{cause}")),
        })
    }

    fn offset(&mut self) -> Result<Vec3> {
        let mut offset = Vec3::ZERO;
        let mut count = 0;
        // Some exporters follow the three lengths with three angles, which the channels repeat.
        while count < 3 || matches!(self.peek(), [b'0'..=b'9' | b'-' | b'+' | b'.', ..]) {
            let word = self.next();
            if word.is_empty() {
                return Err(self.expected("a number"));
            }
            for part in decimal::run_together(word) {
                let number = self.parse(part, "in an OFFSET, ")?;
                if count < 3 {
                    offset[count] = number as f32;
                }
                count += 1;
            }
        }
        match count {
            3 | 6 => Ok(offset),
            _ => Err(self.error(format!("an OFFSET has {count} numbers where there should be 3"))),
        }
    }

    /// Words such as `Frame Time:`, with or without their spaces and colon.
    fn label(&mut self, parts: &[&str]) -> Result<()> {
        for part in parts {
            let word = self.next();
            if !word.get(..part.len()).is_some_and(|start| is(start, part)) {
                return Err(self.expected(&format!("`{}:`", parts.join(" "))));
            }
            self.end = self.start + part.len();
        }
        self.skip_space();
        self.end += usize::from(self.text.get(self.end) == Some(&b':'));
        Ok(())
    }

    fn error(&self, cause: impl std::fmt::Display) -> Error {
        error_at(self.text, self.start, cause)
    }

    fn expected(&self, what: &str) -> Error {
        match self.is_at_end() {
            true => self.error(format!("the file is cut off where {what} should be")),
            false => self.error(format!("{} is where {what} should be", quoted(self.last()))),
        }
    }

    /// Whether nothing follows the last word, not even a line ending, so that it may be only part of one.
    fn is_at_end(&self) -> bool {
        self.end == self.text.len()
    }
}

/// Whether a `{` with this after it starts a joint's body, and is not part of a name such as `arm{1}`.
fn opens_joint(after: &[u8]) -> bool {
    after.first().is_none_or(|&byte| is_space(byte)) || after.get(..6).is_some_and(|word| is(word, "OFFSET"))
}
