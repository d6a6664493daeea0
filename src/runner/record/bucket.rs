//! A record in a bucket, which has no locks, appends or renames.
//!
//! It is a set of *segments*: objects that are written once, under names of their own. A run adds one every few
//! seconds, and numbers its lines on from the highest that it found, so no clock decides which is newest. Any run may
//! merge segments into a new one and then remove them. Whoever does so at the same time, and wherever one is killed,
//! each name's newest line is in some segment.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::index::Index;
use super::{Entry, FOLDER, Journal};
use crate::error::{Error, Result, locked};
use crate::runner::files::cannot_write;
use crate::runner::storage::{Draft, remove, scratch_for, upload};
use crate::storage::{Object, in_parallel, join};

/// A merged segment's name sorts after those that it is made from, so a listing that misses them comes to it.
const JOURNAL_PREFIX: &str = "journal-";
const MERGED_PREFIX: &str = "record-";
/// About the most work that a kill leaves unrecorded.
const FLUSH_PERIOD: Duration = Duration::from_secs(2);
/// A run merges when it finds this many segments, which killed runs leave, and whenever it has written as many.
const MANY_SEGMENTS: usize = 64;
/// A segment up to this size is always merged, and is downloaded beside others.
const SMALL_BYTES: u64 = 1 << 20;
/// A listing is out of date if another run merges before its segments are read.
const MOST_LISTINGS: usize = 32;

struct InBucket {
    folder: PathBuf,
    run: String,
    pending: Mutex<Pending>,
}

/// The lines that are not in the bucket yet.
struct Pending {
    text: Vec<u8>,
    last_sequence: u64,
    segments: usize,
    flushed: Instant,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    entry: &'a Entry,
    sequence: u64,
}

struct Segment {
    name: String,
    bytes: u64,
}

pub(super) fn open(out: &Path, run: &str) -> Result<(Box<dyn Journal>, Index)> {
    let folder = join(out, FOLDER);
    let mut found = segments(&folder)?;
    if found.len() >= MANY_SEGMENTS {
        // What stops this is reported when it is tried again at the end.
        let _ = merge(&folder, found);
        found = segments(&folder)?;
    }
    let earlier = read_listed(&folder, found)?;
    let pending =
        Pending { text: Vec::new(), last_sequence: earlier.last_sequence, segments: 0, flushed: Instant::now() };
    Ok((Box::new(InBucket { folder, run: run.to_owned(), pending: Mutex::new(pending) }), earlier))
}

/// One that cannot be listed may exist, and opening it then gives the cause.
pub(super) fn exists(folder: &Path) -> bool {
    !segments(folder).is_ok_and(|segments| segments.is_empty())
}

pub(super) fn read(folder: &Path) -> Result<Index> {
    read_listed(folder, segments(folder)?)
}

fn read_listed(folder: &Path, mut new: Vec<Segment>) -> Result<Index> {
    let (mut copy, mut copied) = (scratch_for(folder)?, Vec::new());
    for _ in 0..MOST_LISTINGS {
        if download(folder, &new, &mut copy)?.iter().all(|&is_there| is_there) {
            return Index::of_copy(copy, folder);
        }
        copied.extend(new.into_iter().map(|segment| segment.name));
        new = segments(folder)?;
        new.retain(|segment| !copied.contains(&segment.name));
    }
    Err(Error::io(folder, "the record keeps changing as it is read; run the same command again"))
}

impl Journal for InBucket {
    fn append(&self, entries: &[&Entry]) -> Result<()> {
        let mut pending = locked(&self.pending);
        for &entry in entries {
            pending.last_sequence = pending.last_sequence.saturating_add(1);
            let line = Line { entry, sequence: pending.last_sequence };
            serde_json::to_writer(&mut pending.text, &line).map_err(|cause| Error::io(&self.folder, cause))?;
            pending.text.push(b'\n');
        }
        let is_due = pending.flushed.elapsed() >= FLUSH_PERIOD;
        if is_due {
            pending.flushed = Instant::now();
        }
        drop(pending);
        if is_due { self.flush() } else { Ok(()) }
    }

    fn flush(&self) -> Result<()> {
        let mut pending = locked(&self.pending);
        if pending.text.is_empty() {
            return Ok(());
        }
        pending.segments += 1;
        let (text, number) = (std::mem::take(&mut pending.text), pending.segments);
        drop(pending);
        self.write_output(
            &join(&self.folder, format!("{JOURNAL_PREFIX}{}-{number:06}.jsonl", self.run)),
            &[text.into()],
        )?;
        if number.is_multiple_of(MANY_SEGMENTS) { merge(&self.folder, segments(&self.folder)?) } else { Ok(()) }
    }

    fn close(&self) -> Result<()> {
        self.flush()?;
        merge(&self.folder, segments(&self.folder)?)
    }

    fn write_output(&self, path: &Path, parts: &[Cow<[u8]>]) -> Result<Option<u64>> {
        upload(object(path)?, parts)
    }
}

fn object(path: &Path) -> Result<Object<'_>> {
    Object::at(path).ok_or_else(|| Error::io(path, "this is outside the bucket"))
}

fn segments(folder: &Path) -> Result<Vec<Segment>> {
    let mut segments = Vec::new();
    object(folder)?.list(|name, stat| {
        if name.ends_with(".jsonl") && !name.contains('/') {
            segments.push(Segment { name: name.to_owned(), bytes: stat.bytes });
        }
        ControlFlow::Continue(())
    })?;
    Ok(segments)
}

/// Adds segments to the end of a file. Says of each whether it was still there.
fn download(folder: &Path, segments: &[Segment], copy: &mut File) -> Result<Vec<bool>> {
    let copy = Mutex::new(copy);
    let download = |segment: &Segment| {
        let path = join(folder, &segment.name);
        // A large one keeps the file to itself as it comes.
        let (mut held, mut text) = ((segment.bytes > SMALL_BYTES).then(|| locked(&copy)), Vec::new());
        let found = object(&path)?.read_blocks(|block| match &mut held {
            Some(copy) => copy.write_all(block),
            None => text.write_all(block),
        })?;
        text.push(b'\n');
        held.unwrap_or_else(|| locked(&copy)).write_all(&text).map_err(|cause| cannot_copy(&cause))?;
        Ok(found.is_some())
    };
    in_parallel(segments, download).into_iter().collect()
}

fn cannot_copy(cause: &io::Error) -> Error {
    cannot_write(&std::env::temp_dir(), cause)
}

fn merge(folder: &Path, mut segments: Vec<Segment>) -> Result<()> {
    let generation = |segment: &Segment| segment.name.strip_prefix(MERGED_PREFIX)?.split_once('-')?.0.parse().ok();
    let generation = segments.iter().filter_map(generation).max().unwrap_or(0u64).saturating_add(1);
    segments.sort_by_key(|segment| segment.bytes);
    segments.truncate(worth_merging(segments.iter().map(|segment| segment.bytes)));
    if segments.len() < 2 {
        return Ok(());
    }
    let mut copy = scratch_for(folder)?;
    let were_there = download(folder, &segments, &mut copy)?;
    // The others are in some other run's merge.
    let taken = segments.iter().zip(were_there).filter(|(_, was_there)| *was_there);
    let taken: Vec<PathBuf> = taken.map(|(segment, _)| join(folder, &segment.name)).collect();
    if taken.len() < 2 {
        return Ok(());
    }
    let path = join(folder, format!("{MERGED_PREFIX}{generation:012}-{:016x}.jsonl", fastrand::u64(..)));
    let mut merged = Draft::new(&path)?;
    Index::of_copy(copy, folder)?.write_merged(merged.file()).map_err(|cause| cannot_copy(&cause))?;
    merged.publish()?;
    in_parallel(&taken, |path| remove(path)).into_iter().collect()
}

/// How many segments to merge, of these sizes in rising order. Each that is left is over twice the size of all the
/// smaller together. So the record stays in proportion to its names, and a small shard does not rewrite a large one.
fn worth_merging(sizes: impl Iterator<Item = u64>) -> usize {
    let (mut count, mut smaller_bytes) = (0, 0);
    for (at, bytes) in sizes.enumerate() {
        if bytes <= SMALL_BYTES.max(2 * smaller_bytes) {
            count = at + 1;
        }
        smaller_bytes += bytes;
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_segment_is_merged_only_once_the_others_come_to_half_its_size() {
        let merged = |megabytes: &[u64]| worth_merging(megabytes.iter().map(|size| size << 20));
        assert_eq!(
            [merged(&[0, 1, 1]), merged(&[1, 1, 100]), merged(&[1, 20, 30, 100]), merged(&[9, 9])],
            [3, 2, 4, 2]
        );
    }
}
