//! NPZ.

use super::Asset;
use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::model::Clip;

pub(super) fn read(_bytes: &[u8], _path: &std::path::Path, _limits: &Limits) -> Result<Asset> {
    Err(Error::unsupported("this format cannot be read yet"))
}

#[derive(Debug)]
pub(crate) struct NpzWriter;

impl NpzWriter {
    pub(crate) fn new(_character: &Asset) -> Result<Self> {
        Err(Error::unsupported("this format cannot be written yet"))
    }

    pub(crate) fn encode(&self, _clip: &Clip) -> Result<Vec<u8>> {
        Err(Error::unsupported("this format cannot be written yet"))
    }
}
