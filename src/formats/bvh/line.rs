//! A whole row of plain decimals at once. Most of a run's time is spent here.
//!
//! Bit masks over 64 bytes find each number's point, and the words that are not plain. The bytes around each
//! point are gathered, and then converted side by side. Places after the seventh are dropped.

use fearless_simd::{f32x16, i32x16, prelude::*, u8x64, u16x32, u32x16};

use super::{decimal, is_space};

const BLOCK: usize = 64;
const LANES: usize = 16;
/// A number's bytes from this far before its point: a sign and three digits.
const BEFORE: usize = 4;
type Window = [u8; 16];
/// Bytes that must be readable, from `BEFORE` ahead of a block.
const REACH: usize = BLOCK + size_of::<Window>();

/// Working space for rows of one width.
pub(super) struct LineReader {
    width: usize,
    windows: Vec<Window>,
    /// For each word that is not plain, its column and a place within it.
    unusual: Vec<(usize, usize)>,
    numbers: Vec<f32>,
}

impl LineReader {
    pub(super) fn new(width: usize) -> Self {
        let (windows, numbers) = (vec![Window::default(); width + BLOCK], vec![0.0; width.next_multiple_of(LANES)]);
        Self { width, windows, unusual: Vec::new(), numbers }
    }

    /// The numbers of the line at `start`, which must be past the header, and where the line ends. `None`
    /// unless it has exactly one word for each column and each is a number. `narrow` is given those that are
    /// not plain, with their columns.
    #[inline(always)]
    pub(super) fn read<S: Simd>(
        &mut self,
        simd: S,
        text: &[u8],
        start: usize,
        narrow: impl Fn(f64, usize) -> f32,
    ) -> Option<(&[f32], usize)> {
        let end = self.gather(simd, text, start)?;
        for (numbers, windows) in self.numbers.as_chunks_mut().0.iter_mut().zip(self.windows.as_chunks().0) {
            *numbers = convert(simd, windows).to_array();
        }
        for &(column, within) in &self.unusual {
            let from =
                text[..within].iter().rposition(|&byte| is_space(byte)).map_or(start, |space| space + 1).max(start);
            let to = text[within..end].iter().position(|&byte| is_space(byte)).map_or(end, |length| within + length);
            self.numbers[column] = narrow(decimal::parse(&text[from..to]).ok()?, column);
        }
        Some((&self.numbers[..self.width], end))
    }

    #[inline(always)]
    fn gather<S: Simd>(&mut self, simd: S, text: &[u8], mut block_start: usize) -> Option<usize> {
        self.unusual.clear();
        let mut count = 0;
        // The state that carries over from the previous block.
        let (mut space_before, mut digits_before, mut run_before) = (1, 0, false);
        loop {
            let padded;
            let block: &[u8; REACH] = match text.get(block_start - BEFORE..).and_then(<[u8]>::first_chunk) {
                Some(block) => block,
                None => {
                    padded = padded_from(text, block_start - BEFORE);
                    &padded
                }
            };
            let bytes = u8x64::from_slice(simd, &block[BEFORE..BEFORE + BLOCK]);
            let (spaces, digits) = (bytes.simd_le(b' ').to_bitmask(), (bytes - b'0').simd_le(9).to_bitmask());
            let line_ends = (bytes.simd_eq(b'\n') | bytes.simd_eq(b'\r')).to_bitmask();
            let in_line = line_ends ^ line_ends.wrapping_sub(1);
            let starts = !spaces & (spaces << 1 | space_before);

            // Adding a word's first bit carries through its sign and whole digits, to its point or its end.
            let run = digits | starts & bytes.simd_eq(b'-').to_bitmask();
            let (carried, run_after) = run.overflowing_add(starts | u64::from(run_before));
            let points = carried & !run & in_line;
            let dots = points & bytes.simd_eq(b'.').to_bitmask();
            let digit_back = |places: u32| digits << places | digits_before >> (64 - places);
            let too_long = digit_back(1) & digit_back(2) & digit_back(3) & digit_back(4);
            let no_digit = !(digit_back(1) | dots & digits >> 1);
            let mut unusual = (!(spaces | run | dots) | points & (too_long | no_digit)) & in_line;
            while unusual != 0 {
                let column = count + (points & (unusual ^ (unusual - 1))).count_ones() as usize - 1;
                if self.unusual.last().is_none_or(|last| last.0 != column) {
                    self.unusual.push((column, block_start + unusual.trailing_zeros() as usize));
                }
                unusual &= unusual - 1;
            }

            // Copying eight at a time, needed or not, costs less than a loop of unforeseeable length.
            let mut left = points;
            for windows in self.windows[count..count + BLOCK].as_chunks_mut::<8>().0 {
                for window in windows {
                    window.copy_from_slice(&block[left.trailing_zeros() as usize..][..size_of::<Window>()]);
                    left &= left.wrapping_sub(1);
                }
                if left == 0 {
                    break;
                }
            }
            count += points.count_ones() as usize;
            if line_ends != 0 || count > self.width {
                return (count == self.width).then_some(block_start + line_ends.trailing_zeros() as usize);
            }
            (space_before, digits_before, run_before) = (spaces >> (BLOCK - 1), digits, run_after);
            block_start += BLOCK;
        }
    }
}

#[cold]
fn padded_from(text: &[u8], start: usize) -> [u8; REACH] {
    std::array::from_fn(|at| text.get(start + at).copied().unwrap_or(b'\n'))
}

#[inline(always)]
fn convert<S: Simd>(simd: S, windows: &[Window; LANES]) -> f32x16<S> {
    let words: [[u32; LANES]; 4] = bytemuck::cast(*windows);
    let (even_low, odd_low) = u32x16::load_array(simd, words[0]).deinterleave(words[1]);
    let (even_high, odd_high) = u32x16::load_array(simd, words[2]).deinterleave(words[3]);
    let ((whole, later_places), places) = (even_low.deinterleave(even_high), odd_low.unzip_low(odd_high));

    // The whole digits run backwards from the point, and the first byte past them may be a minus sign.
    let backwards = whole.swap_bytes();
    let (whole, others) = leading_digits(backwards);
    let minus_signs: u32x16<S> = backwards.bitcast::<u8x64<S>>().simd_eq(b'-').to_vector().bitcast();
    let positive = (minus_signs & (others ^ (others - 1))).simd_eq(0);
    // A dot becomes a leading zero. A space in its place ends the number.
    let (places, others) = leading_digits((places & 0xff).simd_eq(b'.' as u32).select(places + 2, places));
    let later_places = others.simd_eq(0).select(leading_digits(later_places).0, u32x16::splat(simd, 0));

    let fraction = (value_of(places) * 1e4 + value_of(later_places)) / 1e7;
    let magnitude = value_of(whole.swap_bytes()) + fraction;
    positive.select(magnitude, -magnitude)
}

/// Of each four bytes, the values of the digits before the first that is no digit; and a mask of all non-digits.
#[inline(always)]
fn leading_digits<S: Simd>(text: u32x16<S>) -> (u32x16<S>, u32x16<S>) {
    let digits = text.bitcast::<u8x64<S>>() - b'0';
    let others: u32x16<S> = digits.simd_gt(9).to_vector().bitcast();
    (digits.bitcast::<u32x16<S>>() & (others - 1) & !others, others)
}

/// Each multiplication joins neighbouring groups of digits.
#[inline(always)]
fn value_of<S: Simd>(digits: u32x16<S>) -> f32x16<S> {
    let pairs = (digits.bitcast::<u16x32<S>>() * ((10 << 8) + 1)) >> 8;
    ((pairs.bitcast::<u32x16<S>>() * ((100 << 16) + 1)) >> 16).bitcast::<i32x16<S>>().to_float()
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    fn read(level: Level, line: &str, width: usize) -> Option<Vec<f32>> {
        let (text, mut reader) = (format!("0.03\n{line}"), LineReader::new(width));
        let narrow = |number, _| decimal::to_single(number);
        dispatch!(level, simd => reader.read(simd, text.as_bytes(), 5, narrow).map(|(numbers, _)| numbers.to_vec()))
    }

    #[test]
    fn any_line_agrees_with_the_standard_library_or_is_declined() {
        let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
        for round in 0..20_000 {
            let mut word = || match random.u8(..16) {
                0 => (0..random.usize(1..6))
                    .map(|_| random.choice("01239..--+e,/:é".chars().collect::<Vec<_>>()).unwrap())
                    .collect(),
                1 => format!("{:e}", random.f32() - 0.5),
                2 => format!("{:.3}", random.f32() - 0.5).replace("0.", "."),
                _ => format!("{:.*}", random.usize(..12), (random.f64() - 0.5) * 10f64.powi(random.i32(-3..6))),
            };
            let words: Vec<String> = (0..1 + round % 23).map(|_| word()).collect();
            let line = words.join([" ", "\t ", " "][round % 3]) + ["", "\n1 2", " \r\n", " "][round % 4];
            let expected: Option<Vec<f64>> = words.iter().map(|word| decimal::parse(word.as_bytes()).ok()).collect();
            let numbers = read(Level::new(), &line, words.len());
            assert_eq!(numbers.is_some(), expected.is_some(), "{line}");
            assert_eq!(numbers, read(Level::baseline(), &line, words.len()), "{line}");
            assert_eq!(read(Level::new(), &line, words.len() + 1), None, "{line}");
            for ((number, exact), word) in numbers.iter().flatten().zip(expected.iter().flatten()).zip(&words) {
                assert!((*number as f64 - exact).abs() <= 1e-7 + 1e-7 * exact.abs(), "{word} in {line}");
                let places = word.split_once('.').map_or(0, |(_, places)| places.len());
                assert!(places > 7 || *number == decimal::to_single(*exact), "{word} in {line}");
                accepted += 1;
            }
        }
        assert!(accepted > 100_000, "{accepted}");
    }
}
