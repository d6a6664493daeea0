//! Files wherever a run may have them: on a disk, or at an `s3://`, `gs://` or `az://` URL.
//!
//! These functions block. A URL needs the feature `object-storage`, and is an error without it.

use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::Path;

use tempfile::NamedTempFile;
use xxhash_rust::xxh3::Xxh3Default;

use super::files::{cannot_write, folder_of, hash_stream, hex, part_beside, remove_abandoned_parts};
use crate::error::{Error, Result};
use crate::formats::read_file;
use crate::limits::Limits;
use crate::storage::Object;
pub use crate::storage::is_url;

/// Reads a whole file, if it is within the default [`Limits`].
pub fn read(path: &Path) -> Result<Vec<u8>> {
    read_file(path, &Limits::default())
}

/// Writes a file so that it appears whole or not at all, making its folder if need be.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut draft = Draft::new(path)?;
    let file = draft.file();
    io::Write::write_all(file, bytes).and_then(|()| file.sync_all()).map_err(|cause| cannot_write(path, &cause))?;
    draft.publish()
}

/// Removes a file. It is no error if there is none.
pub fn remove(path: &Path) -> Result<()> {
    match Object::at(path) {
        Some(object) => object.remove(),
        None => match fs::remove_file(path) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                Err(Error::io(path, format!("cannot be removed: {cause}")).caused_by(cause))
            }
            _ => Ok(()),
        },
    }
}

/// A whole file, and its fingerprint if it is an object.
pub(super) fn read_with_fingerprint(path: &Path, limits: &Limits) -> Result<(Vec<u8>, Option<u64>)> {
    match Object::at(path) {
        Some(object) => object.read(limits).map(|(bytes, stat)| (bytes, stat.fingerprint)),
        None => read_file(path, limits).map(|bytes| (bytes, None)),
    }
}

/// `None` unless it is an ordinary file or an object, and can be read.
pub(super) fn hash_file(path: &Path) -> Option<String> {
    hash_with_fingerprint(path).map(|(hash, _)| hash)
}

/// As [`hash_file`], with the fingerprint of the very version that was read.
pub(super) fn hash_with_fingerprint(path: &Path) -> Option<(String, Option<u64>)> {
    let Some(object) = Object::at(path) else {
        // Asked before opening, since opening a named pipe waits for a writer.
        return Some((path.is_file().then(|| File::open(path).and_then(hash_stream).ok())??, None));
    };
    let mut hasher = Xxh3Default::new();
    let stat = object.read_blocks(|block| {
        hasher.update(block);
        Ok(())
    });
    stat.ok()?.map(|stat| (hex(hasher.digest()), stat.fingerprint))
}

/// Whether writing at the path would lose nothing.
pub(super) fn is_absent_or_empty(path: &Path) -> Result<bool> {
    match Object::at(path) {
        Some(object) => Ok(object.stat()?.is_none_or(|stat| stat.bytes == 0)),
        None => Ok(path.symlink_metadata().map_or(true, |metadata| metadata.is_file() && metadata.len() == 0)),
    }
}

/// Whether a path that should name a file names a folder. Fails if there is nothing at it.
pub(crate) fn is_folder(path: &Path) -> Result<bool> {
    match Object::at(path) {
        Some(object) if object.is_prefix() => Ok(true),
        Some(object) => object.stat()?.map(|_| false).ok_or_else(|| object.absent()),
        None => Ok(path.metadata().map_err(|cause| Error::io(path, cause))?.is_dir()),
    }
}

/// Whether the path names a folder by what is there or by how it ends. A bucket is not asked.
pub(super) fn names_folder(path: &Path) -> bool {
    match Object::at(path) {
        Some(object) => object.is_prefix(),
        None => path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator),
    }
}

/// Writes an object from parts laid end to end, and gives its fingerprint.
pub(super) fn upload(object: Object, parts: &[impl AsRef<[u8]>]) -> Result<Option<u64>> {
    struct Parts<'a, I>(&'a [u8], I);
    impl<'a, I: Iterator<Item = &'a [u8]>> Read for Parts<'a, I> {
        fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
            if self.0.is_empty() {
                self.0 = self.1.find(|part| !part.is_empty()).unwrap_or_default();
            }
            self.0.read(into)
        }
    }
    let bytes = parts.iter().map(|part| part.as_ref().len() as u64).sum();
    Ok(object.write(bytes, Parts(&[], parts.iter().map(AsRef::as_ref)))?.fingerprint)
}

/// A file with no name, for what will go to `path`. It is on the same disk if there is one, since the system's temporary
/// folder may be in memory.
pub(super) fn scratch_for(path: &Path) -> Result<File> {
    if is_url(path) {
        return tempfile::tempfile().map_err(|cause| cannot_write(&std::env::temp_dir(), &cause));
    }
    let folder = folder_of(path);
    let existing = folder.ancestors().find(|folder| folder.is_dir()).unwrap_or(&folder);
    tempfile::tempfile_in(existing).map_err(|cause| cannot_write(path, &cause))
}

/// Removes what killed runs left of their drafts for files beside this one.
pub(super) fn remove_abandoned_drafts(path: &Path) {
    if !is_url(path) {
        remove_abandoned_parts(&folder_of(path));
    }
}

/// A file that is not at its path until it is whole.
pub(super) enum Draft<'a> {
    Beside(&'a Path, NamedTempFile),
    ToUpload(&'a Path, Object<'a>, File),
}

impl<'a> Draft<'a> {
    pub(super) fn new(path: &'a Path) -> Result<Self> {
        Ok(match Object::at(path) {
            Some(object) => Self::ToUpload(path, object, scratch_for(path)?),
            None => Self::Beside(path, part_beside(path).map_err(|cause| cannot_write(path, &cause))?),
        })
    }

    pub(super) fn file(&mut self) -> &mut File {
        match self {
            Self::Beside(_, part) => part.as_file_mut(),
            Self::ToUpload(.., file) => file,
        }
    }

    pub(super) fn publish(self) -> Result<()> {
        match self {
            Self::Beside(path, part) => part.persist(path).map(drop).map_err(|cause| cannot_write(path, &cause.error)),
            Self::ToUpload(path, object, mut file) => {
                let metadata = file.rewind().and_then(|()| file.metadata());
                object.write(metadata.map_err(|cause| cannot_write(path, &cause))?.len(), file).map(drop)
            }
        }
    }
}
