//! The IK route's stack of ops, as a file that a user can tune.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::settings::{FORMAT_VERSION, read_toml};

/// An op's settings, each with its default and the range that it must lie in.
macro_rules! op {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $field:ident = $default:literal in $range:expr,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub(crate) struct $name {
            $($(#[$doc])* pub(crate) $field: f32,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }

        impl $name {
            fn check(&self) -> Result<()> {
                $(check_range(stringify!($field), self.$field, $range)?;)*
                Ok(())
            }
        }
    };
}

op! {
    /// Moves the pelvis as the source's moves.
    PelvisMotion {
        /// Times the translation scale.
        horizontal_scale = 1.0 in 0.0..=100.0,
        vertical_scale = 1.0 in 0.0..=100.0,
    }
}

op! {
    /// Holds each planted foot still.
    FootPlanting {
        weight = 1.0 in 0.0..=1.0,
        /// A heel or toe that is slower than this and within `height_cm` of its lowest is planted.
        speed_cm_per_second = 18.0 in 0.0..=1000.0,
        height_cm = 3.5 in 0.0..=100.0,
        ease_seconds = 0.25 in 0.0..=10.0,
    }
}

op! {
    /// Puts planted soles on the floor, and keeps feet out of it.
    Floor {
        weight = 1.0 in 0.0..=1.0,
        ease_seconds = 0.25 in 0.0..=10.0,
    }
}

op! {
    /// Puts the hands where they matter.
    HandGoals {
        /// How far hands go to the source's places, scaled about the shoulders.
        follow = 0.0 in 0.0..=1.0,
        /// How far hands that meet in the source are brought together.
        meet = 1.0 in 0.0..=1.0,
        /// How far hands that rest on the source's floor are put on the target's.
        floor = 1.0 in 0.0..=1.0,
    }
}

op! {
    /// Moves hands and forearms out of the body.
    AvoidBody {
        weight = 1.0 in 0.0..=1.0,
        margin_cm = 0.5 in 0.0..=20.0,
        ease_seconds = 0.15 in 0.0..=10.0,
    }
}

op! {
    /// Bends each limb that has a goal so that its end gets there.
    IkChains {
        weight = 1.0 in 0.0..=1.0,
        /// The bend below which straightening slows down.
        soft_degrees = 14.0 in 0.0..=90.0,
        /// How far the pelvis may come down for a planted foot or hand that cannot reach.
        pelvis_drop_cm = 20.0 in 0.0..=100.0,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ChainMode {
    #[default]
    Interpolated,
    OneToOne,
}

/// Copies the rotations of every chain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct FkChains {
    pub(crate) mode: ChainMode,
}

/// Makes one target joint follow another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Pin {
    pub(crate) joint: String,
    pub(crate) to: String,
    #[serde(default = "full_weight")]
    pub(crate) weight: f32,
    /// Whether the joint keeps the distance that it has from the other at rest, or sits right on it.
    #[serde(default)]
    pub(crate) keep_offset: bool,
}

fn full_weight() -> f32 {
    1.0
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub(crate) enum Step {
    PelvisMotion(PelvisMotion),
    FkChains(FkChains),
    FootPlanting(FootPlanting),
    Floor(Floor),
    HandGoals(HandGoals),
    AvoidBody(AvoidBody),
    IkChains(IkChains),
    Pin(Pin),
}

impl Step {
    /// Whether the op moves goals, which `ik_chains` then meets.
    pub(crate) fn sets_goals(&self) -> bool {
        matches!(self, Self::FootPlanting(_) | Self::Floor(_) | Self::HandGoals(_) | Self::AvoidBody(_))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Retargeter {
    version: Option<u32>,
    /// IK rigs, relative to this file. Without them, chains are found from the skeletons and every limb has a goal.
    pub(crate) source_rig: Option<PathBuf>,
    pub(crate) target_rig: Option<PathBuf>,
    #[serde(default)]
    pub(crate) ops: Vec<Step>,
}

impl Retargeter {
    /// The default stack. With `hands`, the arms are solved too.
    pub(crate) fn new(hands: Option<HandGoals>) -> Self {
        let mut ops = vec![
            Step::PelvisMotion(PelvisMotion::default()),
            Step::FkChains(FkChains::default()),
            Step::FootPlanting(FootPlanting::default()),
            Step::Floor(Floor::default()),
        ];
        ops.extend(hands.map(Step::HandGoals));
        ops.push(Step::IkChains(IkChains::default()));
        Self { version: Some(FORMAT_VERSION), source_rig: None, target_rig: None, ops }
    }

    pub(crate) fn load(path: &Path) -> Result<Self> {
        let mut retargeter: Self = read_toml(path)?;
        retargeter.check().map_err(|error| error.in_file(path))?;
        for file in [&mut retargeter.source_rig, &mut retargeter.target_rig].into_iter().flatten() {
            *file = path.parent().unwrap_or(Path::new("")).join(&*file);
        }
        Ok(retargeter)
    }

    fn check(&self) -> Result<()> {
        const MEND: &str =
            "add [[ops]] tables for `pelvis_motion` and `fk_chains`, or start again from `rigshift rig create`";
        if self.ops.is_empty() {
            return Err(Error::settings(format!(
                "the stack of ops is empty, so every clip would come out at rest; {MEND}"
            )));
        }
        let translates =
            self.pelvis_motion().is_some_and(|motion| motion.horizontal_scale > 0.0 || motion.vertical_scale > 0.0);
        if !translates && self.fk_chains().is_none() {
            return Err(Error::settings(format!(
                "no op in the stack can move the target, so every clip would come out at rest; {MEND}"
            )));
        }
        if self.ops.iter().any(Step::sets_goals) && self.ik_chains().is_none() {
            return Err(Error::settings("the stack sets goals but has no `ik_chains` op to meet them; add one"));
        }
        for (index, step) in self.ops.iter().enumerate() {
            let is_repeat =
                self.ops[..index].iter().any(|earlier| std::mem::discriminant(earlier) == std::mem::discriminant(step));
            match step {
                Step::Pin(pin) => check_range("weight", pin.weight, 0.0..=1.0),
                _ if is_repeat => Err(Error::settings("only `pin` may be in the stack twice")),
                Step::PelvisMotion(op) => op.check(),
                Step::FootPlanting(op) => op.check(),
                Step::Floor(op) => op.check(),
                Step::HandGoals(op) => op.check(),
                Step::AvoidBody(op) => op.check(),
                Step::IkChains(op) => op.check(),
                Step::FkChains(_) => Ok(()),
            }
            .map_err(|error| Error::settings(format!("op {}: {}", index + 1, error.cause())))?;
        }
        Ok(())
    }

    pub(crate) fn pelvis_motion(&self) -> Option<PelvisMotion> {
        self.ops.iter().find_map(|step| if let Step::PelvisMotion(op) = step { Some(*op) } else { None })
    }

    pub(crate) fn fk_chains(&self) -> Option<FkChains> {
        self.ops.iter().find_map(|step| if let Step::FkChains(op) = step { Some(*op) } else { None })
    }

    pub(crate) fn foot_planting(&self) -> Option<FootPlanting> {
        self.ops.iter().find_map(|step| if let Step::FootPlanting(op) = step { Some(*op) } else { None })
    }

    pub(crate) fn ik_chains(&self) -> Option<IkChains> {
        self.ops.iter().find_map(|step| if let Step::IkChains(op) = step { Some(*op) } else { None })
    }
}

fn check_range(key: &str, value: f32, range: std::ops::RangeInclusive<f32>) -> Result<()> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(Error::settings(format!("`{key}` must be from {} to {}, not {value}", range.start(), range.end())))
}
