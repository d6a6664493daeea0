//! BVH output.

use crate::error::{Error, Result};
use crate::formats::Asset;
use crate::model::Clip;

#[derive(Debug)]
pub(crate) struct BvhWriter;

impl BvhWriter {
    pub(crate) fn new(_character: &Asset) -> Result<Self> {
        Err(Error::unsupported("this format cannot be written yet"))
    }

    pub(crate) fn encode(&self, _clip: &Clip) -> Result<Vec<u8>> {
        Err(Error::unsupported("this format cannot be written yet"))
    }
}
