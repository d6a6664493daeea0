//! Skeletons that files refer to without holding them.
