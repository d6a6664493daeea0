//! The writer for a target, told what only the understood character can tell.

use super::t_pose::t_pose;
use crate::error::Result;
use crate::formats::{Asset, Writer};
use crate::plan::Recipe;

pub(super) fn writer_for(asset: &Asset, recipe: &Recipe) -> Result<Writer> {
    let (format, with_mesh) = (recipe.settings.format.unwrap_or_default(), recipe.settings.with_mesh.unwrap_or(false));
    Writer::new(format, asset, with_mesh, &recipe.limits, || t_pose(&recipe.character))
}

/// What is guessed in order to write the target in its format.
pub(super) fn output_note(_asset: &Asset, _recipe: &Recipe) -> Option<String> {
    None
}
