//! glTF.

use super::Asset;
use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::model::Clip;

pub(super) fn read(_bytes: &[u8], _path: &std::path::Path, _limits: &Limits) -> Result<Asset> {
    Err(Error::unsupported("this format cannot be read yet"))
}

#[derive(Debug)]
pub(crate) struct Document;

impl Document {
    pub(super) fn mesh(&self, _limits: &Limits) -> Result<Option<crate::model::SkinnedMesh>> {
        Ok(None)
    }
}

#[derive(Debug)]
pub(crate) struct GlbWriter;

impl GlbWriter {
    pub(crate) fn new(_character: &Asset, _with_mesh: bool, _limits: &Limits) -> Result<Self> {
        Err(Error::unsupported("this format cannot be written yet"))
    }

    pub(crate) fn encode(&self, _clips: &[Clip]) -> Result<Vec<u8>> {
        Err(Error::unsupported("this format cannot be written yet"))
    }
}

#[derive(Debug)]
pub(crate) struct VrmaWriter;

impl VrmaWriter {
    pub(crate) fn new(_character: &Asset, _t_pose: super::TPose) -> Result<Self> {
        Err(Error::unsupported("this format cannot be written yet"))
    }

    pub(crate) fn encode(&self, _clip: &Clip) -> Result<Vec<u8>> {
        Err(Error::unsupported("this format cannot be written yet"))
    }
}
