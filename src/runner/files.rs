//! Writes files so that each appears whole or not at all, and never in an input's place.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Error, Result};

/// Tells whether bytes have changed. Not for use against an adversary.
pub(super) fn hash(bytes: &[u8]) -> String {
    format!("{:016x}", xxh3_64(bytes))
}

/// Files that must not be replaced.
#[derive(Debug)]
pub(crate) struct Protected {
    paths: Vec<PathBuf>,
    /// Resolved on first need, which a run into a new folder never has.
    real_paths: OnceLock<HashSet<PathBuf>>,
}

impl Protected {
    pub(crate) fn new(paths: Vec<PathBuf>) -> Self {
        Self { paths, real_paths: OnceLock::new() }
    }

    pub(crate) fn check(&self, output: &Path) -> Result<()> {
        let real_paths =
            || self.real_paths.get_or_init(|| self.paths.iter().flat_map(|path| path.canonicalize()).collect());
        match output.exists() && output.canonicalize().is_ok_and(|real| real_paths().contains(&real)) {
            true => {
                Err(Error::settings("this file is an input, and is never replaced; write somewhere else")
                    .in_file(output))
            }
            false => Ok(()),
        }
    }
}

/// Writes a file by way of a hidden one beside it, making its folder if need be.
pub(crate) fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    let folder = path.parent().unwrap_or(Path::new(""));
    let part = folder.join(format!(".rigshift-{:016x}.part", fastrand::u64(..)));
    let written = fs::create_dir_all(folder).and_then(|()| write_and_rename(&part, path, bytes));
    written.map_err(|cause| cannot_write(path, &cause))
}

/// As [`write_whole`], by way of `part`.
pub(super) fn write_through(part: &Path, path: &Path, bytes: &[u8]) -> Result<()> {
    match write_and_rename(part, path, bytes) {
        // A subfolder may be mounted from another disk.
        Err(cause) if cause.kind() == io::ErrorKind::CrossesDevices => write_whole(path, bytes),
        written => written.map_err(|cause| cannot_write(path, &cause)),
    }
}

/// There is no fsync, which would cost more than all the rest of a clip's work. A file that a power cut leaves
/// empty no longer has its recorded hash, so the next run redoes it.
fn write_and_rename(part: &Path, path: &Path, bytes: &[u8]) -> io::Result<()> {
    let written = File::create_new(part)?.write_all(bytes);
    let renamed = written.and_then(|()| match (fs::rename(part, path), path.parent()) {
        (Err(cause), Some(folder)) if cause.kind() == io::ErrorKind::NotFound => {
            fs::create_dir_all(folder).and_then(|()| fs::rename(part, path))
        }
        (renamed, _) => renamed,
    });
    renamed.inspect_err(|_| drop(fs::remove_file(part)))
}

pub(super) fn cannot_write(path: &Path, cause: &io::Error) -> Error {
    let advice = match cause.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => "; make room, then run the same command again",
        _ => "",
    };
    Error::io(path, format!("cannot be written: {cause}{advice}"))
}
