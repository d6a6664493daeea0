//! The revision of the results, and the golden values that make it rise when they change.

/// Part of the key by which an output counts as up to date. Raise it with any change to what is written, noted,
/// measured or put in a report for the same input, even one that the test below cannot see.
pub(super) const REVISION: usize = 3;

#[cfg(test)]
mod tests {
    use xxhash_rust::xxh3::xxh3_64;

    use super::REVISION;
    use crate::engine::Backend;
    use crate::runner::golden::{CASES, TOLERANCE, projections};

    /// One row for each of `CASES`.
    #[rustfmt::skip]
    const GOLDEN: &[[f64; 3]] = &[
        [0.85048, -0.14394, 0.28062],
        [-0.24415, 0.16120, -0.42861],
        [0.17146, 0.77976, -0.26106],
        [-0.34489, 0.11337, -0.14186],
        [-0.21327, -0.42168, -0.34889],
        [1.19488, -0.61082, 0.07872],
        [-0.36824, -0.36715, -1.03263],
        [-0.00914, -0.02113, -0.02113],
        [-0.34858, -0.33309, -1.02558],
        [-0.28550, -0.14419, 0.14317],
    ];
    /// The hash of `GOLDEN` at each revision. Only ever added to, so that new values need a new revision.
    const HASHES: [u64; REVISION] = [0x5a0cc8616536f23b, 0x08276f464aae800f, 0x08276f464aae800f];

    fn rows(values: &[[f64; 3]]) -> String {
        values.iter().map(|[a, b, c]| format!("        [{a:.5}, {b:.5}, {c:.5}],\n")).collect()
    }

    #[test]
    fn results_are_those_of_this_revision() {
        let now: Vec<[f64; 3]> = CASES.iter().map(|case| projections(case, Backend::Cpu)).collect();
        let is_same = |case: usize| {
            GOLDEN.get(case).is_some_and(|row| row.iter().zip(now[case]).all(|(a, b)| (a - b).abs() <= TOLERANCE))
        };
        let changed: Vec<_> =
            (0..CASES.len()).filter(|&case| !is_same(case)).map(|case| CASES[case].settings).collect();
        assert!(
            changed.is_empty(),
            "results have changed for {changed:#?}\nIf that is meant, raise REVISION to {}, add {:#018x} to HASHES, and \
             make GOLDEN:\n{}",
            REVISION + 1,
            xxh3_64(rows(&now).as_bytes()),
            rows(&now)
        );
        let hash = xxh3_64(rows(GOLDEN).as_bytes());
        assert!(HASHES[REVISION - 1] == hash, "GOLDEN has changed: raise REVISION, and add {hash:#018x} to HASHES");
    }
}
