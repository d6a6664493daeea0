//! Smoothing and easing of per-frame values.

use std::ops::{Add, Mul, Range, Sub};

/// A value that can be averaged.
pub(crate) trait Linear:
    Copy + Default + Add<Output = Self> + Sub<Output = Self> + Mul<f32, Output = Self>
{
}

impl<T: Copy + Default + Add<Output = T> + Sub<Output = T> + Mul<f32, Output = T>> Linear for T {}

/// 0 up to `from`, 1 from `to` on, and smooth between.
pub(crate) fn ramp(from: f32, to: f32, value: f32) -> f32 {
    let share = ((value - from) / (to - from)).clamp(0.0, 1.0);
    share * share * (3.0 - 2.0 * share)
}

/// The runs of frames that are true.
pub(crate) fn spans(flags: &[bool]) -> Vec<Range<usize>> {
    let mut end = 0;
    let runs = flags.chunk_by(|a, b| a == b).map(|run| {
        end += run.len();
        (run[0], end - run.len()..end)
    });
    runs.filter(|(flag, _)| *flag).map(|(_, span)| span).collect()
}

/// Folds the window of `radius` values either side of each value. Windows advance together, which compiles to SIMD.
fn fold_windows<T: Copy>(padded: &[T], radius: usize, start: T, step: impl Fn(T, T, T) -> T) -> Vec<T> {
    const WINDOWS_IN_STEP: usize = 512;
    let mut folds = vec![start; padded.len() - 2 * radius];
    for (folds, first) in folds.chunks_mut(WINDOWS_IN_STEP).zip((0..).step_by(WINDOWS_IN_STEP)) {
        for offset in 0..=2 * radius {
            for ((fold, &value), &middle) in
                folds.iter_mut().zip(&padded[first + offset..]).zip(&padded[first + radius..])
            {
                *fold = step(*fold, value, middle);
            }
        }
    }
    folds
}

/// Two passes of a moving mean, `radius` frames either way. `beyond(end, mirrored)` gives values past an end.
fn filtered<T: Linear>(values: &[T], radius: usize, beyond: impl Fn(T, T) -> T) -> Vec<T> {
    let (last, radius) = (values.len().saturating_sub(1), radius.min(values.len().saturating_sub(1)));
    let pass = |values: &[T]| -> Vec<T> {
        let before = (1..=radius).rev().map(|step| beyond(values[0], values[step]));
        let after = (1..=radius).map(|step| beyond(values[last], values[last - step]));
        let padded: Vec<T> = before.chain(values.iter().copied()).chain(after).collect();
        // Summing differences from the middle keeps precision far from the origin.
        let sums = fold_windows(&padded, radius, T::default(), |sum, value, middle| sum + (value - middle));
        let share = 1.0 / (2 * radius + 1) as f32;
        values.iter().zip(sums).map(|(&middle, sum)| middle + sum * share).collect()
    };
    pass(&pass(values))
}

pub(crate) fn smoothed<T: Linear>(values: &[T], radius: usize) -> Vec<T> {
    filtered(values, radius, |_, mirrored| mirrored)
}

/// As `smoothed`, but both ends stay where they are and a steady trend is kept.
pub(crate) fn smoothed_path<T: Linear>(values: &[T], radius: usize) -> Vec<T> {
    filtered(values, radius, |end, mirrored| end + (end - mirrored))
}

/// A smooth upper envelope of the values. It comes back down within `4 · radius` frames of a peak.
pub(crate) fn envelope(values: &[f32], radius: usize) -> Vec<f32> {
    let reach = values.len().min(2 * radius);
    let beyond = vec![f32::MIN; reach];
    let higher = |peak: f32, value: f32, _| if value > peak { value } else { peak };
    smoothed(&fold_windows(&[&beyond, values, &beyond].concat(), reach, f32::MIN, higher), radius)
}

/// A morphological opening: cuts off peaks narrower than `2 · radius` frames, and keeps steps and slopes.
pub(crate) fn opened(values: &[f32], radius: usize) -> Vec<f32> {
    let Some(last) = values.len().checked_sub(1) else { return Vec::new() };
    let radius = radius.min(last);
    // Mirrored at both ends, so that a clip which starts or ends on a peak has that cut off too.
    let (before, after) = ((1..=2 * radius).rev(), (1..=2 * radius).map(|step| last.saturating_sub(step)));
    let padded: Vec<f32> = before.chain(0..=last).chain(after).map(|index| values[index.min(last)]).collect();
    let lows = fold_windows(&padded, radius, f32::MAX, |low, value, _| if value < low { value } else { low });
    fold_windows(&lows, radius, f32::MIN, |high, value, _| if value > high { value } else { high })
}

/// Fills the frames between spans: each span's end value fades out over `ease` frames, or into the next span's.
pub(crate) fn ease_between<T: Linear>(values: &mut [T], spans: &[Range<usize>], ease: usize) {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn opening_cuts_narrow_peaks_and_keeps_steps() {
        let values = [0.0, 0.0, 5.0, 6.0, 0.0, 1.0, 2.0, 2.0, 3.0, 2.0, 4.0];
        assert_eq!(opened(&values, 1), [0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 2.0, 2.0, 2.0, 2.0, 2.0]);
    }

    #[test]
    fn every_window_is_folded_in_order() {
        let mut random = fastrand::Rng::with_seed(1);
        for (count, radius) in [(0, 0), (1, 3), (512, 0), (1300, 7)] {
            let padded: Vec<f32> = (0..count + 2 * radius).map(|_| random.f32()).collect();
            let step = |sum: f32, value: f32, middle: f32| 0.5 * sum + value - middle;
            let alone = |window: &[f32]| window.iter().fold(1.0, |sum, &value| step(sum, value, window[radius]));
            let expected: Vec<f32> = padded.windows(2 * radius + 1).map(alone).collect();
            assert_eq!(fold_windows(&padded, radius, 1.0, step), expected);
        }
    }
}
