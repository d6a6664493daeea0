//! `rigshift inspect`.

use std::path::PathBuf;

use super::flags::LimitFlags;
use super::{Exit, output};
use crate::engine::inspect;
use crate::error::{Error, Result};
use crate::formats::Asset;
use crate::runner::storage::is_folder;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  rigshift inspect hero.glb\n  rigshift inspect walk.bvh --json")]
pub(super) struct Args {
    /// A clip or a character (BVH, FBX, GLB, glTF, VRM, VRMA, USD, NPY, NPZ)
    file: PathBuf,
    /// Print one line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    limits: LimitFlags,
}

pub(super) fn run(args: Args) -> Result<Exit> {
    if is_folder(&args.file)? {
        return Err(Error::settings("this is a folder; give one of its files").in_file(&args.file));
    }
    match Asset::load_with_limits(&args.file, &args.limits.over(None)?) {
        Ok(asset) if args.json => output::json(&inspect(&asset)),
        Ok(asset) => output::text(inspect(&asset)),
        Err(error) => {
            output::error(error.for_command_line());
            return Ok(Exit::Failure);
        }
    }
    Ok(Exit::Success)
}
