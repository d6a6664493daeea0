//! Writes files on a disk so that each appears whole or not at all, and never in an input's place.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, IoSlice, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use tempfile::NamedTempFile;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use crate::error::{Error, Result};
use crate::storage::{Object, check_local};

const PART_PREFIX: &str = ".rigshift-";
const PART_SUFFIX: &str = ".part";
/// An empty temporary file that is younger than this may be one that its writer is about to lock.
const TIME_TO_LOCK: Duration = Duration::from_secs(60);

/// Tells whether bytes have changed. Not for use against an adversary.
pub(super) fn hash(bytes: &[u8]) -> String {
    hex(xxh3_64(bytes))
}

pub(super) fn hex(hash: u64) -> String {
    format!("{hash:016x}")
}

/// The [`hash`] of parts laid end to end.
pub(super) fn hash_parts(parts: &[impl AsRef<[u8]>]) -> String {
    let mut hasher = Xxh3Default::new();
    parts.iter().for_each(|part| hasher.update(part.as_ref()));
    hex(hasher.digest())
}

/// The [`hash`] of what is left to read, in little memory.
pub(super) fn hash_stream(mut reader: impl Read) -> io::Result<String> {
    let (mut hasher, mut block) = (Xxh3Default::new(), vec![0; 1 << 16]);
    while let bytes @ 1.. = reader.read(&mut block)? {
        hasher.update(&block[..bytes]);
    }
    Ok(hex(hasher.digest()))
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
        let real = |path: &Path| match Object::at(path) {
            Some(object) => object.canonical().ok(),
            None => path.exists().then(|| path.canonicalize().ok())?,
        };
        let real_paths = || self.real_paths.get_or_init(|| self.paths.iter().filter_map(|path| real(path)).collect());
        match real(output).is_some_and(|real| real_paths().contains(&real)) {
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
    check_local(path)?;
    remove_abandoned_parts(&folder_of(path));
    write_beside(path, &[bytes]).map_err(|cause| cannot_write(path, &cause))
}

fn write_beside(path: &Path, bytes: &[impl AsRef<[u8]>]) -> io::Result<()> {
    let mut part = part_beside(path)?;
    write_parts(part.as_file_mut(), bytes)?;
    Ok(part.persist(path).map(drop)?)
}

/// In as few calls as the system allows.
fn write_parts(file: &mut impl Write, parts: &[impl AsRef<[u8]>]) -> io::Result<()> {
    let mut slices: Vec<IoSlice> =
        parts.iter().map(|part| IoSlice::new(part.as_ref())).filter(|slice| !slice.is_empty()).collect();
    let mut left = &mut slices[..];
    while !left.is_empty() {
        match file.write_vectored(left) {
            Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
            Ok(bytes) => IoSlice::advance_slices(&mut left, bytes),
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            Err(cause) => return Err(cause),
        }
    }
    Ok(())
}

pub(super) fn folder_of(path: &Path) -> PathBuf {
    Path::new(".").join(path.parent().unwrap_or(Path::new("")))
}

/// A hidden file to rename to `path` once it is whole. It is locked, which tells it from one that a killed run left.
pub(super) fn part_beside(path: &Path) -> io::Result<NamedTempFile> {
    let (folder, mut builder) = (folder_of(path), tempfile::Builder::new());
    fs::create_dir_all(&folder)?;
    // Not the builder's own file, which only its owner could read.
    let part = builder.prefix(PART_PREFIX).suffix(PART_SUFFIX).make_in(folder, |part| File::create_new(part))?;
    // On a file system with no locks, nobody else can take it either.
    let _ = part.as_file().lock();
    Ok(part)
}

/// Removes the files from [`part_beside`] whose writers have died.
pub(super) fn remove_abandoned_parts(folder: &Path) {
    let is_part = |name: &str| name.starts_with(PART_PREFIX) && name.ends_with(PART_SUFFIX);
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_name().to_str().is_some_and(is_part)) {
        let Ok(metadata) = entry.metadata() else { continue };
        let is_old = metadata.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age > TIME_TO_LOCK));
        let is_free = || File::options().write(true).open(entry.path()).is_ok_and(|file| file.try_lock().is_ok());
        if metadata.is_file() && (metadata.len() > 0 || is_old) && is_free() {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// As [`write_whole`], by way of `part`. True if `path` is on another disk, so that a part beside it was used.
pub(super) fn write_through(part: &Path, path: &Path, bytes: &[impl AsRef<[u8]>]) -> Result<bool> {
    let written = match write_and_rename(part, path, bytes) {
        Err(cause) if cause.kind() == io::ErrorKind::CrossesDevices => write_beside(path, bytes).map(|()| true),
        written => written.map(|()| false),
    };
    written.map_err(|cause| cannot_write(path, &cause))
}

/// There is no fsync, which would cost more than all the rest of a clip's work. A file that a power cut leaves
/// empty no longer has its recorded hash, so the next run redoes it.
fn write_and_rename(part: &Path, path: &Path, bytes: &[impl AsRef<[u8]>]) -> io::Result<()> {
    let written = write_parts(&mut File::create_new(part)?, bytes);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_is_removed_only_once_its_writer_is_gone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("all.glb");
        let [mut live, mut dead] = [(); 2].map(|()| part_beside(&path).unwrap());
        live.write_all(b"half").and_then(|()| dead.write_all(b"half")).unwrap();
        let (file, dead) = dead.keep().unwrap();
        file.unlock().unwrap();
        fs::write(folder.path().join("mine.part"), "mine").unwrap();
        write_whole(&path, b"whole").unwrap();
        assert!(live.path().exists() && folder.path().join("mine.part").exists() && !dead.exists());
    }

    #[test]
    fn a_stream_and_parts_have_the_hash_of_their_bytes() {
        for bytes in [vec![], vec![7; 100], (0..200_000).map(|byte| (byte % 251) as u8).collect()] {
            assert_eq!(hash_stream(&bytes[..]).unwrap(), hash(&bytes));
            // More parts than one call can write.
            let (parts, mut file) = (Vec::from_iter(bytes.chunks(90).chain([&[][..]])), tempfile::tempfile().unwrap());
            write_parts(&mut file, &parts).and_then(|()| io::Seek::rewind(&mut file)).unwrap();
            assert_eq!([hash_parts(&parts), hash_stream(file).unwrap()], [hash(&bytes), hash(&bytes)]);
        }
    }
}
