//! Objects in S3, Google Cloud Storage and Azure, which a path names by holding their URL.
//!
//! Every call here blocks, and may be made from any thread.

mod bucket;
#[cfg(feature = "object-storage")]
pub(crate) mod cloud;
mod object;
mod session;
mod url;

use std::path::{Path, PathBuf};

pub(crate) use bucket::turn_off;
pub(crate) use object::{Object, Stat};
pub(crate) use session::{Session, in_parallel};
pub use url::is_url;

use crate::error::{Error, Result};

/// A path that settings in `folder` state. A URL stays as it is, as an absolute path does.
pub(crate) fn resolve(folder: &Path, path: &Path) -> PathBuf {
    if is_url(path) { path.to_owned() } else { join(folder, path) }
}

/// As `Path::join`, but a URL keeps its forward slashes on Windows. A name that looks like a URL is only a name.
pub(crate) fn join(folder: &Path, name: impl AsRef<Path>) -> PathBuf {
    let joined = folder.join(name);
    match cfg!(windows) && is_url(&joined) {
        true => joined.to_string_lossy().replace('\\', "/").into(),
        false => joined,
    }
}

/// Whether anything is at the path. An object that cannot be asked about may be there.
pub(crate) fn may_exist(path: &Path) -> bool {
    Object::at(path).map_or_else(|| path.exists(), |object| !matches!(object.stat(), Ok(None)))
}

/// Whether there is known to be an ordinary file or an object at the path.
pub(crate) fn is_file(path: &Path) -> bool {
    Object::at(path).map_or_else(|| path.is_file(), |object| matches!(object.stat(), Ok(Some(_))))
}

/// Fails on a URL, for what can only be written to a disk.
pub(crate) fn check_local(path: &Path) -> Result<()> {
    match is_url(path) {
        true => {
            Err(Error::settings("this cannot be in object storage; give a path on this machine")
                .in_file(&url::shown(path)))
        }
        false => Ok(()),
    }
}
