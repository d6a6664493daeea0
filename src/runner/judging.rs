//! What judging adds to a run: a verdict in each outcome, and a place apart for the clips that miss a gate.

use super::inputs::Input;
use super::{Outcome, Status};
use crate::quality::Verdict;
use crate::report::Report;

/// The subfolder for clips that miss a gate.
pub(super) const REJECTED: &str = "rejected";

/// Renames inputs whose own folder is called `rejected`, so that good clips stay out of that subfolder.
pub(super) fn keep_clear_of_rejected(inputs: &mut [Input]) {
    for input in inputs {
        if input.name.split('/').next().is_some_and(|first| first.eq_ignore_ascii_case(REJECTED)) {
            input.name.insert(REJECTED.len(), '_');
        }
    }
}

impl Outcome {
    /// A clip that misses a gate has failed, though it has an output.
    pub(crate) fn take(&mut self, verdict: &Verdict) {
        self.measures.extend(verdict.figures());
        self.missed = verdict.missed().map(|reading| reading.name().to_owned()).collect();
        if !self.missed.is_empty() {
            let reasons: Vec<String> = verdict.missed().map(ToString::to_string).collect();
            (self.status, self.error) =
                (Status::Failed, Some(format!("{}: {}", self.source.display(), reasons.join("; "))));
        }
    }

    pub(crate) fn add_to(&self, report: &Report) {
        if !self.is_passed_over() {
            report.add_row(self, self.motion.as_deref());
        }
    }
}
