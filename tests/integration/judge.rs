//! `rigshift judge`, and `run --judge`.
