//! The `gpu` back end.
