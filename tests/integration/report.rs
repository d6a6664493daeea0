//! The report and its viewer.
