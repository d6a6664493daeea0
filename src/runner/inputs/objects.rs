//! Finds the inputs under a bucket's prefix, by the rules of a folder and in the same order.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::{Input, Listing, is_csv, may_hold_motion, name_in};
use crate::error::{Error, Result};
use crate::formats::{FACE_CSV_HEAD_BYTES, is_face_csv};
use crate::runner::record::{FOLDER, Written};
use crate::storage::{Object, Stat, in_parallel, join};

/// What lies under a prefix, outside its hidden folders. Names are from the prefix.
#[derive(Default)]
struct Contents {
    /// The objects that may hold motion.
    files: Vec<(String, Stat)>,
    /// The folders that have a record, each empty or ending in a slash.
    with_record: BTreeSet<String>,
    object_count: u64,
}

impl Contents {
    /// `on_each` hears of every object, since any may be a side file.
    fn list(prefix: Object, mut on_each: impl FnMut(&str, Stat)) -> Result<Self> {
        let (mut contents, mut folders) = (Self::default(), BTreeSet::new());
        prefix.list(|name, stat| {
            contents.object_count += 1;
            on_each(name, stat);
            let folder = name.rfind('/').map_or("", |slash| &name[..=slash]);
            let hidden = if folder.starts_with('.') { Some(0) } else { folder.find("/.").map(|slash| slash + 1) };
            match hidden.map(|start| folder.split_at(start)) {
                Some((out, rest)) if rest.strip_suffix('/') == Some(FOLDER) => {
                    contents.with_record.insert(out.to_owned());
                }
                None if may_hold_motion(name.as_ref()) => contents.files.push((name.to_owned(), stat)),
                _ => {}
            }
            if !folders.contains(folder) {
                folders.insert(folder.to_owned());
            }
            ControlFlow::Continue(())
        })?;
        // Some tools mark a folder with an empty object, which is listed as if it were a file of that name.
        let is_folder = |name: String| folders.range(name.clone()..).next().is_some_and(|next| next.starts_with(&name));
        contents.files.retain(|(name, stat)| stat.bytes > 0 || !is_folder(format!("{name}/")));
        contents.files.sort_by(|(a, _), (b, _)| a.split('/').cmp(b.split('/')));
        Ok(contents)
    }
}

/// For each URL among the paths, the object that it names, if it is called as motion is and there is one.
pub(super) fn named_among(paths: &[PathBuf]) -> Vec<Result<Option<Stat>>> {
    let objects: Vec<_> = paths.iter().filter_map(|path| Some((path, Object::at(path)?))).collect();
    // A prefix is not asked about, which a policy that allows only what is under it would refuse.
    in_parallel(&objects, |(path, object)| match may_hold_motion(path) && !object.is_prefix() {
        true => object.stat(),
        false => Ok(None),
    })
}

/// The objects that may hold motion, or none if the prefix cannot be listed.
pub(super) fn paths_under(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let contents = Object::at(folder).and_then(|prefix| Contents::list(prefix, |_, _| {}).ok());
    contents.unwrap_or_default().files.into_iter().map(|(name, _)| join(folder, name))
}

/// What an object under a prefix turns out to be.
enum Found<'a> {
    /// With its output folder.
    EarlierOutput(&'a Path),
    Source {
        holds_face: bool,
    },
    Unreadable(Box<Error>),
}

impl Listing {
    /// Adds the object that a URL names, or else those under it.
    pub(super) fn add_url(
        &mut self,
        url: &Path,
        object: Object,
        mut named: Option<Stat>,
        out: Option<&Path>,
        leaves_outputs: bool,
    ) -> Result<()> {
        if named.is_none() {
            if self.search_prefix(url, object, out, leaves_outputs)? > 0 {
                return Ok(());
            }
            named = if object.is_prefix() { None } else { object.stat().ok().flatten() };
        }
        let stat = named.ok_or_else(|| Error::io(url, "there is no object at this URL, nor any under it"))?;
        self.listed.add(url, stat);
        self.add(Input { bytes: stat.bytes, ..Input::named(url) }, |_| false);
        Ok(())
    }

    /// Gives the number of objects under it, of any kind.
    fn search_prefix(
        &mut self,
        folder: &Path,
        prefix: Object,
        out: Option<&Path>,
        leaves_outputs: bool,
    ) -> Result<u64> {
        let root = self.begin(folder, out)?;
        let Contents { mut files, mut with_record, object_count } =
            Contents::list(prefix, |name, stat| self.listed.add(&join(folder, name), stat))?;
        if let Some(own) = out.filter(|out| out.starts_with(&root)).map(|out| name_in(&root, out)) {
            let (inside, count) = (format!("{own}/"), files.len());
            files.retain(|(name, _)| !name.starts_with(&inside));
            with_record.retain(|name| !name.starts_with(&inside));
            if files.len() < count {
                self.out_among_inputs = Some(join(folder, own));
            }
        }
        let mut records = Vec::new();
        for name in with_record.into_iter().filter(|_| leaves_outputs) {
            let path = if name.is_empty() { folder.to_owned() } else { join(folder, name.trim_end_matches('/')) };
            // Naming an output folder asks for its clips, but never for the file that gathers them all.
            let written = Written::read(&path, |recorded| !name.is_empty() || recorded.among_inputs)?;
            records.extend(written.map(|written| (name, path, written)));
        }
        let found = in_parallel(&files, |(name, stat)| identify(folder, name, *stat, &records));
        for ((name, stat), found) in files.into_iter().zip(found) {
            let input = Input { bytes: stat.bytes, ..Input::new(join(folder, name), folder, &root) };
            match found {
                Found::EarlierOutput(around) => *self.earlier_outputs.entry(around.to_owned()).or_default() += 1,
                Found::Source { holds_face } => self.add(input, |_| holds_face),
                Found::Unreadable(fault) => self.add(Input { fault: Some(fault), ..input }, |_| true),
            }
        }
        Ok(object_count)
    }
}

fn identify<'a>(folder: &Path, name: &str, stat: Stat, records: &'a [(String, PathBuf, Written)]) -> Found<'a> {
    let path = join(folder, name);
    if cfg!(windows) && name.contains(['\\', ':']) {
        let cause = "Windows would read this key's `\\` or `:` as a folder or a drive; rename the object";
        return Found::Unreadable(Box::new(Error::unsupported(cause).in_file(&path)));
    }
    let wrote = |(start, _, written): &&(String, PathBuf, Written)| {
        name.strip_prefix(start).is_some_and(|name| written.vouches_for_listed(name, &path, stat.fingerprint))
    };
    if let Some((_, around, _)) = records.iter().find(wrote) {
        return Found::EarlierOutput(around);
    }
    let csv = Object::at(&path).filter(|_| is_csv(&path) && stat.bytes > 0);
    match csv.map(|csv| csv.read_first(stat.bytes.min(FACE_CSV_HEAD_BYTES as u64))).transpose() {
        Ok(head) => Found::Source { holds_face: head.is_some_and(|head| is_face_csv(&path, &head)) },
        Err(fault) => Found::Unreadable(Box::new(fault)),
    }
}
