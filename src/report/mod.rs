//! A page that shows judged clips, and opens from disk with no server.
//!
//! Browsers let such a page load scripts but not fetch, so each data file is one call with JSON in it. Files are
//! written as clips are judged, so a report of any size takes next to no memory.

mod page;

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::Serialize;
use serde_json::json;
use tempfile::NamedTempFile;
use xxhash_rust::xxh3::xxh3_64;

pub(crate) use self::page::PAGE;
use crate::error::{Error, Result, locked};
use crate::quality::gates::measures;
use crate::quality::{Evaluation, Judge};
use crate::scene;

const INDEX: &str = "index.html";
const ROWS: &str = "clips";
const ROWS_OPENING: &str = "rigshift.rows([\n";
const LOCK: &str = ".rigshift/report.lock";
const PART_PREFIX: &str = ".tmp";
const PART_LETTERS: usize = 6;
/// Tells an earlier report's index from a page of the user's own.
const MARK: &str = r#"<meta name="generator" content="rigshift">"#;

/// A report as it is being written, from any number of threads.
pub(crate) struct Report {
    folder: PathBuf,
    /// For each judge, the name of its character's data.
    characters: Vec<String>,
    rows: Mutex<Option<ReportRows>>,
}

struct ReportRows {
    file: BufWriter<NamedTempFile>,
    fault: Option<io::Error>,
    /// The data files that this report uses.
    used: HashSet<u64>,
    /// Keeps other runs out, since each removes the data that it does not use.
    lock: File,
}

/// Names a data file by what it was made from.
pub(crate) fn data_name(origin: &str) -> String {
    format!("{:016x}", xxh3_64(origin.as_bytes()))
}

fn number(name: &str) -> Option<u64> {
    u64::from_str_radix(name, 16).ok().filter(|_| name.len() == 16)
}

impl Report {
    /// Makes the folder if need be, and writes the characters.
    pub(crate) fn create<'a>(folder: &Path, judges: impl Iterator<Item = &'a Judge>) -> Result<Self> {
        crate::storage::check_local(folder)?;
        let mut report = Self { folder: folder.to_owned(), characters: Vec::new(), rows: Mutex::default() };
        report.check_replaceable()?;
        let (lock, data) = (report.lock()?, folder.join("data"));
        let mut file = BufWriter::new(
            fs::create_dir_all(&data).and_then(|()| part(&data)).map_err(|cause| report.failed(&cause))?,
        );
        file.write_all(ROWS_OPENING.as_bytes()).map_err(|cause| report.failed(&cause))?;
        for judge in judges {
            let character = scene::character(judge).to_string();
            report.characters.push(data_name(&character));
            report.deliver(&data_name(&character), &character)?;
        }
        let used = report.characters.iter().filter_map(|name| number(name)).collect();
        report.rows = Mutex::new(Some(ReportRows { file, fault: None, used, lock }));
        Ok(report)
    }

    pub(crate) fn index(folder: &Path) -> PathBuf {
        folder.join(INDEX)
    }

    /// Whether an earlier report left a motion of this name.
    pub(crate) fn has_motion(&self, name: &str) -> bool {
        number(name).is_some() && self.data_file(name).is_file()
    }

    /// Writes what the player needs of a clip. `character` counts the judges that the report was made with.
    pub(crate) fn add_motion(
        &self,
        name: &str,
        character: usize,
        judge: &Judge,
        evaluation: &Evaluation,
    ) -> Result<()> {
        self.deliver(name, &scene::motion(&self.characters[character], judge, evaluation).to_string())
    }

    /// Adds a clip's event to the table. Any error is returned later, by [`close`](Self::close).
    pub(crate) fn add_row(&self, event: &impl Serialize, motion: Option<&str>) {
        if let Some(rows) = &mut *locked(&self.rows) {
            rows.used.extend(motion.and_then(number));
            let written = serde_json::to_writer(&mut rows.file, event).map_err(io::Error::from);
            rows.fault = rows.fault.take().or(written.and_then(|()| rows.file.write_all(b",\n")).err());
        }
    }

    /// Writes the page, and removes the data that only an earlier report used. `lines` say what was done.
    pub(crate) fn close(&self, lines: &[String]) -> Result<()> {
        let Some(ReportRows { mut file, fault, used, lock }) = locked(&self.rows).take() else {
            return Ok(());
        };
        let finish = || {
            fault.map_or(Ok(()), Err)?;
            writeln!(file, "], {});", json!({ "lines": lines, "measures": measures(true) }))?;
            file.into_inner()?.persist(self.data_file(ROWS))?;
            PAGE.iter().try_for_each(|(name, text)| fs::write(self.folder.join(name), text))?;
            for entry in fs::read_dir(self.folder.join("data"))? {
                let path = entry?.path();
                let own = path.file_name().and_then(|name| number(name.to_str()?.strip_suffix(".js")?));
                own.filter(|own| !used.contains(own)).map_or(Ok(()), |_| fs::remove_file(&path))?;
            }
            Ok(())
        };
        let finished = finish();
        let _ = lock.unlock();
        finished.map_err(|cause| self.failed(&cause))
    }

    /// Fails if the report would replace a file that is no part of an earlier one.
    fn check_replaceable(&self) -> Result<()> {
        let is_report = |page: Vec<u8>| memchr::memmem::find(&page, MARK.as_bytes()).is_some();
        if fs::read(self.folder.join(INDEX)).is_ok_and(is_report) {
            return Ok(());
        }
        // A run that died before it wrote the index may have left any of the others, whole or in part.
        let is_foreign = |(path, text): &(PathBuf, &str)| {
            let mut start = Vec::new();
            let read = File::open(path).and_then(|file| file.take(text.len() as u64).read_to_end(&mut start));
            read.is_ok() && !text.as_bytes().starts_with(&start)
        };
        let page = PAGE.iter().rev().map(|&(name, text)| (self.folder.join(name), text));
        match page.chain([(self.data_file(ROWS), ROWS_OPENING)]).find(is_foreign) {
            Some((path, _)) => {
                let cause =
                    "this file is no part of a report, and is never replaced; give `report` a folder of its own";
                Err(Error::settings(cause).with_flag("report").in_file(&path))
            }
            None => Ok(()),
        }
    }

    /// Takes the folder for this run alone, and removes what killed runs left unfinished there.
    fn lock(&self) -> Result<File> {
        let (path, failed) = (self.folder.join(LOCK), |cause| self.failed(&cause));
        path.parent().map_or(Ok(()), fs::create_dir_all).map_err(failed)?;
        let lock = File::options().write(true).create(true).truncate(false).open(path).map_err(failed)?;
        match lock.try_lock() {
            Ok(()) => {
                let entries = fs::read_dir(self.folder.join("data")).into_iter().flatten().flatten();
                let parts = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_part));
                parts.for_each(|part| drop(fs::remove_file(part.path())));
            }
            Err(TryLockError::WouldBlock) => {
                let cause = "another run is writing this report; wait for it, or give `report` another folder";
                return Err(Error::settings(cause).with_flag("report").in_file(&self.folder));
            }
            // The file system has no locks.
            Err(TryLockError::Error(_)) => {}
        }
        Ok(lock)
    }

    fn deliver(&self, name: &str, json: &str) -> Result<()> {
        let write = || {
            let mut file = part(&self.folder.join("data"))?;
            file.write_all(format!("rigshift.deliver(\"{name}\", {json});\n").as_bytes())?;
            Ok(file.persist(self.data_file(name)).map(drop)?)
        };
        write().map_err(|cause| self.failed(&cause))
    }

    fn data_file(&self, name: &str) -> PathBuf {
        self.folder.join("data").join(name).with_extension("js")
    }

    fn failed(&self, cause: &io::Error) -> Error {
        Error::io(&self.folder, format!("the report cannot be written: {cause}"))
    }
}

/// A hidden file with the usual permissions, which a temporary file otherwise lacks.
fn part(folder: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().prefix(PART_PREFIX).rand_bytes(PART_LETTERS).make_in(folder, |path| File::create_new(path))
}

fn is_part(name: &str) -> bool {
    let is_random = |rest: &str| rest.len() == PART_LETTERS && rest.bytes().all(|byte| byte.is_ascii_alphanumeric());
    name.strip_prefix(PART_PREFIX).is_some_and(is_random)
}
