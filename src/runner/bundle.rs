//! Gathers a run's clips for `--out FILE`, which holds them all.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use super::Outcome;
use super::files::{Protected, write_whole};
use super::judging::REJECTED;
use super::names::Taken;
use super::setup::Destination;
use crate::error::Result;
use crate::model::Clip;

/// Clips wait here, and their outcomes with them, since none is done until the file is written.
pub(super) struct Bundle {
    /// One for each destination.
    files: Vec<PathBuf>,
    held: Mutex<Vec<Held>>,
}

pub(super) struct Held {
    pub(super) destination: usize,
    /// The input's place in the run, which puts the clips in an order that does not depend on timing.
    pub(super) input: usize,
    pub(super) clip: Clip,
    pub(super) outcome: Outcome,
}

impl Bundle {
    pub(super) fn new(files: Vec<PathBuf>) -> Self {
        Self { files, held: Mutex::default() }
    }

    pub(super) fn hold(&self, held: Held) {
        self.held.lock().unwrap_or_else(PoisonError::into_inner).push(held);
    }

    /// Writes each destination's file, and one in the `rejected` subfolder beside it, unless it has no clip.
    pub(super) fn write(&self, destinations: &[Destination], protected: &Protected) -> Vec<Outcome> {
        let mut held = std::mem::take(&mut *self.held.lock().unwrap_or_else(PoisonError::into_inner));
        held.sort_by_key(|held| held.input);
        let mut all = Vec::new();
        for (index, is_rejected) in (0..destinations.len()).flat_map(|index| [(index, false), (index, true)]) {
            let (destination, own) = (&destinations[index], &self.files[index]);
            let apart = || own.with_file_name(REJECTED).join(own.file_name().unwrap_or_default());
            let file = &if is_rejected { apart() } else { own.clone() };
            let belongs = |held: &mut Held| held.destination == index && held.outcome.missed.is_empty() != is_rejected;
            let (mut clips, mut outcomes): (Vec<Clip>, Vec<Outcome>) =
                held.extract_if(.., belongs).map(|held| (held.clip, held.outcome)).unzip();
            if clips.is_empty() {
                continue;
            }
            let mut taken = Taken::default();
            for (clip, outcome) in clips.iter_mut().zip(&mut outcomes) {
                clip.name = taken.claim(&clip.name);
                outcome.clip = Some(clip.name.clone());
            }
            let written: Result<()> = protected
                .check(file)
                .and_then(|()| destination.writer.encode(&clips))
                .and_then(|bytes| write_whole(file, &bytes));
            for outcome in &mut outcomes {
                match &written {
                    Ok(()) => outcome.output = Some(file.clone()),
                    Err(error) => outcome.fail(error),
                }
            }
            all.append(&mut outcomes);
        }
        all
    }
}
