//! `rigshift rig create`.

use std::path::PathBuf;

use super::flags::LimitFlags;
use super::plan::say_how_to_run;
use super::{Exit, output};
use crate::engine::{Target, create_rig};
use crate::error::{Error, Result};
use crate::formats::Asset;
use crate::runner::files::{Protected, write_whole};
use crate::settings::{Settings, TargetRest};

const EXAMPLES: &str = "\
Examples:
  rigshift rig create soma --target hero.glb --out rigs/hero
  rigshift rig create --from walk.bvh --target hero.glb --out rigs/hero
      then: rigshift run clips/ --profile rigs/hero/profile.toml --out out/";

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    command: RigCommand,
}

#[derive(Debug, clap::Subcommand)]
enum RigCommand {
    /// Write a provider rig, IK rigs, retargeters and a profile that is ready to run
    #[command(after_help = EXAMPLES)]
    Create(Create),
}

#[derive(Debug, clap::Args)]
struct Create {
    /// The motion provider whose skeleton clips arrive on; `soma` is Kimodo's
    #[arg(value_parser = ["soma"], required_unless_present = "from", conflicts_with = "from")]
    provider: Option<String>,
    /// Take the skeleton from this clip or character instead
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// The character to retarget onto
    #[arg(long, value_name = "RIG")]
    target: PathBuf,
    /// Which pose of the target is its rest
    #[arg(long, value_name = "nodes|bind|FILE")]
    target_rest: Option<TargetRest>,
    /// The folder to write the files in
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Replace files that are there already and differ
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    limits: LimitFlags,
}

pub(super) fn run(Args { command: RigCommand::Create(args) }: Args) -> Result<Exit> {
    let limits = args.limits.over(None)?;
    let from = args.from.as_ref().map(|file| Asset::load_with_limits(file, &limits)).transpose()?;
    let limits = Some(limits).filter(|limits| *limits != Default::default());
    let settings = Settings { target: Some(args.target), target_rest: args.target_rest, limits, ..Settings::default() };
    let target = Target::load(settings)?;
    let files = create_rig(from.as_ref(), &target, &args.out)?;

    let inputs = Protected::new(target.files().into_iter().chain(args.from).collect());
    for (path, bytes) in &files {
        inputs.check(path)?;
        // These files are made to be edited.
        if !args.force && std::fs::read(path).is_ok_and(|present| present != *bytes) {
            let cause = "this file is there already, and differs; give another --out, or --force to replace it";
            return Err(Error::settings(cause).in_file(path));
        }
    }
    for (path, bytes) in &files {
        write_whole(path, bytes)?;
        output::text(path.display());
    }
    say_how_to_run(&args.out.join("profile.toml"));
    Ok(Exit::Success)
}
