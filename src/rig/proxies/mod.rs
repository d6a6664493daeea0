//! Simple shapes that stand in for the parts of a body.
