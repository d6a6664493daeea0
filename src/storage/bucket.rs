//! What is asked of a bucket, and the one client that a process keeps for each.

use std::collections::HashMap;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex};

use super::url::Provider;
use crate::error::{Error, Result, locked};

type Clients = HashMap<(Provider, String), Arc<dyn Bucket>>;

static CLIENTS: LazyLock<Mutex<Clients>> = LazyLock::new(Mutex::default);
static IS_OFF: AtomicBool = AtomicBool::new(false);

/// What a server says of one version of an object.
#[derive(Clone, Debug)]
pub(super) struct Version {
    pub(super) bytes: u64,
    pub(super) etag: Option<String>,
}

/// How much of an object to read.
#[derive(Clone, Copy, Debug)]
pub(super) enum Extent {
    /// All of it, or nothing if it is larger than this many bytes.
    WholeUpTo(u64),
    /// This many bytes from its start, which may not be none.
    First(u64),
}

/// Why a request failed, in words that hold no credentials.
#[derive(Debug)]
pub(super) enum Failure {
    Absent,
    /// Other objects may fare better.
    OfObject(String),
    /// The server cannot be reached, or would refuse other requests too.
    Outage(String),
}

pub(super) type Answer<T> = Result<T, Failure>;

pub(super) trait Bucket: Send + Sync {
    fn head(&self, key: &str) -> Answer<Version>;
    fn get(
        &self,
        key: &str,
        extent: Extent,
        take: &mut dyn FnMut(&Version, &[u8]) -> io::Result<()>,
    ) -> Answer<Version>;
    /// The object appears whole or not at all.
    fn put(&self, key: &str, bytes: u64, content: &mut dyn Read) -> Answer<Version>;
    fn delete(&self, key: &str) -> Answer<()>;
    /// Every object under `prefix/`, by its whole key.
    fn list(&self, prefix: &str, take: &mut dyn FnMut(&str, Version) -> ControlFlow<()>) -> Answer<()>;
}

/// From now on no URL is reached by this process, whose work comes from others and must not use its credentials.
pub(crate) fn turn_off() {
    IS_OFF.store(true, Ordering::Relaxed);
}

pub(super) fn client(provider: Provider, name: &str) -> Result<Arc<dyn Bucket>> {
    if IS_OFF.load(Ordering::Relaxed) {
        return Err(Error::settings("the service does not reach object storage"));
    }
    let (mut clients, key) = (locked(&CLIENTS), (provider, name.to_owned()));
    match clients.get(&key) {
        Some(client) => Ok(client.clone()),
        // A test has only the buckets that it mounts, and so cannot reach a real one.
        None if cfg!(test) => Err(Error::settings("no such bucket is mounted")),
        None => Ok(clients.entry(key).or_insert(connect(provider, name)?).clone()),
    }
}

#[cfg(feature = "object-storage")]
use super::cloud::connect;

#[cfg(not(feature = "object-storage"))]
fn connect(_: Provider, _: &str) -> Result<Arc<dyn Bucket>> {
    Err(Error::unsupported("this is a URL, and this rigshift was built without the feature `object-storage`"))
}

#[cfg(test)]
pub(super) fn mount(name: &str, bucket: Arc<dyn Bucket>) {
    locked(&CLIENTS).insert((Provider::Amazon, name.to_owned()), bucket);
}
