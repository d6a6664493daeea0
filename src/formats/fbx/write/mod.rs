//! Binary FBX 7.4: a skeleton and its takes.

mod euler;
mod layout;
mod records;
mod scene;

use std::collections::HashSet;

use self::layout::Layout;
use self::scene::Take;
use crate::error::{Error, Result};
use crate::formats::Asset;
use crate::model::Clip;

/// Writes FBX files of one character, in its own hierarchy, axes and units.
#[derive(Debug)]
pub(crate) struct FbxWriter {
    layout: Layout,
}

impl FbxWriter {
    pub(crate) fn new(character: &Asset) -> Result<Self> {
        Ok(Self { layout: Layout::new(character)? })
    }

    /// One take for each clip.
    pub(crate) fn encode(&self, clips: &[Clip]) -> Result<Vec<u8>> {
        let mut takes: Vec<Take> = Vec::with_capacity(clips.len());
        let mut names = HashSet::new();
        for clip in clips {
            if let Some(difference) = self.layout.rest.skeleton().difference_from(clip.rest().skeleton()) {
                let name = clip.name();
                return Err(Error::mismatch(format!("clip `{name}` is not on the character's skeleton: {difference}")));
            }
            let numbered = (2..).map(|number| format!("{}_{number}", clip.name()));
            let mut choices = std::iter::once(clip.name().to_owned()).chain(numbered);
            let name = choices.find(|name| names.insert(name.clone())).unwrap_or_default();
            takes.push(Take { name, rate: clip.rate(), frames: clip.frame_count(), curves: self.layout.curves(clip) });
        }
        scene::write(&self.layout, &takes)
            .map_err(|cause| Error::unsupported(format!("the FBX cannot be written: {cause}")))
    }
}
