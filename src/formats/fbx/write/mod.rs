//! Binary FBX 7.4: a skeleton and its takes.

mod euler;
mod layout;
mod records;
mod scene;
mod tail;
mod take;

use std::io::{Cursor, Seek, Write};

use self::layout::SceneLayout;
pub(crate) use self::take::Take;
use crate::error::Result;
use crate::formats::clip_names::ClipNames;
use crate::formats::spool::{KeyBytes, SpoolEntry, entries};
use crate::formats::{Asset, Conversion};
use crate::model::Clip;

/// Writes FBX files of one character, in its own hierarchy, axes and units.
#[derive(Debug)]
pub(crate) struct FbxWriter {
    layout: SceneLayout,
}

impl FbxWriter {
    pub(crate) fn new(character: &Asset, conversion: Conversion) -> Result<Self> {
        Ok(Self { layout: SceneLayout::new(character, conversion)? })
    }

    /// One take for each clip.
    pub(crate) fn encode(&self, clips: &[Clip]) -> Result<Vec<u8>> {
        let takes = clips.iter().map(|clip| self.take(clip)).collect::<Result<Vec<_>>>()?;
        let mut file = Cursor::new(Vec::new());
        self.write(&entries(clips, &takes), &mut file)?;
        Ok(file.into_inner())
    }

    pub(in crate::formats) fn take(&self, clip: &Clip) -> Result<(Take, KeyBytes<'static>)> {
        clip.check_is_on(self.layout.rest.skeleton())?;
        Ok(Take::of(&self.layout, clip))
    }

    pub(in crate::formats) fn write(&self, takes: &[SpoolEntry<Take>], out: &mut (impl Write + Seek)) -> Result<()> {
        let mut taken = ClipNames::default();
        let names: Vec<String> = takes.iter().map(|take| taken.claim(take.name)).collect();
        let named: Vec<SpoolEntry<Take>> =
            takes.iter().zip(&names).map(|(take, name)| SpoolEntry { name, ..*take }).collect();
        scene::write(&self.layout, &named, out)
    }
}
