//! Numbers as plain decimals with six places. Tables of digits are several times faster than a float's formatting.

const MILLION: u32 = 1_000_000;
/// Room for a sign, the digits of any `i64`, a point and a space.
const MOST_BYTES: usize = 32;
/// Three digits and a point, for each number under 1,000, first byte lowest.
static DIGITS: [u32; 1000] = {
    let (mut digits, mut number) = ([0; 1000], 0);
    while number < 1000 {
        let of_zeros = u32::from_le_bytes(*b"000.");
        digits[number as usize] = of_zeros + number / 100 + ((number / 10 % 10) << 8) + ((number % 10) << 16);
        number += 1;
    }
    digits
};

/// Adds a line of these numbers, of which there is at least one.
pub(super) fn push_line(text: &mut Vec<u8>, numbers: &[f64]) {
    let mut end = text.len();
    text.resize(end + numbers.len() * MOST_BYTES, 0);
    for &number in numbers {
        end += spell(number, &mut text[end..][..MOST_BYTES]);
    }
    text.truncate(end - 1);
    text.push(b'\n');
}

/// Writes a number and a space, and gives their length.
#[inline]
fn spell(number: f64, text: &mut [u8]) -> usize {
    let millionths = (number.abs() * f64::from(MILLION) + 0.5) as i64 as u64;
    let (whole, fraction) = (millionths / u64::from(MILLION), (millionths % u64::from(MILLION)) as usize);
    text[0] = b'-';
    let mut end = usize::from((number < 0.0) & (millionths > 0));
    if let Some(digits) = usize::try_from(whole).ok().and_then(|whole| DIGITS.get(whole)) {
        let zeros = usize::from(whole < 100) + usize::from(whole < 10);
        text[end..][..4].copy_from_slice(&(digits >> (8 * zeros)).to_le_bytes());
        end += 4 - zeros;
    } else {
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(whole).as_bytes();
        text[end..][..digits.len()].copy_from_slice(digits);
        text[end + digits.len()] = b'.';
        end += digits.len() + 1;
    }
    // Each write covers the point of the one before.
    text[end..][..4].copy_from_slice(&DIGITS[fraction / 1000].to_le_bytes());
    text[end + 3..][..4].copy_from_slice(&DIGITS[fraction % 1000].to_le_bytes());
    text[end + 6] = b' ';
    end + 7
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_spelt_as_the_standard_library_spells_them() {
        let mut random = fastrand::Rng::with_seed(2);
        let of_size = |size: u32| random.i64(-10_i64.pow(size)..10_i64.pow(size)) as f64 / 1e6;
        let edges = [0.0, 9.999_999_6, -99.999_999_6, 999.999_999_4, 999.999_999_6, -1000.0];
        let numbers: Vec<f64> = (1..15).cycle().take(5000).map(of_size).chain(edges).collect();
        let mut text = b"before\n".to_vec();
        push_line(&mut text, &numbers);
        let words: Vec<String> = numbers.iter().map(|number| format!("{number:.6}")).collect();
        assert!(text == format!("before\n{}\n", words.join(" ")).as_bytes());

        text.clear();
        push_line(&mut text, &[-1e-9, -f64::MAX]);
        assert_eq!(text, b"0.000000 -9223372036854.775807\n");
    }
}
