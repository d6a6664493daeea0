//! A clip's events on their way to its retargeted clip.

use serde_json::Value;

use super::pipeline::ClipJob;
use crate::analysis::SourceAnalysis;
use crate::formats::Format;
use crate::model::{Clip, Retiming};

/// The `extras` for the fitted frames, and notes on what could not follow them.
pub(super) fn carry_events(
    clip: &Clip,
    analysis: &SourceAnalysis,
    built: &ClipJob,
    format: Format,
) -> (Option<Value>, Vec<String>) {
    let Some(mut extras) = clip.events.clone() else { return (None, Vec::new()) };
    let frames = built.job.frames;
    let retiming = Retiming {
        old_end_seconds: clip.duration_seconds(),
        old_rate: clip.rate(),
        // The analysis counts seconds at the stated rate, and the events at the file's own.
        kept_seconds: built.source_seconds.map(|seconds| seconds * analysis.rate * clip.frame_seconds(1)),
        new_duration_seconds: (frames.count - 1) as f64 / frames.rate,
        new_rate: frames.rate,
    };
    let mut notes = retiming.apply(&mut extras);
    if extras.as_object().is_some_and(|members| members.is_empty()) {
        return (Some(extras), notes);
    }
    if !matches!(format, Format::Glb | Format::Vrma) {
        notes =
            vec![format!("the animation's `extras` are left out, since {} has no place for them", format.extension())];
    } else if analysis.reference.is_mirrored {
        notes.push("`extras` are not mirrored: any left and right in them are the original's".to_owned());
    }
    (Some(extras), notes)
}
