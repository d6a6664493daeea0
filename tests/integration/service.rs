//! `rigshift serve`.
