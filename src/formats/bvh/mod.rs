//! Biovision Hierarchy: a tree of joints in text, then one row of numbers for each frame.
//!
//! `header` reads the tree. `rows` turns text into tiles of frames, mostly through `line`, and
//! `tracks` turns tiles into keys.

mod decimal;
mod header;
mod line;
mod performers;
mod rows;
#[cfg(test)]
mod tests;
mod tracks;
mod write;

use std::path::Path;

use super::{Asset, Document};
use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::model::{Clip, JointTracks, RestPose, Rig};

pub(crate) use write::BvhWriter;

pub(super) fn read(bytes: &[u8], path: &Path, limits: &Limits) -> Result<Vec<Asset>> {
    if matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
        return Err(Error::unsupported("the text is UTF-16; save the file as UTF-8"));
    }
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let mut warnings = Vec::new();
    let (hierarchy, motion) = header::read(text, limits, &mut warnings)?;
    let tracks = match motion {
        Some(motion) => rows::read(text, &hierarchy, &motion, limits, &mut warnings)?,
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
