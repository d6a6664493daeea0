//! Tells an object's hash without downloading it: a record has the hash that went with its ETag and size.
//!
//! A file on a disk has no fingerprint, and is always read.

use std::collections::{BTreeMap, HashMap};
use std::ops::ControlFlow;
use std::path::Path;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::files::hex;
use super::storage::hash_with_fingerprint;
use crate::storage::{Object, Stat, is_file, join};

/// The hashes of objects, by their [fingerprints](Stat::fingerprint).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Fingerprints(BTreeMap<String, String>);

impl Fingerprints {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn note(&mut self, fingerprint: Option<u64>, hash: &str) {
        self.0.extend(fingerprint.map(|fingerprint| (hex(fingerprint), hash.to_owned())));
    }

    /// Reads a file to hash it, and notes its fingerprint.
    pub(super) fn hash(&mut self, path: &Path) -> Option<String> {
        let (hash, fingerprint) = hash_with_fingerprint(path)?;
        self.note(fingerprint, &hash);
        Some(hash)
    }

    /// The fingerprints of the objects that had one of these hashes.
    pub(super) fn with_hash(&self, is_wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = u64> {
        self.0.iter().filter(move |(_, hash)| is_wanted(hash)).flat_map(|(text, _)| u64::from_str_radix(text, 16))
    }

    /// An object's hash and fingerprint, if it is one of these.
    pub(super) fn vouch(&self, path: &Path, listed: &Listed) -> Option<(String, u64)> {
        let object = Object::at(path).filter(|_| !self.is_empty())?;
        let fingerprint = listed.get(object).or_else(|| object.stat().ok()??.fingerprint)?;
        Some((self.0.get(&hex(fingerprint))?.clone(), fingerprint))
    }
}

/// The fingerprints that listings gave at the start of a run, which save a request for each object. They decide only
/// what is skipped, and never what is replaced or removed.
#[derive(Debug, Default)]
pub(super) struct Listed(HashMap<u64, u64>);

impl Listed {
    pub(super) fn add(&mut self, path: &Path, stat: Stat) {
        self.0.extend(Object::at(path).and_then(key).zip(stat.fingerprint));
    }

    /// Adds up to `most` of the objects under a prefix. The others are asked about one by one, as all are if this fails.
    pub(super) fn add_under(&mut self, folder: &Path, most: usize) {
        let Some(prefix) = Object::at(folder) else { return };
        let mut count = 0;
        let _ = prefix.list(|name, stat| {
            self.add(&join(folder, name), stat);
            count += 1;
            if count < most { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
    }

    pub(super) fn is_file(&self, path: &Path) -> bool {
        Object::at(path).is_some_and(|object| self.get(object).is_some()) || is_file(path)
    }

    fn get(&self, object: Object) -> Option<u64> {
        self.0.get(&key(object)?).copied()
    }
}

fn key(object: Object) -> Option<u64> {
    Some(xxh3_64(object.canonical().ok()?.as_os_str().as_encoded_bytes()))
}
