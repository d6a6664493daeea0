//! Buffer views compressed with meshopt.

use bytemuck::{Pod, cast_slice, cast_slice_mut, pod_collect_to_vec};

use super::schema::Compressed;
use crate::error::{Error, Result};

/// The view's plain bytes. The decoders assert their arguments' ranges, so only valid ones may reach them.
pub(super) fn decompress(view: &Compressed, encoded: &[u8]) -> Result<Vec<u8>> {
    let (count, stride) = (view.count, view.byte_stride);
    match (view.mode.as_str(), stride) {
        ("TRIANGLES", 2) if count.is_multiple_of(3) => bytes(meshopt::decode_index_buffer::<u16>(encoded, count)),
        ("TRIANGLES", 4) if count.is_multiple_of(3) => bytes(meshopt::decode_index_buffer::<u32>(encoded, count)),
        ("INDICES", 2) => bytes(meshopt::decode_index_sequence::<u16>(encoded, count)),
        ("INDICES", 4) => bytes(meshopt::decode_index_sequence::<u32>(encoded, count)),
        ("ATTRIBUTES", 4..=256) if stride.is_multiple_of(4) => {
            let mut words = attributes(encoded, count, stride / 4)?;
            match (view.filter.as_deref().unwrap_or("NONE"), stride) {
                ("NONE", _) => {}
                ("OCTAHEDRAL", 4) => meshopt::decode_filter_oct::<i8>(cast_slice_mut(&mut words)),
                ("OCTAHEDRAL", 8) => meshopt::decode_filter_oct::<i16>(cast_slice_mut(&mut words)),
                ("QUATERNION", 8) => meshopt::decode_filter_quat(cast_slice_mut(&mut words)),
                ("EXPONENTIAL", _) => meshopt::decode_filter_exp::<1>(cast_slice_mut(&mut words)),
                (filter, _) => return Err(damaged(format!("there is no filter `{filter}` of {stride} bytes"))),
            }
            Ok(cast_slice(&words).to_vec())
        }
        (mode, _) => Err(damaged(format!("mode `{mode}` cannot have {count} elements of {stride} bytes"))),
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::malformed(format!("meshopt data is damaged: {cause}"))
}

fn bytes<T: Pod>(decoded: meshopt::Result<Vec<T>>) -> Result<Vec<u8>> {
    Ok(pod_collect_to_vec(&decoded.map_err(damaged)?))
}

/// The crate takes an element's size from its type, so each size that the format allows needs one.
fn attributes(encoded: &[u8], count: usize, element_words: usize) -> Result<Vec<u32>> {
    #[derive(Clone)]
    struct Element<const WORDS: usize>([u32; WORDS]);

    impl<const WORDS: usize> Default for Element<WORDS> {
        fn default() -> Self {
            Self([0; WORDS])
        }
    }

    fn decode<const WORDS: usize>(encoded: &[u8], count: usize) -> Result<Vec<u32>> {
        let elements = meshopt::decode_vertex_buffer::<Element<WORDS>>(encoded, count).map_err(damaged)?;
        Ok(elements.into_iter().map(|element| element.0).collect::<Vec<_>>().into_flattened())
    }

    macro_rules! decoders {
        ($($words:literal)*) => { [$(decode::<$words>),*] };
    }
    let decoders: [fn(&[u8], usize) -> _; 64] = decoders!(
        1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32
        33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63 64
    );
    decoders[element_words - 1](encoded, count)
}
