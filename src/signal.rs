//! Smoothing and easing of per-frame values.

use std::ops::{Add, Mul, Range, Sub};

use fearless_simd::{Level, dispatch};

/// A value that can be averaged.
pub(crate) trait Linear:
    Copy + Default + Add<Output = Self> + Sub<Output = Self> + Mul<f32, Output = Self>
{
}

impl<T: Copy + Default + Add<Output = T> + Sub<Output = T> + Mul<f32, Output = T>> Linear for T {}

/// 0 up to `from`, 1 from `to` on, and smooth between.
#[inline]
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

/// Fills `means`, which are zero, from the windows of `radius` values either side of each value. Windows advance
/// together, which compiles to SIMD.
#[inline(always)]
fn window_means<T: Linear>(padded: &[T], radius: usize, means: &mut [T]) {
    const WINDOWS_IN_STEP: usize = 512;
    let share = 1.0 / (2 * radius + 1) as f32;
    for (sums, first) in means.chunks_mut(WINDOWS_IN_STEP).zip((0..).step_by(WINDOWS_IN_STEP)) {
        // Summing differences from the middle keeps precision far from the origin.
        let middles = &padded[first + radius..];
        for offset in 0..=2 * radius {
            for ((sum, &value), &middle) in sums.iter_mut().zip(&padded[first + offset..]).zip(middles) {
                *sum = *sum + (value - middle);
            }
        }
        for (sum, &middle) in sums.iter_mut().zip(middles) {
            *sum = middle + *sum * share;
        }
    }
}

/// What `pick` keeps of each whole window of `radius` values either side of a value. Each pass doubles the width.
fn window_extremes(mut values: Vec<f32>, radius: usize, pick: impl Fn(f32, f32) -> f32) -> Vec<f32> {
    let (wanted, mut width) = (2 * radius + 1, 1);
    while width < wanted {
        let step = width.min(wanted - width);
        values = values.iter().zip(&values[step..]).map(|(&early, &late)| pick(early, late)).collect();
        width += step;
    }
    values
}

/// One instruction, which `f32::max` is not.
fn higher(a: f32, b: f32) -> f32 {
    if b > a { b } else { a }
}

/// Two passes of a moving mean, `radius` frames either way. `beyond(end, mirrored)` gives values past an end.
fn filtered<T: Linear>(values: &[T], radius: usize, beyond: impl Fn(T, T) -> T) -> Vec<T> {
    let (last, radius) = (values.len().saturating_sub(1), radius.min(values.len().saturating_sub(1)));
    let pass = |values: &[T]| -> Vec<T> {
        let before = (1..=radius).rev().map(|step| beyond(values[0], values[step]));
        let after = (1..=radius).map(|step| beyond(values[last], values[last - step]));
        let padded: Vec<T> = before.chain(values.iter().copied()).chain(after).collect();
        let mut means = vec![T::default(); values.len()];
        dispatch!(Level::new(), _ => window_means(&padded, radius, &mut means));
        means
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
    smoothed(&window_extremes([&beyond, values, &beyond].concat(), reach, higher), radius)
}

/// A morphological opening: cuts off peaks narrower than `2 · radius` frames, and keeps steps and slopes.
pub(crate) fn opened(values: &[f32], radius: usize) -> Vec<f32> {
    let Some(last) = values.len().checked_sub(1) else { return Vec::new() };
    let radius = radius.min(last);
    // Mirrored at both ends, so that a clip which starts or ends on a peak has that cut off too.
    let (before, after) = ((1..=2 * radius).rev(), (1..=2 * radius).map(|step| last.saturating_sub(step)));
    let value = |index: usize| values[index.min(last)];
    let padded = before.map(value).chain(values.iter().copied()).chain(after.map(value)).collect();
    window_extremes(window_extremes(padded, radius, |a, b| if b < a { b } else { a }), radius, higher)
}

/// For each frame, the values of `frames` before it and after it, or of the first and last frames if they are nearer.
pub(crate) fn around<T: Copy>(values: &[T], frames: usize) -> [Vec<T>; 2] {
    let Some(last) = values.len().checked_sub(1) else { return Default::default() };
    let frames = frames.min(last);
    [
        [&vec![values[0]; frames], &values[..=last - frames]].concat(),
        [&values[frames..], &vec![values[last]; frames]].concat(),
    ]
}

/// Fills the frames between spans: each span's end value fades out over `ease` frames, or into the next span's.
pub(crate) fn ease_between<T: Linear>(values: &mut [T], spans: &[Range<usize>], ease: usize) {
    let ends = [None].into_iter().chain(spans.iter().map(|span| Some(span.end - 1)));
    let starts = spans.iter().map(|span| Some(span.start)).chain([None]);
    for (end, start) in ends.zip(starts) {
        let width = end.zip(start).map_or(ease, |(end, start)| ease.min(start - end)).max(1);
        let gap = end.map_or(0, |end| end + 1)..start.unwrap_or(values.len());
        values[gap.clone()].fill(T::default());
        for from in [end, start].into_iter().flatten() {
            let value = values[from];
            let near = gap.start.max(from.saturating_sub(width))..gap.end.min(from.saturating_add(width));
            for (frame, sum) in near.clone().zip(&mut values[near]) {
                *sum = *sum + value * (1.0 - ramp(0.0, width as f32, from.abs_diff(frame) as f32));
            }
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
    fn every_window_gives_what_it_would_alone() {
        let mut random = fastrand::Rng::with_seed(1);
        for (count, radius) in [(0, 0), (1, 3), (512, 0), (40, 4), (1300, 7)] {
            let padded: Vec<f32> = (0..count + 2 * radius).map(|_| random.f32()).collect();
            let mut means = vec![0.0; count];
            window_means(&padded, radius, &mut means);
            let peaks = window_extremes(padded.clone(), radius, higher);
            assert_eq!(peaks.len(), count);
            for ((window, mean), peak) in padded.windows(2 * radius + 1).zip(means).zip(peaks) {
                assert!((mean - window.iter().sum::<f32>() / window.len() as f32).abs() < 1e-6);
                assert_eq!(peak, window.iter().copied().fold(0.0, f32::max));
            }
        }
    }

    #[test]
    fn easing_fades_from_both_ends_of_a_gap_and_no_farther() {
        let mut values = [9.0, 9.0, 9.0, 2.0, 9.0, 4.0, 4.0, 9.0, 9.0, 9.0];
        ease_between(&mut values, &[3..4, 5..7], 2);
        assert_eq!(values, [0.0, 0.0, 1.0, 2.0, 3.0, 4.0, 4.0, 2.0, 0.0, 0.0]);
    }

    #[test]
    fn neighbours_stop_at_the_ends() {
        assert_eq!(around(&[1, 2, 3, 4], 1), [[1, 1, 2, 3], [2, 3, 4, 4]]);
        assert_eq!(around(&[1, 2], 5), [[1, 1], [2, 2]]);
    }
}
