//! A bucket in memory for tests, which logs its requests and can be made to fail.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use object_store::memory::InMemory;

use super::Cloud;
use crate::error::locked;
use crate::storage::bucket::{Answer, Bucket, Extent, Failure, Version, mount};

/// Called before each request, such as `GET clips/walk.bvh`. It gives false to make that an outage.
type Hook = Arc<dyn Fn(&str) -> bool + Send + Sync>;

pub(crate) struct TestBucket {
    store: Cloud,
    requests: Mutex<Vec<String>>,
    hook: Mutex<Hook>,
}

impl TestBucket {
    /// It is `s3://NAME` to the whole process, so each test needs a name of its own.
    pub(crate) fn mount(name: &str) -> Arc<Self> {
        let (store, hook) = (Cloud(Arc::new(InMemory::new())), Mutex::new(Arc::new(|_: &str| true) as Hook));
        let bucket = Arc::new(Self { store, requests: Mutex::default(), hook });
        mount(name, bucket.clone());
        bucket
    }

    pub(crate) fn answer_if(&self, hook: impl Fn(&str) -> bool + Send + Sync + 'static) {
        *locked(&self.hook) = Arc::new(hook);
    }

    /// Those since the last call.
    pub(crate) fn requests(&self) -> Vec<String> {
        std::mem::take(&mut locked(&self.requests))
    }

    pub(crate) fn write(&self, key: &str, mut bytes: &[u8]) {
        self.store.put(key, bytes.len() as u64, &mut bytes).unwrap();
    }

    pub(crate) fn remove(&self, key: &str) {
        self.store.delete(key).unwrap();
    }

    /// The objects under a prefix, by their names from there.
    pub(crate) fn contents(&self, prefix: &str) -> BTreeMap<String, Vec<u8>> {
        let mut contents = BTreeMap::new();
        let mut read = |key: &str, _| {
            let bytes: &mut Vec<u8> =
                contents.entry(key[prefix.len()..].trim_start_matches('/').to_owned()).or_default();
            self.store
                .get(key, Extent::WholeUpTo(u64::MAX), &mut |_, block| io::Write::write_all(bytes, block))
                .unwrap();
            ControlFlow::Continue(())
        };
        self.store.list(prefix, &mut read).unwrap();
        contents
    }

    fn store(&self, method: &str, key: &str) -> Answer<&Cloud> {
        let (request, hook) = (format!("{method} {key}"), locked(&self.hook).clone());
        locked(&self.requests).push(request.clone());
        hook(&request).then_some(&self.store).ok_or_else(|| Failure::Outage("the server has gone".to_owned()))
    }
}

impl Bucket for TestBucket {
    fn head(&self, key: &str) -> Answer<Version> {
        self.store("HEAD", key)?.head(key)
    }

    fn get(
        &self,
        key: &str,
        extent: Extent,
        take: &mut dyn FnMut(&Version, &[u8]) -> io::Result<()>,
    ) -> Answer<Version> {
        self.store("GET", key)?.get(key, extent, take)
    }

    fn put(&self, key: &str, bytes: u64, content: &mut dyn Read) -> Answer<Version> {
        self.store("PUT", key)?.put(key, bytes, content)
    }

    fn delete(&self, key: &str) -> Answer<()> {
        self.store("DELETE", key)?.delete(key)
    }

    fn list(&self, prefix: &str, take: &mut dyn FnMut(&str, Version) -> ControlFlow<()>) -> Answer<()> {
        self.store("LIST", prefix)?.list(prefix, take)
    }
}
