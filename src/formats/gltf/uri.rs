//! The bytes that a URI names. Nothing is fetched from the network, nor by default from outside the file's folder.

use std::borrow::Cow;
use std::path::{Component, Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use percent_encoding::percent_decode_str;

use crate::error::{Error, ErrorKind, Result};
use crate::formats::{Resolver, read_file, side_file};
use crate::limits::Limits;

pub(super) fn is_data(uri: &str) -> bool {
    uri.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("data:"))
}

/// The bytes, and the file that they came from if there is one. An error's cause reads on from "the buffer".
pub(super) fn fetch(
    uri: &str,
    gltf: &Path,
    limits: &Limits,
    resolver: Option<Resolver>,
) -> Result<(Vec<u8>, Option<PathBuf>)> {
    if is_data(uri) {
        let (header, data) = uri.split_once(',').ok_or_else(|| Error::malformed("is a data URI with no data"))?;
        let data = Cow::from(percent_decode_str(data));
        if !header.to_ascii_lowercase().ends_with(";base64") {
            return Ok((data.into_owned(), None));
        }
        let bytes =
            STANDARD_NO_PAD.decode(&data[..data.iter().rposition(|&byte| byte != b'=').map_or(0, |last| last + 1)]);
        return Ok((bytes.map_err(|cause| Error::malformed(format!("is not valid base64: {cause}")))?, None));
    }
    if let Some(resolve) = resolver {
        return Ok((resolve(&file_name(uri, limits)?).map_err(|cause| unreadable(uri, cause))?, None));
    }
    let file = locate(uri, gltf, limits)?;
    let bytes = read_file(&file, limits).map_err(|error| error.prefixed(format!("`{uri}` cannot be read: ")))?;
    Ok((bytes, Some(file)))
}

/// The path that a URI names, from the glTF's folder.
fn file_name(uri: &str, limits: &Limits) -> Result<String> {
    let name = percent_decode_str(uri).decode_utf8_lossy().replace('\\', "/");
    // One letter before a colon is a Windows drive, and a colon that is escaped or leads to no slash is part of a name.
    let has_scheme = uri
        .split_once(':')
        .is_some_and(|(scheme, rest)| scheme.len() > 1 && !scheme.contains('/') && rest.starts_with(['/', '\\']));
    if has_scheme || name.starts_with("//") {
        return Err(Error::unsupported(format!(
            "`{uri}` is an address, which is never fetched; put the file beside the glTF and refer to it by name"
        )));
    }
    // Judged by its name first, so that the answer does not tell what exists elsewhere.
    if !limits.outside_files && climbs_out(Path::new(&name)) {
        return Err(outside(uri));
    }
    Ok(name)
}

/// The existing file that a URI names.
pub(super) fn locate(uri: &str, gltf: &Path, limits: &Limits) -> Result<PathBuf> {
    side_file::locate(&file_name(uri, limits)?, uri, gltf, limits)
}

fn outside(uri: &str) -> Error {
    Error::new(ErrorKind::Limit, format!("`{uri}` is outside the file's own folder")).with_advice(
        "move it in, or allow that with the setting `limits.outside_files = true`",
        "move it in, or allow that with --limit outside_files=true",
    )
}

fn unreadable(uri: &str, cause: std::io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("`{uri}` cannot be read: {cause}")).caused_by(cause)
}

fn climbs_out(name: &Path) -> bool {
    let descend = |depth: usize, part| match part {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        Component::ParentDir => depth.checked_sub(1),
        Component::RootDir | Component::Prefix(_) => None,
    };
    name.components().try_fold(0, descend).is_none()
}
