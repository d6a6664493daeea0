//! Where things lie in the data folder, and which names an upload may use.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Component, MAIN_SEPARATOR, Path, PathBuf};

use serde_json::Value;
use tempfile::TempDir;
use uuid::Uuid;

use super::durable::{sync, sync_tree};
use super::problem::{Answer, Problem};
use crate::error::{Error, Result};
use crate::storage::is_url;

const SCRATCH_PREFIX: &str = "rigshift-";
const LONGEST_NAME_BYTES: usize = 1024;
const LONGEST_PART_BYTES: usize = 255;
const MOST_PARTS: usize = 32;

/// The data folder, which one server holds at a time.
pub(super) struct Data {
    root: PathBuf,
    /// The system frees it however the server ends.
    _lock: File,
}

impl Data {
    pub(super) fn open(root: &Path) -> Result<Self> {
        let failed = |cause| Error::io(root, cause);
        ["jobs", "scratch"].iter().try_for_each(|folder| fs::create_dir_all(root.join(folder))).map_err(failed)?;
        // Windows will not lock a file that is open only to append.
        let lock = File::options().read(true).append(true).create(true).open(root.join("lock")).map_err(failed)?;
        match lock.try_lock() {
            Ok(()) => {
                sync(root).map_err(failed)?;
                Ok(Self { root: std::path::absolute(root).map_err(failed)?, _lock: lock })
            }
            Err(TryLockError::WouldBlock) => Err(Error::io(root, "another `rigshift serve` is using this folder")),
            Err(TryLockError::Error(cause)) => Err(failed(cause)),
        }
    }

    pub(super) fn database(&self) -> PathBuf {
        self.root.join("jobs.sqlite")
    }

    pub(super) fn job(&self, id: Uuid) -> Folder {
        Folder(self.root.join("jobs").join(id.to_string()))
    }

    /// A folder for work that belongs to no job yet.
    pub(super) fn scratch(&self) -> io::Result<TempDir> {
        TempDir::with_prefix_in(SCRATCH_PREFIX, self.root.join("scratch"))
    }

    /// Makes a scratch folder a job's, so that a power cut loses none of it.
    pub(super) fn adopt(&self, scratch: &mut TempDir, id: Uuid) -> io::Result<Folder> {
        let folder = self.job(id);
        sync_tree(scratch.path())?;
        fs::rename(scratch.path(), &folder.0)?;
        scratch.disable_cleanup(true);
        sync(&self.root.join("jobs")).inspect_err(|_| drop(folder.remove()))?;
        Ok(folder)
    }

    /// Removes what a killed server left, and nothing that a server did not make. Gives the jobs that have folders.
    pub(super) fn sweep(&self, is_known: impl Fn(Uuid) -> Answer<bool>) -> Answer<Vec<Uuid>> {
        for entry in fs::read_dir(self.root.join("scratch"))? {
            let entry = entry?;
            if entry.file_name().to_string_lossy().starts_with(SCRATCH_PREFIX) {
                fs::remove_dir_all(entry.path())?;
            }
        }
        let mut kept = Vec::new();
        for entry in fs::read_dir(self.root.join("jobs"))? {
            match entry?.file_name().to_string_lossy().parse() {
                Ok(id) if is_known(id)? => kept.push(id),
                Ok(id) => self.job(id).remove()?,
                Err(_) => {}
            }
        }
        Ok(kept)
    }
}

/// All of one job's files. It never holds a link.
#[derive(Clone, Debug)]
pub(super) struct Folder(pub(super) PathBuf);

impl Folder {
    pub(super) fn clips(&self) -> PathBuf {
        self.0.join("clips")
    }

    /// The character, and the files that it and the settings name.
    pub(super) fn files(&self) -> PathBuf {
        self.0.join("files")
    }

    pub(super) fn out(&self) -> PathBuf {
        self.0.join("out")
    }

    pub(super) fn report(&self) -> PathBuf {
        self.0.join("report")
    }

    pub(super) fn result(&self) -> PathBuf {
        self.0.join("result.zip")
    }

    pub(super) fn remove(&self) -> io::Result<()> {
        match fs::remove_dir_all(&self.0) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    }

    /// Text with files called what the client calls them, since the server's paths are none of its business.
    pub(super) fn as_uploaded(&self, text: &str) -> String {
        let strip = |text: String, folder: &PathBuf| text.replace(&format!("{}{MAIN_SEPARATOR}", folder.display()), "");
        [self.clips(), self.files(), self.out(), self.0.clone()].iter().fold(text.to_owned(), strip)
    }

    /// [`as_uploaded`](Self::as_uploaded) for an event's paths, messages and lists of messages.
    pub(super) fn rename_in(&self, json: &mut Value) {
        match json {
            Value::String(text) if text.contains(MAIN_SEPARATOR) => *text = self.as_uploaded(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.rename_in(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.rename_in(field)),
            _ => {}
        }
    }
}

/// A client's name for a file as a relative path, if it cannot lead out of the folder that it is joined to.
pub(super) fn enclosed(name: &str) -> Answer<PathBuf> {
    let refuse = |why: &str| {
        let shown = &name[..name.floor_char_boundary(LONGEST_PART_BYTES)];
        Err(Problem::bad_request(format!("the file name {shown:?} {why}")))
    };
    let slashed = name.replace('\\', "/");
    let parts: Vec<&str> = slashed.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    let is_plain = |part: &&str| {
        // Windows drops a name's last dots and spaces, and reads a colon as a drive or a stream.
        let is_odd = part.trim_end_matches(['.', ' ']).is_empty() || (cfg!(windows) && part.contains(':'));
        !is_odd && Path::new(part).components().all(|part| matches!(part, Component::Normal(_)))
    };
    let has_drive = matches!(slashed.as_bytes(), [_, b':', b'/', ..]);
    if slashed.starts_with('/') || has_drive || !parts.iter().all(is_plain) {
        refuse("leads outside the job; use a relative name with no `..`")
    } else if is_url(parts.join("/").as_ref()) {
        refuse("is a URL, which is never fetched; upload the file, and refer to it by name")
    } else if parts.is_empty() || name.contains(char::is_control) {
        refuse("is empty or holds a control character")
    } else if name.len() > LONGEST_NAME_BYTES
        || parts.len() > MOST_PARTS
        || parts.iter().any(|part| part.len() > LONGEST_PART_BYTES)
    {
        refuse("is too long")
    } else {
        Ok(parts.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lock_is_open_for_reading_as_windows_demands() {
        let root = TempDir::new().unwrap();
        let mut data = Data::open(root.path()).unwrap();
        assert_eq!(io::Read::read(&mut data._lock, &mut [0]).unwrap(), 0);
    }

    #[test]
    fn only_names_that_stay_inside_are_taken() {
        assert_eq!(enclosed("./a\\b//wälk..1.bvh").unwrap(), Path::new("a/b/wälk..1.bvh"));
        for name in ["../x", "a/../../x", "..\\x", "/x", "\\\\host\\x", "C:\\x", ".. /x", "", ".", "a\0b", "a\nb"] {
            assert!(enclosed(name).is_err(), "{name:?}");
        }
        assert!(enclosed(&"é".repeat(200)).is_err() && enclosed(&"a/".repeat(40)).is_err());
    }
}
