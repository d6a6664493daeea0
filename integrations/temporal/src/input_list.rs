//! Keeps a long list of inputs in the output folder, which every worker can reach, and out of Temporal's messages.
//!
//! Options whose only input has [`EXTENSION`] stand for the inputs that the file lists.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use rigshift::runner::Options;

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
    let write = || {
        fs::create_dir_all(&folder)?;
        let mut file = File::create_new(&path)?;
        file.write_all(&serde_json::to_vec(&options.inputs)?)?;
        file.sync_all()
    };
    write().map_err(|cause| about(&path, &cause))?;
    Ok(path)
}

/// The same options, with the inputs themselves in place of their file.
pub(crate) fn expanded(mut options: Options) -> io::Result<Options> {
    if let Some(path) = file(&options) {
        let read = || -> io::Result<Vec<PathBuf>> { Ok(serde_json::from_slice(&fs::read(path)?)?) };
        options.inputs = read().map_err(|cause| about(path, &cause))?;
    }
    Ok(options)
}

fn about(path: &Path, cause: &io::Error) -> io::Error {
    io::Error::new(cause.kind(), format!("{}: the list of inputs cannot be kept here: {cause}", path.display()))
}
