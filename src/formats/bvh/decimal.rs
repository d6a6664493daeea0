//! One word to one number, whatever its form. Rows of plain decimals take the faster way in `line`.

use super::quoted;

/// No length or angle is larger in any unit, and sums of such numbers stay far from overflow.
const LARGEST: f64 = 1e12;

/// Rounded as `line` rounds, the fraction first, so that `1.1e0` equals `1.1`.
pub(super) fn to_single(number: f64) -> f32 {
    let whole = number as i64;
    whole as f32 + (number - whole as f64) as f32
}

/// Any decimal number, or why the word is not one that can be used.
pub(super) fn parse(word: &[u8]) -> Result<f64, String> {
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
