//! Finds the files of a run.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use walkdir::{DirEntry, WalkDir};
use xxhash_rust::xxh3::xxh3_128;

use crate::error::{Error, Result};
use crate::formats::is_clip_file;

/// One file to look at.
#[derive(Debug)]
pub(crate) struct Input {
    pub(crate) path: PathBuf,
    /// The output's path in the output folder, with `/` between its parts and no extension.
    pub(super) name: String,
    /// The real path of the folder that `name` starts from.
    pub(super) root: Arc<Path>,
    /// Whether the user named this very file, so that it is an error for it to hold no clip.
    pub(crate) is_named: bool,
    /// Why a folder could not be listed.
    pub(crate) fault: Option<Box<Error>>,
    /// Zero until the file is known to be in this run's shard.
    pub(super) bytes: u64,
}

impl Input {
    /// Hidden files are editors' and file managers' leavings, unless asked for by name.
    pub(crate) fn is_hidden(&self) -> bool {
        !self.is_named && starts_with(&self.path, ".")
    }
}

/// The named files, and those under the named folders that may hold clips, each once and in a stable order.
/// The folder `out` is left out.
pub(crate) fn list(paths: &[PathBuf], out: Option<&Path>) -> Result<Vec<Input>> {
    let out = out.map(real_path);
    let (mut inputs, mut seen) = (Vec::new(), HashSet::new());
    let mut add = |path: PathBuf, given_root: &Path, root: &Arc<Path>, is_named, fault| {
        let relative = path.strip_prefix(given_root).unwrap_or(&path);
        if seen.insert(xxh3_128(root.join(relative).as_os_str().as_encoded_bytes())) {
            let stem = relative.with_extension("");
            let name = stem.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
            inputs.push(Input { path, name, root: root.clone(), is_named, fault, bytes: 0 });
        }
    };
    for path in paths {
        if !path.metadata().map_err(|cause| Error::io(path, cause))?.is_dir() {
            let folder = path.parent().unwrap_or(Path::new(""));
            add(path.clone(), folder, &real_path(folder).into(), true, None);
            continue;
        }
        let root: Arc<Path> = real_path(path).into();
        if out.as_deref() == Some(&root) {
            let example = path.join("retargeted");
            return Err(Error::settings(format!(
                "this is both an input and the output folder, so the next run would take the outputs for clips; \
                 give them a folder of their own, such as --out {}",
                example.display()
            ))
            .in_file(path));
        }
        let is_wanted = |entry: &DirEntry| match entry.file_type().is_dir() {
            true if entry.depth() == 0 => true,
            true => !starts_with(entry.path(), ".") && out.as_ref() != Some(&real_path(entry.path())),
            false => may_hold_clips(entry.path()),
        };
        for entry in WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_wanted) {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {}
                Ok(entry) => add(entry.into_path(), path, &root, false, None),
                Err(error) => {
                    // A link back to an ancestor has no I/O error, and leads to nothing new.
                    let (at, Some(cause)) = (error.path().unwrap_or(path), error.io_error()) else { continue };
                    if may_hold_clips(at) || (at.is_dir() && !starts_with(at, ".")) {
                        add(at.to_owned(), path, &root, false, Some(Box::new(Error::io(at, cause))));
                    }
                }
            }
        }
    }
    Ok(inputs)
}

/// macOS leaves a `._NAME` beside each file on other systems' disks.
fn may_hold_clips(path: &Path) -> bool {
    is_clip_file(path) && !starts_with(path, "._")
}

fn starts_with(path: &Path, prefix: &str) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(prefix.as_bytes()))
}

/// The absolute path with no links in it, even if its last parts do not exist yet.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    let path = Path::new(".").join(path);
    let resolve = |ancestor: &Path| {
        let mut real = ancestor.canonicalize().ok()?;
        for part in path.strip_prefix(ancestor).ok()? {
            if part == ".." {
                real.pop();
            } else {
                real.push(part);
            }
        }
        Some(real)
    };
    path.ancestors().find_map(resolve).unwrap_or_else(|| path.clone())
}
