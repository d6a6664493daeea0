//! Makes a report's table speak of the job as its client knows it. Every call blocks.

use std::collections::{HashMap, VecDeque};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::Path;

use serde_json::Value;
use uuid::Uuid;

use super::problem::Answer;
use super::store::Store;
use super::wording::reword_messages;

const EVENTS_AT_ONCE: u32 = 1000;

/// Edits each row of the table, which has an event and a comma to a line, and words it for the job page's user.
pub(super) fn rewrite(report: &Path, mut edit: impl FnMut(&mut Value)) -> io::Result<()> {
    let table = report.join("data/clips.js");
    let part = table.with_extension("part");
    let mut rewritten = BufWriter::new(File::create(&part)?);
    for line in BufReader::new(File::open(&table)?).lines() {
        let line = line?;
        match line.strip_suffix(',').and_then(|row| serde_json::from_str::<Value>(row).ok()) {
            Some(mut row) => {
                edit(&mut row);
                reword_messages(&mut row);
                writeln!(rewritten, "{row},")?;
            }
            None => writeln!(rewritten, "{line}")?,
        }
    }
    drop(rewritten.into_inner()?);
    fs::rename(part, table)
}

/// The files in the result of a job that ran without gates, by source and clip. A file's clips may share a name.
pub(super) struct Delivered(HashMap<String, VecDeque<Value>>);

impl Delivered {
    pub(super) fn read(store: &Store, id: Uuid) -> Answer<Self> {
        let (mut outputs, mut after) = (HashMap::<_, VecDeque<_>>::new(), 0);
        loop {
            let events = store.events(id, true, after, EVENTS_AT_ONCE)?;
            let Some(&(last, _)) = events.last() else { return Ok(Self(outputs)) };
            after = last;
            for (_, mut clip) in events.into_iter().filter(|(_, clip)| clip["output"].is_string()) {
                outputs.entry(key(&clip)).or_default().push_back(clip["output"].take());
            }
        }
    }

    /// Turns a row of the later run that judged the job into one of the job itself, which rejected nothing. The gates
    /// that it would have missed become `over`, and what the judge said becomes a warning.
    pub(super) fn restore(&mut self, row: &mut Value) {
        let output = self.0.get_mut(&key(row)).and_then(VecDeque::pop_front);
        let Some(fields) = row.as_object_mut() else { return };
        let (was_written, missed) = (fields.remove("output").is_some(), fields.remove("missed"));
        if output.is_none() && !was_written {
            return;
        }
        let verdict = fields.remove("error");
        let warning = match (&output, verdict.as_ref().and_then(Value::as_str)) {
            (None, _) => Some("the job gave no file for this clip, so it is not in the download".to_owned()),
            (_, Some(verdict)) => Some(format!("{verdict}; the gates were off, so it is in the download all the same")),
            (_, None) => None,
        };
        fields.insert("status".to_owned(), "done".into());
        fields.extend(output.map(|output| ("output".to_owned(), output)));
        fields.extend(missed.map(|missed| ("over".to_owned(), missed)));
        if let Some(warning) = warning
            && let Value::Array(warnings) = fields.entry("warnings").or_insert(Value::Array(Vec::new()))
        {
            warnings.insert(0, warning.into());
        }
    }
}

fn key(clip: &Value) -> String {
    format!("{}{}", clip["source"], clip["clip"])
}
