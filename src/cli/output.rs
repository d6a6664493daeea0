//! All that the command line prints: results on stdout, and the rest on stderr.
//!
//! Colour is for terminals only, and honours `NO_COLOR`. A closed pipe is no error: the reader has seen enough.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::sync::OnceLock;

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use crate::error::{Error, Result};

/// Why results were lost, such as that stdout is a file on a full disk.
static LOST: OnceLock<String> = OnceLock::new();

pub(super) fn bytes(bytes: &[u8]) {
    if let Some(cause) = std::io::stdout().write_all(bytes).err().filter(|cause| cause.kind() != ErrorKind::BrokenPipe)
    {
        LOST.get_or_init(|| cause.to_string());
    }
}

/// Fails if some result could not be printed.
pub(super) fn check_written() -> Result<()> {
    LOST.get().map_or(Ok(()), |cause| Err(Error::io("standard output".as_ref(), cause)))
}

/// A result for people, ending in one newline.
pub(super) fn text(text: impl Display) {
    bytes(line(text).as_bytes());
}

/// A result for programs, on one line.
pub(super) fn json(value: &impl Serialize) {
    match serde_json::to_string(value) {
        Ok(json) => bytes((json + "\n").as_bytes()),
        Err(cause) => drop(LOST.get_or_init(|| cause.to_string())),
    }
}

/// A line for people, where stdout is kept for programs.
pub(super) fn aside(text: impl Display) {
    let _ = std::io::stderr().write_all(line(text).as_bytes());
}

pub(super) fn error(message: impl Display) {
    labelled("error", AnsiColor::Red, message);
}

pub(super) fn warning(message: impl Display) {
    labelled("warning", AnsiColor::Yellow, message);
}

pub(super) fn note(message: impl Display) {
    labelled("note", AnsiColor::Cyan, message);
}

fn labelled(label: &str, colour: AnsiColor, message: impl Display) {
    let style = Style::new().fg_color(Some(colour.into())).bold();
    let _ = anstream::stderr().write_all(format!("{style}{label}:{style:#} {}", line(message)).as_bytes());
}

/// Names come from files, and must not be able to command the terminal.
fn line(text: impl Display) -> String {
    let is_command = |character: char| character.is_control() && !matches!(character, '\n' | '\t');
    text.to_string().trim_end_matches('\n').replace(is_command, "\u{fffd}") + "\n"
}

/// "1 clip", "12,000 clips".
pub(super) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(count), if count == 1 { "" } else { "s" })
}
