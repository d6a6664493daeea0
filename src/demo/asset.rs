//! A made character as if it had been read from a file.

use std::path::Path;
use std::sync::Arc;

use super::Humanoid;
use crate::formats::{Asset, Document};
use crate::model::Clip;

impl Humanoid {
    /// The character with its mesh and these clips of its own, under the name `NAME.glb`.
    pub(crate) fn asset(&self, clips: Vec<Clip>) -> Asset {
        let path = Path::new(self.build().name).with_extension("glb");
        Asset::new(&path, self.rig().clone(), clips, Document::Plain(Some(Arc::new(self.mesh()))))
    }
}
