//! A source's curves at its result's frames: trimmed, resampled, mirrored, smoothed and looped as its joints are.

use super::FaceSetup;
use crate::analysis::low_pass;
use crate::engine::Prepared;
use crate::error::Result;
use crate::face::{Sampled, mirrored};
use crate::model::{Clip, Curve};
use crate::settings::Looping;
use crate::signal::ramp;

/// A loop's gap is taken up over this long at each end. Spread over the clip, it would leave an eye half shut.
const SEAM_SECONDS: f64 = 0.3;
/// Below this many frames a second, blinks and syllables fall between them.
const LEAST_RATE: f64 = 15.0;
/// A face that misses less than this of its body's clip is not worth a note.
const NOTABLE_SECONDS: f64 = 0.1;

pub(super) fn sampled(
    clip: &Clip,
    setup: &FaceSetup,
    prepared: &Prepared,
    notes: &mut Vec<String>,
) -> Result<Vec<Sampled>> {
    let (analysis, frames) = (&prepared.analysis, prepared.job.frames);
    let (face, [first, last]) = match setup.laid_over(clip)? {
        Some(face) => {
            // It starts with the body's motion, which is after any calibration frame.
            let start = analysis.opening_key as f64 / analysis.rate + setup.offset_seconds;
            let span = prepared.source_seconds.map(|seconds| seconds - start);
            notes.extend(face.notes.iter().map(|note| format!("in the face's file, {note}")));
            notes.extend(overlay_notes(clip, face, span));
            notes.extend((frames.rate < LEAST_RATE.min(face.rate())).then(|| {
                format!(
                    "the clip's {:.4} frames a second are too few for a face; the setting `fps` gives more",
                    frames.rate as f32
                )
            }));
            (face, span)
        }
        None => (clip, prepared.source_seconds.map(|seconds| seconds * analysis.rate * clip.frame_seconds(1))),
    };
    let curves = face.tracked_curves();
    prepared.config.limits.check_frames(frames.count as u64, curves.len())?;
    let seconds = |frame: usize| first + (last - first) * frame as f64 / (frames.count - 1).max(1) as f64;
    let cutoff = setup.cutoff_hz.map(|hz| hz / frames.rate).filter(|cutoff| *cutoff < 0.5);
    let sampled = |Curve { name, track }: &Curve| {
        let (name, sign) = if analysis.reference.is_mirrored { mirrored(name) } else { (name.clone(), 1.0) };
        let mut values: Vec<f32> = (0..frames.count).map(|frame| sign * track.sample(seconds(frame))).collect();
        let (least, most) = values.iter().fold((f32::MAX, f32::MIN), |(a, b), &value| (a.min(value), b.max(value)));
        if let Some(cutoff) = cutoff {
            let smooth = low_pass(values.iter().map(|&value| glam::DVec4::splat(value.into())).collect(), cutoff);
            values = smooth.into_iter().map(|value| value.x as f32).collect();
        }
        if setup.looping != Looping::Off {
            close(&mut values, (SEAM_SECONDS * frames.rate).round() as usize);
        }
        // A filter rings, and a weight below zero turns a shape inside out.
        values.iter_mut().for_each(|value| *value = value.max(least).min(most));
        (name, values)
    };
    if setup.looping == Looping::Find && setup.takes_alone(clip) {
        notes.push("a face has no cycle to find, so all of it is closed into a loop".to_owned());
    }
    Ok(curves.iter().map(sampled).collect())
}

/// Each end goes half way to the other.
fn close(values: &mut [f32], ease: usize) {
    let last = values.len() - 1;
    let (half, ease) = ((values[last] - values[0]) / 2.0, ease.min(last / 2).max(1));
    for key in 0..ease {
        let shift = half * ramp(ease as f32, 0.0, key as f32);
        values[key] += shift;
        values[last - key] -= shift;
    }
    values[last] = values[0];
}

/// `span` is the part of the face that the result has, in the face's own seconds.
fn overlay_notes(clip: &Clip, face: &Clip, [first, last]: [f64; 2]) -> impl Iterator<Item = String> {
    let (lasts, is_own) = (face.duration_seconds(), face.tracked_curves() == clip.tracked_curves());
    let held = (last - first) - (last.min(lasts) - first.max(0.0)).max(0.0);
    let replaces = !clip.tracked_curves().is_empty() && !is_own;
    let is_cut = first.max(lasts - last) > NOTABLE_SECONDS;
    [
        replaces.then(|| format!("the clip's own curves are left out, for those of `{}`", face.name)),
        (held > NOTABLE_SECONDS)
            .then(|| format!("the face does not reach over {held:.2} s of the clip, and is held there")),
        is_cut.then(|| {
            let [from, to] = [first, last].map(|seconds| seconds.clamp(0.0, lasts));
            format!(
                "of the face's {lasts:.2} s, {from:.2} s to {to:.2} s are used; the setting `face_offset` shifts it"
            )
        }),
    ]
    .into_iter()
    .flatten()
}
