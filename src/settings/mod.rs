//! Every decision that a user can state, in one type for flags, profiles and the service.

mod choices;
mod cleanup;
mod clips;
mod face;
mod frozen;
mod ik_rig;
pub mod ops;
mod options;
mod profile;
mod robot;
mod solver_ops;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use choices::{
    Align, AnimatedScale, Axis, CalibrationFrame, Curves, Gaze, HandPose, JointMode, JointRule, Mirror, RootMotion,
    RootPath, Route, TargetRest, Trim,
};
pub(crate) use cleanup::CleanUpOptions;
pub use cleanup::Looping;
pub(crate) use clips::{fill_template, fits_clip};
pub use face::CurveSources;
pub(crate) use frozen::Frozen;
pub(crate) use ik_rig::ChainEntry;
pub use ik_rig::{ChainRole, IkRig};
pub(crate) use options::{ByBits, GateOptions, OutputOptions, RetargetOptions, SourceOptions};
pub(crate) use profile::{FORMAT_VERSION, read_toml};
pub(crate) use robot::{Bend, RobotSettings};
use serde::{Deserialize, Deserializer, Serialize};

use crate::error::{Error, Result};
pub use crate::formats::BodyOrder;
use crate::formats::{Asset, Format};
use crate::limits::Limits;
use crate::positions::Layout;

/// Deprecated: the former name of [`JointMode`].
// A type alias would warn its users, but its variants could not be imported.
#[doc(no_inline)]
pub use choices::JointMode as Mode;

macro_rules! settings {
    ($($(#[$meta:meta])* $vis:vis $name:ident: $kind:ty,)*) => {
        /// How to retarget. Whatever is `None` is worked out from the files, or has its documented default.
        ///
        /// This is also the content of a profile (TOML) and of the service's `settings` (JSON), under the same names.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct Settings {
            $($(#[$meta])* #[serde(skip_serializing_if = "Option::is_none")] $vis $name: Option<$kind>,)*
            /// Limits on the judge's measures, by name, in place of their defaults.
            #[serde(skip_serializing_if = "BTreeMap::is_empty")]
            pub gates: BTreeMap<String, f64>,
            /// By target joint: what drives it, in place of what would be found.
            #[serde(skip_serializing_if = "BTreeMap::is_empty")]
            pub joints: BTreeMap<String, JointRule>,
            /// By the target's morph target, expression or angle: the curves that drive it, in place of what would be found.
            #[serde(skip_serializing_if = "BTreeMap::is_empty")]
            pub face_map: BTreeMap<String, CurveSources>,
            /// By source joint: its local rotation in the reference pose, as x, y, z, w.
            #[serde(skip_serializing_if = "BTreeMap::is_empty")]
            pub(crate) reference: BTreeMap<String, [f32; 4]>,
            /// The values that were estimated from the clip that the profile was saved from.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub(crate) frozen: Option<Frozen>,
            /// Settings for the clips that match a glob. Later ones win.
            #[serde(skip_serializing_if = "Vec::is_empty")]
            pub(crate) clips: Vec<Settings>,
        }

        impl Settings {
            /// These settings, except where `over` states something.
            #[must_use]
            pub fn overridden_by(&self, over: &Self) -> Self {
                Self {
                    $($name: over.$name.clone().or_else(|| self.$name.clone()),)*
                    gates: self.gates.clone().into_iter().chain(over.gates.clone()).collect(),
                    joints: self.joints.clone().into_iter().chain(over.joints.clone()).collect(),
                    face_map: self.face_map.clone().into_iter().chain(over.face_map.clone()).collect(),
                    reference: if over.reference.is_empty() { &self.reference } else { &over.reference }.clone(),
                    frozen: over.frozen.clone().or_else(|| Some(self.frozen.clone()?.without(over))),
                    clips: self.clips.iter().chain(&over.clips).cloned().collect(),
                }
            }
        }
    };
}

settings! {
    /// The version of the profile format.
    pub(crate) version: u32,
    /// In a `[[clips]]` table: a glob for the clip's name, or for the end of its file's path.
    #[serde(rename = "match")]
    pub(crate) pattern: String,
    /// The character's file, or `smpl` for the built-in SMPL body.
    pub target: PathBuf,
    /// The motion provider whose skeleton `provider_rig` must be: `soma`, or `custom` for any.
    pub provider: String,
    /// The skeleton that clips arrive on. Setting it chooses the IK route.
    pub provider_rig: PathBuf,
    /// The stack of ops that the IK route runs.
    pub retargeter: PathBuf,
    /// A stack of ops stated in place, which replaces any retargeter's. Setting it chooses the IK route.
    pub ops: Vec<ops::RetargetOp>,
    /// The chains of every source, in place of those that would be found or that the retargeter's file names.
    pub source_rig: IkRig,
    /// The same for the character.
    pub target_rig: IkRig,
    /// Direct, unless there is a `provider_rig` or `ops`, or the target is a robot.
    pub route: Route,
    /// Whether rest poses, facing and floor are reconciled.
    pub align: Align,
    /// Frames per second to resample at. By default, evenly keyed clips keep their keys.
    pub fps: f64,
    /// The source's true frame rate, where its file leaves it out or has it wrong.
    pub source_fps: f64,
    /// A file whose pose is the source's reference pose.
    pub source_rest: PathBuf,
    /// The MJCF or URDF of the robot whose joint values the sources hold, as CSV or NPZ.
    pub source_robot: PathBuf,
    /// SMPL's name for each joint of the sources that are bare positions, or an empty one for a joint that is not used.
    pub source_layout: Vec<String>,
    /// Which of the target's poses is its rest.
    pub target_rest: TargetRest,
    /// What to do with a first frame that is not part of the motion.
    pub calibration_frame: CalibrationFrame,
    /// The axis that is up in the source's motion.
    pub up: Axis,
    /// The axis of the source's world that becomes the way that the target faces.
    pub facing: Axis,
    /// Target units of travel for each source unit. By default, the ratio of leg lengths.
    pub scale: f32,
    /// The height of the source's floor, in its own units.
    pub floor: f32,
    /// A pose of the target's own skeleton, for the joints that a clip does not track.
    pub hand_pose: HandPose,
    /// A file whose face is laid over each clip, in place of the clip's own.
    pub face: PathBuf,
    /// How many seconds after the clip that face starts. Below zero, it starts before.
    pub face_offset: f64,
    /// What becomes of named curves, such as a face's weights.
    pub curves: Curves,
    /// What the target looks with. Stating it also carries the gaze of eye bones in a clip that has no curves.
    pub gaze: Gaze,
    /// The part of each clip to keep.
    pub trim: Trim,
    /// Whether spikes and pops are taken out of the source.
    pub despike: bool,
    /// The frequency, in hertz, above which the source is smoothed.
    pub smooth: f64,
    /// Whether each clip, or its best cycle, is made to loop. In a profile it is `loop`.
    #[serde(rename = "loop")]
    pub looping: Looping,
    /// What becomes of travel over the ground.
    pub root_motion: RootMotion,
    /// Where the root's path comes from.
    pub root_path: RootPath,
    /// Whether an extracted root turns. By default an authored one does, and a derived one does not.
    pub root_heading: bool,
    /// Whether an extracted root rises. By default an authored one does, and a derived one does not.
    pub root_height: bool,
    /// Whether each clip is moved and turned so that it starts at the origin, facing forward.
    pub start_at_origin: bool,
    /// Which joints keep their animated scale.
    pub animated_scale: AnimatedScale,
    /// Whether left and right change places.
    pub mirror: Mirror,
    /// What a mirrored clip's name ends in when it is written beside the original. By default `_mirrored`.
    pub mirror_suffix: String,
    /// Whether the IK route keeps hands and forearms out of the body even if its retargeter does not say so.
    pub avoid_body: bool,
    /// How many degrees the arms swing out from the body, about the chest's forward axis. Below zero, they come in.
    pub arm_space: f32,
    /// The clips to take: a name or a glob on each line. A profile may give them as a list.
    #[serde(with = "clips")]
    pub clip: String,
    /// The clips to leave out, in the same form.
    #[serde(with = "clips")]
    pub skip_clip: String,
    /// What each result is called: a text in which `{clip}`, `{short}`, `{file}`, `{folder}` and `{target}` are filled in.
    pub clip_name: String,
    /// Whether a character that is written with its mesh loses the animations in its own file.
    pub drop_target_clips: bool,
    /// The only performer of each source to take: its number, from 1, or its name. By default, all.
    #[serde(deserialize_with = "number_or_name")]
    pub performer: String,
    /// Which character to use of a target's file that has several: its number, from 1, or its name.
    #[serde(deserialize_with = "number_or_name")]
    pub target_performer: String,
    /// The format to write.
    pub format: Format,
    /// Whose order the bodies and joints of a robot's NPZ have.
    pub body_order: BodyOrder,
    /// Whether each clip's file holds the character too.
    pub with_mesh: bool,
    /// Whether NPZ and glTF files list every contact by name, and results have their
    /// [foot contacts](crate::Clip::contacts) on the direct route too. Those for NPZ always have the second.
    pub with_contacts: bool,
    /// The millimetres by which the skin may move so that keys can be dropped and quantised. By default all are kept.
    pub max_error: f64,
    /// Whether such a GLB's keys are compressed with meshopt, which not every reader has. By default they are.
    pub meshopt: bool,
    /// Whether each result is measured and held to the gates.
    pub judge: bool,
    /// Corrections to what is worked out about a target that is a robot.
    pub(crate) robot: RobotSettings,
    /// Bounds on the size of inputs.
    pub limits: Limits,
}

fn number_or_name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "a performer is a number or a name")]
    enum NumberOrName {
        Number(u32),
        Name(String),
    }
    Ok(Option::deserialize(deserializer)?.map(|performer| match performer {
        NumberOrName::Number(number) => number.to_string(),
        NumberOrName::Name(name) => name,
    }))
}

impl Settings {
    /// These settings, with `over` for the clips whose name or path matches `glob`, as a profile's `[[clips]]` table.
    /// Later calls win.
    #[must_use]
    pub fn overridden_for(mut self, glob: impl Into<String>, over: Self) -> Self {
        self.clips.push(Self { pattern: Some(glob.into()), ..over });
        self
    }

    /// Every file that these settings name, to be read or redirected.
    pub(crate) fn files_mut(&mut self) -> Vec<&mut PathBuf> {
        let target_rest = match &mut self.target_rest {
            Some(TargetRest::File(file)) => Some(file),
            _ => None,
        };
        let hand_pose = self.hand_pose.as_mut().map(|pose| &mut pose.file);
        let plain = [
            &mut self.provider_rig,
            &mut self.retargeter,
            &mut self.source_rest,
            &mut self.source_robot,
            &mut self.face,
        ];
        let target = self.target.as_mut().filter(|target| !Asset::is_built_in(target));
        let own = target.into_iter().chain(plain.into_iter().flatten()).chain(target_rest).chain(hand_pose);
        own.chain(self.clips.iter_mut().flat_map(Self::files_mut)).collect()
    }

    /// Makes every relative path relative to `folder` instead.
    pub(crate) fn rebase(&mut self, folder: &Path) {
        for file in self.files_mut() {
            *file = crate::storage::resolve(folder, file);
        }
    }

    /// Fails on a value that is wrong whatever the files hold.
    pub(crate) fn check(&self) -> Result<()> {
        if self.pattern.is_some() {
            return Err(Error::settings("`match` belongs in a [[clips]] table"));
        }
        self.check_values()?;
        for clips in &self.clips {
            if clips.pattern.is_none() {
                return Err(Error::settings("a [[clips]] table needs `match`, a glob such as \"*jump*\""));
            }
            let for_all = [
                ("target", clips.target.is_some()),
                ("format", clips.format.is_some()),
                ("body_order", clips.body_order.is_some()),
                ("source_robot", clips.source_robot.is_some()),
                ("source_layout", clips.source_layout.is_some()),
                ("with_mesh", clips.with_mesh.is_some()),
                ("max_error", clips.max_error.is_some()),
                ("meshopt", clips.meshopt.is_some()),
                ("clip", clips.clip.is_some()),
                ("skip_clip", clips.skip_clip.is_some()),
                ("drop_target_clips", clips.drop_target_clips.is_some()),
                ("performer", clips.performer.is_some()),
                ("target_performer", clips.target_performer.is_some()),
                ("judge", clips.judge.is_some()),
                ("limits", clips.limits.is_some()),
                ("clips", !clips.clips.is_empty()),
            ];
            if let Some((key, _)) = for_all.iter().find(|(_, is_set)| *is_set) {
                return Err(Error::settings(format!(
                    "`{key}` holds for a whole run, so a [[clips]] table cannot set it"
                )));
            }
            clips.check_values()?;
        }
        Ok(())
    }

    pub(crate) fn layout(&self) -> Result<Option<Layout>> {
        let layout = self.source_layout.as_deref().map(Layout::stated).transpose();
        layout.map_err(|error| error.prefixed("in `source_layout`, ").with_flag("source_layout"))
    }

    fn check_values(&self) -> Result<()> {
        if self.layout()?.is_some() && self.source_robot.is_some() {
            let cause = "`source_layout` is for joint positions and `source_robot` for a robot's motion; give only one";
            return Err(Error::settings(cause).with_flag("source_layout").with_flag("source_robot"));
        }
        self.clip_name.as_deref().map_or(Ok(()), clips::check_template)?;
        for rig in self.source_rig.iter().chain(&self.target_rig) {
            profile::check_version(rig.version.map(i64::from), FORMAT_VERSION)?;
        }
        for (key, value) in
            [("fps", self.fps), ("source_fps", self.source_fps), ("smooth", self.smooth), ("max_error", self.max_error)]
        {
            if let Some(value) = value.filter(|value| !(value.is_finite() && *value > 0.0)) {
                return Err(Error::settings(format!("`{key}` must be above zero, not {value}")));
            }
        }
        self.arm_space.iter().try_for_each(|&degrees| ops::check_range("arm_space", degrees, -90.0..=90.0))?;
        if let Some(scale) = self.scale.filter(|scale| !(scale.is_finite() && *scale >= 0.0)) {
            return Err(Error::settings(format!("`scale` must be zero or more, not {scale}")));
        }
        if self
            .floor
            .into_iter()
            .chain(self.frozen.as_ref().and_then(|frozen| frozen.floor))
            .any(|floor| !floor.is_finite())
        {
            return Err(Error::settings("`floor` must be a finite number"));
        }
        match (self.up, self.facing) {
            (Some(up), Some(facing)) if up.direction().dot(facing.direction()) != 0.0 => {
                Err(Error::settings(format!("`facing` ({facing}) cannot lie along `up` ({up})")))
            }
            _ => Ok(()),
        }
    }
}
