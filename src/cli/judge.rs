//! `rigshift judge`.

use super::Exit;
use crate::error::{Error, Result};

#[derive(Debug, clap::Args)]
pub(super) struct Args {}

pub(super) fn run(_args: Args) -> Result<Exit> {
    Err(Error::unsupported("`rigshift judge` is not built yet"))
}
