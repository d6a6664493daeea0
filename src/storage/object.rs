//! An object or a prefix, and the requests about it. Each error names its URL.

use std::io::{self, Read, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::bucket::{Answer, Bucket, Extent, Failure, Version, client};
use super::session::Session;
use super::url::{Url, is_url};
use crate::error::{Error, Result};
use crate::limits::Limits;

/// What is known of an object without reading it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stat {
    pub(crate) bytes: u64,
    /// A hash of its URL, ETag and size, which stays only while its bytes do. `None` if the server gives no ETag.
    pub(crate) fingerprint: Option<u64>,
}

impl Stat {
    /// The URL counts, since some servers' ETags tell apart only the versions of one object.
    fn new(url: &Url, key: &str, Version { bytes, etag }: Version) -> Self {
        // Azure quotes an ETag in a header, and not in a listing.
        let etag = etag.as_deref().map(|etag| etag.trim_matches('"')).filter(|etag| !etag.is_empty());
        let text = |etag| format!("{}\0{key}\0{etag}\0{bytes}", url.bucket);
        Self { bytes, fingerprint: etag.map(|etag| xxh3_64(text(etag).as_bytes())) }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Object<'a>(&'a Path);

impl<'a> Object<'a> {
    /// `None` for a path on this machine.
    pub(crate) fn at(path: &'a Path) -> Option<Self> {
        is_url(path).then_some(Self(path))
    }

    /// The one way to write its URL.
    pub(crate) fn canonical(self) -> Result<PathBuf> {
        Ok(Url::parse(self.0)?.to_string().into())
    }

    /// Whether it can only be a prefix: it ends in a slash, or is a whole bucket.
    pub(crate) fn is_prefix(self) -> bool {
        self.0.to_string_lossy().ends_with('/') || Url::parse(self.0).is_ok_and(|url| url.key.is_empty())
    }

    /// `None` if there is no such object.
    pub(crate) fn stat(self) -> Result<Option<Stat>> {
        self.request("read", |bucket, url| Ok(Stat::new(url, &url.key, bucket.head(&url.key)?)))
    }

    /// The whole object, if it is within the limit.
    pub(crate) fn read(self, limits: &Limits) -> Result<(Vec<u8>, Stat)> {
        let mut bytes = Vec::new();
        let stat = self.get(Extent::WholeUpTo(limits.file_bytes), &mut |version, block| {
            bytes.try_reserve_exact((version.bytes as usize).saturating_sub(bytes.len()))?;
            bytes.write_all(block)
        })?;
        let stat = stat.ok_or_else(|| self.absent())?;
        limits.check_file_bytes(stat.bytes).map_err(|error| error.in_file(self.0))?;
        Ok((bytes, stat))
    }

    /// The start of an object that is not empty.
    pub(crate) fn read_first(self, bytes: u64) -> Result<Vec<u8>> {
        let mut start = Vec::new();
        self.get(Extent::First(bytes), &mut |_, block| start.write_all(block))?.ok_or_else(|| self.absent())?;
        Ok(start)
    }

    /// Reads it in little memory. `None` if there is no such object.
    pub(crate) fn read_blocks(self, mut take: impl FnMut(&[u8]) -> io::Result<()>) -> Result<Option<Stat>> {
        self.get(Extent::WholeUpTo(u64::MAX), &mut |_, block| take(block))
    }

    /// It appears whole or not at all.
    pub(crate) fn write(self, bytes: u64, mut content: impl Read) -> Result<Stat> {
        let put =
            |bucket: &dyn Bucket, url: &Url| Ok(Stat::new(url, &url.key, bucket.put(&url.key, bytes, &mut content)?));
        self.request("written", put)?.ok_or_else(|| self.absent())
    }

    /// It is no error if there is none.
    pub(crate) fn remove(self) -> Result<()> {
        self.request("removed", |bucket, url| bucket.delete(&url.key)).map(drop)
    }

    /// Gives every object under this prefix, by its name from there. No name has a `.`, `..` or empty part.
    pub(crate) fn list(self, mut take: impl FnMut(&str, Stat) -> ControlFlow<()>) -> Result<()> {
        let list = |bucket: &dyn Bucket, url: &Url| {
            let prefix = if url.key.is_empty() { String::new() } else { format!("{}/", url.key) };
            bucket.list(&url.key, &mut |key, version| match key.strip_prefix(&prefix) {
                Some(name) if !name.is_empty() => take(name, Stat::new(url, key, version)),
                // The object by which some tools mark a folder.
                _ => ControlFlow::Continue(()),
            })
        };
        self.request("listed", list).map(drop)
    }

    pub(crate) fn absent(self) -> Error {
        Error::of_system(self.0, io::Error::new(io::ErrorKind::NotFound, "there is no such object"))
    }

    fn get(self, extent: Extent, take: &mut dyn FnMut(&Version, &[u8]) -> io::Result<()>) -> Result<Option<Stat>> {
        self.request("read", |bucket, url| Ok(Stat::new(url, &url.key, bucket.get(&url.key, extent, take)?)))
    }

    fn request<T>(self, verb: &str, request: impl FnOnce(&dyn Bucket, &Url) -> Answer<T>) -> Result<Option<T>> {
        let (url, session) = (Url::parse(self.0)?, Session::current());
        session.check()?;
        let bucket = client(url.provider, &url.bucket).map_err(|error| error.in_file(self.0))?;
        let failed = |cause| Error::io(self.0, format!("cannot be {verb}: {cause}"));
        if url.key.is_empty() && verb != "listed" {
            return Err(failed("this is a bucket, and not an object in it".to_owned()));
        }
        match request(&*bucket, &url) {
            Ok(answer) => Ok(Some(answer)),
            Err(Failure::Absent) => Ok(None),
            Err(Failure::OfObject(cause)) => Err(failed(cause)),
            Err(Failure::Outage(cause)) => Err(session.end(failed(cause))),
        }
    }
}
