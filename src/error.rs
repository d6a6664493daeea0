//! The one error type: a kind for programs, and a file and a cause for people.

use std::fmt;
use std::path::{Path, PathBuf};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What sort of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file could not be read or written.
    Io,
    /// A file breaks the rules of its format.
    Malformed,
    /// A file or a request is past one of the [`Limits`](crate::Limits).
    Limit,
    /// The input is valid, but holds something that cannot be handled.
    Unsupported,
    /// The file holds no skeleton or motion, as a data set's side files do.
    NoMotion,
    /// Skeletons, rest poses, clips or maps do not belong together.
    Mismatch,
    /// An option or a profile is wrong.
    Settings,
    /// The GPU is missing, lost or out of memory.
    Device,
    /// A bug in rigshift, and no fault of the input.
    Internal,
}

/// A failure, with its cause in words and the file that it concerns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    file: Option<PathBuf>,
    cause: String,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, cause: impl fmt::Display) -> Self {
        Self { kind, file: None, cause: cause.to_string() }
    }

    pub(crate) fn io(file: &Path, cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Io, cause).in_file(file)
    }

    pub(crate) fn malformed(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Malformed, cause)
    }

    pub(crate) fn unsupported(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Unsupported, cause)
    }

    pub(crate) fn mismatch(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Mismatch, cause)
    }

    pub(crate) fn settings(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Settings, cause)
    }

    /// Names the file, unless a step closer to the cause has already named one.
    pub(crate) fn in_file(mut self, file: &Path) -> Self {
        self.file.get_or_insert_with(|| file.to_owned());
        self
    }

    /// What sort of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The file that the failure concerns, if there is one.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// The cause, without the file's name.
    pub fn cause(&self) -> &str {
        &self.cause
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.file {
            Some(file) => write!(f, "{}: {}", file.display(), self.cause),
            None => f.write_str(&self.cause),
        }
    }
}

impl std::error::Error for Error {}

/// "; did you mean `x`?" for the candidate nearest to a misspelt word, or nothing if none is near.
pub(crate) fn suggestion<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let word = word.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| {
            (
                strsim::sorensen_dice(&word, &candidate.to_lowercase())
                    .max(strsim::normalized_damerau_levenshtein(&word, &candidate.to_lowercase())),
                candidate,
            )
        })
        .filter(|(likeness, _)| *likeness >= 0.4)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map_or_else(String::new, |(_, candidate)| format!("; did you mean `{candidate}`?"))
}
