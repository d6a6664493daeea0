//! The HTTP job service.
