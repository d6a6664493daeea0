//! Text to numbers: a fixed-point path for the plain decimals that fill most files, and a general one.

use super::{is_space, quoted};

/// How many bytes [`plain`] looks at.
pub(super) const WINDOW: usize = 16;
/// No length or angle is larger in any unit, and sums of such numbers stay far from overflow.
const LARGEST: f64 = 1e12;

const EACH_BYTE: u64 = 0x0101_0101_0101_0101;

/// Eight bytes as digit values, and a 1 in each byte that is no digit (exact up to the first such).
#[inline(always)]
fn digit_run(window: &[u8; WINDOW], start: usize) -> (u64, u64) {
    let bytes = window[start..].first_chunk().copied().unwrap_or_default();
    let digits = u64::from_le_bytes(bytes) ^ (EACH_BYTE * b'0' as u64);
    let others = ((digits.wrapping_add(EACH_BYTE * 0x76) | digits) >> 7) & EACH_BYTE;
    (digits, others)
}

/// The number that starts the window, if it is a sign, up to four digits, and up to eight after a point.
/// The result is exactly that of [`general`].
#[inline(always)]
pub(super) fn plain(window: &[u8; WINDOW]) -> Option<f32> {
    let negative = window[0] == b'-';
    let (whole, others) = digit_run(window, negative as usize);
    let whole_digits = others.trailing_zeros() as usize / 8;
    if whole_digits > 4 {
        return None;
    }
    let point = negative as usize + whole_digits;
    let fraction_start = point + (window[point] == b'.') as usize;
    let (fraction, others) = digit_run(window, fraction_start);
    let fraction_digits = others.trailing_zeros() as usize / 8;
    if !is_space(window[fraction_start + fraction_digits]) | (whole_digits + fraction_digits == 0) {
        return None;
    }

    // Each multiplication joins neighbouring groups of digits. Clearing the bytes after the fraction pads
    // it to eight places, so that every number has the same divisor.
    let whole = (whole << (32 - 8 * whole_digits)) as u32;
    let whole = ((whole.wrapping_mul((10 << 8) + 1) >> 8) & 0x00ff_00ff).wrapping_mul((100 << 16) + 1) >> 16;
    let fraction = fraction & others.wrapping_sub(1) & !others;
    let fraction = (fraction.wrapping_mul((10 << 8) + 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fraction = (fraction.wrapping_mul((100 << 16) + 1) >> 16) & 0x0000_ffff_0000_ffff;
    let fraction = fraction.wrapping_mul((10_000 << 32) + 1) >> 32;
    let magnitude = ((whole as i64 * 100_000_000 + fraction as i64) as f64 / 1e8) as f32;
    Some(f32::from_bits(magnitude.to_bits() | (negative as u32) << 31))
}

/// Any decimal number, or why the word is not one that can be used.
pub(super) fn general(word: &[u8]) -> Result<f64, String> {
    match std::str::from_utf8(word).ok().and_then(|word| word.parse::<f64>().ok()) {
        Some(number) if number.abs() <= LARGEST => Ok(number),
        Some(number) if number.is_finite() => Err(format!("{} is too large to be real", quoted(word))),
        Some(_) => Err(format!("{} is not a finite number", quoted(word))),
        None if word.contains(&b',') => Err(format!(
            "{} has a comma; BVH needs a dot for the decimal point and spaces between numbers",
            quoted(word)
        )),
        None => Err(format!("{} is not a number", quoted(word))),
    }
}

/// A word cut before each minus sign that follows a digit, as when fixed-width columns run together.
pub(super) fn run_together(word: &[u8]) -> impl Iterator<Item = &[u8]> {
    word.chunk_by(|before, after| !(*after == b'-' && before.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plain_of(word: &str) -> Option<f32> {
        plain(format!("{word} 12345678.12345678").as_bytes().first_chunk().unwrap())
    }

    #[test]
    fn the_fixed_point_path_agrees_with_the_standard_library_or_declines() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut accepted = 0;
        for _ in 0..100_000 {
            let letters = b"0123456789012345678901234567890123456789....--+e,/:";
            let word: String =
                (0..random.usize(1..15)).map(|_| letters[random.usize(..letters.len())] as char).collect();
            if let Some(number) = plain_of(&word) {
                assert_eq!(number.to_bits(), (word.parse::<f64>().unwrap() as f32).to_bits(), "{word}");
                accepted += 1;
            }
        }
        assert!(accepted > 10_000, "{accepted}");
    }

    #[test]
    fn the_usual_forms_take_the_fixed_point_path() {
        for word in ["0", "-0", "7.", ".5", "-.0083333", "-464.837000", "9999.99999999"] {
            assert_eq!(plain_of(word), word.parse().ok(), "{word}");
        }
    }
}
