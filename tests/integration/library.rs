//! The public API for single poses and clips.
