//! Rigs of every kind, with no set-up.
