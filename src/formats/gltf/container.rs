//! The GLB container: a header, a JSON chunk and a binary chunk.

use crate::error::{Error, Result};

const MAGIC: &[u8] = b"glTF";
const JSON_CHUNK: &[u8] = b"JSON";
const BINARY_CHUNK: &[u8] = b"BIN\0";
const HEADER_BYTES: usize = 12;
const CHUNK_HEADER_BYTES: usize = 8;

/// A file's JSON and its binary chunk. The content decides between text and GLB, whatever the extension.
pub(super) fn split(bytes: &[u8]) -> Result<(&[u8], Option<&[u8]>)> {
    if !bytes.starts_with(MAGIC) {
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        return match text.trim_ascii_start().first() {
            Some(b'{') => Ok((text, None)),
            Some(_) => Err(Error::malformed("this is not glTF: it starts with neither a GLB header nor JSON")),
            None => Err(Error::malformed("the file is empty")),
        };
    }
    let cut_short = || Error::malformed(format!("the file is cut off after {} bytes", bytes.len()));
    let word = |at: usize| {
        let word = bytes.get(at..).and_then(<[u8]>::first_chunk).ok_or_else(cut_short)?;
        Ok(u32::from_le_bytes(*word) as usize)
    };
    let version = word(4)?;
    if version != 2 {
        return Err(Error::unsupported(format!("this is GLB version {version}; export it again as glTF 2.0")));
    }
    let end = word(8)?.min(bytes.len());
    let (mut json, mut binary, mut at) = (None, None, HEADER_BYTES);
    while at + CHUNK_HEADER_BYTES <= end && binary.is_none() {
        let (start, length) = (at + CHUNK_HEADER_BYTES, word(at)?);
        let chunk = bytes[start..].get(..length).ok_or_else(cut_short)?;
        match &bytes[at + 4..start] {
            JSON_CHUNK => json = json.or(Some(chunk)),
            BINARY_CHUNK => binary = Some(chunk),
            _ => {}
        }
        at = start + length;
    }
    let json = json.ok_or_else(|| Error::malformed("the GLB has no JSON chunk"))?;
    // Some exporters pad the JSON with zeros where the format asks for spaces.
    Ok((&json[..json.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)], binary))
}

/// What comes before a GLB file's JSON, and what comes between that and its binary data, a multiple of 4 long.
pub(super) fn around_json(json_bytes: usize, binary_bytes: usize) -> Result<[Vec<u8>; 2]> {
    let mut after = vec![b' '; json_bytes.next_multiple_of(4) - json_bytes];
    let json_bytes = json_bytes + after.len();
    let binary_chunk_bytes = if binary_bytes > 0 { CHUNK_HEADER_BYTES + binary_bytes } else { 0 };
    let total = HEADER_BYTES + CHUNK_HEADER_BYTES + json_bytes + binary_chunk_bytes;
    if u32::try_from(total).is_err() {
        return Err(Error::unsupported(format!("the output would be {total} bytes, and a GLB holds 4 GiB at most"))
            .with_advice("write fewer clips to a file", "give a folder to --out"));
    }
    let word = |number: usize| (number as u32).to_le_bytes();
    if binary_bytes > 0 {
        after.extend_from_slice(&word(binary_bytes));
        after.extend_from_slice(BINARY_CHUNK);
    }
    Ok([[MAGIC, &word(2), &word(total), &word(json_bytes), JSON_CHUNK].concat(), after])
}

/// A whole GLB file but for its binary data.
#[cfg(test)]
pub(super) fn begin(json: &str, binary_bytes: usize) -> Result<Vec<u8>> {
    Ok(around_json(json.len(), binary_bytes)?.join(json.as_bytes()))
}
