//! What the tests of several formats share.

use glam::Quat;

use super::Asset;
use crate::error::{Error, ErrorKind};
use crate::math::degrees_between;
use crate::model::JointKind;

/// A real file, by its path within the corpus.
pub(crate) fn real(name: &str) -> Asset {
    Asset::load(format!("{}/../shared/corpus/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

pub(super) fn names(asset: &Asset, kind: JointKind) -> Vec<&str> {
    asset.rig.skeleton().joints().iter().filter(|joint| joint.kind == kind).map(|joint| joint.name()).collect()
}

#[track_caller]
pub(super) fn assert_turned(found: Quat, expected: Quat) {
    assert!(degrees_between(found, expected) < 0.01, "{found} is not {expected}");
}

#[track_caller]
pub(super) fn assert_says(error: &Error, kind: ErrorKind, words: &str) {
    assert!(error.kind() == kind && error.flag_cause().contains(words), "{error:?} is not {kind:?} with `{words}`");
}
