//! Buckets by way of the `object_store` crate.

mod failure;
#[cfg(test)]
pub(crate) mod in_memory;

use std::io::{self, Read};
use std::ops::ControlFlow;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use failure::{Access, explained, without_quotation};
use futures_util::TryStreamExt;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};
use object_store::gcp::{GoogleCloudStorageBuilder, GoogleConfigKey};
use object_store::path::Path as Key;
use object_store::{
    BackoffConfig, ClientConfigKey, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, PutResult, RetryConfig,
    WriteMultipart,
};
use tokio::runtime::Runtime;
use tokio::sync::Semaphore;

use super::bucket::{Answer, Bucket, Extent, Failure, Version};
use super::url::Provider;
use crate::error::{Error, Result};

/// Rides out throttling and a server's restart, and gives up while its user is still watching.
const RETRIES: RetryConfig = RetryConfig {
    backoff: BackoffConfig { init_backoff: Duration::from_millis(250), max_backoff: Duration::from_secs(4), base: 3.0 },
    max_retries: 12,
    retry_timeout: Duration::from_secs(10),
};
/// The crate limits a whole request to 30 seconds, which a large object may need more than. Silence is limited instead.
const TIMEOUTS: [(ClientConfigKey, &str); 2] =
    [(ClientConfigKey::Timeout, "24h"), (ClientConfigKey::ReadTimeout, "30s")];
/// A larger object goes up in parts of this size, or of whatever size keeps their number within `MOST_PARTS`.
const PART_BYTES: u64 = 8 << 20;
const MOST_PARTS: u64 = 10_000;
const PARTS_AT_ONCE: usize = 3;

/// Bounds the bytes that all the process's uploads have copied.
static UPLOAD_BYTES: Semaphore = Semaphore::const_new(48 << 20);
/// It only drives the sockets. Callers may have no runtime, or one with no I/O.
static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
    let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(4));
    tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()
});

struct Cloud(Arc<dyn ObjectStore>);

/// With the credentials and the endpoint that the provider's environment variables give. Makes no request.
pub(super) fn connect(provider: Provider, name: &str) -> Result<Arc<dyn Bucket>> {
    // It fails if the program has chosen its own, which then serves.
    #[allow(deprecated, reason = "it lacks post-quantum key exchange, but aws-lc is hard to cross-compile")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    macro_rules! build {
        ($builder:expr, $key:path, $prefix:literal) => {{
            let is_unset = |key: &ClientConfigKey| {
                std::env::var_os(format!("{}_{}", $prefix, key.as_ref().to_uppercase())).is_none()
            };
            let timeouts = TIMEOUTS.into_iter().filter(|(key, _)| is_unset(key));
            let builder = timeouts.fold($builder, |builder, (key, time)| builder.with_config($key(key), time));
            builder.with_retry(RETRIES).build().map(|store| Arc::new(store) as Arc<dyn ObjectStore>)
        }};
    }
    let store = match provider {
        Provider::Amazon => {
            build!(AmazonS3Builder::from_env().with_bucket_name(name), AmazonS3ConfigKey::Client, "AWS")
        }
        Provider::Google => {
            build!(GoogleCloudStorageBuilder::from_env().with_bucket_name(name), GoogleConfigKey::Client, "GOOGLE")
        }
        Provider::Azure => {
            build!(MicrosoftAzureBuilder::from_env().with_container_name(name), AzureConfigKey::Client, "AZURE")
        }
    };
    let wrong = |error| Error::settings(without_quotation(&format!("the environment's settings are wrong: {error}")));
    Ok(Arc::new(Cloud(store.map_err(wrong)?)))
}

/// Does a request on the calling thread. Unlike tokio's `block_on`, this may be called within another runtime's task.
fn wait<T>(access: Access, request: impl Future<Output = object_store::Result<T>>) -> Answer<T> {
    let _runtime = RUNTIME.as_ref().map_err(|cause| Failure::Outage(cause.to_string()))?.enter();
    pollster::block_on(tokio::task::unconstrained(request)).map_err(|error| explained(&error, access))
}

fn of_disk(cause: io::Error) -> object_store::Error {
    object_store::Error::Generic { store: "local", source: cause.into() }
}

fn version(meta: ObjectMeta) -> Version {
    Version { bytes: meta.size, etag: meta.e_tag }
}

impl Cloud {
    async fn upload(&self, key: &Key, bytes: u64, content: &mut dyn Read) -> object_store::Result<PutResult> {
        let _room = UPLOAD_BYTES.acquire_many(bytes.min(PART_BYTES * (PARTS_AT_ONCE as u64 + 1)) as u32).await;
        let mut next = |bytes: u64| {
            let mut part = vec![0; bytes as usize];
            content.read_exact(&mut part).map(|()| part).map_err(of_disk)
        };
        if bytes <= PART_BYTES {
            return self.0.put(key, next(bytes)?.into()).await;
        }
        let part_bytes = bytes.div_ceil(MOST_PARTS).max(PART_BYTES);
        let mut upload = WriteMultipart::new_with_chunk_size(self.0.put_multipart(key).await?, part_bytes as usize);
        for start in (0..bytes).step_by(part_bytes as usize) {
            match upload.wait_for_capacity(PARTS_AT_ONCE).await.and_then(|()| next(part_bytes.min(bytes - start))) {
                Ok(part) => upload.put(part.into()),
                Err(error) => {
                    let _ = upload.abort().await;
                    return Err(error);
                }
            }
        }
        upload.finish().await
    }
}

impl Bucket for Cloud {
    fn head(&self, key: &str) -> Answer<Version> {
        wait(Access::Read, async { self.0.head(&Key::parse(key)?).await.map(version) })
    }

    fn get(
        &self,
        key: &str,
        extent: Extent,
        take: &mut dyn FnMut(&Version, &[u8]) -> io::Result<()>,
    ) -> Answer<Version> {
        let (range, most_bytes) = match extent {
            Extent::WholeUpTo(bytes) => (None, bytes),
            Extent::First(bytes) => (Some((0..bytes).into()), u64::MAX),
        };
        wait(Access::Read, async {
            let object = self.0.get_opts(&Key::parse(key)?, GetOptions { range, ..GetOptions::default() }).await?;
            let (version, mut blocks) = (version(object.meta.clone()), object.into_stream());
            while version.bytes <= most_bytes
                && let Some(block) = blocks.try_next().await?
            {
                take(&version, &block).map_err(of_disk)?;
            }
            Ok(version)
        })
    }

    fn put(&self, key: &str, bytes: u64, content: &mut dyn Read) -> Answer<Version> {
        let put = wait(Access::Write, async { self.upload(&Key::parse(key)?, bytes, content).await })?;
        Ok(Version { bytes, etag: put.e_tag })
    }

    fn delete(&self, key: &str) -> Answer<()> {
        wait(Access::Remove, async { self.0.delete(&Key::parse(key)?).await })
    }

    fn list(&self, prefix: &str, take: &mut dyn FnMut(&str, Version) -> ControlFlow<()>) -> Answer<()> {
        wait(Access::List, async {
            let mut objects = self.0.list(Some(&Key::parse(prefix)?));
            while let Some(ObjectMeta { location, size, e_tag, .. }) = objects.try_next().await?
                && take(location.as_ref(), Version { bytes: size, etag: e_tag }).is_continue()
            {}
            Ok(())
        })
    }
}
