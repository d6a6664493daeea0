//! Keeps a long list of inputs in the output folder, which every worker can reach, and out of Temporal's messages.
//!
//! Options whose only input has [`EXTENSION`] stand for the inputs that the file lists.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::{Path, PathBuf};

use rigshift::runner::{Options, storage};

/// Hundreds of shards are scheduled in one message, which may have 4 MB.
pub(crate) const MOST_BYTES_IN_A_SHARD: usize = 2 << 10;
/// Temporal refuses a payload of over 2 MB.
pub(crate) const MOST_BYTES_IN_AN_ORDER: usize = 1 << 20;
const EXTENSION: &str = "rigshift-inputs";

/// About what the inputs take as JSON.
pub(crate) fn bytes(options: &Options) -> usize {
    options.inputs.iter().map(|input| input.as_os_str().len() + 3).sum()
}

/// The file that stands for the inputs, if one does.
pub(crate) fn file(options: &Options) -> Option<&Path> {
    match options.inputs.as_slice() {
        [only] if only.extension().is_some_and(|extension| extension == EXTENSION) => Some(only),
        _ => None,
    }
}

/// Writes the inputs to a new file, and gives its path.
pub(crate) fn store(options: &Options) -> io::Result<PathBuf> {
    let folder = options.out.join(".rigshift");
    let path = folder.join(format!("{:016x}.{EXTENSION}", RandomState::new().hash_one(&folder)));
    storage::write(&path, &serde_json::to_vec(&options.inputs)?).map_err(|error| about(&path, error.cause()))?;
    Ok(path)
}

/// The same options, with the inputs themselves in place of their file.
pub(crate) fn expanded(mut options: Options) -> io::Result<Options> {
    if let Some(path) = file(&options) {
        let list = storage::read(path).map_err(|error| about(path, error.cause()))?;
        options.inputs = serde_json::from_slice(&list).map_err(|cause| about(path, &cause.to_string()))?;
    }
    Ok(options)
}

/// Does one of these steps, which may wait for a server, without holding up a worker's heartbeats.
pub(crate) async fn blocking<T: Send + 'static>(
    step: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    tokio::task::spawn_blocking(step).await?
}

fn about(path: &Path, cause: &str) -> io::Error {
    io::Error::other(format!("{}: the list of inputs cannot be kept here: {cause}", path.display()))
}
