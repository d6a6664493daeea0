//! A plan's decisions as a profile, so that clips which must join are all treated alike.

use std::fmt::Write;
use std::path::{Component, Path, PathBuf};

use super::explain::{Explanation, significant};
use super::target::{Prepared, Source, Target, Variant};
use crate::error::{Error, Result};
use crate::fit::Basis;
use crate::math::degrees_between;
use crate::model::{JointKind, RigidPose};
use crate::rig::Joined;
use crate::settings::{Axis, FORMAT_VERSION, Mirror, Settings};

/// The target's settings, with all that was fitted to one clip now stated.
#[derive(Debug)]
pub(super) struct Saved(Settings);

impl Target {
    pub(super) fn frozen(&self, source: &Source, prepared: &Prepared) -> Result<Saved> {
        let mut settings = self.settings().clone();
        (settings.version, settings.target) = (Some(FORMAT_VERSION), Some(self.asset().path.clone()));
        // Decisions are stored for the clip as it is, whether or not it is then mirrored.
        let unmirrored = |settings: &Settings| {
            let variant = Variant::new(self.asset(), &Settings { mirror: Some(Mirror::Off), ..settings.clone() }, &[])?;
            self.prepare_under(source, &variant)?.pop().ok_or_else(|| Error::mismatch("there is no clip to plan"))
        };
        let study = if prepared.study.reference.is_mirrored {
            unmirrored(&prepared.recipe.settings)?.study
        } else {
            prepared.study.clone()
        };
        if study.reference_is_fitted {
            let (skeleton, pose) = (&study.reference.skeleton, &study.reference.pose);
            let rig = Joined::rig_or(study.joined.as_deref(), &source.asset.rig);
            let nodes = RigidPose::from_transforms(skeleton, rig.nodes.locals());
            let from_nodes = study.origin == crate::rig::RestOrigin::Nodes;
            let is_stored = |joint: &usize| {
                let differs =
                    !from_nodes || degrees_between(pose.locals[*joint].rotation, nodes.locals[*joint].rotation) > 1e-3;
                differs
                    && skeleton.kind(*joint) != JointKind::End
                    && skeleton.find(skeleton.name(*joint)) == Some(*joint)
            };
            let rotation = |joint: usize| (skeleton.name(joint).to_owned(), pose.locals[joint].rotation.to_array());
            (settings.reference, settings.source_rest) =
                ((0..skeleton.len()).filter(is_stored).map(rotation).collect(), None);
            settings.facing = Some(Axis::nearest(study.world.forward));
        }
        if !study.is_authored && study.reference.body.is_ok() {
            settings.up = Some(Axis::nearest(study.world.up));
        }
        // The floor is measured again under the frozen reference, which it is stated against.
        let height = unmirrored(&settings)?.height;
        if height.basis == Basis::PlantedFeet || (study.states_floor && !study.is_authored) {
            settings.floor = Some(height.source_floor + 0.0);
        } else if study.states_floor && height.basis == Basis::Rigs {
            settings.floor = Some(0.0);
        }
        Ok(Saved(settings))
    }
}

pub(super) fn profile_text(plan: &Explanation, saved_at: &Path) -> Result<String> {
    let mut settings = plan.saved.0.clone();
    let folder = saved_at.parent().unwrap_or(Path::new(""));
    for file in settings.files_mut() {
        *file = relative_to(file, folder)?;
    }
    let (joints, reference, clips) = (
        std::mem::take(&mut settings.joints),
        std::mem::take(&mut settings.reference),
        std::mem::take(&mut settings.clips),
    );
    let (gates, limits) = (std::mem::take(&mut settings.gates), settings.limits.take());
    let mut text =
        String::from("# A rigshift profile: `rigshift run CLIPS --profile FILE`. Paths are relative to this file.\n");
    text += "# What is stated here holds for every clip, so clips that are cut from one take join exactly.\n";
    text += &to_toml(&settings)?;

    text += "\n# Found anew for each source unless stated. Remove the # to state one.\n";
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

    text += "\n# target joint = source joint, or { source = \"...\", mode = \"...\", offset = [x, y, z] }.\n";
    text += "# A mode is \"rotation\", \"rotation+translation\" or \"ignored\"; an offset is in degrees.\n[joints]\n";
    for (joint, rule) in &joints {
        let rule = toml::Value::try_from(rule).map_err(Error::settings)?;
        let _ = writeln!(text, "{} = {rule}", quoted(joint));
    }
    for pair in plan.pairs.iter().filter(|pair| !joints.contains_key(&pair.target)) {
        if let Some(source) = &pair.source {
            let _ = writeln!(text, "# {} = {}", quoted(&pair.target), quoted(source));
        }
    }
    if !reference.is_empty() {
        text += "\n# The source's reference pose, frozen: local rotations as x, y, z, w. Remove it to use the profile for other rigs.\n[reference]\n";
        for (joint, rotation) in &reference {
            let _ = writeln!(text, "{} = {:?}", quoted(joint), rotation);
        }
    }
    text += "\n# Settings for the clips whose name or path matches a glob:\n# [[clips]]\n# match = \"*swim*\"\n# floor = 0.0\n";
    let tables = to_toml(&Settings { gates, limits, clips, ..Settings::default() })?;
    Ok(if tables.is_empty() { text } else { format!("{text}\n{tables}") })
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
    // Links are resolved as far as the path exists, since `..` goes up from where a link leads.
    let resolved = |path: &Path| -> Result<PathBuf> {
        let path = std::path::absolute(Path::new(".").join(path)).map_err(|cause| Error::io(path, cause))?;
        let real = path
            .ancestors()
            .find_map(|existing| Some(existing.canonicalize().ok()?.join(path.strip_prefix(existing).ok()?)));
        Ok(real.unwrap_or(path))
    };
    let (file, folder) = (resolved(file)?, resolved(folder)?);
    let shared = file.components().zip(folder.components()).take_while(|(a, b)| a == b).count();
    // Paths that meet only at the root have nothing to do with each other.
    if shared <= 1 {
        return Ok(file.components().collect());
    }
    Ok(folder.components().skip(shared).map(|_| Component::ParentDir).chain(file.components().skip(shared)).collect())
}
