//! Finds the files of a run.

mod objects;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use walkdir::{DirEntry, FilterEntry, WalkDir};
use xxhash_rust::xxh3::xxh3_128;

use super::fingerprints::Listed;
use super::record::Written;
use super::unread::unread_format;
use crate::error::{Error, Result};
use crate::formats::{holds_face_csv, is_clip_file, names_file};
use crate::storage::{Object, is_url};

/// One file to look at.
#[derive(Debug)]
pub(crate) struct Input {
    pub(crate) path: PathBuf,
    /// The output's path in the output folder, with `/` between its parts and no extension.
    pub(super) name: String,
    /// The real path of the folder that `name` starts from.
    pub(super) root: Arc<Path>,
    /// How many of the last parts of `path` lie under `root`.
    pub(super) depth: u32,
    /// Whether the user named this very file, so that it is an error for it to hold no clip.
    pub(crate) is_named: bool,
    /// Why a folder could not be listed.
    pub(crate) fault: Option<Box<Error>>,
    /// For a file on a disk, zero until it is known to be in this run's shard.
    pub(super) bytes: u64,
}

impl Input {
    /// `folder` is `root` as the user wrote it.
    fn new(path: PathBuf, folder: &Path, root: &Arc<Path>) -> Self {
        let relative = path.strip_prefix(folder).unwrap_or(&path);
        let (name, depth) = (name_in(Path::new(""), &relative.with_extension("")), relative.iter().count() as u32);
        Self { path, name, root: root.clone(), depth, is_named: false, fault: None, bytes: 0 }
    }

    fn named(path: &Path) -> Self {
        let folder = path.parent().unwrap_or(Path::new(""));
        Self { is_named: true, ..Self::new(path.to_owned(), folder, &real_path(folder).into()) }
    }

    /// Its path from `root`.
    pub(super) fn in_root(&self) -> &Path {
        let folder = self.path.ancestors().nth(self.depth as usize);
        folder.and_then(|folder| self.path.strip_prefix(folder).ok()).unwrap_or(&self.path)
    }

    /// Hidden files are left by editors and file managers, and are skipped unless asked for by name.
    pub(crate) fn is_hidden(&self) -> bool {
        !self.is_named && starts_with(&self.path, ".")
    }
}

/// What is found at the paths that a run is given.
#[derive(Debug, Default)]
pub(crate) struct Listing {
    /// Each once, and in a stable order.
    pub(crate) inputs: Vec<Input>,
    /// The CSV files that were met in folders and hold no face. Most are not motion, unless a robot is at hand.
    pub(super) csv: Vec<Input>,
    /// Files in a motion format that has no reader, each with the format's name.
    pub(super) unread: Vec<(Input, &'static str)>,
    /// Output folders that were met, each with the number of its outputs that were left out.
    pub(super) earlier_outputs: BTreeMap<PathBuf, u64>,
    /// The run's own output folder, by the path on which it was met.
    pub(super) out_among_inputs: Option<PathBuf>,
    /// The real paths of the folders that were named.
    pub(super) searched: Vec<Arc<Path>>,
    pub(super) listed: Listed,
    seen: HashSet<u128>,
}

/// The named files, and those under the named folders that may hold clips, whoever wrote them. The folder `out` is
/// left out.
pub(crate) fn list(paths: &[PathBuf], out: Option<&Path>) -> Result<Vec<Input>> {
    Ok(Listing::new(paths, out, false)?.inputs)
}

impl Listing {
    /// As [`list`], without the outputs that earlier runs left inside the named folders.
    pub(crate) fn of_sources(paths: &[PathBuf], out: Option<&Path>) -> Result<Self> {
        Self::new(paths, out, true)
    }

    /// Gives up its inputs, with the CSV files if they are wanted.
    pub(crate) fn take_inputs(&mut self, with_csv: bool) -> Vec<Input> {
        let mut inputs = std::mem::take(&mut self.inputs);
        inputs.extend(self.csv.extract_if(.., |_| with_csv));
        inputs
    }

    pub(crate) fn new(paths: &[PathBuf], out: Option<&Path>, leaves_outputs: bool) -> Result<Self> {
        let (mut listing, out) = (Self::default(), out.map(real_path));
        let mut named = objects::named_among(paths).into_iter();
        for path in paths {
            if let Some(object) = Object::at(path) {
                let stat = named.next().transpose()?.flatten();
                listing.add_url(path, object, stat, out.as_deref(), leaves_outputs)?;
            } else if path.metadata().map_err(|cause| Error::of_system(path, cause))?.is_dir() {
                listing.search(path, out.as_deref(), leaves_outputs)?;
            } else {
                listing.add(Input::named(path), holds_face_csv);
            }
        }
        listing.seen = HashSet::new();
        Ok(listing)
    }

    fn add(&mut self, input: Input, holds_face: impl FnOnce(&Path) -> bool) {
        if self.seen.insert(xxh3_128(input.root.join(input.in_root()).as_os_str().as_encoded_bytes())) {
            match unread_format(&input.path).filter(|_| !input.is_named && input.fault.is_none()) {
                Some(format) => self.unread.push((input, format)),
                None if !input.is_named && is_csv(&input.path) && !holds_face(&input.path) => self.csv.push(input),
                None => self.inputs.push(input),
            }
        }
    }

    /// Gives the real path of a folder that is to be searched.
    fn begin(&mut self, folder: &Path, out: Option<&Path>) -> Result<Arc<Path>> {
        let root: Arc<Path> = real_path(folder).into();
        if out == Some(&root) {
            return Err(Error::settings(
                "this is both an input and the output folder, so the next run would take the outputs for clips",
            )
            .with_advice(
                "give `out` a folder of its own",
                format!("give them a folder of their own, such as --out {}", folder.join("retargeted").display()),
            )
            .in_file(folder));
        }
        self.searched.push(root.clone());
        Ok(root)
    }

    fn search(&mut self, folder: &Path, out: Option<&Path>, leaves_outputs: bool) -> Result<()> {
        let root = self.begin(folder, out)?;
        // The output folders around the entry in hand, outermost first.
        let mut records: Vec<(PathBuf, Written)> = Vec::new();
        let mut entries = search(folder);
        while let Some(entry) = entries.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    // A link back to an ancestor has no I/O error, and leads to nothing new.
                    let (at, Some(cause)) = (error.path().unwrap_or(folder), error.io_error()) else { continue };
                    if may_hold_clips(at) || (at.is_dir() && !starts_with(at, ".")) {
                        let fault = Some(Box::new(Error::io(at, cause)));
                        self.add(Input { fault, ..Input::new(at.to_owned(), folder, &root) }, holds_face_csv);
                    }
                    continue;
                }
            };
            let path = entry.path();
            records.retain(|(around, _)| path.starts_with(around));
            let wrote = |(around, written): &&(PathBuf, Written)| written.vouches_for(&name_in(around, path), path);
            if !entry.file_type().is_dir() {
                match records.iter().find(wrote) {
                    Some((around, _)) => *self.earlier_outputs.entry(around.clone()).or_default() += 1,
                    None => self.add(Input::new(entry.into_path(), folder, &root), holds_face_csv),
                }
            } else if out.is_some_and(|out| real_path(path) == out) {
                self.out_among_inputs = Some(path.to_owned());
                entries.skip_current_dir();
            } else if leaves_outputs {
                // Naming an output folder asks for its clips, but never for the file that gathers them all.
                let written = Written::read(path, |recorded| entry.depth() > 0 || recorded.among_inputs)?;
                records.extend(written.map(|written| (path.to_owned(), written)));
            }
        }
        Ok(())
    }
}

/// The folder, the visible folders under it, and their files that may hold motion.
fn search(folder: &Path) -> FilterEntry<fn(&DirEntry) -> bool> {
    let is_wanted: fn(&DirEntry) -> bool = |entry| match entry.file_type().is_dir() {
        true => entry.depth() == 0 || !starts_with(entry.path(), "."),
        false => may_hold_motion(entry.path()),
    };
    WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_wanted)
}

/// Those that are wanted of the files under a folder that may hold clips, as far as it can be listed.
pub(super) fn clip_files_under(folder: &Path, is_wanted: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    let is_wanted = |path: &PathBuf| may_hold_clips(path) && is_wanted(path);
    if is_url(folder) {
        return objects::paths_under(folder).filter(is_wanted).collect();
    }
    let files = search(folder).flatten().filter(|entry| entry.file_type().is_file());
    files.map(DirEntry::into_path).filter(is_wanted).collect()
}

/// A path from a folder that it is in, with `/` between its parts.
pub(super) fn name_in(folder: &Path, path: &Path) -> String {
    let parts = path.strip_prefix(folder).unwrap_or(path).iter();
    parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
}

/// macOS leaves a `._NAME` beside each file on other systems' disks.
fn may_hold_clips(path: &Path) -> bool {
    is_clip_file(path) && !starts_with(path, "._")
}

fn may_hold_motion(path: &Path) -> bool {
    may_hold_clips(path) || ((unread_format(path).is_some() || is_csv(path)) && !starts_with(path, "."))
}

fn is_csv(path: &Path) -> bool {
    names_file(path).is_some()
}

fn starts_with(path: &Path, prefix: &str) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(prefix.as_bytes()))
}

/// The absolute path with no links in it, even if its last parts do not exist yet.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    if let Some(object) = Object::at(path) {
        return object.canonical().unwrap_or_else(|_| path.to_owned());
    }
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
