//! Finds the newest line for each name. The lines stay on disk, so a large record takes little memory.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_64;

use super::{Entry, FORMAT_VERSION};
use crate::error::{Error, Result, locked};

#[derive(Debug, Default)]
pub(super) struct Index {
    /// Oldest first. For a copy, only the name that messages give it.
    pub(super) files: Vec<PathBuf>,
    /// All that a bucket holds, in no order. Its lines go by their `sequence`.
    copy: Option<Mutex<File>>,
    lines: HashMap<u64, RecordLine>,
    /// For each origin, the key in `lines` of the newest name that it had.
    names: HashMap<u64, u64>,
    /// The highest of a copy.
    pub(super) last_sequence: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct RecordLine {
    file: usize,
    start: u64,
    bytes: usize,
}

#[derive(Deserialize)]
struct Head {
    version: u32,
    #[serde(default)]
    name: String,
    origin: Option<String>,
    #[serde(default)]
    removed: bool,
    #[serde(default)]
    sequence: u64,
}

impl Index {
    /// A later line takes the place of an earlier one.
    pub(super) fn of_files(files: Vec<PathBuf>) -> Result<Self> {
        let mut index = Self::default();
        for (number, path) in files.iter().enumerate() {
            let file = File::open(path).map_err(|cause| Error::of_system(path, cause))?;
            for_each_head(&file, number, path, |Head { name, origin, removed, .. }, line| {
                let name = xxh3_64(name.as_bytes());
                if removed {
                    index.lines.remove(&name);
                } else {
                    index.lines.insert(name, line);
                    index.names.extend(origin.map(|origin| (xxh3_64(origin.as_bytes()), name)));
                }
            })?;
        }
        Ok(Self { files, ..index })
    }

    /// A line that removes a name is kept, since an older one may yet come from a merge that another run makes.
    pub(super) fn of_copy(mut copy: File, shown: &Path) -> Result<Self> {
        let (mut index, mut of_names, mut of_origins) = (Self::default(), HashMap::new(), HashMap::new());
        copy.rewind().map_err(|cause| Error::of_system(shown, cause))?;
        for_each_head(&copy, 0, shown, |Head { name, origin, sequence, .. }, line| {
            let is_newest = |newest: &mut HashMap<u64, u64>, key: u64| {
                let newest = newest.entry(key).or_default();
                *newest = sequence.max(*newest);
                *newest == sequence
            };
            let (name, origin) = (xxh3_64(name.as_bytes()), origin.map(|origin| xxh3_64(origin.as_bytes())));
            index.lines.extend(is_newest(&mut of_names, name).then_some((name, line)));
            index.names.extend(origin.filter(|&origin| is_newest(&mut of_origins, origin)).zip(Some(name)));
            index.last_sequence = index.last_sequence.max(sequence);
        })?;
        Ok(Self { files: vec![shown.to_owned()], copy: Some(Mutex::new(copy)), ..index })
    }

    pub(super) fn line_count(&self) -> usize {
        self.lines.len()
    }

    pub(super) fn name_key_of(&self, origin: &str) -> Option<u64> {
        self.names.get(&xxh3_64(origin.as_bytes())).copied()
    }

    pub(super) fn entry(&self, name_key: u64) -> Option<Entry> {
        let line = self.lines.get(&name_key)?;
        let mut text = vec![0; line.bytes];
        self.read_from(line, |mut file| file.read_exact(&mut text)).ok()?;
        serde_json::from_slice(&text).ok().filter(|entry: &Entry| !entry.removed)
    }

    /// In the order of the files.
    pub(super) fn for_each_line(&self, mut take: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        let mut lines: Vec<RecordLine> = self.lines.values().copied().collect();
        lines.sort_unstable();
        let mut text = Vec::new();
        for lines in lines.chunk_by(|a, b| a.file == b.file) {
            self.read_from(&lines[0], |file| {
                let (mut reader, mut position) = (BufReader::new(file), lines[0].start);
                for line in lines {
                    text.resize(line.bytes, 0);
                    reader.seek_relative((line.start - position) as i64)?;
                    reader.read_exact(&mut text)?;
                    position = line.start + line.bytes as u64;
                    take(text.trim_ascii_end())?;
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    pub(super) fn write_merged(&self, file: &File) -> io::Result<()> {
        let mut merged = BufWriter::new(file);
        self.for_each_line(|line| merged.write_all(line).and_then(|()| merged.write_all(b"\n")))?;
        merged.flush()
    }

    fn read_from(&self, line: &RecordLine, read: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
        let read = |mut file: &File| file.seek(SeekFrom::Start(line.start)).and_then(|_| read(file));
        match &self.copy {
            Some(copy) => read(&locked(copy)),
            None => read(&File::open(&self.files[line.file])?),
        }
    }
}

/// Passes over lines that are torn.
fn for_each_head(file: &File, number: usize, path: &Path, mut take: impl FnMut(Head, RecordLine)) -> Result<()> {
    let (mut reader, mut start, mut text) = (BufReader::new(file), 0, Vec::new());
    while let bytes @ 1.. = reader.read_until(b'\n', &mut text).map_err(|cause| Error::of_system(path, cause))? {
        match serde_json::from_slice(&text) {
            Ok(Head { version, .. }) if version > FORMAT_VERSION => {
                return Err(Error::settings(format!(
                    "this record is format version {version}, and this rigshift reads up to version \
                     {FORMAT_VERSION}; use a newer rigshift, or delete the record to redo every clip"
                ))
                .in_file(path));
            }
            Ok(head) => take(head, RecordLine { file: number, start, bytes }),
            Err(_) => {}
        }
        start += bytes as u64;
        text.clear();
    }
    Ok(())
}
