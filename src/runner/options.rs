//! What a run is asked to do.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Error, Result};
use crate::settings::Settings;

/// Which clips go onto which characters, and where the results go.
///
/// With the feature `object-storage`, any path but `report` may be an `s3://`, `gs://` or `az://` URL.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Options {
    /// Clip files, and folders to search for them.
    pub inputs: Vec<PathBuf>,
    /// One entry per character, each with its `target` set. With several, each has its own subfolder.
    pub targets: Vec<Settings>,
    /// A folder for one file per clip, or a file such as `hero.glb` for all of them together.
    pub out: PathBuf,
    /// Whether to redo what is up to date.
    #[serde(default)]
    pub force: bool,
    /// The part of the work to do, if not all of it.
    #[serde(default)]
    pub shard: Option<Shard>,
    /// Whether to compute every clip on the reference back end too, and fail it if they differ. Implies `force`.
    #[serde(default)]
    pub verify: bool,
    /// A folder for a page, `index.html`, that shows every clip and its measures. Implies `judge` for every target.
    #[serde(default)]
    pub report: Option<PathBuf>,
    /// By position in `targets`: the profile that each came from, which tells apart two for one character.
    #[serde(skip)]
    pub(crate) profiles: Vec<Option<PathBuf>>,
}

impl Options {
    /// A whole run that skips what is up to date.
    pub fn new(
        inputs: impl IntoIterator<Item = impl Into<PathBuf>>,
        targets: impl IntoIterator<Item = Settings>,
        out: impl Into<PathBuf>,
    ) -> Self {
        Self {
            inputs: inputs.into_iter().map(Into::into).collect(),
            targets: targets.into_iter().collect(),
            out: out.into(),
            force: false,
            shard: None,
            verify: false,
            report: None,
            profiles: Vec::new(),
        }
    }
}

/// The I-th of N parts of a library, written `I/N` and counted from 1.
///
/// A file's part depends only on its name within the library, so it stays there as others come and go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    index: u32,
    count: u32,
}

impl Shard {
    /// Fails unless `index` is from 1 to `count`.
    pub fn new(index: u32, count: u32) -> Result<Self> {
        match (1..=count).contains(&index) {
            true => Ok(Self { index, count }),
            false => Err(Error::settings(format!("there is no part {index} of {count}; parts are counted from 1"))),
        }
    }

    pub(super) fn holds(self, name: &str) -> bool {
        xxh3_64(name.as_bytes()) % u64::from(self.count) == u64::from(self.index - 1)
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers = text.split_once('/').and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
        let (index, count) = numbers.ok_or_else(|| Error::settings(format!("`{text}` is not I/N, such as 2/8")))?;
        Self::new(index, count)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl TryFrom<String> for Shard {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}
