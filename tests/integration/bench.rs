//! `rigshift bench`.
