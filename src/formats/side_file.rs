//! Files that another file names. By default, none is read from outside that file's folder.

use std::path::{Component, Path, PathBuf};

use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::storage::Object;

/// Fails if a path from the folder leaves it, unless the limits allow that. It is judged by its name alone, so that
/// the answer does not tell what exists elsewhere. Messages call it `shown`.
pub(super) fn check_inside(name: &str, shown: &str, limits: &Limits) -> Result<()> {
    let descend = |depth: usize, part| match part {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        Component::ParentDir => depth.checked_sub(1),
        Component::RootDir | Component::Prefix(_) => None,
    };
    match limits.outside_files || Path::new(name).components().try_fold(0, descend).is_some() {
        true => Ok(()),
        false => Err(outside(shown)),
    }
}

/// The existing file at a path from the folder of `owner`, if no link leads it out of that folder.
pub(super) fn locate(name: &str, shown: &str, owner: &Path, limits: &Limits) -> Result<PathBuf> {
    check_inside(name, shown, limits)?;
    let unreadable = |cause| unreadable(shown, cause);
    let folder = owner.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // Never a URL unless `owner` is one, and then in the same bucket.
    let file = folder.join(name);
    if let Some(object) = Object::at(&file) {
        let found = object.stat().and_then(|stat| stat.ok_or_else(|| object.absent()));
        return found.map(|_| file.clone()).map_err(|error| unreadable(std::io::Error::other(error.cause())));
    }
    let resolved = file.canonicalize().map_err(unreadable)?;
    match limits.outside_files || resolved.starts_with(folder.canonicalize().map_err(unreadable)?) {
        true => Ok(file),
        false => Err(outside(shown)),
    }
}

fn outside(shown: &str) -> Error {
    Error::new(ErrorKind::Limit, format!("`{shown}` is outside the file's own folder")).with_advice(
        "move it in, or allow that with the setting `limits.outside_files = true`",
        "move it in, or allow that with --limit outside_files=true",
    )
}

pub(super) fn unreadable(shown: &str, cause: std::io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("`{shown}` cannot be read: {cause}")).caused_by(cause)
}
