//! What earlier runs left in an output folder, so that a run can skip what is up to date, and tell its own files
//! from the user's.
//!
//! `.rigshift/record.jsonl` has one [`Entry`] to a line. A run never writes there directly, since appends from
//! several machines can interleave: it keeps a journal of its own, and the last run to leave the folder merges them.
//! An entry is believed only while the hashes in it match the files, so a lost, torn or outdated line never
//! costs a file.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::Outcome;
use super::files::{cannot_write, hash_file};
use super::names::key;
use crate::error::{Error, Result, locked};

const FORMAT_VERSION: u32 = 1;
const FOLDER: &str = ".rigshift";
const LOCK: &str = "lock";
const MERGED: &str = "record.jsonl";
const JOURNAL_PREFIX: &str = "run-";

/// One source file on one target.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Entry {
    version: u32,
    /// The output that a source with one clip would have, relative to the output folder.
    pub(super) name: String,
    /// The hash of what stays when `name` changes: where the source lies, the target's subfolder and the format.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) origin: Option<String>,
    /// The hash of the product's version and revision, the back end, the settings and the target's files.
    pub(super) recipe: String,
    pub(super) source_hash: String,
    /// The hashes of other files that the source refers to, by their paths from the source's folder.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) companions: Vec<(String, String)>,
    /// Their outputs are relative to the output folder.
    pub(super) clips: Vec<Outcome>,
    /// Files that were written under this name and are in none of `clips`, such as that of a clip which now fails.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) other_outputs: Vec<OutputFile>,
    /// Whether this is the file of `--out FILE`, and lies in a folder that its clips were taken from.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) among_inputs: bool,
    /// In a journal: the name is no longer in use, and its line is to go.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) removed: bool,
}

/// A file that a run wrote.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct OutputFile {
    /// From the output folder.
    pub(super) path: String,
    pub(super) hash: String,
    /// The clip that it holds, if that is one of the entry's source's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) clip: Option<String>,
}

impl Entry {
    pub(super) fn new(name: String, recipe: &str) -> Self {
        Self { version: FORMAT_VERSION, name, recipe: recipe.to_owned(), ..Self::default() }
    }

    /// Every file that it vouches for.
    pub(super) fn outputs(&self) -> impl Iterator<Item = OutputFile> {
        let of_clip = |clip: &Outcome| {
            let path = clip.output.as_ref()?.to_string_lossy().into_owned();
            Some(OutputFile { path, hash: clip.output_hash.clone()?, clip: clip.clip.clone() })
        };
        self.clips.iter().filter_map(of_clip).chain(self.other_outputs.iter().cloned())
    }
}

/// The files that a record vouches for, as hashes of their paths and of their contents.
#[derive(Debug, Default)]
pub(super) struct Written(BTreeSet<(u64, u64)>);

impl Written {
    /// From the record of `out`, or `None` if it has none. Changes nothing there.
    pub(super) fn read(out: &Path, is_wanted: impl Fn(&Entry) -> bool) -> Result<Option<Self>> {
        if !has_record(out) {
            return Ok(None);
        }
        let folder = out.join(FOLDER);
        // Held to the end, so that no merge removes a journal meanwhile.
        let _lock = File::open(folder.join(LOCK)).inspect(|lock| drop(lock.lock_shared()));
        Index::read(&folder)?.written(is_wanted).map(Some).map_err(|cause| Error::of_system(&folder, cause))
    }

    /// Whether a run wrote some file at this path from the output folder.
    pub(super) fn lists(&self, name: &str) -> bool {
        let key = key(name);
        self.0.range((key, 0)..=(key, u64::MAX)).next().is_some()
    }

    /// Whether the file at `path`, which is `name` from the output folder, is as a run wrote it.
    pub(super) fn vouches_for(&self, name: &str, path: &Path) -> bool {
        self.lists(name) && hash_file(path).is_some_and(|hash| self.0.contains(&(key(name), key(&hash))))
    }
}

pub(super) fn has_record(out: &Path) -> bool {
    out.join(FOLDER).is_dir()
}

/// Where the newest line for each name lies. The lines stay on disk, so a large record takes little memory.
#[derive(Debug, Default)]
struct Index {
    files: Vec<PathBuf>,
    lines: HashMap<u64, RecordLine>,
    /// For each origin, the key in `lines` of the newest name that it had.
    names: HashMap<u64, u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct RecordLine {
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
            origin: Option<String>,
            #[serde(default)]
            removed: bool,
        }
        let mut files = list(folder, "jsonl").map_err(|cause| Error::of_system(folder, cause))?;
        // The merged record comes first, then the journals by the time of their start.
        files.sort();
        let (mut lines, mut names, mut text) = (HashMap::new(), HashMap::new(), Vec::new());
        for (file, path) in files.iter().enumerate() {
            let failed = |cause| Error::of_system(path, cause);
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
                    Ok(Head { name, removed: true, .. }) => drop(lines.remove(&xxh3_64(name.as_bytes()))),
                    Ok(Head { name, origin, .. }) => {
                        let name = xxh3_64(name.as_bytes());
                        lines.insert(name, RecordLine { file, start, bytes });
                        names.extend(origin.map(|origin| (xxh3_64(origin.as_bytes()), name)));
                    }
                    Err(_) => {}
                }
                start += bytes as u64;
                text.clear();
            }
        }
        Ok(Self { files, lines, names })
    }

    fn entry(&self, name_key: u64) -> Option<Entry> {
        let line = self.lines.get(&name_key)?;
        let (mut file, mut text) = (File::open(&self.files[line.file]).ok()?, vec![0; line.bytes]);
        file.seek(SeekFrom::Start(line.start)).and_then(|_| file.read_exact(&mut text)).ok()?;
        serde_json::from_slice(&text).ok()
    }

    /// Oldest first.
    fn for_each_line(&self, mut take: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        let mut lines: Vec<RecordLine> = self.lines.values().copied().collect();
        lines.sort_unstable();
        let mut text = Vec::new();
        for lines in lines.chunk_by(|a, b| a.file == b.file) {
            let (mut reader, mut position) = (BufReader::new(File::open(&self.files[lines[0].file])?), 0);
            for line in lines {
                text.resize(line.bytes, 0);
                reader.seek_relative((line.start - position) as i64)?;
                reader.read_exact(&mut text)?;
                position = line.start + line.bytes as u64;
                take(text.trim_ascii_end())?;
            }
        }
        Ok(())
    }

    fn write_merged(&self, path: &Path) -> io::Result<()> {
        let mut merged = BufWriter::new(File::create(path)?);
        self.for_each_line(|line| merged.write_all(line).and_then(|()| merged.write_all(b"\n")))?;
        merged.flush()
    }

    fn written(&self, is_wanted: impl Fn(&Entry) -> bool) -> io::Result<Written> {
        let mut written = Written::default();
        self.for_each_line(|line| {
            if let Some(entry) = serde_json::from_slice::<Entry>(line).ok().filter(&is_wanted) {
                written.0.extend(entry.outputs().map(|output| (key(&output.path), key(&output.hash))));
            }
            Ok(())
        })?;
        Ok(written)
    }
}

fn list(folder: &Path, extension: &str) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|own| own == extension));
    Ok(paths)
}

/// One run's access to an output folder's record.
#[derive(Debug)]
pub(super) struct Record {
    folder: PathBuf,
    /// Shared by every live run, and exclusive for a merge. The system frees it however a run ends.
    lock: File,
    earlier: Index,
    /// Read on first need, which only a run among the user's own files has.
    written: OnceLock<Written>,
    /// This run's start and a random number, which name its journal and its unfinished files.
    run: String,
    parts: AtomicU64,
    journal: Mutex<Option<File>>,
}

impl Record {
    /// Makes the output folder if need be.
    pub(super) fn open(out: &Path) -> Result<Self> {
        let folder = out.join(FOLDER);
        let open = |()| File::options().read(true).append(true).create(true).open(folder.join(LOCK));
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
        Ok(Self {
            folder,
            lock,
            earlier,
            written: OnceLock::new(),
            run,
            parts: AtomicU64::new(0),
            journal: Mutex::new(None),
        })
    }

    /// The newest entry of this name from before the run.
    pub(super) fn earlier(&self, name: &str) -> Option<Entry> {
        self.earlier.entry(xxh3_64(name.as_bytes())).filter(|entry| entry.name == name)
    }

    /// The newest entry of this origin from before the run, if its name was not `name`.
    pub(super) fn under_another_name(&self, origin: &str, name: &str) -> Option<Entry> {
        let former = *self.earlier.names.get(&xxh3_64(origin.as_bytes()))?;
        let entry = (former != xxh3_64(name.as_bytes())).then(|| self.earlier.entry(former))?;
        entry.filter(|entry| entry.origin.as_deref() == Some(origin))
    }

    /// What runs before this one wrote. A record that cannot be read vouches for nothing.
    pub(super) fn written(&self) -> &Written {
        self.written.get_or_init(|| self.earlier.written(|_| true).unwrap_or_default())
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
                // The newline goes before the line, so that it also ends an earlier one that a full disk cut short.
                text.push(b'\n');
                serde_json::to_writer(&mut text, entry)?;
            }
            let mut journal = locked(&self.journal);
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
        drop(locked(&self.journal).take());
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
