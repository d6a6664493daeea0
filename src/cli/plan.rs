//! `rigshift plan`.

use std::path::{Path, PathBuf};

use super::flags::{SettingsFlags, TargetFlags, quoted};
use super::{Exit, output};
use crate::engine::{Source, Target};
use crate::error::{Error, ErrorKind, Result, with_flags};
use crate::formats::Asset;
use crate::model::Clip;
use crate::runner::files::{Protected, write_whole};
use crate::runner::no_such_clip;
use crate::runner::storage::is_folder;
use crate::storage::check_local;

const EXAMPLES: &str = "\
Examples:
  rigshift plan walk.bvh --target hero.glb
  rigshift plan walk.bvh --target hero.glb --save hero.toml
      then edit hero.toml, and: rigshift run clips/ --profile hero.toml --out out/
  rigshift plan walk.bvh --target hero.glb --open
      mend the map by eye in a browser, and save it as a profile";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// A clip file. Of one with several clips the first is planned, or the one that --clip names
    source: PathBuf,
    #[command(flatten)]
    target: TargetFlags,
    /// Write the plan as a profile (TOML), in which any decision can be changed
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Edit the joint map and the ops in a browser. Its Save writes the --save file, or else a new one here
    #[cfg(feature = "service")]
    #[arg(long, conflicts_with = "json")]
    open: bool,
    /// Print one line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    settings: SettingsFlags,
}

pub(super) fn run(args: Args) -> Result<Exit> {
    args.save.as_deref().map(check_local).transpose()?;
    let target = Target::load(args.settings.over(&args.target.only()?)?)?;
    if is_folder(&args.source)? {
        return Err(Error::settings("this is a folder; give one of its clips").in_file(&args.source));
    }
    #[cfg(feature = "service")]
    let ended = if args.open { edit(&args, target) } else { plan(&args, &target) };
    #[cfg(not(feature = "service"))]
    let ended = plan(&args, &target);
    match ended {
        // As in a run, a clip that cannot be retargeted is a failure, and not a wrong call.
        Err(error) if error.kind() != ErrorKind::Settings => {
            output::error(error.in_file(&args.source).for_command_line());
            Ok(Exit::Failure)
        }
        ended => ended.map(|()| Exit::Success),
    }
}

fn plan(args: &Args, target: &Target) -> Result<()> {
    let settings = target.settings();
    let asset = target.load_source(&args.source)?;
    let source = match asset.all_clips().find(|(performer, clip)| settings.takes(performer, clip)) {
        Some((performer, clip)) => Source::new(performer, Some(clip)),
        None => {
            // A performer with no clip is planned at rest.
            let is_wanted =
                |performer: &&Asset| settings.performer.as_deref().is_none_or(|name| performer.is_performer(name));
            match (asset.performers().find(is_wanted), &settings.clip) {
                (Some(performer), None) => Source::new(performer, None),
                (Some(performer), Some(wanted)) => {
                    return Err(no_such_clip(wanted, performer.clips().iter().map(Clip::name)).in_file(&args.source));
                }
                (None, _) => return Err(Error::settings(settings.why_none_taken(&asset)).in_file(&args.source)),
            }
        }
    };
    let explanation = target.explain(&source)?.for_command_line();
    if args.json {
        output::json(&explanation);
    } else {
        output::text(&explanation);
    }
    asset
        .warnings()
        .iter()
        .map(with_flags)
        .for_each(|warning| output::warning(format_args!("{}: {warning}", args.source.display())));
    if let Some(file) = &args.save {
        check_is_no_input(file, target, &asset)?;
        write_whole(file, target.profile(&source, file)?.as_bytes())?;
        say_how_to_run(file);
    }
    Ok(())
}

/// Serves the map editor until the process is stopped.
#[cfg(feature = "service")]
fn edit(args: &Args, target: Target) -> Result<()> {
    use crate::editor::{Editor, server};

    let asset = target.load_source(&args.source)?;
    let file = args.save.clone().unwrap_or_else(|| new_profile_name(&target.asset().path));
    check_is_no_input(&file, &target, &asset)?;
    let on_listening = |address: &str| {
        output::text(format_args!("The editor is at {address}"));
        output::aside(format_args!("Its Save writes {}. Press Ctrl-C when you are done.", quoted(&file)));
        super::view::show_in_browser(address.as_ref());
    };
    server::serve(Editor::new(target, vec![asset])?, file.clone(), on_listening, say_how_to_run)
}

/// `hero.toml` for `hero.glb`, or the first of `hero-2.toml` and so on that would replace nothing.
#[cfg(feature = "service")]
fn new_profile_name(character: &Path) -> PathBuf {
    let stem = character.file_stem().unwrap_or_default().to_string_lossy();
    let (mut file, mut number) = (PathBuf::from(format!("{stem}.toml")), 1);
    while file.exists() {
        number += 1;
        file = format!("{stem}-{number}.toml").into();
    }
    file
}

fn check_is_no_input(file: &Path, target: &Target, source: &Asset) -> Result<()> {
    Protected::new([target.files(), vec![source.path.clone()], source.companions.clone()].concat()).check(file)
}

pub(super) fn say_how_to_run(profile: &Path) {
    output::aside(format_args!("To use the profile: rigshift run CLIPS --profile {} --out DIR", quoted(profile)));
}
