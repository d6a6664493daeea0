//! Biovision Hierarchy: a tree of joints in text, then one row of numbers for each frame.
//!
//! `header` reads the tree. `rows` turns text into tiles of frames, mostly through `line`, and
//! `tracks` turns tiles into keys.

mod decimal;
mod header;
mod line;
mod performers;
mod rows;
mod spelling;
#[cfg(test)]
mod tests;
mod text;
mod tracks;
mod write;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use self::header::MotionHeader;
use self::text::Text;
use super::{Asset, Document, Format};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::model::{Clip, JointTracks, RestPose, Rig};

pub(crate) use write::BvhWriter;

/// Large enough for the cost of each block not to show, and small enough to stay in a core's cache.
const BLOCK_BYTES: usize = 1 << 19;
/// Below this, one read of the whole serves both a run's hash and the reader.
const LEAST_STREAMED_BYTES: u64 = 16 << 20;

pub(super) fn read(bytes: &[u8], path: &Path, limits: &Limits) -> Result<Vec<Asset>> {
    read_text(Text::whole(bytes), path, limits)
}

impl Asset {
    /// Whether a file is better [streamed](Self::stream) than read whole: BVH's text is twice the size of its keys.
    pub(crate) fn is_streamed(path: &Path, file_bytes: u64) -> bool {
        file_bytes >= LEAST_STREAMED_BYTES && Format::of_path(path) == Some(Format::Bvh)
    }

    /// Reads a BVH file with little of its text in memory at a time.
    pub(crate) fn stream(path: &Path, limits: &Limits) -> Result<Self> {
        let failed = |cause| Error::of_system(path, cause);
        let read = || {
            let file = File::open(path).map_err(failed)?;
            let file_bytes = file.metadata().map_err(failed)?.len();
            limits.check_file_bytes(file_bytes)?;
            let mut file = file.take(file_bytes);
            let performers = read_text(Text::in_blocks(&mut file, file_bytes as usize, BLOCK_BYTES)?, path, limits)?;
            Self::of_performers(performers).ok_or_else(|| Error::new(ErrorKind::NoMotion, "the file has no skeleton"))
        };
        read().map_err(|error| error.in_file(path))
    }
}

fn read_text(mut text: Text, path: &Path, limits: &Limits) -> Result<Vec<Asset>> {
    if matches!(text.block(), [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
        return Err(Error::unsupported("the text is UTF-16; save the file as UTF-8"));
    }
    let mark = "\u{feff}".as_bytes();
    let start = if text.block().starts_with(mark) { mark.len() } else { 0 };
    let mut warnings = Vec::new();
    let (hierarchy, motion) = loop {
        match header::read(&text.block()[start..], limits, &mut warnings) {
            // The header may go on past the block.
            Err(_) | Ok((_, None)) if !text.is_last() => text.extend()?,
            header => break header?,
        }
        warnings.clear();
    };
    let tracks = match motion {
        Some(motion) => {
            let motion = MotionHeader { start: start + motion.start, ..motion };
            rows::read(&mut text, &hierarchy, &motion, limits, &mut warnings)?
        }
        None => None,
    };

    let asset = |(zero_pose, tracks): (RestPose, Option<Vec<JointTracks>>)| {
        let clips = tracks.map(|tracks| Clip::new("motion", zero_pose.clone(), tracks)).transpose()?;
        let rig = Rig { states_axes: false, is_placed: false, ..Rig::new(zero_pose) };
        let asset = Asset::new(path, rig, clips.into_iter().collect(), Document::Plain(None));
        Ok(Asset { warnings: warnings.clone(), ..asset })
    };
    performers::split(hierarchy, tracks)?.into_iter().map(asset).collect()
}

/// The line that a byte is on. Counted only for messages, so that reading need not keep count.
fn line_of(text: &[u8], position: usize) -> usize {
    let before = &text[..position];
    let lone_returns = memchr::memchr_iter(b'\r', before).filter(|&at| text.get(at + 1) != Some(&b'\n'));
    1 + memchr::memchr_iter(b'\n', before).count() + lone_returns.count()
}

fn error_at(text: &[u8], position: usize, cause: impl std::fmt::Display) -> Error {
    Error::malformed(format!("line {}: {cause}", line_of(text, position)))
}

/// A word of the file, short and printable enough for a message.
fn quoted(word: &[u8]) -> String {
    const SHOWN_BYTES: usize = 40;
    let shown = String::from_utf8_lossy(&word[..word.len().min(SHOWN_BYTES)]).replace(char::is_control, "?");
    let shown = shown.replace('\u{a0}', "<no-break space>");
    format!("`{shown}{}`", if word.len() > SHOWN_BYTES { "…" } else { "" })
}

/// Control characters count as space, since some exporters end a file with a NUL or a Ctrl-Z.
fn is_space(byte: u8) -> bool {
    byte <= b' '
}
