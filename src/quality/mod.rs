//! Measures and gates.
