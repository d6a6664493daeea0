//! Smoothing and easing of per-frame values.

use std::ops::{Add, Mul, Range, Sub};

/// A value that can be averaged.
pub(super) trait Linear:
    Copy + Default + Add<Output = Self> + Sub<Output = Self> + Mul<f32, Output = Self>
{
}

impl<T: Copy + Default + Add<Output = T> + Sub<Output = T> + Mul<f32, Output = T>> Linear for T {}

/// 0 up to `from`, 1 from `to` on, and smooth between.
pub(super) fn ramp(from: f32, to: f32, value: f32) -> f32 {
    let share = ((value - from) / (to - from)).clamp(0.0, 1.0);
    share * share * (3.0 - 2.0 * share)
}

/// The runs of frames that are true.
pub(super) fn spans(flags: &[bool]) -> Vec<Range<usize>> {
    let mut end = 0;
    let runs = flags.chunk_by(|a, b| a == b).map(|run| {
        end += run.len();
        (run[0], end - run.len()..end)
    });
    runs.filter(|(flag, _)| *flag).map(|(_, span)| span).collect()
}

/// Two passes of a moving mean, each `radius` frames either way. Past an end, `beyond(end, mirrored)` stands in.
fn filtered<T: Linear>(values: &[T], radius: usize, beyond: impl Fn(T, T) -> T) -> Vec<T> {
    let (last, radius) = (values.len().saturating_sub(1), radius.min(values.len().saturating_sub(1)));
    let pass = |values: &[T]| -> Vec<T> {
        let before = (1..=radius).rev().map(|step| beyond(values[0], values[step]));
        let after = (1..=radius).map(|step| beyond(values[last], values[last - step]));
        let padded: Vec<T> = before.chain(values.iter().copied()).chain(after).collect();
        // Summing differences from the middle keeps precision far from the origin.
        let mean = |window: &[T]| {
            window[radius]
                + window.iter().fold(T::default(), |sum, &value| sum + (value - window[radius]))
                    * (1.0 / window.len() as f32)
        };
        padded.windows(2 * radius + 1).map(mean).collect()
    };
    pass(&pass(values))
}

pub(super) fn smoothed<T: Linear>(values: &[T], radius: usize) -> Vec<T> {
    filtered(values, radius, |_, mirrored| mirrored)
}

/// As `smoothed`, but both ends stay where they are and a steady trend is kept.
pub(super) fn smoothed_path<T: Linear>(values: &[T], radius: usize) -> Vec<T> {
    filtered(values, radius, |end, mirrored| end + (end - mirrored))
}

/// A smooth curve that is nowhere below the values, and within `4 · radius` frames of a peak is back down.
pub(super) fn envelope(values: &[f32], radius: usize) -> Vec<f32> {
    let peak = |frame: usize| {
        values[frame.saturating_sub(2 * radius)..values.len().min(frame + 2 * radius + 1)]
            .iter()
            .copied()
            .fold(f32::MIN, f32::max)
    };
    smoothed(&(0..values.len()).map(peak).collect::<Vec<f32>>(), radius)
}

/// Fills the frames between spans: each span's end value fades out over `ease` frames, or into the next span's.
pub(super) fn ease_between<T: Linear>(values: &mut [T], spans: &[Range<usize>], ease: usize) {
    let ends = [None].into_iter().chain(spans.iter().map(|span| Some(span.end - 1)));
    let starts = spans.iter().map(|span| Some(span.start)).chain([None]);
    for (end, start) in ends.zip(starts) {
        let width = end.zip(start).map_or(ease, |(end, start)| ease.min(start - end)).max(1) as f32;
        for frame in end.map_or(0, |end| end + 1)..start.unwrap_or(values.len()) {
            let faded = |from: Option<usize>| {
                from.map_or(T::default(), |from| values[from] * (1.0 - ramp(0.0, width, from.abs_diff(frame) as f32)))
            };
            values[frame] = faded(end) + faded(start);
        }
    }
}
