//! Libraries of files.
