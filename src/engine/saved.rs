//! A plan's decisions as a profile, so that clips which must join are all treated alike.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt::Write;
use std::path::{Component, Path, PathBuf};

use super::explain::{Explanation, significant};
use super::variant::Variant;
use super::{Prepared, Source, Target};
use crate::analysis::{HeightBasis, SourceAnalysis, bone_offsets};
use crate::error::{Error, Result};
use crate::math::degrees_between;
use crate::model::{JointKind, Rig};
use crate::rig::{RepairedRig, RestOrigin};
use crate::settings::{Axis, Frozen, Mirror, Settings};

#[derive(Debug)]
struct Saved {
    /// The target's settings, with all that was fitted to one clip now frozen.
    settings: Settings,
    /// Names of target joints, each with that of the source joint which drives it.
    pairs: Vec<[String; 2]>,
}

impl Target {
    /// The TOML of a profile that, stored at `saved_at`, makes the decisions that are made for this source.
    pub(crate) fn profile(&self, source: &Source, saved_at: &Path) -> Result<String> {
        self.profile_at(source, Some(saved_at))
    }

    /// Where there is no disk to store it on, its paths stay as they were given.
    pub(crate) fn profile_at(&self, source: &Source, saved_at: Option<&Path>) -> Result<String> {
        let prepared = self.prepare_first(source)?;
        profile_text(&self.explain_prepared(source.asset, &prepared), self.frozen(source, &prepared)?, saved_at)
    }

    fn frozen(&self, source: &Source, prepared: &Prepared) -> Result<Saved> {
        let mut settings = self.settings().without_frozen();
        (settings.version, settings.target) = (Some(Settings::VERSION), Some(self.asset().path.clone()));
        let stated = settings.robot.clone().unwrap_or_default();
        settings.robot = self.robot().map(|target| target.robot.written_down(&stated));
        if prepared.is_face_alone() {
            return Ok(Saved {
                settings: Settings { frozen: self.settings().frozen.clone(), ..settings },
                pairs: Vec::new(),
            });
        }
        // Decisions are stored for the clip as it is, whether or not it is then mirrored.
        let unmirrored = |settings: &Settings| {
            let variant = Variant::new(
                self.asset(),
                &Settings { mirror: Some(Mirror::Off), ..settings.clone() },
                &[],
                &self.given,
            )?;
            self.prepare_under(source, &variant)?.pop().ok_or_else(|| Error::mismatch("there is no clip to plan"))
        };
        let own = &self.variant_for(source)?.settings;
        let plain = prepared.analysis.reference.is_mirrored.then(|| unmirrored(own)).transpose()?;
        let prepared = plain.as_ref().unwrap_or(prepared);
        let (analysis, pairs) = (&*prepared.analysis, named_pairs(prepared));
        // Nothing is fitted to a source that is a robot.
        let (Ok(humanoid), None) = (&analysis.reference.humanoid, &source.asset.rig.articulation) else {
            return Ok(Saved { settings, pairs });
        };

        let rig = RepairedRig::rig_or(analysis.repaired.as_deref(), &source.asset.rig);
        let mut frozen = own.frozen.clone().filter(|_| analysis.is_frozen).unwrap_or_default();
        frozen.rig = bone_offsets(rig, humanoid);
        if analysis.reference_is_fitted && own.source_rest.is_none() && settings.reference.is_empty() {
            (frozen.reference, frozen.facing) =
                (named_rotations(analysis, rig), Some(Axis::nearest(analysis.world.forward)));
        }
        if !analysis.is_authored {
            frozen.up = Some(Axis::nearest(analysis.world.up));
        }
        if settings.floor.is_none() {
            // The floor is measured again under the frozen reference, which it is stated against.
            let height = unmirrored(&Settings { frozen: Some(frozen.clone()), ..settings.clone() })?.height;
            if height.basis != HeightBasis::Rigs {
                frozen.floor = Some(height.source_floor + 0.0);
            } else if analysis.states_floor {
                frozen.floor = Some(0.0);
            }
        }
        settings.frozen = Some(frozen).filter(|frozen| !frozen.holds_nothing());
        Ok(Saved { settings, pairs })
    }
}

/// A target joint that shares its name with another cannot be named in a profile, and is left out.
fn named_pairs(prepared: &Prepared) -> Vec<[String; 2]> {
    let (plan, ours) = (&prepared.plan, prepared.config.character.skeleton());
    let pair = |joint: usize| {
        let (name, mapping) = (ours.name(joint), plan.mappings[joint]?);
        let is_unique = ours.joints().iter().filter(|other| other.name() == name).count() == 1;
        (is_unique && plan.pins.iter().all(|(pinned, _)| *pinned != joint))
            .then(|| [name, prepared.analysis.reference.skeleton.name(mapping.source)].map(str::to_owned))
    };
    (0..ours.len()).filter_map(pair).collect()
}

/// The reference's local rotations; of one that was made from the file's nodes, only those that differ from them.
fn named_rotations(analysis: &SourceAnalysis, rig: &Rig) -> BTreeMap<String, [f32; 4]> {
    let (skeleton, pose) = (&analysis.reference.skeleton, &analysis.reference.pose);
    let nodes = rig.nodes.to_rigid();
    let is_stored = |&joint: &usize| {
        let differs = analysis.origin != RestOrigin::Nodes
            || degrees_between(pose.locals[joint].rotation, nodes.locals[joint].rotation) > 1e-3;
        differs && skeleton.kind(joint) != JointKind::End && skeleton.find(skeleton.name(joint)) == Some(joint)
    };
    let rotation = |joint: usize| (skeleton.name(joint).to_owned(), pose.locals[joint].rotation.to_array());
    (0..skeleton.len()).filter(is_stored).map(rotation).collect()
}

fn profile_text(plan: &Explanation, Saved { mut settings, pairs }: Saved, saved_at: Option<&Path>) -> Result<String> {
    if let Some(folder) = saved_at.map(|file| file.parent().unwrap_or(Path::new(""))) {
        for file in settings.files_mut() {
            *file = relative_to(file, folder)?;
        }
    }
    let (joints, reference, clips) = (
        std::mem::take(&mut settings.joints),
        std::mem::take(&mut settings.reference),
        std::mem::take(&mut settings.clips),
    );
    let (gates, limits, frozen) = (std::mem::take(&mut settings.gates), settings.limits.take(), settings.frozen.take());
    let (ops, robot, face_map) = (settings.ops.take(), settings.robot.take(), std::mem::take(&mut settings.face_map));
    let mut text =
        String::from("# A rigshift profile: `rigshift run CLIPS --profile FILE`. Paths are relative to this file.\n");
    text += &to_toml(&settings)?;

    text += "\n# Remove the # to state one of these for every clip, whatever its rig.\n";
    let open = [
        ("up", settings.up.is_none(), format!("\"{}\"", plan.up), "the axis that is up in the source"),
        (
            "facing",
            settings.facing.is_none(),
            format!("\"{}\"", plan.facing),
            "the source's axis that becomes the target's facing",
        ),
        (
            "scale",
            settings.scale.is_none(),
            format!("{:?}", significant(plan.scale)),
            "target units of travel for each source unit",
        ),
        (
            "floor",
            settings.floor.is_none(),
            format!("{:?}", significant(plan.floor)),
            "the floor's height, in source units",
        ),
    ];
    for (key, _, value, meaning) in open.into_iter().filter(|(_, is_open, ..)| *is_open) {
        let _ = writeln!(text, "# {key} = {value}  # {meaning}");
    }

    if let Some((robot, summary)) = robot.zip(plan.robot.as_ref()) {
        text +=
            "\n# The robot: each part's hinges from the pelvis outward, and the way that each knee and elbow bends.\n";
        let open: String = summary.open_keys(&robot).iter().map(|line| format!("# {line}\n")).collect();
        let table = to_toml(&Settings { robot: Some(robot), ..Settings::default() })?;
        text += &format!("[robot]\n{open}{}", table.strip_prefix("[robot]\n").unwrap_or(&table));
    }

    text += "\n# target joint = source joint, or { source = \"...\", mode = \"...\", offset = [x, y, z] }.\n";
    text += "# A mode is \"rotation\", \"rotation+translation\" or \"ignored\"; an offset is in degrees.\n";
    text +=
        "# The pairs below are those that are found anyway, so only a line that you change has an effect.\n[joints]\n";
    for (joint, rule) in &joints {
        let rule = toml::Value::try_from(rule).map_err(Error::settings)?;
        let _ = writeln!(text, "{} = {rule}", quoted(joint));
    }
    for [target, source] in pairs.iter().filter(|[target, _]| !joints.contains_key(target)) {
        let _ = writeln!(text, "# {} = {}", quoted(target), quoted(source));
    }
    write_table(&mut text, "reference", "The source's reference pose: local rotations as x, y, z, w.", &reference);
    text += "\n# Settings for the clips whose name or path matches a glob:\n# [[clips]]\n# match = \"*swim*\"\n# floor = 0.0\n";
    let tables = to_toml(&Settings { ops, gates, face_map, limits, clips, ..Settings::default() })?;
    if !tables.is_empty() {
        let _ = write!(text, "\n{tables}");
    }

    if let Some(Frozen { up, facing, floor, reference, rig }) = frozen {
        text += "\n# Fitted to one clip, and used for every clip of its rig, so that cuts of one take join exactly.\n";
        text += "# Other rigs are worked out afresh. A key that is stated above wins.\n[frozen]\n";
        text += &to_toml(&Frozen { up, facing, floor, ..Frozen::default() })?;
        write_table(&mut text, "frozen.reference", "The reference pose: local rotations as x, y, z, w.", &reference);
        write_table(&mut text, "frozen.rig", "What the rig is known by: each joint's offset from its parent.", &rig);
    }
    Ok(text)
}

/// Numbers by joint, one joint to a line. An empty table is left out.
fn write_table<const N: usize>(text: &mut String, key: &str, comment: &str, rows: &BTreeMap<String, [f32; N]>) {
    if !rows.is_empty() {
        let _ = writeln!(text, "\n# {comment}\n[{key}]");
    }
    for (joint, numbers) in rows {
        let _ = writeln!(text, "{} = {numbers:?}", quoted(joint));
    }
}

pub(super) fn to_toml(value: &impl serde::Serialize) -> Result<String> {
    toml::to_string(value).map_err(|error| Error::settings(format!("this cannot be written as TOML: {error}")))
}

/// A TOML string on one line, which a JSON string also is.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\u{7f}', "\\u007f")
}

/// The way from a folder to a file, so that the two can be moved together.
pub(super) fn relative_to(file: &Path, folder: &Path) -> Result<PathBuf> {
    if crate::storage::is_url(file) {
        return Ok(file.to_owned());
    }
    // Links are resolved as far as the path exists, since `..` goes up from where a link leads.
    let resolved = |path: &Path| -> Result<PathBuf> {
        let path = std::path::absolute(Path::new(".").join(path)).map_err(|cause| Error::of_system(path, cause))?;
        let real = path
            .ancestors()
            .find_map(|existing| Some(existing.canonicalize().ok()?.join(path.strip_prefix(existing).ok()?)));
        Ok(real.unwrap_or(path))
    };
    let (file, folder) = (resolved(file)?, resolved(folder)?);
    let shared = file.components().zip(folder.components()).take_while(|(a, b)| a == b).count();
    // Paths that meet only at the root have nothing to do with each other.
    if !file.components().take(shared).any(|part| matches!(part, Component::Normal(_))) {
        return Ok(file.components().collect());
    }
    let way = folder.components().skip(shared).map(|_| Component::ParentDir).chain(file.components().skip(shared));
    // Windows reads `/` too, and no other system reads its `\`.
    Ok(way.map(Component::as_os_str).collect::<Vec<_>>().join(OsStr::new("/")).into())
}
