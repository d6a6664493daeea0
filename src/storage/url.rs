//! The URLs of objects. As for the providers' own tools, all that follows the bucket is the key, with nothing escaped.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

/// The most that S3 and Google Cloud Storage allow.
const LONGEST_KEY_BYTES: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Provider {
    Amazon,
    Google,
    Azure,
}

impl Provider {
    fn scheme(self) -> &'static str {
        match self {
            Self::Amazon => "s3",
            Self::Google => "gs",
            Self::Azure => "az",
        }
    }

    /// One slash is enough here, so that a URL which some tool has tidied as a path is refused, and makes no folder.
    fn of(path: &Path) -> Option<Self> {
        let [first, second, b':', b'/' | b'\\', ..] = *path.as_os_str().as_encoded_bytes() else { return None };
        let is_named = |provider: &Self| provider.scheme().as_bytes().eq_ignore_ascii_case(&[first, second]);
        [Self::Amazon, Self::Google, Self::Azure].into_iter().find(is_named)
    }
}

/// Whether a path is an `s3://`, `gs://` or `az://` URL, and so names nothing on this machine.
pub fn is_url(path: &Path) -> bool {
    Provider::of(path).is_some()
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Url {
    pub(super) provider: Provider,
    pub(super) bucket: String,
    /// With no `.`, `..` or empty part, and no slash at either end. Empty for the whole bucket.
    pub(super) key: String,
}

impl Url {
    /// `.` and `..` mean what they do in a path, since files name each other by them.
    pub(super) fn parse(path: &Path) -> Result<Self> {
        let wrong = |cause: &str| Error::settings(cause).in_file(&shown(path));
        let text = path.to_str().ok_or_else(|| wrong("a URL must be Unicode"))?;
        let text = if cfg!(windows) { text.replace('\\', "/") } else { text.to_owned() };
        let (provider, rest) = (Provider::of(path).zip(text.get(2..).and_then(|rest| rest.strip_prefix("://"))))
            .ok_or_else(|| wrong("a URL needs two slashes before its bucket, as in s3://BUCKET/KEY"))?;
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
        if !bucket.starts_with(|letter: char| letter.is_ascii_alphanumeric()) || !bucket.chars().all(is_plain) {
            return Err(wrong(
                "a bucket's name has only letters, digits, `.`, `_` and `-`; credentials and the endpoint come from \
                 the environment",
            ));
        }
        let mut parts = Vec::new();
        for part in key.split_terminator('/') {
            match part {
                "" => return Err(wrong("a key with two slashes in a row cannot be reached")),
                "." => {}
                ".." => drop(parts.pop().ok_or_else(|| wrong("this leads out of its bucket"))?),
                _ if part.contains(|letter: char| letter.is_ascii_control()) => {
                    return Err(wrong("a key with a control character cannot be reached"));
                }
                _ => parts.push(part),
            }
        }
        match parts.join("/") {
            key if key.len() > LONGEST_KEY_BYTES => Err(wrong("a key has at most 1,024 bytes")),
            key => Ok(Self { provider, bucket: bucket.to_owned(), key }),
        }
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.key.is_empty() { "" } else { "/" };
        write!(f, "{}://{}{slash}{}", self.provider.scheme(), self.bucket, self.key)
    }
}

/// A URL for a message, without the `KEY:SECRET@` that other tools take before the bucket.
pub(super) fn shown(path: &Path) -> PathBuf {
    let text = path.to_string_lossy();
    let Some((scheme, rest)) = text.split_once("://") else { return path.to_owned() };
    // A secret may have slashes in it.
    let has_credentials = rest.split('/').next().is_some_and(|bucket| bucket.contains([':', '@']));
    match rest.rsplit_once('@').filter(|_| has_credentials) {
        Some((_, place)) => format!("{scheme}://...@{place}").into(),
        None => path.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str) -> Result<String, String> {
        Url::parse(text.as_ref()).map(|url| url.to_string()).map_err(|error| error.to_string())
    }

    #[test]
    fn a_key_is_taken_as_it_is_written() {
        for url in ["s3://b", "gs://b.c/a b/100%25?#+&é.bvh", "az://b/me@2x.png"] {
            assert_eq!(parsed(url).unwrap(), url);
        }
        assert_eq!(parsed("S3://b/a/./c/../d/").unwrap(), "s3://b/a/d");
        assert!(!["./s3://b", "s3:b", "s3", "c:/s3", "s4://b"].iter().any(|path| is_url(path.as_ref())));
    }

    #[test]
    fn a_url_that_could_reach_something_else_is_refused() {
        let long = format!("s3://b/{}", "k".repeat(1025));
        for url in ["s3:/b/k", "s3://", "s3:///k", "s3://../k", "s3://b/../c/k", "s3://b//k", "s3://b?x/k", &long] {
            assert!(parsed(url).unwrap_err().starts_with(url), "{url}");
        }
        assert!(parsed("s3://AKIA:se/cret@b/k").unwrap_err().starts_with("s3://...@b/k: a bucket's name"));
    }
}
