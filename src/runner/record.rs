//! What earlier runs left in an output folder, so that a run can skip what is up to date.
//!
//! `.rigshift/record.jsonl` has one [`Entry`] to a line. A run never writes there directly, since appends from
//! several machines can interleave: it keeps a journal of its own, and the last run to leave the folder merges them.
//! An entry is believed only while the hashes in it match the files, so a lost, torn or outdated line costs nothing
//! but doing a clip again.

use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::Outcome;
use super::files::cannot_write;
use crate::error::{Error, Result};

const FORMAT_VERSION: u32 = 1;
const FOLDER: &str = ".rigshift";
const MERGED: &str = "record.jsonl";
const JOURNAL_PREFIX: &str = "run-";

/// One source file on one target.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Entry {
    version: u32,
    /// The output that a source with one clip would have, relative to the output folder.
    name: String,
    /// The hash of the product's version, the back end, the settings and the target's files.
    pub(super) recipe: String,
    pub(super) source_hash: String,
    /// The hashes of other files that the source refers to, by their paths from the source's folder.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) companions: Vec<(String, String)>,
    /// Their outputs are relative to the output folder.
    pub(super) clips: Vec<Outcome>,
}

impl Entry {
    pub(super) fn new(name: String, recipe: &str) -> Self {
        let (recipe, source_hash) = (recipe.to_owned(), String::new());
        Self { version: FORMAT_VERSION, name, recipe, source_hash, companions: Vec::new(), clips: Vec::new() }
    }
}

/// Where the newest line for each name lies. The lines stay on disk, so a large record takes little memory.
#[derive(Debug, Default)]
struct Index {
    files: Vec<PathBuf>,
    lines: HashMap<u64, Line>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Line {
    file: usize,
    start: u64,
    bytes: usize,
}

impl Index {
    fn read(folder: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Head {
            version: u32,
            #[serde(default)]
            name: String,
        }
        let mut files = list(folder, "jsonl").map_err(|cause| Error::io(folder, cause))?;
        // The merged record comes first, then the journals by the time of their start.
        files.sort();
        let (mut lines, mut text) = (HashMap::new(), Vec::new());
        for (file, path) in files.iter().enumerate() {
            let failed = |cause| Error::io(path, cause);
            let (mut reader, mut start) = (BufReader::new(File::open(path).map_err(failed)?), 0);
            while let bytes @ 1.. = reader.read_until(b'\n', &mut text).map_err(failed)? {
                match serde_json::from_slice(&text) {
                    Ok(Head { version, .. }) if version > FORMAT_VERSION => {
                        return Err(Error::settings(format!(
                            "this record is format version {version}, and this rigshift reads up to version \
                             {FORMAT_VERSION}; use a newer rigshift, or delete the record to redo every clip"
                        ))
                        .in_file(path));
                    }
                    Ok(head) => drop(lines.insert(xxh3_64(head.name.as_bytes()), Line { file, start, bytes })),
                    Err(_) => {}
                }
                start += bytes as u64;
                text.clear();
            }
        }
        Ok(Self { files, lines })
    }

    fn write_merged(&self, path: &Path) -> io::Result<()> {
        let mut lines: Vec<Line> = self.lines.values().copied().collect();
        lines.sort_unstable();
        let (mut merged, mut text) = (BufWriter::new(File::create(path)?), Vec::new());
        for lines in lines.chunk_by(|a, b| a.file == b.file) {
            let (mut reader, mut position) = (BufReader::new(File::open(&self.files[lines[0].file])?), 0);
            for line in lines {
                text.resize(line.bytes, 0);
                reader.seek_relative((line.start - position) as i64)?;
                reader.read_exact(&mut text)?;
                position = line.start + line.bytes as u64;
                merged.write_all(text.trim_ascii_end())?;
                merged.write_all(b"\n")?;
            }
        }
        merged.flush()
    }
}

fn list(folder: &Path, extension: &str) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|own| own == extension));
    Ok(paths)
}

/// One run's hold on an output folder.
#[derive(Debug)]
pub(super) struct Record {
    folder: PathBuf,
    /// Shared by every live run, and exclusive for a merge. The system frees it however a run ends.
    lock: File,
    earlier: Index,
    /// This run's start and a random number, which name its journal and its unfinished files.
    run: String,
    parts: AtomicU64,
    journal: Mutex<Option<File>>,
}

impl Record {
    /// Makes the output folder if need be.
    pub(super) fn open(out: &Path) -> Result<Self> {
        let folder = out.join(FOLDER);
        let open = |()| File::options().read(true).append(true).create(true).open(folder.join("lock"));
        let lock = fs::create_dir_all(&folder).and_then(open).map_err(|cause| cannot_write(out, &cause))?;
        if lock.try_lock().is_ok() {
            // What a killed run left may be the very thing that fills the disk.
            let _ = remove_parts(&folder);
            let _ = lock.unlock();
        }
        // On a file system with no locks, nobody can take the exclusive one either, and journals are never merged.
        let _ = lock.lock_shared();
        let started = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros();
        let run = format!("{JOURNAL_PREFIX}{started:018}-{:016x}", fastrand::u64(..));
        let earlier = Index::read(&folder)?;
        Ok(Self { folder, lock, earlier, run, parts: AtomicU64::new(0), journal: Mutex::new(None) })
    }

    /// The newest entry of this name from before the run.
    pub(super) fn earlier(&self, name: &str) -> Option<Entry> {
        let line = self.earlier.lines.get(&xxh3_64(name.as_bytes()))?;
        let (mut file, mut text) = (File::open(&self.earlier.files[line.file]).ok()?, vec![0; line.bytes]);
        file.seek(SeekFrom::Start(line.start)).and_then(|_| file.read_exact(&mut text)).ok()?;
        serde_json::from_slice(&text).ok().filter(|entry: &Entry| entry.name == name)
    }

    /// A new path for a file that is not finished. If the run dies, a later one removes it.
    pub(super) fn part(&self) -> PathBuf {
        self.folder.join(format!("{}-{}.part", self.run, self.parts.fetch_add(1, Ordering::Relaxed)))
    }

    pub(super) fn append<'a>(&self, entries: impl Iterator<Item = &'a Entry>) -> Result<()> {
        let path = self.folder.join(format!("{}.jsonl", self.run));
        let append = || {
            let mut text = Vec::new();
            for entry in entries {
                // Before the line and not after it, so that it also ends one that a full disk cut short.
                text.push(b'\n');
                serde_json::to_writer(&mut text, entry)?;
            }
            let mut journal = self.journal.lock().unwrap_or_else(PoisonError::into_inner);
            match &mut *journal {
                _ if text.is_empty() => Ok(()),
                Some(file) => file.write_all(&text),
                None => journal.insert(File::create_new(&path)?).write_all(&text),
            }
        };
        append().map_err(|cause| cannot_write(&path, &cause))
    }

    /// Merges the journals, unless another run is still at work and will do so.
    pub(super) fn close(&self) -> Result<()> {
        drop(self.journal.lock().unwrap_or_else(PoisonError::into_inner).take());
        let alone = self.lock.unlock().map_err(TryLockError::Error).and_then(|()| self.lock.try_lock());
        if alone.is_err() {
            return Ok(());
        }
        let merged = self.merge();
        let _ = self.lock.unlock();
        merged
    }

    fn merge(&self) -> Result<()> {
        let (merged, part) = (self.folder.join(MERGED), self.part());
        let failed = |cause| cannot_write(&merged, &cause);
        remove_parts(&self.folder).map_err(failed)?;
        if list(&self.folder, "jsonl").map_err(failed)?.iter().all(|file| *file == merged) {
            return Ok(());
        }
        let index = Index::read(&self.folder)?;
        let written = index.write_merged(&part).and_then(|()| fs::rename(&part, &merged));
        written.inspect_err(|_| drop(fs::remove_file(&part))).map_err(failed)?;
        index.files.iter().filter(|file| **file != merged).try_for_each(fs::remove_file).map_err(failed)
    }
}

fn remove_parts(folder: &Path) -> io::Result<()> {
    list(folder, "part")?.into_iter().try_for_each(fs::remove_file)
}
