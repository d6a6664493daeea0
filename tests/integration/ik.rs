//! The IK route, and `rigshift rig create`.
