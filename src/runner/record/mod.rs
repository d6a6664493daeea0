//! What earlier runs left in an output folder, so that a run can skip what is up to date, and tell its own files
//! from the user's.
//!
//! The files in `.rigshift/` have one [`Entry`] to a line. How runs add to them depends on whether the output folder is
//! [on a disk](folder) or [in a bucket](bucket). An entry is believed only while the hashes in it match the files, so a
//! lost, torn or outdated line never costs a file.

mod bucket;
mod folder;
mod index;

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::io;
use std::path::Path;
use std::sync::OnceLock;
use std::time::{SystemTime, UNIX_EPOCH};

use index::Index;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::Outcome;
use super::fingerprints::Fingerprints;
use super::names::key;
use super::storage::hash_file;
use crate::error::{Error, Result};
use crate::storage::{is_url, join};

const FORMAT_VERSION: u32 = 1;
pub(super) const FOLDER: &str = ".rigshift";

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
    /// Of the source, its companions and the outputs, those that are objects.
    #[serde(default, skip_serializing_if = "Fingerprints::is_empty")]
    pub(super) fingerprints: Fingerprints,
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

/// The files that a record vouches for.
#[derive(Debug, Default)]
pub(super) struct Written {
    /// Hashes of their paths and of their contents.
    files: BTreeSet<(u64, u64)>,
    fingerprints: HashSet<u64>,
}

impl Written {
    /// From the record of `out`, or `None` if it has none. Changes nothing there.
    pub(super) fn read(out: &Path, is_wanted: impl Fn(&Entry) -> bool) -> Result<Option<Self>> {
        if !has_record(out) {
            return Ok(None);
        }
        let folder = join(out, FOLDER);
        let of = |index: Index| Self::of(&index, is_wanted).map(Some).map_err(|cause| Error::of_system(&folder, cause));
        if is_url(out) { bucket::read(&folder).and_then(of) } else { folder::with_index(&folder, of) }
    }

    fn of(index: &Index, is_wanted: impl Fn(&Entry) -> bool) -> io::Result<Self> {
        let mut written = Self::default();
        index.for_each_line(|line| {
            if let Some(entry) = serde_json::from_slice::<Entry>(line).ok().filter(&is_wanted) {
                written.files.extend(entry.outputs().map(|output| (key(&output.path), key(&output.hash))));
                if !entry.fingerprints.is_empty() {
                    let hashes: HashSet<String> = entry.outputs().map(|output| output.hash).collect();
                    written.fingerprints.extend(entry.fingerprints.with_hash(|hash| hashes.contains(hash)));
                }
            }
            Ok(())
        })?;
        Ok(written)
    }

    /// Whether a run wrote some file at this path from the output folder.
    pub(super) fn lists(&self, name: &str) -> bool {
        let key = key(name);
        self.files.range((key, 0)..=(key, u64::MAX)).next().is_some()
    }

    /// Whether the file at `path`, which is `name` from the output folder, is as a run wrote it.
    pub(super) fn vouches_for(&self, name: &str, path: &Path) -> bool {
        self.lists(name) && hash_file(path).is_some_and(|hash| self.files.contains(&(key(name), key(&hash))))
    }

    /// The same for an object that has just been listed, which is then downloaded only if its fingerprint is new.
    pub(super) fn vouches_for_listed(&self, name: &str, path: &Path, fingerprint: Option<u64>) -> bool {
        let is_known = fingerprint.is_some_and(|fingerprint| self.fingerprints.contains(&fingerprint));
        (is_known && self.lists(name)) || self.vouches_for(name, path)
    }
}

pub(super) fn has_record(out: &Path) -> bool {
    let folder = join(out, FOLDER);
    if is_url(out) { bucket::exists(&folder) } else { folder.is_dir() }
}

/// How one run adds to a record, and writes the outputs that it is about.
trait Journal: Send + Sync {
    fn append(&self, entries: &[&Entry]) -> Result<()>;
    /// Makes what has been appended outlast the process.
    fn flush(&self) -> Result<()>;
    fn close(&self) -> Result<()>;
    /// Writes parts laid end to end, and gives the fingerprint if there is one.
    fn write_output(&self, path: &Path, parts: &[Cow<[u8]>]) -> Result<Option<u64>>;
}

/// One run's access to an output folder's record.
pub(super) struct Record {
    earlier: Index,
    /// Read on first need, which only a run among the user's own files has.
    written: OnceLock<Written>,
    journal: Box<dyn Journal>,
}

impl Record {
    /// Makes the output folder if need be.
    pub(super) fn open(out: &Path) -> Result<Self> {
        let started = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros();
        let run = format!("{started:018}-{:016x}", fastrand::u64(..));
        let (journal, earlier) = if is_url(out) { bucket::open(out, &run)? } else { folder::open(out, &run)? };
        Ok(Self { earlier, written: OnceLock::new(), journal })
    }

    /// About how many entries there were before the run.
    pub(super) fn earlier_count(&self) -> usize {
        self.earlier.line_count()
    }

    /// The newest entry of this name from before the run.
    pub(super) fn earlier(&self, name: &str) -> Option<Entry> {
        self.earlier.entry(xxh3_64(name.as_bytes())).filter(|entry| entry.name == name)
    }

    /// The newest entry of this origin from before the run, if its name was not `name`.
    pub(super) fn under_another_name(&self, origin: &str, name: &str) -> Option<Entry> {
        let former = self.earlier.name_key_of(origin)?;
        let entry = (former != xxh3_64(name.as_bytes())).then(|| self.earlier.entry(former))?;
        entry.filter(|entry| entry.origin.as_deref() == Some(origin))
    }

    /// What runs before this one wrote. A record that cannot be read vouches for nothing.
    pub(super) fn written(&self) -> &Written {
        self.written.get_or_init(|| Written::of(&self.earlier, |_| true).unwrap_or_default())
    }

    /// Writes a file so that it appears whole or not at all, and gives its fingerprint if it has one.
    pub(super) fn write_output(&self, path: &Path, parts: &[Cow<[u8]>]) -> Result<Option<u64>> {
        self.journal.write_output(path, parts)
    }

    /// In a bucket, a kill may lose the last few seconds' entries.
    pub(super) fn append<'a>(&self, entries: impl Iterator<Item = &'a Entry>) -> Result<()> {
        self.journal.append(&entries.collect::<Vec<_>>())
    }

    /// As [`append`](Self::append), for an entry that no kill may lose.
    pub(super) fn append_now(&self, entry: &Entry) -> Result<()> {
        self.append([entry].into_iter()).and_then(|()| self.journal.flush())
    }

    /// Merges the journals, as far as other runs allow.
    pub(super) fn close(&self) -> Result<()> {
        self.journal.close()
    }
}
