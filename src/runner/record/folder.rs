//! A record on a disk, which is `.rigshift/record.jsonl`.
//!
//! A run never writes there directly, since appends from several machines can interleave: it keeps a journal of its
//! own, and the last run to leave the folder merges them.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use super::index::Index;
use super::{Entry, FOLDER, Journal};
use crate::error::{Error, Result, locked};
use crate::runner::files::{cannot_write, folder_of, remove_abandoned_parts, write_through};

const LOCK: &str = "lock";
const MERGED: &str = "record.jsonl";
const JOURNAL_PREFIX: &str = "run-";

struct OnDisk {
    folder: PathBuf,
    /// Shared by every live run, and exclusive for a merge. The system frees it however a run ends.
    lock: File,
    /// It has this run's start and a random number, and names its journal and its unfinished files.
    run: String,
    parts: AtomicU64,
    journal: Mutex<Option<File>>,
    /// Subfolders on other disks that have been cleared of killed runs' unfinished files.
    swept: Mutex<BTreeSet<PathBuf>>,
}

pub(super) fn open(out: &Path, run: &str) -> Result<(Box<dyn Journal>, Index)> {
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
    let (earlier, run) = (read(&folder)?, format!("{JOURNAL_PREFIX}{run}"));
    let (parts, journal, swept) = Default::default();
    Ok((Box::new(OnDisk { folder, lock, run, parts, journal, swept }), earlier))
}

/// Reads a record without changing it.
pub(super) fn with_index<T>(folder: &Path, step: impl FnOnce(Index) -> Result<T>) -> Result<T> {
    // Held to the end, so that no merge removes a journal meanwhile.
    let _lock = File::open(folder.join(LOCK)).inspect(|lock| drop(lock.lock_shared()));
    step(read(folder)?)
}

fn read(folder: &Path) -> Result<Index> {
    let mut files = list(folder, "jsonl").map_err(|cause| Error::of_system(folder, cause))?;
    // The merged record comes first, then the journals by the time of their start.
    files.sort();
    Index::of_files(files)
}

impl Journal for OnDisk {
    fn append(&self, entries: &[&Entry]) -> Result<()> {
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

    /// Nothing is held back.
    fn flush(&self) -> Result<()> {
        Ok(())
    }

    /// Merges the journals, unless another run is still at work and will do so.
    fn close(&self) -> Result<()> {
        drop(locked(&self.journal).take());
        let alone = self.lock.unlock().map_err(TryLockError::Error).and_then(|()| self.lock.try_lock());
        if alone.is_err() {
            return Ok(());
        }
        let merged = self.merge();
        let _ = self.lock.unlock();
        merged
    }

    fn write_output(&self, path: &Path, parts: &[Cow<[u8]>]) -> Result<Option<u64>> {
        let is_on_another_disk = write_through(&self.part(), path, parts)?;
        if is_on_another_disk && locked(&self.swept).insert(folder_of(path)) {
            remove_abandoned_parts(&folder_of(path));
        }
        Ok(None)
    }
}

impl OnDisk {
    /// A new path for a file that is not finished. If the run dies, a later one removes it.
    fn part(&self) -> PathBuf {
        self.folder.join(format!("{}-{}.part", self.run, self.parts.fetch_add(1, Ordering::Relaxed)))
    }

    fn merge(&self) -> Result<()> {
        let (merged, part) = (self.folder.join(MERGED), self.part());
        let failed = |cause| cannot_write(&merged, &cause);
        remove_parts(&self.folder).map_err(failed)?;
        if list(&self.folder, "jsonl").map_err(failed)?.iter().all(|file| *file == merged) {
            return Ok(());
        }
        let index = read(&self.folder)?;
        let written = File::create(&part).and_then(|file| index.write_merged(&file));
        let renamed = written.and_then(|()| fs::rename(&part, &merged));
        renamed.inspect_err(|_| drop(fs::remove_file(&part))).map_err(failed)?;
        index.files.iter().filter(|file| **file != merged).try_for_each(fs::remove_file).map_err(failed)
    }
}

fn list(folder: &Path, extension: &str) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|own| own == extension));
    Ok(paths)
}

fn remove_parts(folder: &Path) -> io::Result<()> {
    list(folder, "part")?.into_iter().try_for_each(fs::remove_file)
}
