//! Parity and throughput of the back ends.
