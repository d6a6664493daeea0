//! The library inside a renderer.
