//! Everything that is settled before the first clip. An error here means that nothing is run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use tokio_util::sync::CancellationToken;
use xxhash_rust::xxh3::Xxh3Default;

use super::bundle::Bundle;
use super::clip_names::RenamedInputs;
use super::files::{Protected, hash};
use super::fingerprints::Listed;
use super::inputs::{Input, Listing, clip_files_under, name_in, real_path};
use super::judging::keep_clear_of_rejected;
use super::names::{Names, Taken, file_name};
use super::overwrite::OverwritePolicy;
use super::record::Record;
use super::revision::REVISION;
use super::schedule::Pace;
use super::storage::{self, names_folder};
use super::{Options, Outcome, unread};
use crate::engine::{Engine, Target};
use crate::error::{Error, Result, locked, with_flags};
use crate::formats::{Format, Writer, is_clip_file, names_file, read_file};
use crate::limits::Limits;
use crate::quality::Judge;
use crate::quality::gates::check_gates;
use crate::report::Report;
use crate::settings::Settings;
use crate::storage::{Object, Session, check_local, is_url};

/// A listing gives 1,000 objects in the time that a run's workers can ask about 32 one by one.
const LISTED_FOR_ONE_ASKED: usize = 32;

/// A character, and how its results are written.
pub(super) struct Destination {
    pub(super) target: Arc<Target>,
    /// Only if results are judged.
    pub(super) judge: Option<Judge>,
    pub(super) writer: Writer,
    pub(super) limits: Limits,
    /// The cache key, which changes whenever the same source would give another output. The record stores this name.
    pub(super) recipe: String,
    /// Empty, or the target's own subfolder and a `/`.
    folder: String,
    pub(super) format: Format,
    pub(super) renamed: RenamedInputs,
}

impl Destination {
    fn load(settings: Settings, folder: String, engine: &Engine) -> Result<Self> {
        let (format, limits) = (settings.format.unwrap_or_default(), settings.limits.clone().unwrap_or_default());
        check_gates(&settings)?;
        let target = Arc::new(Target::load(settings)?);
        let judge = (target.settings().judge == Some(true)).then(|| Judge::new(target.clone())).transpose()?;
        let (writer, recipe) = (target.writer()?, recipe(&target, engine, &limits)?);
        Ok(Self { target, judge, writer, limits, recipe, folder, format, renamed: RenamedInputs::default() })
    }

    /// An output's path from the output folder.
    pub(super) fn output(&self, name: &str) -> String {
        format!("{}{name}.{}", self.folder, self.format.extension())
    }

    /// Undoes [`output`](Self::output).
    pub(super) fn name_of<'a>(&self, output: &'a str) -> Option<&'a str> {
        output.strip_prefix(&self.folder)?.strip_suffix(self.format.extension())?.strip_suffix('.')
    }

    pub(super) fn character(&self) -> &Path {
        &self.target.asset().path
    }
}

/// The cache key. Files count by their content, so that a run from another folder or machine agrees.
fn recipe(target: &Target, engine: &Engine, limits: &Limits) -> Result<String> {
    let mut settings = target.settings().clone();
    let mut recipe = Xxh3Default::new();
    let mut named: Vec<PathBuf> = settings.files_mut().into_iter().map(std::mem::take).collect();
    let others: Vec<PathBuf> = target.files().into_iter().filter(|file| !named.contains(file)).collect();
    named.extend(others);
    for file in &named {
        recipe.update(hash(&read_file(file, limits)?).as_bytes());
    }
    let rest = serde_json::json!([env!("CARGO_PKG_VERSION"), REVISION, engine.backend(), settings]);
    recipe.update(rest.to_string().as_bytes());
    Ok(format!("{:016x}", recipe.digest()))
}

/// Where results go.
pub(super) enum Sink {
    /// One file for each clip.
    Folder(Record),
    /// One file for each target.
    File(Bundle),
}

/// What all of a run's workers share.
pub(super) struct Run {
    pub(super) engine: Arc<Engine>,
    pub(super) options: Options,
    pub(super) destinations: Vec<Destination>,
    /// The inputs of this shard.
    pub(super) inputs: Vec<Input>,
    /// This shard's files in formats that cannot be read, each passed over.
    pub(super) unread: Vec<Outcome>,
    pub(super) names: Names,
    pub(super) outputs: OverwritePolicy,
    /// The real path of the folder that outputs' names start from.
    pub(super) real_folder: PathBuf,
    pub(super) sink: Sink,
    pub(super) report: Option<Report>,
    pub(super) cancel: CancellationToken,
    /// Some of the clips that the `clip` setting turned down, to suggest in its place.
    pub(super) other_clips: NoteSet,
    /// The names and globs of `clip` and `skip_clip` that have fitted a clip.
    pub(super) fitted_patterns: NoteSet,
    pub(super) notices: NoteSet,
    /// Errors that fail the run but belong to no clip.
    pub(super) errors: NoteSet,
    pub(super) listed: Listed,
    pub(super) session: Session,
    pub(super) pace: &'static Pace,
}

impl Run {
    pub(super) fn new(
        engine: Arc<Engine>,
        options: Options,
        cancel: CancellationToken,
        session: Session,
    ) -> Result<Self> {
        let out = &options.out;
        options.report.as_deref().map(check_local).transpose()?;
        Object::at(out).map(Object::canonical).transpose()?;
        let one_file = format_of_one_file(out)?;
        if one_file.is_some() && options.shard.is_some() {
            return Err(Error::settings("shards cannot share one file; give a folder to `out`")
                .with_flag("out")
                .in_file(out));
        }
        let mut destinations = destinations(&options, one_file, &engine)?;
        let mut listing = Listing::of_sources(&options.inputs, one_file.is_none().then_some(out))?;
        let source_robot =
            |destination: &Destination| destination.target.settings().source_robot.as_deref().map(real_path);
        if destinations.iter().any(|other| source_robot(other) != source_robot(&destinations[0])) {
            return Err(Error::settings("the targets share their sources, so they need the same `source_robot`"));
        }
        let layout = &destinations[0].target.settings().source_layout;
        if destinations.iter().any(|other| other.target.settings().source_layout != *layout) {
            return Err(Error::settings("the targets share their sources, so they need the same `source_layout`"));
        }
        let mut inputs = listing.take_inputs(destinations[0].target.source_robot.is_some());
        if inputs.is_empty() {
            return Err(nothing_to_take(&options.inputs, &listing));
        }
        if destinations.iter().any(|destination| destination.judge.is_some()) {
            keep_clear_of_rejected(&mut inputs);
        }
        let names = Names::tell_apart(&mut inputs);
        destinations.iter_mut().for_each(|each| each.renamed = RenamedInputs::new(&each.target, &inputs));
        let judges = || destinations.iter().filter_map(|destination| destination.judge.as_ref());

        let is_written = |format: Format| destinations.iter().any(|each| each.format.extension() == format.extension());
        let at_risk =
            inputs.iter().map(|input| &input.path).filter(|path| Format::of_path(path).is_some_and(is_written));
        let characters: Vec<PathBuf> = destinations.iter().flat_map(|destination| destination.target.files()).collect();
        let folder = if one_file.is_some() { out.parent().unwrap_or(Path::new("")) } else { out };
        let real_folder = real_path(folder);
        let is_among_inputs =
            listing.out_among_inputs.is_some() || listing.searched.iter().any(|root| real_folder.starts_with(root));
        let holds_inputs = is_among_inputs
            || inputs.iter().any(|input| input.root.starts_with(&real_folder))
            || characters.iter().any(|file| real_path(file).starts_with(&real_folder));
        let protected = Protected::new(at_risk.cloned().chain(characters).collect());
        let outputs = OverwritePolicy { folder: folder.to_owned(), holds_inputs, protected };

        let is_own = |input: &Input| options.shard.is_none_or(|shard| shard.holds(&input.name));
        inputs.retain(is_own);
        let pass_over = |(input, format): &(Input, &str)| {
            let mut outcome = Outcome::new(&input.path, destinations[0].character());
            outcome.skip(&unread::reason(format));
            outcome
        };
        let unread = listing.unread.iter().filter(|(input, _)| is_own(input)).map(pass_over).collect();
        for input in inputs.iter_mut().filter(|input| !is_url(&input.path)) {
            input.bytes = input.path.metadata().map_or(0, |metadata| metadata.len());
        }
        let sink = if one_file.is_some() {
            let name = out.file_name().and_then(|name| name.to_str());
            let name =
                name.ok_or_else(|| Error::settings("the name of `out` must be Unicode").with_flag("out").in_file(out))?;
            let files: Vec<String> = destinations.iter().map(|each| format!("{}{name}", each.folder)).collect();
            files.iter().try_for_each(|file| outputs.protected.check(&outputs.path(file)))?;
            Sink::File(Bundle::new(out, files, is_among_inputs)?)
        } else {
            let (record, worth) = (Record::open(out)?, LISTED_FOR_ONE_ASKED * inputs.len() * destinations.len());
            if !options.force && !options.verify && (1..=worth).contains(&record.earlier_count()) {
                listing.listed.add_under(out, worth);
            }
            Sink::Folder(record)
        };
        let (other_clips, notices, errors): (NoteSet, NoteSet, NoteSet) = Default::default();
        for (folder, count) in listing.earlier_outputs.iter().filter(|(folder, _)| real_path(folder) != real_folder) {
            notices.add(earlier_outputs(folder, *count));
        }
        // Other shards' outputs are in no record yet.
        if let (Some(folder), Sink::Folder(record), None) = (&listing.out_among_inputs, &sink, options.shard) {
            clips_left_in(folder, record).into_iter().for_each(|notice| notices.add(notice));
        }
        // What a robot's description lacks bears on every result.
        let robots = destinations.iter().map(|destination| destination.target.asset());
        for robot in robots.filter(|asset| asset.rig.articulation.is_some()) {
            robot
                .warnings
                .iter()
                .for_each(|warning| notices.add(format!("{}: {}", robot.path.display(), with_flags(warning))));
        }
        judges().filter_map(Judge::warning).for_each(|warning| notices.add(warning));
        let report = options.report.as_deref().map(|folder| Report::create(folder, judges())).transpose()?;
        Ok(Self {
            engine,
            pace: Pace::of(&options),
            options,
            destinations,
            inputs,
            unread,
            names,
            outputs,
            real_folder,
            sink,
            report,
            cancel,
            other_clips,
            fitted_patterns: NoteSet::default(),
            notices,
            errors,
            listed: listing.listed,
            session,
        })
    }

    /// Removes an outdated output. False if it is still there.
    pub(super) fn remove(&self, output: &Path) -> bool {
        match storage::remove(output) {
            Err(_) if self.session.check().is_err() => false,
            Err(error) => {
                self.errors.add(error.prefixed("this outdated output "));
                false
            }
            Ok(()) => {
                // Names are of no use without their CSV, and do no harm if they stay.
                let _ = names_file(output).map(|names| storage::remove(&names));
                true
            }
        }
    }

    /// Whether it has been cancelled, or its object storage has failed.
    pub(super) fn is_stopped(&self) -> bool {
        self.cancel.is_cancelled() || self.session.check().is_err()
    }
}

fn earlier_outputs(folder: &Path, count: u64) -> String {
    format!(
        "{}: an earlier run's outputs here ({count}) are not taken for clips, unless you name them",
        folder.display()
    )
}

/// The output folder is not searched, so the user must hear of any clips of their own in it.
fn clips_left_in(out: &Path, record: &Record) -> Option<String> {
    let mut others = clip_files_under(out, |path| !record.written().lists(&name_in(out, path))).into_iter();
    let (first, count) = (others.next()?, 1 + others.count());
    Some(format!(
        "{} is the output folder, so the files in it that no run wrote ({count}, such as {}) are not taken for clips",
        out.display(),
        first.display()
    ))
}

fn nothing_to_take(paths: &[PathBuf], listing: &Listing) -> Error {
    if paths.is_empty() {
        return Error::settings("there is nothing to retarget: no clip file or folder was given");
    }
    let paths: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
    let none =
        format!("there is no BVH, glTF, GLB, VRM, VRMA, FBX, USD, NPY or NPZ file to take in {}", paths.join(", "));
    let unread = listing.unread.first();
    let unread = unread.map(|(input, format)| format!("{}: {}", input.path.display(), unread::reason(format)));
    let outputs = listing.earlier_outputs.first_key_value().map(|(folder, count)| earlier_outputs(folder, *count));
    let csv = listing.csv.first().map(|_| {
        "CSV is read only if it is from Live Link Face, or with a robot's description, in `source_robot`".to_owned()
    });
    Error::settings([none].into_iter().chain(csv).chain(unread).chain(outputs).collect::<Vec<_>>().join("; "))
        .with_flag("source_robot")
}

/// The format that `out` asks for if it names a file, and `None` if it names a folder.
pub(crate) fn format_of_one_file(out: &Path) -> Result<Option<Format>> {
    if names_folder(out) {
        return Ok(None);
    }
    match Format::of_path(out) {
        None if is_clip_file(out) || out.is_file() => {
            let known = Format::ALL.into_iter().filter(|format| format.word() == format.extension());
            let known = known.map(Format::extension).collect::<Vec<_>>().join(", ");
            Err(Error::settings(format!("`out` takes a folder, or a file whose name ends in one of {known}"))
                .with_flag("out")
                .in_file(out))
        }
        format => Ok(format),
    }
}

fn destinations(options: &Options, one_file: Option<Format>, engine: &Engine) -> Result<Vec<Destination>> {
    if options.targets.is_empty() {
        return Err(Error::settings("there is no character to retarget onto")
            .with_advice("add one to `targets`", "give --target RIG or --profile FILE"));
    }
    let stem = |path: &Option<PathBuf>| Some(file_name(&path.as_ref()?.file_stem()?.to_string_lossy()));
    let stems: Vec<_> = options.targets.iter().map(|settings| stem(&settings.target)).collect();
    let mut taken = Taken::default();
    let load = |(index, settings): (usize, &Settings)| {
        let mut settings = settings.clone();
        settings.judge = options.report.as_ref().map(|_| true).or(settings.judge);
        if let Some(format) = one_file {
            let stated = *settings.format.get_or_insert(format);
            if stated.extension() != format.extension() {
                let (format, other) = (format.extension(), stated.word());
                return Err(Error::settings(format!("`out` names a .{format} file, but the format is set to {other}"))
                    .with_flag("out"));
            }
            settings.with_mesh.get_or_insert(format == Format::Glb);
        }
        let is_shared = stems.iter().filter(|stem| **stem == stems[index]).count() > 1;
        let profile = options.profiles.get(index).filter(|_| is_shared).and_then(stem);
        let folder = match profile.as_ref().or(stems[index].as_ref()) {
            Some(name) if stems.len() > 1 => taken.claim(name) + "/",
            _ => String::new(),
        };
        Destination::load(settings, folder, engine)
    };
    options.targets.iter().enumerate().map(load).collect()
}

/// A few distinct lines of text, from any thread.
#[derive(Debug, Default)]
pub(super) struct NoteSet(Mutex<BTreeSet<String>>);

impl NoteSet {
    const MOST: usize = 256;

    pub(super) fn add(&self, text: impl ToString) {
        let mut notes = locked(&self.0);
        if notes.len() < Self::MOST {
            notes.insert(text.to_string());
        }
    }

    pub(super) fn remove(&self, text: impl ToString) {
        locked(&self.0).remove(&text.to_string());
    }

    pub(super) fn all(&self) -> Vec<String> {
        locked(&self.0).iter().cloned().collect()
    }
}
