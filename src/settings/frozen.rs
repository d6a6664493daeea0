//! The values that `plan --save` estimated from one clip, which hold only for that clip's rig.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

use super::{Axis, ByBits, Settings};

/// The start of a comment in every version 1 profile that `plan --save` wrote.
const VERSION_1_HEADING: &str = "# What is stated here holds for every clip";

/// A profile's `[frozen]` table. Its keys mean what the settings of the same names do, and give way to them.
///
/// Version 1 has no such table, and saves these keys among the user's own. There this is a copy of those that may have
/// been frozen, and names no rig.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Frozen {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) up: Option<Axis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) facing: Option<Axis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) floor: Option<f32>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) reference: BTreeMap<String, [f32; 4]>,
    /// By joint of the source's trunk and limbs: its offset from its parent, in the source's units.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) rig: BTreeMap<String, [f32; 3]>,
}

impl Hash for Frozen {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Self { up, facing, floor, reference, rig } = self;
        (up, facing, floor.map(ByBits), reference.len(), rig.len()).hash(state);
        reference.iter().for_each(|(joint, &rotation)| (joint, ByBits(rotation)).hash(state));
        rig.iter().for_each(|(joint, &offset)| (joint, ByBits(offset)).hash(state));
    }
}

impl Frozen {
    /// The keys of a version 1 profile that `plan --save` may have fitted. `None` for one that a person wrote.
    pub(super) fn in_version_1(settings: &Settings, text: &str) -> Option<Self> {
        // A measured floor has all of a float's digits, and a typed one has few.
        let is_measured = |floor: f32| format!("{floor:.3e}").parse() != Ok(floor);
        let has_reference = !settings.reference.is_empty() && settings.facing.is_some();
        let was_saved = text.contains(VERSION_1_HEADING) || has_reference || settings.floor.is_some_and(is_measured);
        let copy = Self {
            up: settings.up,
            facing: settings.facing.filter(|_| has_reference),
            floor: settings.floor.filter(|&floor| floor == 0.0 || is_measured(floor)),
            reference: if has_reference { settings.reference.clone() } else { BTreeMap::new() },
            rig: BTreeMap::new(),
        };
        (was_saved && !copy.holds_nothing()).then_some(copy)
    }

    pub(crate) fn names_rig(&self) -> bool {
        !self.rig.is_empty()
    }

    /// A version 1 copy, less the keys that `over` states. A `[frozen]` table needs its `up` to tell what still holds.
    pub(super) fn without(mut self, over: &Settings) -> Self {
        if self.names_rig() {
            return self;
        }
        self.up.take_if(|_| over.up.is_some());
        self.facing.take_if(|_| over.facing.is_some());
        self.floor.take_if(|_| over.floor.is_some());
        self.reference.retain(|_, _| over.reference.is_empty());
        self
    }

    pub(crate) fn holds_nothing(&self) -> bool {
        self.up.is_none() && self.facing.is_none() && self.floor.is_none() && self.reference.is_empty()
    }
}

impl Settings {
    /// These settings for the rig that the profile was saved from.
    pub(crate) fn with_frozen(&self) -> Self {
        let mut settings = self.clone();
        if let Some(frozen) = settings.frozen.take() {
            // A facing and a floor mean nothing under another up.
            if self.up.zip(frozen.up).is_none_or(|(stated, frozen)| stated == frozen) {
                settings.up = self.up.or(frozen.up);
                settings.facing = self.facing.or(frozen.facing);
                settings.floor = self.floor.or(frozen.floor);
            }
            if self.reference.is_empty() {
                settings.reference = frozen.reference;
            }
        }
        settings
    }

    /// These settings for any other rig: what the user stated, and no more.
    pub(crate) fn without_frozen(&self) -> Self {
        let mut settings = self.clone();
        if let Some(copy) = settings.frozen.take().filter(|frozen| !frozen.names_rig()) {
            settings.up.take_if(|up| Some(*up) == copy.up);
            settings.facing.take_if(|facing| Some(*facing) == copy.facing);
            settings.floor.take_if(|floor| Some(*floor) == copy.floor);
            settings.reference.retain(|_, _| self.reference != copy.reference);
        }
        settings
    }
}
