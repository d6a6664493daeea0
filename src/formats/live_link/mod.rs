//! Live Link Face's CSV: a timecode and ARKit's weights on each row, then the angles of the head and the eyes.

#[cfg(test)]
mod tests;
mod timecode;

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use self::timecode::Timecode;
use super::left_out::listed;
use super::{Asset, Document, Resolver, names_file};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::model::{
    Clip, Curve, Interpolation, Joint, JointTracks, KeyTimes, RestPose, Rig, Skeleton, Track, Transform,
};

/// The header is looked for this far into a file.
pub(crate) const HEAD_BYTES: usize = 4096;
const TIMECODE: &str = "timecode";
const COUNT: &str = "blendshapecount";
/// Weights are at most one and angles are radians, so a larger number is in some other unit.
const LARGEST: f32 = 10.0;
/// A shorter gap between rows is a dropped frame, and not worth a note.
const NOTABLE_GAP_SECONDS: f64 = 0.2;
/// Each angle, the columns that it is the mean of, and their sign. At rest the app's eyes diverge by 7.5°, as real
/// eyes do and a character's must not.
const ANGLES: [(&str, &[&str], f32); 5] = [
    (Curve::LOOK_AT[0], &["LeftEyeYaw", "RightEyeYaw"], -1.0),
    (Curve::LOOK_AT[1], &["LeftEyePitch", "RightEyePitch"], -1.0),
    (Curve::HEAD[0], &["HeadYaw"], -1.0),
    (Curve::HEAD[1], &["HeadPitch"], -1.0),
    (Curve::HEAD[2], &["HeadRoll"], 1.0),
];
/// These only restate the yaw and the pitch.
const UNUSED: [&str; 2] = ["LeftEyeRoll", "RightEyeRoll"];

/// Whether a file is a face's CSV, and not a robot's or any other.
pub(crate) fn is_face_csv(path: &Path, bytes: &[u8]) -> bool {
    let head = || Vec::from_iter(bytes.iter().copied().take(HEAD_BYTES).filter(|&byte| byte != 0));
    names_file(path).is_some() && head().split(is_break).any(is_header)
}

/// The same for a file on disk, of which only the start is read.
pub(crate) fn holds_face_csv(path: &Path) -> bool {
    let mut head = Vec::new();
    let read = |file: std::fs::File| file.take(HEAD_BYTES as u64).read_to_end(&mut head);
    path.is_file() && std::fs::File::open(path).and_then(read).is_ok() && is_face_csv(path, &head)
}

fn is_called(name: &str, wanted: &str) -> bool {
    name.replace([' ', '_', '-'], "").eq_ignore_ascii_case(wanted)
}

fn is_break(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

fn is_header(line: &[u8]) -> bool {
    let letters: String =
        line.to_ascii_lowercase().into_iter().filter(u8::is_ascii_alphabetic).map(char::from).collect();
    letters.contains(TIMECODE) && [COUNT, "jawopen"].iter().any(|column| letters.contains(column))
}

/// The rows under a header.
struct Table {
    names: Vec<String>,
    /// For each name, a value from each row that has a face.
    columns: Vec<Vec<f32>>,
    timecodes: Vec<Timecode>,
    /// The places among `timecodes` of the rows that have a face.
    tracked: Vec<usize>,
    /// The columns that hold no number, such as remarks.
    wordy: Vec<String>,
}

pub(super) fn read(bytes: &[u8], path: &Path, limits: &Limits, _: Option<Resolver>) -> Result<Vec<Asset>> {
    let Table { names, columns, timecodes, tracked, wordy } = Table::parse(bytes, limits)?;
    if tracked.is_empty() {
        return Err(Error::new(ErrorKind::NoMotion, "no row has a face: tracking never began, or the file is cut off"));
    }
    let (seconds, rate) = timecode::clock(&timecodes)?;
    let (name, end) = (path.file_stem().unwrap_or_default().to_string_lossy(), seconds[seconds.len() - 1]);
    let frames = (end * rate).round() as u64 + 1;
    limits.check_key_gap(&name, rate, frames, || seconds.clone())?;
    limits.check_frames(frames, names.len())?;
    limits.check_unpacked_bytes(frames * (names.len() * size_of::<f32>()) as u64)?;

    let times: Arc<[f64]> = tracked.iter().map(|&row| seconds[row]).collect();
    // The phone's clock drifts against the timecode, so rows are not quite a frame apart.
    let even = |(name, values): (String, Vec<f32>)| {
        let (timeline, interpolation) = (KeyTimes::Listed(times.clone()), Interpolation::Linear);
        let rows = Track { timeline, interpolation, values: Arc::new(values) };
        Curve { name, track: Track::even(rate, (0..frames).map(|frame| rows.sample(frame as f64 / rate)).collect()) }
    };
    let mut curves: Vec<Curve> = with_angles(names.into_iter().zip(columns).collect()).into_iter().map(even).collect();
    curves.retain(|curve| !curve.is_idle());
    if curves.is_empty() {
        return Err(Error::new(ErrorKind::NoMotion, "every weight is zero in every row"));
    }
    let rest = RestPose::new(Skeleton::new(vec![Joint::new("face", None)])?, vec![Transform::IDENTITY])?;
    let mut clip = Clip::new(name, rest.clone(), vec![JointTracks::default()])?.with_tracked_curves(curves)?;
    clip.notes.extend(
        (!wordy.is_empty()).then(|| format!("the columns {} hold no numbers, and are left out", listed(&wordy))),
    );
    clip.notes.extend(gap_note(&times, end, rate));
    Ok(vec![Asset::new(path, Rig::new(rest), vec![clip], Document::Plain(None))])
}

/// Puts the model's angles in place of the file's.
fn with_angles(mut columns: Vec<(String, Vec<f32>)>) -> Vec<(String, Vec<f32>)> {
    let is_among = |name: &str, names: &[&str]| names.iter().any(|known| is_called(name, known));
    columns.retain(|(name, _)| !is_among(name, &UNUSED));
    for (angle, parts, sign) in ANGLES {
        let parts: Vec<_> = columns.extract_if(.., |(name, _)| is_among(name, parts)).map(|column| column.1).collect();
        let mean = |row: usize| parts.iter().map(|part| part[row]).sum::<f32>() / parts.len() as f32;
        let degrees = |first: &Vec<f32>| (0..first.len()).map(|row| sign * mean(row).to_degrees()).collect();
        columns.extend(parts.first().map(|first| (angle.to_owned(), degrees(first))));
    }
    columns
}

fn gap_note(tracked_seconds: &[f64], end: f64, rate: f64) -> Option<String> {
    let times: Vec<f64> = [0.0].iter().chain(tracked_seconds).chain([&end]).copied().collect();
    let gaps = times.windows(2).map(|pair| (pair[0], pair[1] - pair[0]));
    let gaps: Vec<(f64, f64)> = gaps.filter(|gap| gap.1 > NOTABLE_GAP_SECONDS.max(1.5 / rate)).collect();
    let (from, longest) = gaps.iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let total: f64 = gaps.iter().map(|gap| gap.1).sum();
    Some(format!(
        "the face was lost for {total:.1} s in all, and is blended across; the longest gap is {longest:.1} s, from {from:.1} s"
    ))
}

impl Table {
    fn parse(bytes: &[u8], limits: &Limits) -> Result<Self> {
        let text = super::robot::text(bytes)?;
        let text = text.trim_start_matches('\u{feff}').as_bytes();
        let above = text.split_inclusive(is_break).take_while(|line| !is_header(line)).map(<[u8]>::len).sum();
        let (above, table) = text.split_at(above);
        let header = table.split(is_break).next().unwrap_or_default();
        let parting = [b';', b'\t', b'|'].into_iter().find(|mark| header.contains(mark)).unwrap_or(b',');
        let mut reader =
            csv::ReaderBuilder::new().delimiter(parting).flexible(true).trim(csv::Trim::All).from_reader(table);
        let unreadable = |cause: csv::Error| Error::malformed(&cause).caused_by(cause);
        let header = reader.headers().map_err(unreadable)?.clone();
        let place = |wanted: &str| header.iter().position(|name| is_called(name, wanted));
        let timecode = place(TIMECODE).ok_or_else(|| Error::malformed("no column is called `Timecode`"))?;
        let count = place(COUNT);
        let is_value = |&at: &usize| at != timecode && Some(at) != count && !header[at].is_empty();
        let values: Vec<usize> = (0..header.len()).filter(is_value).collect();
        limits.check_joints(values.len())?;
        let names: Vec<String> = values.iter().map(|&at| header[at].to_owned()).collect();
        let mut seen = std::collections::HashSet::new();
        if let Some(twice) = names.iter().find(|name| !seen.insert(name.as_str())) {
            return Err(Error::malformed(format!("two columns are called `{twice:.40}`")));
        }

        let columns = vec![Vec::new(); names.len()];
        let mut parsed = Self { names, columns, timecodes: Vec::new(), tracked: Vec::new(), wordy: Vec::new() };
        // Each column's first cell that is of no use, and whether any is a number.
        let mut faults: Vec<(Option<Error>, bool)> = vec![(None, false); values.len()];
        let ending = if text.contains(&b'\n') { b'\n' } else { b'\r' };
        let breaks = |bytes: &[u8]| memchr::memchr_iter(ending, bytes).count();
        let (mut row, mut line, mut counted) = (csv::StringRecord::new(), 1 + breaks(above), 0);
        while reader.read_record(&mut row).map_err(unreadable)? {
            let start = row.position().map_or(counted, |at| at.byte() as usize).clamp(counted, table.len());
            let start = start + table[start..].iter().take_while(|byte| is_break(byte)).count();
            (line, counted) = (line + breaks(&table[counted..start]), start);
            // Takes that were joined repeat the header.
            if row.iter().all(str::is_empty) || row == header {
                continue;
            }
            limits.check_frames(parsed.timecodes.len() as u64 + 1, values.len())?;
            let is_lost = count.and_then(|at| row.get(at)).is_some_and(|count| number(count) == Some(0.0));
            let used = row.iter().enumerate().filter(|(_, cell)| !cell.is_empty()).last().map_or(0, |last| last.0 + 1);
            if !is_lost && (values.last().is_some_and(|&last| row.len() <= last) || used > header.len()) {
                let (cells, expected) = (row.len(), header.len());
                let why = if cells < expected { "it were cut off" } else { "a comma were its decimal mark" };
                return Err(Error::malformed(format!(
                    "line {line} has {cells} cells and the header {expected}, as if {why}"
                )));
            }
            parsed.timecodes.push(Timecode::parse(row.get(timecode).unwrap_or_default(), line)?);
            if is_lost {
                continue;
            }
            parsed.tracked.push(parsed.timecodes.len() - 1);
            for ((column, (fault, has_number)), &at) in parsed.columns.iter_mut().zip(&mut faults).zip(&values) {
                let (name, cell, value) = (&header[at], &row[at], number(&row[at]));
                let usable = value.filter(|value| value.abs() <= LARGEST);
                *has_number |= value.is_some();
                column.push(usable.unwrap_or(0.0));
                if usable.is_none() && fault.is_none() {
                    *fault = Some(Error::malformed(format!(
                        "on line {line}, `{name:.40}` is `{cell:.40}`, which is no weight from 0 to 1 or angle in radians"
                    )));
                }
            }
        }
        for (at, (fault, has_number)) in faults.into_iter().enumerate().rev() {
            match fault {
                Some(fault) if has_number => return Err(fault),
                Some(_) => {
                    parsed.columns.remove(at);
                    parsed.wordy.push(parsed.names.remove(at));
                }
                None => {}
            }
        }
        Ok(parsed)
    }
}

/// A comma within a cell is a decimal mark.
fn number(cell: &str) -> Option<f32> {
    cell.parse().or_else(|_| cell.replace(',', ".").parse()).ok()
}
