//! `rigshift run`.

use std::io::IsTerminal;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::flags::{self, GateFlags, SettingsFlags, TargetFlags};
use super::progress::Printer;
use super::{Exit, output};
use crate::engine::Engine;
use crate::error::{Error, ErrorKind, Result};
use crate::formats::{BodyOrder, Format};
use crate::runner::{self, Event, Options, Shard, Summary};

const EXAMPLES: &str = "\
Examples:
  rigshift run clips/ --target hero.glb --out out/
      one animation-only GLB for each clip; a repeat redoes only what changed
  rigshift run walk.bvh run.fbx --target hero.glb --out hero_animated.glb
      the character with both clips
  rigshift run clips/ --target hero.fbx --route ik --root-motion extract --format fbx --out out/
      planted feet and root motion, for a game engine
  rigshift run clips/ --target g1.xml --format csv --out out/
      a robot's joint values, to train on
  rigshift run clips/ --profile hero.toml --profile ogre.toml --shard 2/8 --out out/
      an eighth of a library onto two characters";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Clip files (BVH, FBX, GLB, glTF, VRMA, USD, NPY, NPZ), and folders to search for them. These, the characters
    /// and --out may be s3://, gs:// or az:// URLs
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    targets: TargetFlags,
    /// A folder for one file per clip, or FILE.glb for the character with every clip. With several characters, each
    /// has its own subfolder
    #[arg(long, value_name = "PATH")]
    out: PathBuf,
    /// The format to write [default: glb, or the extension of --out]
    #[arg(long, value_parser = flags::formats())]
    format: Option<Format>,
    /// Whose order the bodies and joints of a robot's NPZ have [default: mujoco]
    #[arg(long, value_name = "ORDER", value_parser = flags::body_orders())]
    body_order: Option<BodyOrder>,
    /// Put the character in each clip's file
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", hide_possible_values = true)]
    with_mesh: Option<bool>,
    /// List what rests on the ground, touches and grips, in an NPZ or in a glTF animation's `extras`
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", hide_possible_values = true)]
    with_contacts: Option<bool>,
    /// Drop and quantise keys, moving the skin by at most this many millimetres
    #[arg(long, value_name = "MM")]
    max_error: Option<f64>,
    /// With --max-error, whether a GLB's keys are also compressed, which not every reader supports [default: true]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", hide_possible_values = true)]
    meshopt: Option<bool>,
    #[command(flatten)]
    backend: super::backend::BackendFlags,
    /// Compute every clip on the reference back end too, and fail it if they differ
    #[arg(long)]
    verify: bool,
    /// Redo what is up to date
    #[arg(long)]
    force: bool,
    /// Take the I-th of N parts of the inputs, counted from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Print JSON Lines: one for each clip, then a summary
    #[arg(long)]
    json: bool,
    /// Measure every result, and put those that miss a gate in the subfolder `rejected`. --gate and --report imply it
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", hide_possible_values = true, help_heading = "Judging")]
    judge: Option<bool>,
    #[command(flatten)]
    gates: GateFlags,
    #[command(flatten)]
    settings: SettingsFlags,
}

pub(super) fn run(args: Args) -> Result<Exit> {
    let format = args.format.or(runner::format_of_one_file(&args.out)?);
    let mut options = Options::new(args.inputs, [], args.out);
    (options.force, options.shard, options.verify) = (args.force, args.shard, args.verify);
    options.report.clone_from(&args.gates.report);
    for (base, profile) in args.targets.settings()? {
        let mut settings = args.gates.over(args.settings.over(&base)?)?;
        settings.judge = args.judge.or(settings.judge);
        settings.format = format.or(settings.format);
        settings.body_order = args.body_order.or(settings.body_order);
        settings.with_mesh = args.with_mesh.or(settings.with_mesh);
        settings.with_contacts = args.with_contacts.or(settings.with_contacts);
        settings.max_error = args.max_error.or(settings.max_error);
        settings.meshopt = args.meshopt.or(settings.meshopt);
        options.targets.push(settings);
        options.profiles.push(profile);
    }
    let mut printer = Printer::new(&options, args.json);
    let ended = interruptible(Arc::new(args.backend.engine()?), options, |event| printer.print(event));
    match ended {
        // Every clip has failed for this cause, and has said so.
        Err(error) if printer.has_failures() => Err(Error::new(
            error.kind(),
            "the options, the profile or the output folder suit none of the clips, so nothing was written",
        )),
        ended => ended.map(|summary| exit_for(&summary)),
    }
}

pub(super) fn exit_for(summary: &Summary) -> Exit {
    if summary.cancelled {
        Exit::Interrupted
    } else {
        Exit::failure_if(summary.failed > 0 || !summary.errors.is_empty())
    }
}

/// Does a run. At a first Ctrl-C or SIGTERM it finishes the clips in hand, and at a second it exits.
pub(super) fn interruptible(
    engine: Arc<Engine>,
    options: Options,
    mut on_event: impl FnMut(&Event),
) -> Result<Summary> {
    static INTERRUPTED: AtomicBool = AtomicBool::new(false);
    let failed = |cause| Error::new(ErrorKind::Io, cause);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
    runtime.spawn(async {
        if interrupt().await.is_ok() {
            INTERRUPTED.store(true, Ordering::Relaxed);
            if std::io::stderr().is_terminal() {
                output::aside("\nFinishing the clips in hand; interrupt again to stop at once.");
            }
            // `timeout` and other wrappers pass on a signal that the process group has had already.
            tokio::time::sleep(Duration::from_millis(300)).await;
            if interrupt().await.is_ok() {
                std::process::exit(Exit::Interrupted as i32);
            }
        }
    });
    runtime.block_on(runner::run(engine, options, |event| {
        on_event(event);
        if INTERRUPTED.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }))
}

#[cfg(unix)]
async fn interrupt() -> std::io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        pressed = tokio::signal::ctrl_c() => pressed,
        _ = terminate.recv() => Ok(()),
    }
}

#[cfg(not(unix))]
async fn interrupt() -> std::io::Result<()> {
    tokio::signal::ctrl_c().await
}
