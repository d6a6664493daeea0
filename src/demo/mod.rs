//! Characters and clips made in code.
