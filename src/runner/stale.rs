//! Removes the outputs that a source's new ones have superseded, and keeps account of those that stay.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::files::hash;
use super::inputs::{Input, name_in};
use super::judging::REJECTED;
use super::names::key;
use super::record::{Entry, OutputFile, Record};
use super::setup::{Destination, Run};
use super::storage::hash_file;

const LEFT: &str = "is left from an earlier run";

/// A source that has just been done for one destination.
pub(super) struct Redone<'a> {
    pub(super) run: &'a Run,
    pub(super) record: &'a Record,
    pub(super) input: &'a Input,
    pub(super) destination: &'a Destination,
    /// What the file and the settings call its clips, if it could be read.
    pub(super) clips: Option<&'a [String]>,
}

impl Redone<'_> {
    /// Deals with every output that the record has for the source, or under its name, and that `entry` lacks.
    /// Returns the entry that takes the source's former name out of the record, if it had one.
    pub(super) fn remove_superseded(&self, entry: &mut Entry) -> Option<Entry> {
        let origin = self.origin();
        let former = self.record.under_another_name(&origin, &entry.name).or_else(|| self.without_origin(entry));
        entry.origin = Some(origin);
        for earlier in self.record.earlier(&entry.name).iter().chain(&former) {
            self.settle(earlier, entry);
        }
        let mut removal = Entry::new(former.filter(|former| !self.is_another_s(&former.name))?.name, "");
        removal.removed = true;
        Some(removal)
    }

    fn settle(&self, earlier: &Entry, entry: &mut Entry) {
        let (run, is_own) = (self.run, self.is_of_same_source(earlier, entry));
        let paths: HashSet<String> = entry.outputs().map(|output| output.path).collect();
        let keys: HashSet<u64> = paths.iter().map(|path| key(path)).collect();
        let written = entry.clips.iter().filter(|clip| clip.output.is_some());
        let written: HashSet<String> = written.filter_map(|clip| clip.clip.clone()).collect();
        let held: Option<HashSet<&str>> = self.clips.map(|clips| clips.iter().map(String::as_str).collect());
        let is_changed = earlier.source_hash != entry.source_hash;

        for mut output in earlier.outputs().filter(|output| !paths.contains(&output.path)) {
            let path = run.outputs.path(&output.path);
            let Some(is_as_written) = hash_file(&path).map(|hash| hash == output.hash) else { continue };
            // On a disk that ignores case, a name of the same key is the new file itself.
            let is_free = !keys.contains(&key(&output.path)) && !self.is_another_s(&output.path);
            output.clip = output.clip.filter(|_| is_own && is_free && run.outputs.protected.check(&path).is_ok());
            match output.clip.as_deref() {
                Some(clip) if written.contains(clip) && !is_as_written => {
                    let cause = "its clip is now written elsewhere, but it was changed since, and is left as it is";
                    run.notices.add(format!("{}: {cause}", path.display()));
                }
                _ if !is_as_written => {}
                Some(clip) if written.contains(clip) => {
                    let has_only_moved = keys.contains(&key(&other_side(&output.path)));
                    if run.remove(&path) && !has_only_moved {
                        run.notices.add(format!("{}: removed, since its clip now has another name", path.display()));
                    }
                }
                Some(clip) if held.as_ref().is_some_and(|held| !self.is_made_from(clip, held, is_changed)) => {
                    if run.remove(&path) {
                        let source = self.input.path.display();
                        run.notices
                            .add(format!("{}: removed, since {source} now has no clip of its name", path.display()));
                    }
                }
                _ => keep(output, &path, entry),
            }
        }
    }

    /// Whether a result of this name comes from one of these clips.
    fn is_made_from(&self, result: &str, clips: &HashSet<&str>, is_source_changed: bool) -> bool {
        let suffix = self.destination.target.settings().mirror_suffix.as_deref().unwrap_or("_mirrored");
        // With the same source, any ending may be an earlier run's mirror suffix.
        let has_any_suffix = || result.char_indices().any(|(end, _)| clips.contains(&result[..end]));
        clips.contains(result)
            || result.strip_suffix(suffix).is_some_and(|clip| clips.contains(clip))
            || (!is_source_changed && (has_any_suffix() || self.destination.target.renames_clips()))
    }

    /// Paths count from the output folder, so that a project can be moved or mounted elsewhere.
    fn origin(&self) -> String {
        let (out, root) = (&self.run.real_folder, &self.input.root);
        let shared = out.iter().zip(root.iter()).take_while(|(a, b)| a == b).count();
        let (steps_up, below): (usize, PathBuf) = (out.iter().count() - shared, root.iter().skip(shared).collect());
        let [below, file] = [&below, self.input.in_root()].map(|path: &Path| name_in(Path::new(""), path));
        hash(format!("{steps_up}\0{below}\0{file}\0{}", self.destination.output("")).as_bytes())
    }

    /// The source's entry under one of its usual names, in a record that states no origins.
    fn without_origin(&self, entry: &Entry) -> Option<Entry> {
        let file = self.input.in_root();
        let plain = name_in(Path::new(""), &file.with_extension(""));
        let with_extension = format!("{plain}_{}", file.extension()?.to_string_lossy());
        let names = [plain, with_extension].into_iter().map(|name| self.destination.output(&name));
        let mut entries = names.filter(|name| *name != entry.name).filter_map(|name| self.record.earlier(&name));
        entries.find(|earlier| earlier.origin.is_none() && self.is_of_same_source(earlier, entry))
    }

    fn is_of_same_source(&self, earlier: &Entry, entry: &Entry) -> bool {
        let path = &self.input.path;
        let is_copy =
            |source: &Path| source.file_name() == path.file_name() && earlier.source_hash == entry.source_hash;
        match earlier.origin {
            Some(_) => earlier.origin == entry.origin,
            None => earlier.clips.first().is_some_and(|clip| clip.source == *path || is_copy(&clip.source)),
        }
    }

    /// Whether another of the run's inputs may write at this path from the output folder.
    fn is_another_s(&self, output: &str) -> bool {
        let is_held = |output: &str| {
            self.destination.name_of(output).is_some_and(|name| self.run.names.is_another_s(name, self.input))
        };
        is_held(output) || (output.starts_with(REJECTED) && is_held(&other_side(output)))
    }
}

/// The same output inside `rejected` if it is outside, and outside if it is inside.
pub(super) fn other_side(output: &str) -> String {
    match output.split_once('/') {
        Some((REJECTED, rest)) => rest.to_owned(),
        _ => format!("{REJECTED}/{output}"),
    }
}

/// Leaves an output in place, with its entry in the record. If its clip has just failed, the error says so.
fn keep(output: OutputFile, path: &Path, entry: &mut Entry) {
    let own = entry
        .clips
        .iter_mut()
        .find(|clip| output.clip.is_some() && clip.clip.as_ref().is_none_or(|name| Some(name) == output.clip.as_ref()));
    if let Some(error) = own.and_then(|clip| clip.error.as_mut()).filter(|error| !error.ends_with(LEFT)) {
        *error += &format!("; {} {LEFT}", path.display());
    }
    entry.other_outputs.push(output);
}
